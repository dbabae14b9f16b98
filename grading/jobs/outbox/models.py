from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Self

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from grading.jobs.models import Job
from grading.jobs.outbox import http_client

SUSPENDED_UNTIL = datetime(9000, 1, 1, tzinfo=UTC)
"""The `quiet_until` value that suspends a destination after a restore, until an admin resumes it.
"""
IS_UNFINISHED = models.Q(finished_at__isnull=True)


def validate_address(value: str) -> None:
    if not http_client.get_origin(value) or " " in value:
        raise ValidationError(f"“{value}” must look like https://lms.example.edu.")


class Destination(models.Model):
    """An external system that an admin has registered."""

    name = models.CharField(max_length=200)
    is_active = models.BooleanField(
        "active", default=True, help_text="While it is off, nothing comes in and the outbox waits."
    )
    allow_private = models.BooleanField(
        "it is on a private network",
        default=False,
        help_text="Lets Traitmark call private and loopback addresses for it, also without https.",
    )
    quiet_until = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        abstract = True
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_suspended(self) -> bool:
        return isinstance(self.quiet_until, datetime) and self.quiet_until >= SUSPENDED_UNTIL

    def send_request(self, method: str, url: str, **request_options: Any) -> http_client.HttpResult:
        return http_client.send_request(
            method, url, allow_private=self.allow_private, **request_options
        )


class OutboxJob(Job):
    """A job that sends a request to a `Destination`. It is retried for about three days."""

    queue = "outbox"
    task = "traitmark.deliver"
    max_attempts = 300
    destination_lookup: ClassVar[str]
    """The ORM lookup path from the job to its `Destination`."""
    handler: ClassVar[str]
    """The dotted path of a function that delivers the given job, or raises `DeliveryError`."""
    attempt_handler: ClassVar[str] = ""
    """The dotted path of a function to call in the transaction that records each attempt."""

    class Meta(Job.Meta):
        abstract = True

    @classmethod
    def get_due_jobs(cls) -> models.QuerySet[Self]:
        active_filters = {
            f"{cls.destination_lookup}__is_active": True,
            f"{cls.destination_lookup}__quiet_until__lte": Now(),
        }
        return (
            super().get_due_jobs().filter(**active_filters).select_related(cls.destination_lookup)
        )

    def get_retry_delay(self) -> timedelta:
        return min(super().get_retry_delay(), timedelta(minutes=15))

    def run_handler(self) -> None:
        import_string(self.handler)(self)

    def run_attempt_handler(self) -> None:
        if self.attempt_handler:
            import_string(self.attempt_handler)(self)
