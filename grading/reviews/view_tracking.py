"""Tracks the result that a teacher viewed, so that a refit cannot replace it during a review."""

from grading.accounts.models import User
from grading.core.strings import parse_id
from grading.reviews.models import ResultViewRecord, ScoreMask
from grading.submissions.models import Result, Submission

MAX_VIEW_RECORDS = 3
"""The limit per teacher and submission. Each record protects a result from pruning."""


def record_view(submission: Submission, teacher: User, *, on_page: bool) -> None:
    if submission.review and submission.review.kind in submission.review.HUMAN_KINDS:
        return
    queryset = submission.sightings.filter(teacher=teacher).order_by("-pk")
    records = list(queryset)
    matching_records = [record for record in records if record.result_id == submission.result_id]
    was_on_page = any(record.on_page for record in matching_records)
    if matching_records and matching_records[0] is records[0] and on_page <= was_on_page:
        return
    other_ids = [record.pk for record in records if record not in matching_records]
    queryset.exclude(pk__in=other_ids[: MAX_VIEW_RECORDS - 1]).delete()
    ResultViewRecord.objects.create(
        submission=submission,
        teacher=teacher,
        result_id=submission.result_id,
        on_page=on_page or was_on_page,
    )


def has_opened(submission: Submission, teacher: User, *, sent_revision: bool) -> bool:
    """Return whether `teacher` viewed the current result.

    API reads count only with `sent_revision`.
    """
    records = submission.sightings.filter(teacher=teacher, result=submission.result_id)
    return (records if sent_revision else records.filter(on_page=True)).exists()


def find_replaced_viewed_result(
    submission: Submission, teacher: User, revision: str | None
) -> Result | None:
    """Return the result that `teacher` viewed if only a refit has replaced it, else None."""
    if submission.review_id:
        return None
    results = submission.results.defer("vector")
    if revision is None:
        view_records = submission.sightings.filter(teacher=teacher).order_by("-pk")
        viewed_result = (
            results.filter(pk__in=view_records.values("result")[:1]).with_scores().first()
        )
    elif (ids := parse_revision(revision)) and ids[0] != submission.result_id and not ids[1]:
        viewed_result = results.filter(pk=ids[0]).first()
    else:
        return None
    if viewed_result is None or viewed_result.pk == submission.result_id:
        return None
    if ScoreMask.objects.filter(submission=submission).exists():
        return None if viewed_result.traits else viewed_result
    newer_model_results = results.from_model().with_scores().filter(pk__gt=viewed_result.pk)
    return None if newer_model_results.exists() else viewed_result


def parse_revision(revision: str) -> tuple[int, int] | None:
    """Return `(result_id, review_id)`, with 0 for none, or None if `revision` is malformed."""
    result_part, _, review_part = revision.partition(".")
    result_id, review_id = parse_id(result_part), parse_id(review_part)
    return None if result_id is None or review_id is None else (result_id, review_id)
