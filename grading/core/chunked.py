"""Makes a chunked request body readable. Django reads no body that lacks a Content-Length."""

import io
from typing import IO, Any

from django.core.exceptions import BadRequest, RequestDataTooBig
from django.http import HttpRequest
from gunicorn.http.errors import ParseException

_BUFFER_BYTES = 64 * 1024


class BodyTooLarge(RequestDataTooBig):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The request body exceeded {limit} bytes.")
        self.limit = limit


class _LimitedReader(io.RawIOBase):
    """Reads the server's decoded stream, and raises `BodyTooLarge` after `limit` bytes."""

    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self.stream = stream
        self.limit = limit
        self.byte_count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self.stream.read(min(len(buffer), _BUFFER_BYTES))
        except (OSError, ParseException) as error:
            raise BadRequest("The chunked request body is malformed or incomplete.") from error
        self.byte_count += len(data)
        if self.byte_count > self.limit:
            raise BodyTooLarge(self.limit)
        buffer[: len(data)] = data
        return len(data)


def is_chunked(request: HttpRequest) -> bool:
    return "Transfer-Encoding" in request.headers and not request.META.get("CONTENT_LENGTH")


def attach_chunked_body(request: HttpRequest, limit: int) -> None:
    """Let `request` read up to `limit` bytes. The server must set `wsgi.input_terminated`.

    Only the first buffer is read now, so a view can still authenticate before a large upload.
    """
    reader = io.BufferedReader(_LimitedReader(request.META["wsgi.input"], limit), _BUFFER_BYTES)
    length = len(reader.peek())
    # The parsers need only a nonzero upper bound for a longer body.
    request.META["CONTENT_LENGTH"] = str(length if length < _BUFFER_BYTES else limit)
    vars(request)["_stream"] = reader
