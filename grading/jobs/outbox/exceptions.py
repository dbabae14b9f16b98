"""Delivery errors. Their messages are shown to teachers and admins."""


class DeliveryError(Exception):
    is_possibly_delivered = False
    """Whether the destination may have processed the request despite the error."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class PermanentDeliveryError(DeliveryError):
    """A failure that retrying will not fix without a configuration or data change."""


class RetryableDeliveryError(DeliveryError):
    """A transient failure. Deliveries to the destination pause for `backoff_seconds`."""

    def __init__(
        self,
        message: str,
        *,
        backoff_seconds: int = 0,
        is_possibly_delivered: bool = False,
        status: int | None = None,
    ) -> None:
        super().__init__(message, status=status)
        self.backoff_seconds = backoff_seconds
        self.is_possibly_delivered = is_possibly_delivered
