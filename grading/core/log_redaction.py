"""Redacts essay text and secrets from the log records of all libraries.

An exception message or a URL may contain a row, a token or essay text. The log gets the exception
type and traceback instead of the message, and the route pattern instead of the URL.
"""

import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest

logger = logging.getLogger(__name__)

_CONFIGURATION_ERROR_TYPES = {
    "builtins.ImportError",
    "django.core.exceptions.DisallowedHost",
    "django.core.exceptions.ImproperlyConfigured",
    "kombu.exceptions.OperationalError",
    "psycopg.errors.ConnectionTimeout",
    "redis.exceptions.ConnectionError",
    "redis.exceptions.TimeoutError",
    "scorer.errors.BundleError",
    "socket.gaierror",
    "ssl.SSLError",
}
"""Exception types whose message is logged. Listed by name, to avoid importing them."""
_URL_CREDENTIALS_PATTERN = re.compile(r"(?<=://)[^/\s]*@")


def describe_error(error: BaseException) -> str:
    """Return the type name of `error`, and any detail that cannot contain user data or secrets."""
    reason = _get_safe_detail(error)
    return f"{type(error).__name__}: {reason}" if reason else type(error).__name__


def _get_safe_detail(error: Any) -> str:
    type_names = {
        f"{exception_type.__module__}.{exception_type.__name__}"
        for exception_type in type(error).__mro__
    }
    if type_names & _CONFIGURATION_ERROR_TYPES:
        return str(error)
    if "django.db.utils.Error" in type_names and error.__cause__:
        return describe_error(error.__cause__)
    if "psycopg.OperationalError" in type_names and not error.sqlstate:
        return str(error).partition("\n")[0]  # No SQLSTATE: the connection failed.
    if "psycopg.Error" in type_names:
        return " ".join(filter(None, [error.sqlstate, error.diag.constraint_name]))
    if "sqlite3.Error" in type_names:
        return str(getattr(error, "sqlite_errorname", ""))
    if "botocore.exceptions.ClientError" in type_names:
        return str(error.response.get("Error", {}).get("Code", ""))
    if "smtplib.SMTPResponseException" in type_names:
        return str(error.smtp_code)
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return os.strerror(error.errno)
    return ""


def _get_route_pattern(request: Any) -> str:
    match = request.resolver_match if isinstance(request, HttpRequest) else None
    return f"/{match.route}" if match else "(an address)"


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Copy the record: other handlers share it, and may have cached `exc_text` on it.
        record = logging.makeLogRecord({**record.__dict__, "exc_text": None})
        record.msg = self._redact_exception(record.msg, record)
        if isinstance(record.args, Mapping):
            record.args = {
                key: self._redact_argument(value, record) for key, value in record.args.items()
            }
            if record.name.startswith("celery") and "exc" in record.args:
                # Celery has already truncated the message. The traceback gives the type.
                record.args = {**record.args, "exc": "an error", "traceback": ""}
        elif record.args:
            record.args = tuple(self._redact_argument(value, record) for value in record.args)
        return _URL_CREDENTIALS_PATTERN.sub("…@", super().format(record))

    def formatException(self, exc_info: Any) -> str:  # noqa: N802
        chain: list[BaseException] = []
        error = exc_info[1]
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\nThe above exception caused:\n".join(
            "".join(
                [
                    "Traceback:\n",
                    *traceback.format_tb(exception.__traceback__),
                    describe_error(exception),
                ]
            )
            for exception in reversed(chain)
        )

    def _redact_argument(self, value: Any, record: logging.LogRecord) -> Any:
        is_request_record = hasattr(record, "request") or record.name.startswith("gunicorn")
        if is_request_record and isinstance(value, str) and "/" in value:
            if (redacted_value := self._redact_exception(value, record)) is not value:
                return redacted_value
            return _get_route_pattern(getattr(record, "request", None))
        return self._redact_exception(value, record)

    def _redact_exception(self, value: Any, record: logging.LogRecord) -> Any:
        if isinstance(value, BaseException):
            return describe_error(value)
        error = record.exc_info[1] if record.exc_info else None
        if error is not None and isinstance(value, str) and value in (str(error), repr(error)):
            return describe_error(error)
        return value


def install_exception_hooks() -> None:
    """Log uncaught exceptions through the formatter. The default hooks print their messages."""

    def log_exception(exception_type: Any, error: Any, error_traceback: Any) -> None:
        if not issubclass(exception_type, SystemExit | KeyboardInterrupt):
            logger.critical(
                "Uncaught exception.", exc_info=(exception_type, error, error_traceback)
            )

    sys.excepthook = log_exception
    threading.excepthook = lambda args: log_exception(
        args.exc_type, args.exc_value, args.exc_traceback
    )
