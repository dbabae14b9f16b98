"""Enqueues grade posts when a student submits or a grade changes."""

from collections.abc import Collection, Sequence
from typing import Any

from django.dispatch import receiver

from grading.assignments.models import Assignment
from grading.lti.ags.services import enqueue_student_syncs
from grading.reviews.signals import grade_changed
from grading.submissions.models import Submission
from grading.submissions.signals import submissions_created


@receiver(submissions_created)
def on_submitted(submissions: Sequence[Submission], **kwargs: Any) -> None:
    enqueue_student_syncs(
        submissions[0].assignment, [submission.student_id for submission in submissions]
    )


@receiver(grade_changed)
def on_grade_changed(assignment: Assignment, students: Collection[int], **kwargs: Any) -> None:
    enqueue_student_syncs(assignment, students)
