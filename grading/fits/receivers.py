"""Enqueues refits when labels, settings or memberships change."""

from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from grading.accounts.models import Role
from grading.assignments.models import Assignment
from grading.assignments.signals import settings_changed
from grading.courses.models import Membership
from grading.fits.models import FitConfiguration, RefitJob
from grading.fits.selectors import get_fit_configuration
from grading.fits.services import enqueue_refits, get_dependent_assignment_ids
from grading.reviews.models import Review
from grading.reviews.signals import review_labeled


@receiver(review_labeled)
def on_labeled(review: Review, before: Review | None, **kwargs: Any) -> None:
    labels = [label for label in (review, before) if label and label.kind in Review.HUMAN_KINDS]
    if grader_ids := {label.grader_id for label in labels if label.overall is not None}:
        assignment = review.submission.assignment
        current_ids = {assignment.pk} if get_fit_configuration(assignment).is_on else set()
        enqueue_refits(current_ids, RefitJob.Cause.TEACHER)
        enqueue_refits(
            get_dependent_assignment_ids(assignment, grader_ids) - current_ids,
            RefitJob.Cause.MAINTENANCE,
        )


@receiver(settings_changed)
def on_settings_changed(assignment: Assignment, **kwargs: Any) -> None:
    configuration = get_fit_configuration(assignment)
    if not configuration._state.adding and (configuration.is_on or configuration.fit_id):
        enqueue_refits([assignment.pk], RefitJob.Cause.TEACHER)


@receiver(post_save, sender=Membership)
def on_membership_saved(instance: Membership, created: bool, **kwargs: Any) -> None:
    if not (created or (instance.role == Role.TEACHER and instance.is_active)):
        configurations = FitConfiguration.objects.filter(
            teacher=instance.user_id, assignment__course=instance.course_id
        )
        enqueue_refits(configurations.values_list("pk", flat=True), RefitJob.Cause.TEACHER)
