"""Parsing, pagination and error responses shared by all API endpoints."""

from typing import Any

from rest_framework import exceptions, negotiation, pagination, parsers
from rest_framework.request import Request
from rest_framework.response import Response

from grading.core.exceptions import RateLimitError, ServiceError

HTTP_METHODS_WITHOUT_PUT = ["get", "patch", "delete", "head", "options"]
"""Value for `http_method_names`: updates use PATCH."""


class JSONParser(parsers.JSONParser):
    def parse(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().parse(*args, **kwargs)
        except RecursionError as error:
            raise exceptions.ParseError("The JSON is nested too deeply.") from error


class Pagination(pagination.PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 200


def validate_request_body(serializer_class: Any, request: Any) -> dict[str, Any]:
    """Return `request.data` validated by `serializer_class`, or raise `ValidationError`."""
    serializer = serializer_class(data=request.data, context={"request": request})
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


def _flatten_error_detail(detail: Any, prefix: str = "") -> list[str]:
    if isinstance(detail, dict):
        return [
            message
            for name, nested_detail in detail.items()
            for message in _flatten_error_detail(nested_detail, f"{name}: ")
        ]
    if isinstance(detail, list):
        return [
            message
            for nested_detail in detail
            for message in _flatten_error_detail(nested_detail, prefix)
        ]
    return [f"{prefix.removeprefix('non_field_errors: ')}{detail}"]


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Return an error response with `detail`, `code` and, for invalid inputs, `fields`."""
    # Importing DRF's views reads its settings, which name the classes above.
    from rest_framework.views import exception_handler

    if isinstance(error, ServiceError):
        fields = {"fields": {error.field: [str(error)]}} if error.field else {}
        headers = (
            {"Retry-After": str(error.retry_after_seconds)}
            if isinstance(error, RateLimitError)
            else None
        )
        body = {"detail": str(error), "code": error.code, **fields}
        return Response(body, error.status, headers=headers)
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        detail = " ".join(_flatten_error_detail(error.detail))
        response.data = {"detail": detail, "code": "invalid", "fields": error.detail}
    else:
        response.data["code"] = response.data["detail"].code
    return response


class IgnoreAcceptNegotiation(negotiation.DefaultContentNegotiation):
    """Ignores the Accept header, so that a client that accepts only CSV still gets JSON errors."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type
