"""Serves a launch's session under /in/TOKEN/, which becomes the prefix of every `reverse`."""

import re
from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import get_script_prefix, set_script_prefix

from grading.accounts.models import User
from grading.core.middleware import allow_framing
from grading.core.strings import hash_text
from grading.core.views import build_error_response, is_too_large
from grading.lti import sessions
from grading.lti.exceptions import LaunchError
from grading.lti.models import LaunchSession, Registration

_PREFIX_PATTERN = re.compile(r"/in/([\w-]{32})(?=/)", re.ASCII)
LINKING_ROUTES = {
    *("lti:choose", "lti:create", "assignments:new-rubric", "assignments:rubric"),
    "accounts:sign-out",
}
ACCOUNT_WIDE_ROUTES = {"privacy:own-data", "api:own-data"}


def render_launch_error(
    request: HttpRequest, error: LaunchError, origins: set[str] | None, status: int = 403
) -> HttpResponse:
    """Render the page for `error`. If `origins` is None, any active platform may frame it."""
    if origins is None:
        registrations = Registration.objects.filter(is_active=True).defer("keys")
        origins = {origin for registration in registrations for origin in registration.origins}
    allow_framing(request, origins)
    context = {"launch_error": error, "unread": is_too_large(request)}
    return render(request, "lti/launch_error.html", context, status=status)


class LaunchSessionMiddleware(SessionMiddleware):
    """Django's session middleware, except under /in/TOKEN/."""

    async_capable = False

    def __call__(self, request: HttpRequest) -> Any:
        prefix = _PREFIX_PATTERN.match(request.path_info)
        response: Any = (
            self._serve_launch_session(request, prefix) if prefix else super().__call__(request)
        )
        if request.path.startswith(("/in/", "/lti/")):
            # A platform that opens the tool in a new window is reached through `window.opener`.
            response.headers["Cross-Origin-Opener-Policy"] = "unsafe-none"
        return response

    def _serve_launch_session(self, request: HttpRequest, prefix: re.Match[str]) -> Any:
        launch_sessions = LaunchSession.objects.select_related("registration").defer(
            "registration__keys"
        )
        launch_session = launch_sessions.filter(
            digest=hash_text(prefix[1]), registration__is_active=True
        ).first()
        origins = (
            launch_session.registration.origins.union(launch_session.origins)
            if launch_session
            else None
        )
        is_valid = launch_session is not None and sessions.is_request_authorized(
            launch_session, request
        )
        session = SessionStore(launch_session.session_key if launch_session and is_valid else None)
        if launch_session is None or SESSION_KEY not in session:
            return render_launch_error(request, LaunchError("ended"), origins)
        sessions.record_activity(launch_session, request)
        request.session, request.launch_session = session, launch_session  # type: ignore[attr-defined]
        request.path_info = request.path_info[prefix.end() :]
        allow_framing(request, origins or ())
        original_prefix = get_script_prefix()
        set_script_prefix(prefix[0])
        try:
            response = self.get_response(request)
        finally:
            set_script_prefix(original_prefix)
        if SESSION_KEY not in session:
            sessions.end_launch_sessions(sessions.get_browser_sessions(launch_session))
            return render(request, "lti/signed_out.html")
        if session.modified and session.session_key == launch_session.session_key:
            session.save()
        return response

    def process_view(self, request: Any, *args: Any) -> HttpResponse | None:
        """Restrict the user to the launch's scope. A launch never grants admin rights."""
        launch_session, user = getattr(request, "launch_session", None), request.user
        if launch_session is None or not isinstance(user, User):
            return None
        user.is_staff = user.is_superuser = False
        user.launched_assignment_id, user.only_course_id = (
            launch_session.assignment_id,
            launch_session.course_id,
        )
        route = request.resolver_match.view_name
        if launch_session.is_linking_only and route not in LINKING_ROUTES:
            message = "This window only links an assignment. Open the assignment from your course."
            return build_error_response(request, 403, "permission_denied", message)
        if launch_session.course_id and route in ACCOUNT_WIDE_ROUTES:
            message = "This needs cookies. Allow them for Traitmark, or ask your school's admin."
            return build_error_response(request, 403, "permission_denied", message)
        return None
