"""Detect a change with no `revision` that would replace a colleague's unread work."""

from collections.abc import Iterable

from django.db.models import Q

from grading.accounts.models import User
from grading.core.exceptions import ConflictError
from grading.reviews.models import ReviewRead
from grading.reviews.review_content import ReviewContent, build_review_content
from grading.submissions.models import Submission


def record_review_reads(submissions: Iterable[Submission], teacher: User) -> None:
    """Record that `teacher` received the current review of each of `submissions`."""
    reads = [
        ReviewRead(submission=submission, teacher=teacher, review=submission.review)
        for submission in submissions
        if submission.review and submission.review.author_id != teacher.pk
    ]
    ReviewRead.objects.bulk_create(
        reads,
        update_conflicts=True,
        unique_fields=["submission", "teacher"],
        update_fields=["review"],
    )


def check_overwrite(
    submission: Submission, teacher: User, base_content: ReviewContent, new_content: ReviewContent
) -> None:
    """Raise `ConflictError` if `new_content` overwrites a change that `teacher` has not read."""
    if submission.review is None or submission.review.author_id == teacher.pk:
        return
    read_review_ids = submission.review_reads.filter(teacher=teacher).values("review")
    last_read_review = (
        submission.reviews.filter(Q(author=teacher) | Q(pk__in=read_review_ids))
        .order_by("pk")
        .last()
    )
    last_read_content = build_review_content(
        submission, submission.review.result or submission.result, last_read_review
    )
    if _find_changed_keys(last_read_content, base_content) & _find_changed_keys(
        base_content, new_content
    ):
        raise ConflictError(
            f"{submission.review.author} saved a review that you haven't read, and this would "
            "replace part of it. Nothing was saved. Read the submission, and send its `revision`.",
            code="stale",
        )


def _find_changed_keys(old_content: ReviewContent, new_content: ReviewContent) -> set[object]:
    old_values, new_values = old_content.get_editable_values(), new_content.get_editable_values()
    keys = old_values.keys() | new_values.keys()
    return {key for key in keys if old_values.get(key) != new_values.get(key)}
