"""The form renderer, and helpers that report a `ServiceError` to the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.forms.renderers import DjangoTemplates
from django.http import HttpRequest, QueryDict

from grading.core.exceptions import ServiceError


class FormRenderer(DjangoTemplates):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


@contextmanager
def add_errors_to_form(form: forms.BaseForm) -> Iterator[None]:
    """Catch a `ServiceError` and add it to `form.errors`, which preserves the bound data."""
    try:
        yield
    except ServiceError as error:
        form.add_error(error.field if error.field in form.fields else None, str(error))


@contextmanager
def add_errors_to_messages(request: HttpRequest) -> Iterator[None]:
    """Catch a `ServiceError` and add it to Django's messages, for views without a form."""
    try:
        yield
    except ServiceError as error:
        messages.error(request, str(error))


def get_post_data(request: HttpRequest, button_name: str = "") -> QueryDict | None:
    """Return `request.POST`, or None if the method is not POST or `button_name` is not in it."""
    is_submitted = request.method == "POST" and (not button_name or button_name in request.POST)
    return request.POST if is_submitted else None
