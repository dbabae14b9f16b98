"""The admin's setup page, and the endpoints that a platform calls during registration."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods, require_safe

from grading.accounts.permissions import get_authenticated_admin
from grading.core.absolute_urls import build_public_url
from grading.core.exceptions import ServiceError
from grading.core.forms import get_post_data
from grading.core.middleware import allow_framing
from grading.core.strings import hash_text, parse_id
from grading.core.views import build_error_response, render_confirmation
from grading.lti import dynamic_registration, keys, oidc
from grading.lti.ags.health import annotate_failure_count, check_connection
from grading.lti.claims import CUSTOM_PARAMETERS
from grading.lti.forms import RegistrationTokenForm
from grading.lti.models import LaunchLogEntry, Registration, RegistrationToken
from grading.lti.vendors import build_canvas_configuration

RECENT_LAUNCH_COUNT = 10
REPLACE_KEY_MESSAGE = (
    "The old key is deleted. Until each LMS has fetched the new one, it will refuse grades and new "
    "links. Do this only if the key may have leaked."
)
ROTATE_KEY_MESSAGE = "A new key is published now, and signs from tomorrow. No LMS should notice."


@require_http_methods(["GET", "HEAD", "POST"])
def setup_view(request: HttpRequest) -> HttpResponse:
    get_authenticated_admin(request)
    form, registration_url = RegistrationTokenForm(get_post_data(request, "invite")), None
    if form.is_valid():
        registration_url = build_public_url(
            request,
            "lti:register",
            dynamic_registration.create_registration_token(**form.cleaned_data),
        )
    elif request.POST.get("rotate") and "confirm" not in request.POST:
        is_immediate = request.POST["rotate"] == "now"
        return render_confirmation(
            request,
            question="Replace the signing key at once?"
            if is_immediate
            else "Rotate the signing key?",
            consequence=REPLACE_KEY_MESSAGE if is_immediate else ROTATE_KEY_MESSAGE,
            button="Replace the key" if is_immediate else "Rotate the key",
            cancel_url=reverse("lti:setup"),
        )
    elif request.method == "POST" and not form.is_bound:
        _handle_setup_action(request)
        return redirect("lti:setup")
    launches = LaunchLogEntry.objects.select_related("registration").order_by("-pk")
    # List failures separately, so that successful launches can't displace them.
    recent_launches = {
        *launches[:RECENT_LAUNCH_COUNT],
        *launches.exclude(code="")[: 2 * RECENT_LAUNCH_COUNT],
    }
    context = {
        "form": RegistrationTokenForm() if registration_url else form,
        "registration_url": registration_url,
        "is_https": settings.PUBLIC_URL.startswith("https:"),
        "tool_urls": dynamic_registration.get_tool_urls(request),
        "custom_parameters": "\n".join(
            f"{name}={value}" for name, value in CUSTOM_PARAMETERS.items()
        ),
        "registrations": annotate_failure_count(Registration.objects.all()),
        "launches": sorted(recent_launches, key=lambda launch: -launch.pk),
        "keys": keys.get_published_keys(),
        "now": timezone.now(),
    }
    return render(request, "lti/setup.html", context)


def _handle_setup_action(request: HttpRequest) -> None:
    if rotation_mode := request.POST.get("rotate"):
        keys.rotate_key(revoke_existing=rotation_mode == "now")
        messages.success(request, "There is a new key.")
    if registration := next(
        (
            candidate
            for candidate in Registration.objects.all()
            if str(candidate.pk) == request.POST.get("test")
        ),
        None,
    ):
        for message_level, message in check_connection(registration):
            messages.add_message(request, message_level, message)
    rejected_launches = LaunchLogEntry.objects.filter(code="deployment")
    entry = rejected_launches.filter(pk=parse_id(request.POST.get("approve", "")) or 0).first()
    if entry and entry.registration:
        oidc.approve_deployment(entry.registration, entry.deployment_id)
        messages.success(request, f"Deployment {entry.deployment_id} is approved.")


@login_not_required
@require_safe
def canvas_configuration_view(request: HttpRequest) -> HttpResponse:
    configuration = build_canvas_configuration(
        dynamic_registration.get_tool_urls(request),
        dynamic_registration.DESCRIPTION,
        dynamic_registration.SCOPES,
        CUSTOM_PARAMETERS,
    )
    return JsonResponse(configuration)


@login_not_required
@require_GET
def register_view(request: HttpRequest, token: str) -> HttpResponse:
    registration_token = RegistrationToken.objects.filter(digest=hash_text(token)).first()
    if registration_token is None:
        message = "This registration link isn't known. Copy all of it, or make a new one."
        return build_error_response(request, 404, "not_found", message)
    # The framing platform isn't registered yet. The registration token authorizes it.
    allow_framing(request, ["*"])
    if "openid_configuration" not in request.GET:
        return render(request, "lti/registration_result.html")
    try:
        registration = dynamic_registration.register_platform(
            registration_token,
            dynamic_registration.get_tool_urls(request),
            url=request.GET["openid_configuration"],
            token=request.GET.get("registration_token", ""),
            site_url=request.headers.get("Referer", ""),
        )
    except ServiceError as error:
        oidc.log_launch(None, f"Registering {registration_token}: {error}", code=error.code)
        return render(
            request,
            "lti/registration_result.html",
            {"registration_error": error},
            status=error.status,
        )
    return render(request, "lti/registration_result.html", {"registration": registration})
