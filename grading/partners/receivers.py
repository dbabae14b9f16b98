"""Enqueues webhooks when a submission is scored or released, or a grade changes."""

from collections.abc import Collection, Sequence
from typing import Any

from django.dispatch import receiver

from grading.assignments.models import Assignment
from grading.partners.models import WebhookDelivery
from grading.partners.webhooks import enqueue_webhooks
from grading.reviews.signals import grade_changed, reviews_released
from grading.submissions.models import Submission
from grading.submissions.signals import submissions_scored


@receiver(submissions_scored)
def on_scored(submissions: Sequence[Submission], **kwargs: Any) -> None:
    enqueue_webhooks(
        WebhookDelivery.Event.SCORED,
        [
            (submission.assignment_id, submission.student_id, submission.pk)
            for submission in submissions
        ],
    )


@receiver(reviews_released)
def on_released(submissions: Sequence[Submission], **kwargs: Any) -> None:
    enqueue_webhooks(
        WebhookDelivery.Event.RELEASED,
        [
            (submission.assignment_id, submission.student_id, submission.pk)
            for submission in submissions
        ],
    )


@receiver(grade_changed)
def on_grade_changed(assignment: Assignment, students: Collection[int], **kwargs: Any) -> None:
    enqueue_webhooks(
        WebhookDelivery.Event.GRADE_CHANGED,
        [(assignment.pk, student_id, None) for student_id in students],
    )
