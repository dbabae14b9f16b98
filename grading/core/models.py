from datetime import timedelta
from typing import Any

from django.db import models
from django.utils import timezone


class AppendOnlyModel(models.Model):
    """An abstract model whose rows are inserted and never updated."""

    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError(f"Cannot update {self._meta.label} {self.pk}: it is append-only.")
        super().save(*args, **kwargs)


DEFAULT_NOTICE = (
    "A computer model reads your essay first and suggests scores and corrections. It can be "
    "wrong. Your teacher decides your grade, and you can ask them for another look."
)


class SiteSettings(models.Model):
    """Installation-wide text that an admin can edit. The table has at most one row."""

    notice = models.TextField(
        "notice to students",
        max_length=2_000,
        default=DEFAULT_NOTICE,
        help_text="Students read this where they submit an essay.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "school settings"
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_site")]

    def __str__(self) -> str:
        return "School settings"

    @classmethod
    def get_current(cls) -> SiteSettings:
        return cls.objects.first() or cls(pk=1)


class RateLimitCounter(models.Model):
    """The request count of one rate-limit key in its window. See `core.rate_limits`."""

    digest = models.CharField(max_length=64, primary_key=True)
    spent = models.PositiveIntegerField(default=0)
    renews_at = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "core_allowance"

    def __str__(self) -> str:
        return f"{self.spent} spent until {self.renews_at}"


class FormSubmission(models.Model):
    """A submitted form and its encrypted response. See `core.idempotency`."""

    digest = models.CharField(max_length=64, primary_key=True)
    response = models.BinaryField(null=True, help_text="Null while the request is running.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Form submission at {self.created_at}"


class ProcessStatus(models.Model):
    """The latest heartbeat of a worker, the sweep or a web server on one host."""

    role = models.CharField(max_length=20, help_text="A queue's name, `sweep` or `web`.")
    host = models.CharField(max_length=255)
    has_gpu = models.BooleanField(default=False)
    last_seen_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["role", "host", "has_gpu"], name="one_process_status")
        ]

    def __str__(self) -> str:
        return f"{self.role} on {self.host}"

    @property
    def is_alive(self) -> bool:
        return timezone.now() - self.last_seen_at < timedelta(minutes=2)
