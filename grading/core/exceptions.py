"""Service exceptions. `core.forms` maps them to form errors, and `core.api` to responses."""


class ServiceError(Exception):
    """Invalid input. The message is user-facing, and `field` names the invalid input."""

    status = 400

    def __init__(self, message: str, *, code: str, field: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.field = field


class ConflictError(ServiceError):
    """Valid input that conflicts with the current state."""

    status = 409


class ServiceUnavailableError(ServiceError):
    """A dependency is unavailable. The same request may succeed later."""

    status = 503

    def __init__(self, message: str) -> None:
        super().__init__(message, code="unavailable")


class RateLimitError(ServiceError):
    """A rate limit was exceeded. It resets in `retry_after_seconds`."""

    status = 429

    def __init__(self, message: str, *, retry_after_seconds: int) -> None:
        super().__init__(message, code="too_many")
        self.retry_after_seconds = retry_after_seconds


class BackupError(Exception):
    """A backup or restore failed. The message is printed to the operator."""
