"""Selects the reviews that count as training labels, and describes their provenance."""

from collections.abc import Mapping

from django.db.models import F, QuerySet

from grading.accounts.models import User
from grading.courses.models import Course
from grading.reviews.models import Review
from grading.submissions.models import Submission

KINDS = {
    "blind": "marked with suggested scores hidden",
    "edited": "edited",
    "accepted": "accepted after being opened",
}
"""The review kinds that reflect human judgment, most independent first, with their labels."""
UPLOADED_KIND = "uploaded"


def format_kind_counts(counts: Mapping[str, int]) -> str:
    """Format `counts` by review kind, such as "30 edited, 12 accepted after being opened"."""
    kind_labels = KINDS | {UPLOADED_KIND: "from uploaded tables"}
    return ", ".join(
        f"{counts[kind]:,} {kind_labels[kind]}" for kind in kind_labels if counts.get(kind)
    )


def get_human_reviews() -> QuerySet[Review]:
    """Return each submission's current review, released or not, if complete and human-made."""
    return Review.objects.filter(submission__review=F("pk"), kind__in=KINDS, overall__isnull=False)


def get_training_labels() -> QuerySet[Review]:
    """Return the human reviews whose student and course are not excluded from training."""
    # With joins, PostgreSQL would underestimate the row count and scan all reviews.
    students = User.objects.filter(training_exclusion__isnull=False)
    courses = Course.objects.filter(training_exclusion__isnull=False)
    reviews = get_human_reviews().exclude(submission__student__in=students)
    return reviews.exclude(submission__assignment__course__in=courses)


def filter_trainable_submissions(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """Return the `submissions` whose student and course are not excluded from training."""
    return submissions.filter(
        student__training_exclusion=None, assignment__course__training_exclusion=None
    )


def is_excluded_from_training(course_id: int) -> bool:
    return Course.objects.filter(pk=course_id, training_exclusion__isnull=False).exists()
