"""The client for all outbound HTTP: validated IP addresses, a total timeout and no redirects."""

import ipaddress
import json
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import SplitResult, urlsplit, urlunsplit

from grading.jobs.outbox.exceptions import PermanentDeliveryError, RetryableDeliveryError

TIMEOUT_SECONDS = 15
MAX_RESPONSE_BYTES = 16 * 2**20
THROTTLED_BACKOFF_SECONDS = 5
TIMEOUT_BACKOFF_SECONDS = 30
_DEFAULT_PORTS = {"http": 80, "https": 443}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


@dataclass(frozen=True)
class HttpResult:
    status: int
    headers: Message
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def contains_phrase(self, phrase: str) -> bool:
        return phrase.encode() in self.body[:2000].lower()

    def parse_json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError) as error:
            raise RetryableDeliveryError("The reply wasn't the JSON that was asked for.") from error


def get_origin(url: str) -> str:
    """Return the normalized `scheme://host[:port]` of `url`, or "" if it is not an HTTP(S) URL."""
    try:
        url_parts = urlsplit(url)
        host, port = (url_parts.hostname or "").encode("idna").decode(), url_parts.port
    except ValueError:
        return ""
    if (
        url_parts.scheme not in _DEFAULT_PORTS
        or url_parts.username is not None
        or not url.isprintable()
    ):
        return ""
    if not host or not all(character.isalnum() or character in ".-_:" for character in host):
        return ""
    host = f"[{host}]" if ":" in host else host
    return f"{url_parts.scheme}://{host}" + (
        f":{port}" if port not in (None, _DEFAULT_PORTS[url_parts.scheme]) else ""
    )


def send_request(
    method: str,
    url: str,
    *,
    allow_private: bool,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
) -> HttpResult:
    """Send one HTTP request and return the response.

    Raises `RetryableDeliveryError` for network errors, throttling, 408 and 5xx, and
    `PermanentDeliveryError` for a disallowed `url` or an oversized response.
    """
    if not get_origin(url) or not url.isascii() or " " in url:
        raise PermanentDeliveryError("The address isn't a valid web address.")
    url_parts = urlsplit(url)
    target = urlunsplit(("", "", url_parts.path or "/", url_parts.query, ""))
    with closing(HTTPConnection(url_parts.hostname or "", url_parts.port)) as connection:
        connection.sock = _open_socket(url_parts, allow_private)
        request_headers = {"Host": url_parts.netloc, "User-Agent": "Traitmark", **(headers or {})}
        try:
            with _enforce_timeout(connection.sock):
                connection.request(method, target, body, request_headers)
                with connection.getresponse() as response:
                    result = HttpResult(
                        response.status, response.headers, response.read(MAX_RESPONSE_BYTES + 1)
                    )
        except (OSError, HTTPException) as error:
            raise _build_connection_error(url_parts, error, is_possibly_delivered=True) from error
    if len(result.body) > MAX_RESPONSE_BYTES:
        raise PermanentDeliveryError(f"The reply from {url_parts.hostname} was too large to read.")
    # Older Canvas installations throttle with a 403.
    if result.status == 429 or (result.status == 403 and result.contains_phrase("rate limit")):
        retry_after = result.headers.get("Retry-After", "")[:6]
        backoff_seconds = (
            min(int(retry_after), 3600) if retry_after.isdecimal() else THROTTLED_BACKOFF_SECONDS
        )
        raise RetryableDeliveryError(
            f"{url_parts.hostname} asked Traitmark to slow down.", backoff_seconds=backoff_seconds
        )
    if result.status >= 500 or result.status == 408:
        message = f"{url_parts.hostname} is having trouble (HTTP {result.status})."
        raise RetryableDeliveryError(message, is_possibly_delivered=True, status=result.status)
    return result


def _open_socket(url_parts: SplitResult, allow_private: bool) -> socket.socket:
    """Resolve the host once and connect to the validated addresses, to prevent DNS rebinding."""
    port = url_parts.port or _DEFAULT_PORTS[url_parts.scheme]
    try:
        address_info = socket.getaddrinfo(url_parts.hostname, port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise RetryableDeliveryError(
            f"The name {url_parts.hostname} couldn't be looked up."
        ) from error
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in address_info))
    for address in addresses:
        _validate_ip_address(address, url_parts, allow_private)
    last_error = OSError()
    for address in addresses[:3]:
        try:
            tcp_socket = socket.create_connection((address, port), TIMEOUT_SECONDS)
            if url_parts.scheme == "http":
                return tcp_socket
            return _get_tls_context().wrap_socket(tcp_socket, server_hostname=url_parts.hostname)
        except ssl.SSLCertVerificationError as error:
            raise RetryableDeliveryError(
                f"The certificate of {url_parts.hostname} isn't trusted."
            ) from error
        except OSError as error:
            last_error = error
    raise _build_connection_error(
        url_parts, last_error, is_possibly_delivered=False
    ) from last_error


def _validate_ip_address(raw_address: str, url_parts: SplitResult, allow_private: bool) -> None:
    address = ipaddress.ip_address(raw_address)
    if isinstance(address, ipaddress.IPv6Address):
        nat64_address = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or nat64_address or address
    if address.is_link_local or address.is_multicast or address.is_unspecified:
        raise PermanentDeliveryError(
            f"{url_parts.hostname} is at an address that Traitmark never calls."
        )
    if not address.is_global and not allow_private:
        raise PermanentDeliveryError(
            f"{url_parts.hostname} is on a private network. An admin can allow that for it."
        )
    if address.is_global and url_parts.scheme != "https":
        raise PermanentDeliveryError(
            f"{url_parts.hostname} is on the internet, so it must use https."
        )


@cache
def _get_tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()


@contextmanager
def _enforce_timeout(connected_socket: socket.socket) -> Iterator[None]:
    """Limit the whole block to `TIMEOUT_SECONDS`. A socket timeout restarts with every read."""
    timeout_event = threading.Event()

    def shut_down_socket() -> None:
        timeout_event.set()
        with suppress(OSError):
            socket.socket.shutdown(connected_socket, socket.SHUT_RDWR)

    timer = threading.Timer(TIMEOUT_SECONDS, shut_down_socket)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if timeout_event.is_set():
            raise TimeoutError


def _build_connection_error(
    url_parts: SplitResult, error: Exception, *, is_possibly_delivered: bool
) -> RetryableDeliveryError:
    is_timeout = isinstance(error, TimeoutError)
    return RetryableDeliveryError(
        f"{url_parts.hostname} didn't answer{' in time' if is_timeout else ''}.",
        backoff_seconds=TIMEOUT_BACKOFF_SECONDS if is_timeout else 0,
        is_possibly_delivered=is_possibly_delivered,
    )
