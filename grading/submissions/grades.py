"""Calculates a submission's overall score and grade."""

from collections.abc import Mapping
from typing import Protocol

from grading.assignments.deadlines import SubmissionPolicy
from grading.assignments.grade_calculation import (
    Grade,
    build_manual_grade,
    calculate_grade,
    compute_overall_score,
    extract_scores,
)
from grading.reviews.models import Review
from grading.submissions.models import Result, Submission


def compute_submission_overall(
    submission: Submission, scored_record: Review | Result
) -> float | None:
    """Return the overall score of `scored_record` under the assignment's current weights.

    The stored `overall` may have been computed with earlier weights.
    """
    return compute_overall_score(submission.assignment.spec, extract_scores(scored_record.traits))


def get_released_grade(submission: Submission) -> Grade | None:
    """Return the grade of the current release, or None. Only a release has a grade."""
    return submission.release.get_grade() if submission.release else None


class GradeInputs(Protocol):
    """The attributes of a review that determine its grade."""

    @property
    def scores(self) -> Mapping[str, float]: ...
    @property
    def waive_late(self) -> bool: ...
    @property
    def typed_fraction(self) -> float | None: ...


def has_same_grade_inputs(review: GradeInputs, other_review: GradeInputs) -> bool:
    names = ("scores", "waive_late", "typed_fraction")
    return all(getattr(review, name) == getattr(other_review, name) for name in names)


def calculate_review_grade(
    submission: Submission, review: GradeInputs, policy: SubmissionPolicy
) -> Grade:
    """Return the grade that the complete `review` would receive if it were released now."""
    if review.typed_fraction is not None:
        return build_manual_grade(submission.assignment, review.typed_fraction)
    is_penalized = policy.applies_penalty and not review.waive_late
    late_days = submission.count_late_days(policy) if is_penalized else 0
    return calculate_grade(submission.assignment, review.scores, late_days)
