"""The OpenID Connect flow: login initiation, then validation of the one matching launch."""

import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode, urlsplit

import jwt
import pydantic
from django.utils import timezone

from grading.core.strings import hash_text, sanitize_text
from grading.jobs.outbox.http_client import get_origin
from grading.lti.claims import LaunchMessage
from grading.lti.exceptions import LaunchError
from grading.lti.keys import ALGORITHM, get_platform_key
from grading.lti.models import MAX_ID_LENGTH, LaunchLogEntry, OidcLoginState, Registration

LOGIN_STATE_TTL = timedelta(minutes=10)
CLOCK_SKEW_LEEWAY = timedelta(minutes=2)
MAX_LOG_ENTRIES = 500
_JWT_ERRORS: dict[type[Exception], str] = {
    jwt.InvalidSignatureError: "signature",
    jwt.InvalidIssuerError: "issuer",
    jwt.InvalidAudienceError: "audience",
    jwt.ExpiredSignatureError: "expired",
    jwt.ImmatureSignatureError: "expired",
}


def find_registration(login_params: Mapping[str, Any]) -> Registration:
    """Return the registration for `login_params`.

    `client_id` is optional in a login, so the deployment id disambiguates. Raises `LaunchError`
    unless exactly one active registration matches.
    """
    issuer, client_id = (sanitize_text(login_params.get(name, "")) for name in ("iss", "client_id"))
    if not issuer or not login_params.get("login_hint"):
        raise LaunchError("incomplete", "A login needs iss and login_hint.")
    registrations = Registration.objects.filter(issuer=issuer, parent=None)
    matches = list(registrations.filter(client_id=client_id) if client_id else registrations)
    if len(matches) > 1:
        deployment_id = login_params.get("lti_deployment_id") or login_params.get("deployment_id")
        matches = [
            registration for registration in matches if deployment_id in registration.deployment_ids
        ]
    if len(matches) != 1 or not matches[0].is_active:
        identifiers = f"issuer {issuer[:200]} and client ID {client_id[:200] or '(not sent)'}"
        raise LaunchError("unregistered", f"No single active registration has {identifiers}.")
    return matches[0]


def check_target_url(target_url: str, tool_origin: str) -> None:
    """Raise `LaunchError` if `target_url` isn't on `tool_origin`: the link is another tool's."""
    if target_url and get_origin(target_url) != get_origin(tool_origin):
        raise LaunchError("redirect", f"It leads to {get_origin(target_url) or 'no web address'}.")


def start_login(registration: Registration, storage_target: str = "") -> tuple[OidcLoginState, str]:
    """Return a new login state, and the secret that the browser must present at the launch."""
    now, browser_secret = timezone.now(), secrets.token_urlsafe(32)
    OidcLoginState.objects.filter(expires_at__lt=now).delete()
    login_state = OidcLoginState.objects.create(
        registration=registration,
        state=secrets.token_hex(20),
        nonce=secrets.token_hex(20),
        digest=hash_text(browser_secret),
        storage_target=sanitize_text(storage_target)[:MAX_ID_LENGTH],
        expires_at=now + LOGIN_STATE_TTL,
    )
    return login_state, browser_secret


def build_authentication_url(
    login_state: OidcLoginState, login_params: Mapping[str, Any], launch_url: str
) -> str:
    registration = login_state.registration
    query = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": registration.client_id,
        "redirect_uri": launch_url,
        "state": login_state.state,
        "nonce": login_state.nonce,
        **{
            name: login_params[name]
            for name in ("login_hint", "lti_message_hint")
            if name in login_params
        },
    }
    separator = "&" if urlsplit(registration.auth_url).query else "?"
    return f"{registration.auth_url}{separator}{urlencode(query)}"


def get_login_state(state: str) -> OidcLoginState:
    login_states = OidcLoginState.objects.filter(
        expires_at__gt=timezone.now(), registration__is_active=True
    )
    login_state = (
        login_states.select_related("registration").filter(state=sanitize_text(state)).first()
    )
    if login_state is None:
        raise LaunchError("state")
    return login_state


def complete_login(
    login_state: OidcLoginState, browser_secret: str, id_token: str
) -> LaunchMessage:
    """Consume `login_state` and return the verified `id_token`. Raises `LaunchError` if invalid."""
    if not secrets.compare_digest(hash_text(browser_secret), login_state.digest):
        raise LaunchError("browser")
    if not OidcLoginState.objects.filter(pk=login_state.pk).delete()[0]:
        raise LaunchError("state")
    claims = _verify_id_token(login_state.registration, id_token)
    if claims["nonce"] != login_state.nonce:
        raise LaunchError("nonce")
    try:
        return LaunchMessage.model_validate(claims)
    except pydantic.ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(
            str(path_segment).rpartition("/")[2] for path_segment in first_error["loc"]
        )
        raise LaunchError(
            "incomplete", f"{location or 'Message'}: {first_error['msg']}."
        ) from error


def _verify_id_token(registration: Registration, id_token: str) -> dict[str, Any]:
    try:
        header = jwt.get_unverified_header(id_token)
        if header.get("alg") != ALGORITHM:
            raise LaunchError("algorithm")
        claims = jwt.decode(
            id_token,
            get_platform_key(registration, header.get("kid")),
            algorithms=[ALGORITHM],
            issuer=[registration.issuer],
            audience=registration.client_id,
            leeway=CLOCK_SKEW_LEEWAY,
            options={"require": ["exp", "iat", "nonce"], "verify_sub": False},
        )
    except jwt.PyJWTError as error:
        raise LaunchError(_JWT_ERRORS.get(type(error), "incomplete"), f"{error}.") from error
    has_multiple_audiences = isinstance(claims["aud"], list) and len(claims["aud"]) > 1
    if (has_multiple_audiences or claims.get("azp")) and claims.get(
        "azp"
    ) != registration.client_id:
        raise LaunchError("audience", "Its authorised party isn't our client ID.")
    return claims


def check_deployment(registration: Registration, deployment_id: str) -> None:
    if deployment_id in registration.deployment_ids:
        return
    if registration.deployment_ids and not registration.accepts_new_deployments:
        raise LaunchError("deployment", f"Its deployment ID is {deployment_id}.")
    approve_deployment(registration, deployment_id)


def approve_deployment(registration: Registration, deployment_id: str) -> None:
    registration.refresh_from_db(fields=["deployments"])
    registration.deployments = "\n".join(
        dict.fromkeys([*registration.deployment_ids, deployment_id])
    )
    registration.save(update_fields=["deployments"])


def log_launch(
    registration: Registration | None, summary: str, *, code: str = "", deployment_id: str = ""
) -> None:
    entry = LaunchLogEntry.objects.create(
        registration=registration,
        summary=sanitize_text(summary)[:1000],
        code=code,
        deployment_id=deployment_id,
    )
    LaunchLogEntry.objects.filter(pk__lte=entry.pk - MAX_LOG_ENTRIES).delete()
