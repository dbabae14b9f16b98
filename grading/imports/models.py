from django.conf import settings
from django.db import models
from django.urls import reverse

from grading.assignments.models import Assignment
from grading.courses.models import StagedTable
from grading.submissions.models import Submission


class ImportBatch(models.Model):
    """One upload, stored while the teacher confirms the author of each item."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="imports")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)

    role: str
    """The requesting user's role, annotated by the selectors."""

    class Meta:
        db_table = "imports_import"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("imports:preview", args=[self.assignment.course_id, self.pk])


class ImportItem(models.Model):
    """One file or table row.

    After submission, its text and data are stored only on the `Submission`.
    """

    class State(models.TextChoices):
        UNMATCHED = "unmatched", "No student"
        UNREADABLE = "unreadable", "Can't be read"
        READY = "ready", "Ready"
        SUBMITTED = "submitted", "Submitted"

    batch = models.ForeignKey(ImportBatch, models.CASCADE, related_name="items")
    state = models.CharField(max_length=10, choices=State, default=State.UNMATCHED)
    place = models.TextField(help_text="The file's path, or the table's name and the row.")
    clues = models.JSONField(default=dict, help_text="What the file says about whose it is.")
    text = models.TextField(blank=True)
    word_count = models.PositiveIntegerField(default=0)
    filename = models.CharField(max_length=255, blank=True)
    data = models.BinaryField(default=b"")
    student = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+"
    )
    is_late = models.BooleanField(default=False, help_text="Its LMS file name says so.")
    chosen = models.BooleanField(default=False, help_text="A teacher set the student, or none.")
    note = models.TextField(blank=True, help_text="Why it can't be read, or has no student.")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="+")
    table = models.ForeignKey(
        StagedTable,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The file that this row came from, while it can be re-read.",
    )

    class Meta:
        db_table = "imports_item"
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.place

    @property
    def is_pending(self) -> bool:
        return self.state in PENDING_STATES

    def assign_student(self, student_id: int | None, note: str = "") -> None:
        self.student_id, self.note = student_id, note
        self.state = self.State.READY if student_id else self.State.UNMATCHED


PENDING_STATES = (ImportItem.State.UNMATCHED, ImportItem.State.READY)
