import logging

from django.db import models
from django.utils import timezone

from grading.accounts.models import User

logger = logging.getLogger(__name__)


class AuditLogEntry(models.Model):
    """A record of an export or deletion.

    It names its subject by id only, so it survives erasure.
    """

    class Action(models.TextChoices):
        EXPORT = "export", "Export of everything"
        COPY = "copy", "Export of the student's copy"
        ERASURE = "erasure", "Erasure"
        COURSE = "course", "Course deletion"
        SUBMISSION_REMOVAL = "refiling", "Removal of an essay filed under the wrong student"
        RETENTION = "retention", "Deletion by retention"
        RETENTION_CHANGE = "period", "Change of retention period"

    created_at = models.DateTimeField("when", default=timezone.now)
    action = models.CharField("what", max_length=10, choices=Action)
    by = models.CharField("who", max_length=200)
    about = models.CharField(max_length=100, blank=True)
    counts = models.JSONField(default=dict, help_text="By kind of record.")

    class Meta:
        db_table = "privacy_entry"
        verbose_name = "log entry"
        verbose_name_plural = "log"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Entry {self.pk}"

    @property
    def summary(self) -> str:
        return "; ".join(f"{label}: {count:,}" for label, count in sorted(self.counts.items()))

    def write_to_log(self) -> None:
        """Write the entry to the process log, which restoring a backup doesn't roll back."""
        logger.info("%s: %s. %s", self, self.get_action_display(), self.about)


class RetentionPolicy(models.Model):
    """The retention period for inactive work. Without this singleton row, nothing expires."""

    days = models.PositiveIntegerField()
    applies_from = models.DateTimeField()

    class Meta:
        db_table = "privacy_retention"
        verbose_name = verbose_name_plural = "retention period"
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_retention")]

    def __str__(self) -> str:
        return f"{self.days:,} days"


class PendingFileDeletion(models.Model):
    """A stored file whose owning row is deleted, tracked until storage has deleted it too."""

    name = models.CharField(max_length=255)

    class Meta:
        db_table = "privacy_leftover"

    def __str__(self) -> str:
        return f"Pending file deletion {self.pk}"


class Student(User):
    """A proxy that gives export and erasure their own admin section."""

    class Meta:
        proxy = True
        verbose_name = "student's data"
        verbose_name_plural = "students' data"
