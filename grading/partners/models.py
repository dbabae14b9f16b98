import base64
import secrets
import uuid

from django.conf import settings
from django.db import models

from grading.assignments.models import Assignment
from grading.courses.models import Course
from grading.jobs.outbox.models import Destination, OutboxJob, validate_address
from grading.submissions.models import Submission


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Partner(Destination):
    courses = models.ManyToManyField(
        Course, blank=True, related_name="+", help_text="Its token works in these and no others."
    )
    token_digest = models.CharField(max_length=64, blank=True, db_index=True, editable=False)
    webhook_url = models.CharField(
        "webhook URL", max_length=2000, blank=True, validators=[validate_address]
    )
    webhook_secret = models.CharField(max_length=100, default=new_secret, editable=False)


class ExternalStudent(models.Model):
    """Maps a partner's own student id to a user. The id is unique only within that partner."""

    partner = models.ForeignKey(Partner, models.CASCADE, related_name="students")
    outside_id = models.CharField(max_length=255)
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="outside_student"
    )

    class Meta:
        db_table = "partners_outsidestudent"
        constraints = [
            models.UniqueConstraint(fields=["partner", "outside_id"], name="one_outside_student")
        ]

    def __str__(self) -> str:
        return f"External student {self.pk}"


class WebhookDelivery(OutboxJob):
    """A webhook job. Its payload is built at send time, so a late one never has a stale grade."""

    class Event(models.TextChoices):
        SCORED = "scored"
        RELEASED = "released"
        GRADE_CHANGED = "grade_changed"

    destination_lookup = "student__partner"
    handler = "grading.partners.webhooks.send_webhook"

    key = models.UUIDField(default=uuid.uuid4)
    event = models.CharField(max_length=20, choices=Event)
    student = models.ForeignKey(ExternalStudent, models.CASCADE, related_name="+")
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="+")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="+")

    class Meta(OutboxJob.Meta):
        db_table = "partners_webhook"
