"""Partitioned cookies, for use inside a platform's cross-site iframe."""

from datetime import timedelta

from django.http import HttpRequest, QueryDict
from django.http.response import HttpResponseBase


def is_framed(request: HttpRequest, login_params: QueryDict) -> bool:
    """Return whether `request` is in an iframe.

    Older browsers omit `Sec-Fetch-Dest`; an `lti_storage_target` parameter then implies a frame.
    """
    destination = request.headers.get("Sec-Fetch-Dest")
    if destination is None:
        return "lti_storage_target" in login_params
    return destination != "document"


def get_cookie(request: HttpRequest, name: str) -> str:
    insecure_value = "" if request.is_secure() else request.COOKIES.get(f"{name}-plain", "")
    return request.COOKIES.get(name, insecure_value)


def set_cookie(
    request: HttpRequest,
    response: HttpResponseBase,
    name: str,
    value: str,
    *,
    path: str,
    max_age: timedelta | None,
) -> None:
    """Set a cross-site cookie, which the middleware marks Partitioned.

    Over plain HTTP, also sets an insecure fallback. A `max_age` of None gives a session cookie.
    """
    response.set_cookie(
        name, value, max_age, path=path, httponly=True, secure=True, samesite="None"
    )
    if not request.is_secure():
        response.set_cookie(f"{name}-plain", value, max_age, path=path, httponly=True)
