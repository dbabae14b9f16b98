"""A client for OpenAI-compatible chat completions APIs."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from scorer.errors import ScorerError

MAX_RESPONSE_BYTES = 2**20
_CONFIGURATION_ERROR_STATUSES = (401, 403, 404, 405)


class EndpointError(ScorerError):
    """The endpoint is misconfigured or unreachable, so the evaluation must stop."""


class NoResponseError(ScorerError):
    """A single request failed to return a completion."""


class _NoRedirectHandler(HTTPRedirectHandler):
    """Disables redirects, so that essays and the API key go only to the configured URL."""

    def redirect_request(self, *_: Any) -> None:
        return None


@dataclass
class ChatClient:
    url: str
    """The API base URL, usually ending in /v1. There is no default."""
    model: str
    key: str = field(default="", repr=False)
    timeout: float = 300
    retry_delays: Sequence[float] = (2, 10)
    """Seconds before each retry after status 429, a 5xx status or a connection error."""
    _has_connected: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        try:
            url_parts = urlsplit(self.url)
            is_valid = (
                url_parts.scheme in ("http", "https") and url_parts.hostname and url_parts.port != 0
            )
        except ValueError:
            is_valid = False
        if not is_valid or url_parts.username or not self.url.isascii():
            raise EndpointError("The judge's address must look like http://HOST:PORT/v1.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise EndpointError("The judge's key holds characters that can't be sent.")
        path = url_parts.path.rstrip("/").removesuffix("/chat/completions")
        self.url = url_parts._replace(path=f"{path}/chat/completions").geturl()

    def create_completion(self, messages: Sequence[Mapping[str, str]], **options: object) -> str:
        """Return the text of the chat completion for `messages`."""
        body = json.dumps({"model": self.model, "messages": messages, **options}).encode()
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {self.key}"} if self.key else {}
        for delay in (0, *self.retry_delays):
            time.sleep(delay)
            try:
                return self._send_request(Request(self.url, body, headers))
            except HTTPError as error:
                error_message = self._handle_http_error(error)
            except (OSError, HTTPException) as error:
                error_message = (
                    f"The judge could not be reached: {getattr(error, 'reason', error)}."
                )
                if not self._has_connected:
                    raise EndpointError(error_message) from error
        raise NoResponseError(error_message)

    def _send_request(self, request: Request) -> str:
        with build_opener(_NoRedirectHandler).open(request, timeout=self.timeout) as response:
            self._has_connected = True
            body = response.read(MAX_RESPONSE_BYTES)
        try:
            content = json.loads(body)["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise NoResponseError("The judge's answer is not a chat completion.") from error
        return content if isinstance(content, str) else ""

    def _handle_http_error(self, error: HTTPError) -> str:
        """Return an error message if `error` is retryable.

        Otherwise raise `EndpointError` or `NoResponseError`.
        """
        self._has_connected = True
        with error:
            body = " ".join(error.read(2000).decode(errors="replace").split())
        body = body.replace(self.key, "[key]") if self.key else body
        error_message = f"The judge answered with status {error.code}: {body[:200] or error.reason}"
        if error.code in _CONFIGURATION_ERROR_STATUSES or error.code < HTTPStatus.BAD_REQUEST:
            raise EndpointError(error_message) from error
        if error.code != HTTPStatus.TOO_MANY_REQUESTS and error.code < 500:
            raise NoResponseError(error_message) from error
        return error_message
