"""URLs for use outside the current session: in shared links, mail and other systems."""

from django.conf import settings
from django.http import HttpRequest
from django.urls import get_script_prefix, reverse


def get_public_path(url_name: str, *args: object) -> str:
    """Reverse `url_name` without the script prefix, which holds the secret of an LTI session."""
    return "/" + reverse(url_name, args=args).removeprefix(get_script_prefix())


def get_public_origin(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def build_public_url(request: HttpRequest, url_name: str, *args: object) -> str:
    return get_public_origin(request) + get_public_path(url_name, *args)
