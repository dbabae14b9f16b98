"""Per-launch sessions, identified by a URL prefix: /in/TOKEN/courses/1/.

The prefix works without cookies, and isolates tabs and users. A session is also bound to a cookie
if the browser allows one. If not, it is limited to one course, and a teacher's to Deep Linking.
"""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from grading.accounts.models import User
from grading.core.strings import hash_text
from grading.lti import cookies
from grading.lti.models import LaunchSession

SESSION_TTL = timedelta(hours=12)
IDLE_TIMEOUT = timedelta(hours=1)
ACTIVITY_RESOLUTION = timedelta(minutes=1)
SESSION_COOKIE = "traitmark-visit"
BROWSER_COOKIE = "traitmark-browser"
"""Groups one browser's launch sessions. It doesn't authenticate."""


def start_launch_session(
    request: HttpRequest,
    user: User,
    launch_session: LaunchSession,
    *,
    path: str,
    session_data: dict[str, Any],
) -> HttpResponse:
    """Save `launch_session` with a Django session holding `session_data`, and redirect to `path`.

    Sets cookies unless `launch_session.course_id` is set.
    """
    now, token, cookie_secret = timezone.now(), secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    SessionStore.clear_expired()
    LaunchSession.objects.filter(expires_at__lt=now - SESSION_TTL).delete()
    launch_session.digest, launch_session.agent_digest = hash_text(token), _hash_user_agent(request)
    launch_session.session_key = _create_session(user, session_data)
    launch_session.last_seen_at, launch_session.expires_at = now, now + SESSION_TTL
    response = redirect(f"/in/{token}{path}")
    if launch_session.course_id is None:
        browser_id = cookies.get_cookie(request, BROWSER_COOKIE) or secrets.token_urlsafe(24)
        launch_session.cookie_digest, launch_session.browser_digest = (
            hash_text(cookie_secret),
            hash_text(browser_id),
        )
        cookies.set_cookie(
            request, response, SESSION_COOKIE, cookie_secret, path=f"/in/{token}/", max_age=None
        )
        cookies.set_cookie(
            request, response, BROWSER_COOKIE, browser_id, path="/lti/", max_age=None
        )
        _update_browser_sessions(launch_session)
    launch_session.save()
    return response


def _create_session(user: User, session_data: dict[str, Any]) -> str:
    login_request = HttpRequest()
    login_request.session = SessionStore()
    login(login_request, user, settings.AUTHENTICATION_BACKENDS[0])
    login_request.session.update(session_data)
    login_request.session.set_expiry(int(2 * SESSION_TTL.total_seconds()))
    login_request.session.save()
    return login_request.session.session_key or ""


def _update_browser_sessions(launch_session: LaunchSession) -> None:
    """End other users' sessions in the browser of `launch_session`.

    Extends the same user's sessions for the same assignment, which may have unsaved work.
    """
    browser_sessions = get_browser_sessions(launch_session)
    end_launch_sessions(browser_sessions.exclude(account_id=launch_session.account_id))
    resumed_sessions = browser_sessions.filter(
        account_id=launch_session.account_id, assignment_id=launch_session.assignment_id
    )
    sessions = Session.objects.filter(pk__in=resumed_sessions.values("session_key"))
    sessions.update(expire_date=launch_session.expires_at + SESSION_TTL)
    resumed_sessions.update(
        last_seen_at=launch_session.last_seen_at, expires_at=launch_session.expires_at
    )


def get_browser_sessions(launch_session: LaunchSession) -> QuerySet[LaunchSession]:
    return LaunchSession.objects.filter(browser_digest=launch_session.browser_digest).exclude(
        browser_digest=""
    )


def end_launch_sessions(launch_sessions: QuerySet[LaunchSession]) -> None:
    """Delete the Django sessions. `launch_sessions` remain, so the error page can be framed."""
    Session.objects.filter(pk__in=launch_sessions.values("session_key")).delete()


def is_request_authorized(launch_session: LaunchSession, request: HttpRequest) -> bool:
    now = timezone.now()
    if (
        launch_session.expires_at < now
        or not launch_session.last_seen_at
        or launch_session.last_seen_at < now - IDLE_TIMEOUT
    ):
        return False
    if launch_session.cookie_digest:
        return secrets.compare_digest(
            hash_text(cookies.get_cookie(request, SESSION_COOKIE)), launch_session.cookie_digest
        )
    is_same_origin = request.headers.get("Sec-Fetch-Site") == "same-origin"
    return is_same_origin and _hash_user_agent(request) == launch_session.agent_digest


def record_activity(launch_session: LaunchSession, request: HttpRequest) -> None:
    """Update `last_seen_at`, unless `request` is an htmx poll, which isn't user activity."""
    now, is_poll = timezone.now(), request.method == "GET" and "HX-Request" in request.headers
    if (
        not is_poll
        and launch_session.last_seen_at
        and launch_session.last_seen_at < now - ACTIVITY_RESOLUTION
    ):
        LaunchSession.objects.filter(pk=launch_session.pk).update(last_seen_at=now)


def _hash_user_agent(request: HttpRequest) -> str:
    return hash_text(request.headers.get("User-Agent", ""))
