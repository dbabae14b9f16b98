from datetime import timedelta
from typing import ClassVar, Self

from django.db import models
from django.db.models.functions import Now


class Job(models.Model):
    """Abstract base of background jobs. The sweep and `traitmark up` discover its subclasses.

    Only `grading.jobs.services` updates these fields. Timestamps use the database clock, so workers
    need no clock synchronization.
    """

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    queue: ClassVar[str]
    """The Celery queue name. Each queue has a dedicated worker."""
    task: ClassVar[str]
    """The name of the Celery task that claims jobs of this class."""
    max_attempts: ClassVar[int] = 3

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    priority = models.SmallIntegerField(default=0, help_text="Higher goes first.")
    attempts = models.PositiveSmallIntegerField(default=0)
    next_try_at = models.DateTimeField(db_default=Now())
    token = models.UUIDField(null=True, blank=True, help_text="Names the claim that holds it.")
    lease_until = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True, help_text="Why the last try failed.")
    created_at = models.DateTimeField(db_default=Now())
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["state", "-priority", "id"], name="%(class)s_next")]

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk}".capitalize()

    @classmethod
    def get_due_jobs(cls) -> models.QuerySet[Self]:
        """Return the jobs that can be claimed now, by descending priority and then by age."""
        queued_jobs = cls._default_manager.filter(state=cls.State.QUEUED, next_try_at__lte=Now())
        return queued_jobs.order_by("-priority", "pk")

    def get_retry_delay(self) -> timedelta:
        return timedelta(seconds=min(2**self.attempts, 3600))
