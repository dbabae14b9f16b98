"""Updates grade checks and the blind sample when an assignment's settings change."""

from typing import Any

from django.dispatch import receiver

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.assignments.signals import grading_policy_changed, settings_changed
from grading.reviews import blind_marking
from grading.reviews.grade_changes import update_grade_check


@receiver(grading_policy_changed)
def on_grading_policy_changed(
    assignment: Assignment, student: User | None = None, **kwargs: Any
) -> None:
    update_grade_check(assignment, student)


@receiver(settings_changed)
def on_settings_changed(assignment: Assignment, **kwargs: Any) -> None:
    if assignment.gives_practice_feedback:
        blind_marking.set_sample_percent(assignment, 0)
