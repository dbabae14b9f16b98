"""The endpoints that a platform calls: OIDC login, launch and JWKS."""

from datetime import timedelta

from django.contrib.auth.decorators import login_not_required
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from grading.accounts.models import Role, User
from grading.core.absolute_urls import build_public_url, get_public_origin
from grading.core.middleware import allow_framing
from grading.core.strings import sanitize_text
from grading.jobs.outbox.http_client import get_origin
from grading.lti import cookies, oidc
from grading.lti.claims import LaunchMessage
from grading.lti.exceptions import LaunchError
from grading.lti.keys import build_jwks
from grading.lti.launch import LaunchResult, handle_launch
from grading.lti.middleware import render_launch_error
from grading.lti.models import LaunchSession, OidcLoginState, Registration
from grading.lti.sessions import start_launch_session

PROBE_COOKIE = "traitmark-probe"
TICKET_SESSION_KEY = "lti_ticket"
TICKET_FIELDS = ("registration_id", "account_id", "origins")
_LOGIN_FIELDS = (
    *("iss", "client_id", "login_hint", "lti_message_hint", "target_link_uri"),
    *("lti_deployment_id", "deployment_id", "lti_storage_target"),
)
_MESSAGE_TYPE_SUMMARIES = {
    "LtiResourceLinkRequest": "opened a link",
    "LtiDeepLinkingRequest": "began to link an assignment",
    "LtiSubmissionReviewRequest": "came from the gradebook",
}


@login_not_required
@require_safe
def jwks_view(request: HttpRequest) -> HttpResponse:
    return JsonResponse(build_jwks(), headers={"Cache-Control": "public, max-age=300"})


@login_not_required
@csrf_exempt
@require_http_methods(["GET", "POST"])
def login_view(request: HttpRequest) -> HttpResponse:
    """Start an OIDC login, bound to the browser by a cookie or else by platform storage."""
    login_params, registration = request.POST or request.GET, None
    try:
        registration = oidc.find_registration(login_params)
        oidc.check_target_url(login_params.get("target_link_uri", ""), get_public_origin(request))
    except LaunchError as launch_error:
        return _reject_launch(request, launch_error, registration)
    if cookies.is_framed(request, login_params) and not cookies.get_cookie(request, PROBE_COOKIE):
        return _start_cookieless_login(request, registration, login_params)
    login_state, browser_secret = oidc.start_login(registration)
    launch_url = build_public_url(request, "lti:launch")
    response = redirect(oidc.build_authentication_url(login_state, login_params, launch_url))
    path = reverse("lti:launch")
    cookies.set_cookie(
        request,
        response,
        _get_cookie_name(login_state),
        browser_secret,
        path=path,
        max_age=oidc.LOGIN_STATE_TTL,
    )
    return response


def _start_cookieless_login(
    request: HttpRequest, registration: Registration, login_params: QueryDict
) -> HttpResponse:
    """Probe for cookie support, then fall back to platform storage.

    The probe comes first because a platform's login hints may not work a second time in a new tab.
    """
    fields = {name: login_params.get(name, "") for name in _LOGIN_FIELDS if name in login_params}
    login_url = f"{reverse('lti:login')}?{urlencode(fields)}"
    if "probed" not in login_params:
        response = redirect(f"{login_url}&probed=1")
        cookies.set_cookie(
            request, response, PROBE_COOKIE, "1", path=request.path, max_age=timedelta(minutes=1)
        )
        return response
    login_state, browser_secret = oidc.start_login(
        registration, login_params.get("lti_storage_target") or "_parent"
    )
    authentication_url = oidc.build_authentication_url(
        login_state, login_params, build_public_url(request, "lti:launch")
    )
    # Without platform storage, this page only offers a new tab.
    fields.pop("lti_storage_target", None)
    new_tab_url = f"{reverse('lti:login')}?{urlencode(fields)}"
    context = {
        "secret": browser_secret,
        "authentication_url": authentication_url,
        "new_tab_url": new_tab_url,
    }
    return _render_storage_page(request, "lti/login.html", login_state, context)


@login_not_required
@csrf_exempt
@require_http_methods(["GET", "POST"])
def launch_view(request: HttpRequest) -> HttpResponse:
    registration = message = None
    try:
        id_token = request.POST.get("id_token", "")
        if not id_token:
            error = request.POST.get("error", "")[:100]
            raise LaunchError("incomplete", f"The LMS said {error}." if error else "No id_token.")
        login_state = oidc.get_login_state(request.POST.get("state", ""))
        registration = login_state.registration
        if not login_state.storage_target:
            browser_secret = cookies.get_cookie(request, _get_cookie_name(login_state))
        elif "secret" not in request.POST:
            return _render_storage_page(
                request, "lti/launch.html", login_state, {"id_token": id_token}
            )
        else:
            # Require a same-origin POST, or an attacker could submit their own secret.
            browser_secret = request.POST["secret"] if _is_same_origin(request) else ""
        message = oidc.complete_login(login_state, browser_secret, id_token)
        oidc.check_target_url(message.target, get_public_origin(request))
        result = handle_launch(registration, message)
    except LaunchError as launch_error:
        return _reject_launch(request, launch_error, registration, message)
    log_summary = f"A {message.role} {_MESSAGE_TYPE_SUMMARIES[message.kind]}."
    oidc.log_launch(registration, log_summary, deployment_id=message.deployment_id)
    is_teacher, has_cookies = message.role == Role.TEACHER, not login_state.storage_target
    launch_session = LaunchSession(
        registration=result.context.registration,
        account_id=result.context.registration.identities.get(subject=message.subject).user_id,
        origins=sorted(message.origins),
        assignment_id=None if is_teacher else result.assignment_id,
    )
    session_data = result.session_data | {
        "lti_preview": launch_session.account_id != result.user.pk
    }
    if not has_cookies:
        # A Deep Linking response must be posted from the platform's own frame.
        if is_teacher and not message.deep_linking:
            return _offer_new_tab(request, launch_session, result)
        launch_session.course_id, launch_session.is_linking_only = (
            result.context.course_id,
            is_teacher,
        )
    response = start_launch_session(
        request, result.user, launch_session, path=result.path, session_data=session_data
    )
    if has_cookies:
        cookies.set_cookie(
            request,
            response,
            _get_cookie_name(login_state),
            "",
            path=request.path,
            max_age=timedelta(),
        )
    return response


def _offer_new_tab(
    request: HttpRequest, launch_session: LaunchSession, result: LaunchResult
) -> HttpResponse:
    """Render a form with a ticket: the key of an anonymous session that stores `result`."""
    ticket = SessionStore()
    ticket[TICKET_SESSION_KEY] = {
        "visit": {name: getattr(launch_session, name) for name in TICKET_FIELDS},
        "arrival": {"path": result.path, "notes": result.session_data},
    }
    ticket.set_expiry(oidc.LOGIN_STATE_TTL)
    ticket.save()
    allow_framing(request, launch_session.registration.origins.union(launch_session.origins))
    return render(request, "lti/new_tab.html", {"ticket": ticket.session_key})


@login_not_required
@csrf_exempt
@require_POST
def new_tab_view(request: HttpRequest) -> HttpResponse:
    key = sanitize_text(request.POST.get("ticket", "")) if _is_same_origin(request) else ""
    ticket_data = SessionStore(key).get(TICKET_SESSION_KEY)
    if not (ticket_data and Session.objects.filter(pk=key).delete()[0]):
        return render_launch_error(request, LaunchError("state"), None, 404)
    launch_session = LaunchSession(**ticket_data["visit"])
    user = get_object_or_404(User, pk=launch_session.account_id)
    redirect_data = ticket_data["arrival"]
    return start_launch_session(
        request,
        user,
        launch_session,
        path=redirect_data["path"],
        session_data=redirect_data["notes"],
    )


def _is_same_origin(request: HttpRequest) -> bool:
    return request.headers.get("Origin") == get_origin(get_public_origin(request))


def _get_cookie_name(login_state: OidcLoginState) -> str:
    """Return a name unique to `login_state`, so that two tabs can launch concurrently."""
    return f"traitmark-{login_state.state}"


def _render_storage_page(
    request: HttpRequest, template_name: str, login_state: OidcLoginState, context: dict[str, str]
) -> HttpResponse:
    registration = login_state.registration
    allow_framing(request, registration.origins)
    base_context = {
        "login_state": login_state,
        "key": _get_cookie_name(login_state),
        "auth_origin": get_origin(registration.auth_url),
        "origins": " ".join(sorted(registration.origins)),
    }
    return render(request, template_name, {**base_context, **context})


def _reject_launch(
    request: HttpRequest,
    launch_error: LaunchError,
    registration: Registration | None,
    message: LaunchMessage | None = None,
) -> HttpResponse:
    if request.GET or request.POST:
        deployment_id = message.deployment_id if message else ""
        oidc.log_launch(
            registration, str(launch_error), code=launch_error.code, deployment_id=deployment_id
        )
    message_origins = message.origins if message else set()
    origins = registration.origins | message_origins if registration else None
    return render_launch_error(
        request, launch_error, origins, 400 if launch_error.code == "incomplete" else 403
    )
