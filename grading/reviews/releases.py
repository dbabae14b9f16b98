"""Releases and withdraws reviews, and overrides a student's grade status."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import starmap
from typing import Any

from django.db import transaction

from grading.accounts.models import User
from grading.assignments.deadlines import get_policies_by_student
from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError
from grading.reviews import blind_marking, signals
from grading.reviews.models import GradeStatusOverride, Release, Review, Withdrawal
from grading.reviews.services import save_review
from grading.submissions.grades import calculate_review_grade, has_same_grade_inputs
from grading.submissions.locks import lock_submission
from grading.submissions.models import Submission


@transaction.atomic
def release_review(submission: Submission, teacher: User, **changes: Any) -> Release:
    """Save a review with `changes`, as `save_review` does, and release it to the student.

    Raises `ConflictError` if any trait has no score.
    """
    review = save_review(submission, teacher, **changes)
    traits = submission.assignment.spec.traits
    if missing_labels := [trait.label for trait in traits if trait.name not in review.traits]:
        message = f"Nothing was released. There is no score yet for: {', '.join(missing_labels)}."
        raise ConflictError(message, code="unscored", field="scores")
    current_release = lock_submission(submission).release
    # Releasing the same review again closes an open regrade request.
    open_requests = submission.second_looks.filter(release=current_release, answered_at=None)
    if current_release and current_release.review_id == review.pk and not open_requests.exists():
        return current_release
    return create_releases({submission: review}, teacher)[0]


def create_releases(reviews: Mapping[Submission, Review], teacher: User) -> list[Release]:
    """Release complete `reviews` of one assignment.

    The caller must have locked their submissions.
    """
    submissions = list(reviews)
    assignment = submissions[0].assignment
    policies = get_policies_by_student(assignment)
    released_submissions = Submission.objects.filter(
        pk__in=[submission.pk for submission in submissions]
    ).exclude(release=None)
    previous_releases = {
        submission.pk: submission.release
        for submission in released_submissions.select_related("release__review").defer("text")
    }

    def build_release(submission: Submission, review: Review) -> Release:
        """Build a release.

        If the grade inputs are unchanged, reuse the previous release's grade.
        """
        previous_release = previous_releases.get(submission.pk)
        if previous_release and has_same_grade_inputs(previous_release.review, review):
            grade, counts = previous_release.get_grade(), previous_release.counts
        else:
            grade = calculate_review_grade(submission, review, policies[submission.student_id])
            counts = assignment.counts
        return Release(review=review, author=teacher, grade=asdict(grade), counts=counts)

    releases = Release.objects.bulk_create(starmap(build_release, reviews.items()))
    for submission, new_release in zip(submissions, releases, strict=True):
        submission.review, submission.release = new_release.review, new_release
    Submission.objects.bulk_update(submissions, ["review", "release"])
    reviewed_ids = [
        submission.pk for submission, review in reviews.items() if review.kind != Review.Kind.BULK
    ]
    blind_marking.unmask_results(Submission.objects.filter(pk__in=reviewed_ids))
    signals.reviews_released.send(Submission, submissions=submissions)
    _send_grade_changed(assignment, *(submission.student_id for submission in submissions))
    return releases


@transaction.atomic
def withdraw_release(submission: Submission, teacher: User) -> Withdrawal:
    """Withdraw the current release and retain its review.

    Raise `ConflictError` if there is none.
    """
    current_release = lock_submission(submission).release
    if current_release is None:
        raise ConflictError(
            "This essay isn't released, so nothing was withdrawn.", code="not_released"
        )
    withdrawal = Withdrawal.objects.create(release=current_release, author=teacher)
    submission.set_current(release=None)
    _send_grade_changed(submission.assignment, submission.student_id)
    return withdrawal


@transaction.atomic
def set_status_override(
    assignment: Assignment, student: User, teacher: User, state: str
) -> GradeStatusOverride:
    """Set the override of `student` to `state`: excused, missing or cleared."""
    if (
        state == GradeStatusOverride.State.MISSING
        and assignment.submissions.filter(student=student).exists()
    ):
        message = f"{student} has submitted this, so it can't be marked missing."
        raise ConflictError(message, code="submitted")
    status_override = assignment.rulings.filter(student=student).order_by("pk").last()
    if status_override is None or status_override.state != state:
        status_override = assignment.rulings.create(student=student, author=teacher, state=state)
        _send_grade_changed(assignment, student.pk)
    return status_override


def _send_grade_changed(assignment: Assignment, *student_ids: int) -> None:
    if student_ids:
        signals.grade_changed.send(Assignment, assignment=assignment, students=student_ids)
