"""Error views and shared view helpers."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import (
    BadRequest,
    RequestDataTooBig,
    TooManyFieldsSent,
    TooManyFilesSent,
)
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.shortcuts import render
from django.template.loader import render_to_string

from grading.core.chunked import BodyTooLarge

PAGE_SIZE = 50


def is_too_large(request: HttpRequest, limit: int = settings.DATA_UPLOAD_MAX_MEMORY_SIZE) -> bool:
    length = str(request.META.get("CONTENT_LENGTH", ""))
    return length.isdecimal() and int(length) > limit


def describe_size_limit(limit: int) -> str:
    return f"That is too large to send. The limit is {limit // 10**6} MB in all."


def build_error_response(
    request: HttpRequest, status: int, code: str, message: str
) -> HttpResponse:
    """Return a JSON error for an API request, and an HTML error page otherwise."""
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": message, "code": code}, status=status)
    context = {"message": message, "unread": status != 404}
    return render(request, "error.html", context, status=status)


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "There is nothing at this address, or it isn't shared with you."
    return build_error_response(request, 404, "not_found", message)


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, TooManyFilesSent):
        message = (
            f"That is too many files. Send at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} at "
            "once. To import more essays, put them in one zip."
        )
        return _build_sessionless_error(request, 400, "too_many", message)
    if isinstance(exception, TooManyFieldsSent):
        message = (
            f"That is too many fields. Send at most {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} at "
            "once. If you selected rows, select fewer."
        )
        return _build_sessionless_error(request, 400, "too_many", message)
    if isinstance(exception, BodyTooLarge):
        return _build_sessionless_error(
            request, 413, "too_large", describe_size_limit(exception.limit)
        )
    if isinstance(exception, RequestDataTooBig):
        message = (
            "That is too much text to send. The limit is "
            f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 10**6} MB, not counting files."
        )
        return _build_sessionless_error(request, 413, "too_large", message)
    if isinstance(exception, BadRequest | MultiPartParserError):
        message = "The request was incomplete or couldn't be understood. Send it again."
        return _build_sessionless_error(request, 400, "invalid", message)
    message = (
        "The request couldn't be understood, or was sent to an address that this installation "
        "doesn't answer to."
    )
    return _build_sessionless_error(request, 400, "invalid", message)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    message = (
        "Something went wrong on our side. Go back and try again; if it keeps happening, "
        "tell your admin."
    )
    return _build_sessionless_error(request, 500, "server_error", message)


def _build_sessionless_error(
    request: HttpRequest, status: int, code: str, message: str
) -> HttpResponse:
    """Return an error response without using the session or the database.

    A 500 page includes the submitted text, so that the user can copy it.
    """
    if request.path_info.startswith("/api/"):
        return build_error_response(request, status, code, message)
    context: dict[str, Any] = {"message": message}
    if status == 500 and not is_too_large(request):
        with suppress(Exception):  # Reading the body may be what raised the original exception.
            context["request"] = {"POST": request.POST}
    return HttpResponse(render_to_string("error.html", context), status=status)


def require_link_token(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Decorate a view that its URL's `token` authorizes. All invalid tokens get the same 404."""

    @login_not_required
    @wraps(view)
    def wrapper(request: HttpRequest, token: str) -> HttpResponse:
        try:
            return view(request, token)
        except Http404:
            message = "This link has been used, has run out, or was mistyped. Ask for a new one."
            return build_error_response(request, 404, "not_found", message)

    return wrapper


def render_confirmation(
    request: HttpRequest, *, question: str, consequence: str, button: str, cancel_url: str
) -> HttpResponse:
    """Render a page that resubmits the fields of `request` as a POST, with `confirm` added."""
    fields = [
        (name, value) for name, value in request.POST.items() if name != "csrfmiddlewaretoken"
    ]
    context = {"question": question, "consequence": consequence, "button": button}
    return render(request, "confirm.html", context | {"fields": fields, "cancel_url": cancel_url})


def paginate_objects(request: HttpRequest, objects: QuerySet[Any] | list[Any]) -> Page[Any]:
    """Return the page of `objects` selected by `?page=`.

    `partials/pages.html` renders the links.
    """
    return Paginator(objects, PAGE_SIZE).get_page(request.GET.get("page"))
