"""Built-in template filters and tags."""

from datetime import datetime, tzinfo

from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from grading.core.absolute_urls import get_public_origin
from grading.core.device_storage import get_device_secrets
from grading.core.timezones import format_local_datetime

register = template.Library()


@register.filter
def format_score(value: float | None) -> str:
    """Format 3.5 as 3.5, 3.0 as 3, and None as a dash."""
    return f"{value:.10g}" if isinstance(value, int | float) else "–"


@register.filter
def format_datetime(value: datetime, zone: tzinfo | None = None) -> str:
    """Render `value` as a `<time>` element in `zone`, by default the installation's time zone."""
    return format_html(
        '<time datetime="{}">{}</time>', value.isoformat(), format_local_datetime(value, zone)
    )


@register.filter(name="absolute")
def make_absolute_url(path: str, request: HttpRequest) -> str:
    """Prefix `path`, a result of `get_public_path`, with the installation's origin."""
    return get_public_origin(request) + path


@register.simple_tag(name="tab", takes_context=True)
def render_tab(context: template.Context, label: str, url_name: str, *args: int) -> str:
    """Render a link for a `.tabs` row, with `aria-current` if it is the current page."""
    url = reverse(url_name, args=args)
    if context["request"].path == url:
        return format_html('<a href="{}" aria-current="page">{}</a>', url, label)
    return format_html('<a href="{}">{}</a>', url, label)


@register.simple_tag(name="device_storage", takes_context=True)
def render_device_storage_attributes(context: template.Context, purpose: str, pk: int) -> str:
    """Render the data attributes for `openDraftStore`, scoped to the user, `purpose` and `pk`."""
    secrets = get_device_secrets(f"{purpose} {pk}", context["request"].user)
    return format_html('data-slot="{slot}" data-key="{key}"', **secrets)
