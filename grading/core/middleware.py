"""Middleware for security headers and request limits."""

import codecs
from collections.abc import Callable, Iterable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.csp import CSP, build_policy
from django.utils.deprecation import MiddlewareMixin

from grading.core.chunked import attach_chunked_body, is_chunked
from grading.core.views import build_error_response, describe_size_limit, is_too_large

_FRAME_ANCESTORS_KEY = "traitmark.framers"
# Other charsets, such as UTF-7, can decode to lone surrogates.
ALLOWED_CHARSETS = {"utf-8", "ascii", "iso8859-1", "cp1252"}


def allow_framing(request: HttpRequest, origins: Iterable[str]) -> None:
    """Add `origins` to the CSP `frame-ancestors` of the response to `request`."""
    request.META[_FRAME_ANCESTORS_KEY] = sorted(set(origins))


class SecurityHeadersMiddleware(MiddlewareMixin):
    """Applies `allow_framing` to `SECURE_CSP`, disables caching and partitions cookies."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if _FRAME_ANCESTORS_KEY in request.META:
            # A page inside an LMS posts forms back to it, so `form-action` is left open.
            ancestors = [CSP.SELF, *request.META[_FRAME_ANCESTORS_KEY]]
            policy: dict[str, Any] = {
                **settings.SECURE_CSP,
                "form-action": [],
                "frame-ancestors": ancestors,
            }
            response.headers[CSP.HEADER_ENFORCE.value] = build_policy(policy)
        response.headers.setdefault("Cache-Control", "private, no-store")
        for cookie in response.cookies.values():
            if cookie["secure"] and cookie["samesite"].lower() == "none":
                cookie["partitioned"] = True
        return response


class RequestLimitsMiddleware(MiddlewareMixin):
    """Rejects invalid requests before the body is read. A view may set `max_body_bytes`."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *args: Any
    ) -> HttpResponse | None:
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return build_error_response(
                request, 400, "invalid", "The address holds a NUL character."
            )
        if codecs.lookup(request.encoding or "utf-8").name not in ALLOWED_CHARSETS:
            return build_error_response(
                request, 415, "unsupported_media_type", "Send text as UTF-8."
            )
        limit = getattr(view, "max_body_bytes", settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        if is_too_large(request, limit):
            return build_error_response(request, 413, "too_large", describe_size_limit(limit))
        if is_chunked(request):
            if not request.META.get("wsgi.input_terminated"):
                message = "This server needs a Content-Length header with each request body."
                return build_error_response(request, 411, "length_required", message)
            attach_chunked_body(request, limit)
        return None
