"""HTTP client for a platform's LTI services: access tokens, pagination and error messages."""

import json
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from django.utils import timezone

from grading.jobs.outbox.exceptions import PermanentDeliveryError, RetryableDeliveryError
from grading.jobs.outbox.http_client import HttpResult, get_origin
from grading.lti.keys import sign_jwt
from grading.lti.models import AccessToken, Registration
from grading.lti.vendors import ERRORS_BY_PHRASE, NOT_A_STUDENT_MESSAGE

MAX_PAGES = 1000
_LINK_PATTERN = re.compile(r"<([^<>]*)>([^<]*)")
_REL_NEXT_PATTERN = re.compile(r"""rel\s*=\s*["']?(?:[\w-]+ )*next\b""", re.IGNORECASE)


def call_service(
    registration: Registration, scope: str, url: str, media_type: str, body: Any = None
) -> HttpResult:
    """GET `url`, or POST `body` to it. On HTTP 401, retries once with a new access token."""
    headers = {"Accept": media_type} if body is None else {"Content-Type": media_type}
    for force_refresh in (False, True):
        response = registration.send_request(
            "GET" if body is None else "POST",
            url,
            headers={
                **headers,
                "Authorization": f"Bearer {_get_access_token(registration, scope, force_refresh)}",
            },
            body=None if body is None else json.dumps(body).encode(),
        )
        if response.status != 401:
            break
    return response


def iter_pages(
    registration: Registration,
    scope: str,
    url: str,
    media_type: str,
    *,
    may_be_absent: bool = False,
) -> Iterator[Any]:
    """Yield the JSON of every page at `url`. Raises `DeliveryError` rather than stop early."""
    for page_index in range(MAX_PAGES):
        response = call_service(registration, scope, url, media_type)
        if may_be_absent and page_index == 0 and response.status in (204, 404):
            return
        if not response.ok:
            raise build_delivery_error(registration, response)
        yield response.parse_json()
        links = _LINK_PATTERN.findall(", ".join(response.headers.get_all("Link", [])))
        next_url = next(
            (target for target, parameters in links if _REL_NEXT_PATTERN.search(parameters)), None
        )
        if next_url is None:
            return
        next_url = next_url if urlsplit(next_url).scheme else urljoin(url, next_url)
        if get_origin(next_url) != get_origin(url) or next_url == url:
            break
        url = next_url
    raise PermanentDeliveryError("The list from the LMS doesn't end, or goes on at another site.")


def build_subresource_url(url: str, name: str, **query: str) -> str:
    """Return `url` with `name` appended to its path and `query` to its query string."""
    url_parts = urlsplit(url)
    query_string = "&".join(filter(None, [url_parts.query, urlencode(query)]))
    return url_parts._replace(
        path=f"{url_parts.path.rstrip('/')}/{name}", query=query_string
    ).geturl()


def build_delivery_error(
    registration: Registration, response: HttpResult
) -> PermanentDeliveryError:
    """Return the error for `response`, without its body, which may quote the request."""
    phrases = filter(response.contains_phrase, ERRORS_BY_PHRASE)
    reasons_by_status = {422: NOT_A_STUDENT_MESSAGE} | registration.vendor.errors_by_status
    if response.status == 422 and (phrase := next(phrases, None)):
        reason = ERRORS_BY_PHRASE[phrase]
    elif response.status in reasons_by_status:
        reason = reasons_by_status[response.status]
    elif response.status in (401, 403):
        reason = "Traitmark isn't allowed to do that there. Ask the LMS's admin to allow it."
    elif response.status in (404, 410):
        reason = "It doesn't know this person, assignment or course. One may have been deleted."
    else:
        reason = "Open the assignment from the LMS once, then try again."
    message = f"Refused by {registration.platform_name} (HTTP {response.status}). {reason}"
    return PermanentDeliveryError(message, status=response.status)


def _get_access_token(registration: Registration, scope: str, force_refresh: bool) -> str:
    """Return a cached or new token for `scope` alone: one denied scope fails a token request."""
    now = timezone.now()
    cached_token = (
        None
        if force_refresh
        else registration.tokens.filter(scope=scope, expires_at__gt=now).first()
    )
    if cached_token:
        return cached_token.value
    try:
        token_value, ttl_seconds = request_token(registration, scope)
    except RetryableDeliveryError as error:
        error.is_possibly_delivered = False  # The service request itself hasn't been sent.
        raise
    token = AccessToken(
        registration=registration,
        scope=scope,
        value=token_value,
        expires_at=now + timedelta(seconds=ttl_seconds * 0.9),
    )
    AccessToken.objects.bulk_create(
        [token],
        update_conflicts=True,
        unique_fields=["registration", "scope"],
        update_fields=["value", "expires_at"],
    )
    return token_value


def request_token(registration: Registration, scope: str) -> tuple[str, int]:
    default_audience = registration.vendor.token_audience or registration.token_url
    client_id = registration.client_id
    form_data = {
        "grant_type": "client_credentials",
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        "client_assertion": sign_jwt(
            {"iss": client_id, "sub": client_id, "aud": registration.audience or default_audience}
        ),
        "scope": scope,
    }
    response = registration.send_request(
        "POST",
        registration.token_url,
        headers={"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"},
        body=urlencode(form_data).encode(),
    )
    payload = response.parse_json() if response.ok else None
    token_value = payload.get("access_token") if isinstance(payload, dict) else None
    if not (
        payload
        and isinstance(token_value, str)
        and token_value.isascii()
        and token_value.isprintable()
    ):
        raise PermanentDeliveryError(
            f"Traitmark got no access token from {registration.platform_name} (HTTP "
            f"{response.status}). "
            "Ask an admin to check the connection and its permissions."
        )
    expires_in = str(payload.get("expires_in", ""))[:9]
    return token_value, min(int(expires_in), 3600) if expires_in.isdecimal() else 300
