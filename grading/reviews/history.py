"""Derives a submission's change history from its append-only records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from textwrap import shorten

from django.db.models import Q, QuerySet

from grading.accounts.models import User
from grading.core.templatetags.core_tags import format_score
from grading.reviews.blind_marking import build_masked_result, get_hidden_result_id
from grading.reviews.models import Release, Review, Withdrawal
from grading.reviews.review_content import (
    MarkData,
    ReviewContent,
    build_review_content,
    get_mark_key,
)
from grading.reviews.view_tracking import parse_revision
from grading.submissions.models import Result, Submission
from grading.submissions.rendering import COMMENT, get_kind_label

SAVE_MERGE_INTERVAL = timedelta(minutes=10)
"""Consecutive saves by one teacher within this interval are reported as one event."""

HistoryRecord = Result | Review | Release | Withdrawal


@dataclass(frozen=True)
class HistoryEvent:
    at: datetime
    author: User | None
    """None for an event of the scoring model."""
    action: str
    details: Sequence[str] = ()
    """One line for each changed value."""


def get_history(submission: Submission) -> list[HistoryEvent]:
    """Return the events of `submission`, oldest first."""
    releases = Release.objects.filter(review__submission=submission)
    records: list[HistoryRecord] = [
        *_get_reported_results(submission),
        *submission.reviews.select_related("author"),
        *releases.select_related("author", "review"),
        *Withdrawal.objects.filter(release__in=releases).select_related("author"),
    ]
    return _build_events(submission, records, None, None)


def get_events_since(submission: Submission, revision: str) -> list[HistoryEvent]:
    """Return the result and review events that are newer than `revision`."""
    result, review = _get_records_at_revision(submission, revision)
    records: list[HistoryRecord] = [
        *_get_reported_results(submission).filter(pk__gt=result.pk if result else 0),
        *submission.reviews.filter(pk__gt=review.pk if review else 0).select_related("author"),
    ]
    return _build_events(submission, records, result, review)


def get_content_at_revision(submission: Submission, revision: str) -> ReviewContent:
    return build_review_content(submission, *_get_records_at_revision(submission, revision))


def _get_records_at_revision(
    submission: Submission, revision: str
) -> tuple[Result | None, Review | None]:
    result_id, review_id = parse_revision(revision) or (0, 0)
    return (
        _get_visible_results(submission).filter(pk=result_id).first(),
        submission.reviews.filter(pk=review_id).first(),
    )


def _get_visible_results(submission: Submission) -> QuerySet[Result]:
    results = submission.results.defer("vector")
    return results.filter(traits={}) if get_hidden_result_id(submission) else results


def _get_reported_results(submission: Submission) -> QuerySet[Result]:
    """Return the model results, and other results that are current or referenced by a review."""
    is_referenced = Q(pk=submission.result_id) | Q(pk__in=submission.reviews.values("result"))
    return _get_visible_results(submission).filter(Q(kind=Result.Kind.MODEL) | is_referenced)


def _build_events(
    submission: Submission,
    records: list[HistoryRecord],
    result: Result | None,
    review: Review | None,
) -> list[HistoryEvent]:
    records = sorted(records, key=lambda record: record.created_at)
    results = {record.pk: record for record in records if isinstance(record, Result)}
    events = []
    for record, next_record in zip(records, [*records[1:], None], strict=False):
        if isinstance(record, Result):
            result = record
            details = _describe_score_changes(
                submission, ReviewContent(), ReviewContent.from_result(record)
            )
            events.append(
                HistoryEvent(
                    record.created_at, None, _describe_result(record), [", ".join(details)]
                )
            )
        elif isinstance(record, Release):
            action = (
                "Released it in bulk" if record.review.kind == Review.Kind.BULK else "Released it"
            )
            details = [f"Grade: {record.get_grade()}"] if record.grade else []
            events.append(HistoryEvent(record.created_at, record.author, action, details))
        elif isinstance(record, Withdrawal):
            events.append(HistoryEvent(record.created_at, record.author, "Withdrew the release"))
        elif not _should_merge_saves(record, next_record):
            base_result = results.get(record.result_id or 0, result)
            if base_result and record.kind == Review.Kind.BLIND:
                base_result = build_masked_result(base_result)
            old_content, review = build_review_content(submission, base_result, review), record
            details = _describe_changes(submission, old_content, ReviewContent.from_review(record))
            if details or not isinstance(next_record, Release):
                action = "Changed the review" if details else "Saved the review as it stood"
                events.append(HistoryEvent(record.created_at, record.author, action, details))
    return events


def _describe_result(result: Result) -> str:
    if result.is_processed and not result.traits:
        return "Read it for errors and flags"
    verb = "Scored it" if result.traits else "Couldn't score it"
    return f"{verb} with {result.model}, version {result.model_version}"


def _should_merge_saves(review: Review, next_record: HistoryRecord | None) -> bool:
    return (
        isinstance(next_record, Review)
        and next_record.author_id == review.author_id
        and next_record.created_at - review.created_at < SAVE_MERGE_INTERVAL
    )


def _describe_changes(
    submission: Submission, old_content: ReviewContent, new_content: ReviewContent
) -> list[str]:
    lines = _describe_score_changes(submission, old_content, new_content)
    for trait in submission.assignment.spec.traits:
        custom_comment = new_content.own_comments.get(trait.name)
        if custom_comment != old_content.own_comments.get(trait.name):
            lines.append(f"Comment on {trait.label}: {_describe_text(custom_comment)}")
    if (steps := new_content.own_next_steps) != old_content.own_next_steps:
        lines.append(f"Next steps: {_describe_text(None if steps is None else ' '.join(steps))}")
    if new_content.comment != old_content.comment:
        lines.append(f"Comment for the student: {_describe_text(new_content.comment)}")
    if new_content.waive_late != old_content.waive_late:
        lines.append(f"{'Waived' if new_content.waive_late else 'Restored'} the late penalty")
    if (fraction := new_content.typed_fraction) != old_content.typed_fraction:
        typed_grade = "removed" if fraction is None else f"{round(100 * fraction, 2):g}%"
        lines.append(f"Typed grade: {typed_grade}")
    return [*lines, *_describe_mark_changes(submission.text, old_content.marks, new_content.marks)]


def _describe_score_changes(
    submission: Submission, old_content: ReviewContent, new_content: ReviewContent
) -> list[str]:
    lines = []
    for trait in submission.assignment.spec.traits:
        old_score, new_score = (
            old_content.scores.get(trait.name),
            new_content.scores.get(trait.name),
        )
        if old_score != new_score:
            change = (
                format_score(new_score)
                if old_score is None
                else f"from {format_score(old_score)} to {format_score(new_score)}"
            )
            lines.append(f"{trait.label} {change}")
    return lines


def _describe_mark_changes(
    text: str, old_mark_list: list[MarkData], new_mark_list: list[MarkData]
) -> Iterator[str]:
    old_marks, new_marks = (
        {get_mark_key(mark): mark for mark in marks} for marks in (old_mark_list, new_mark_list)
    )
    for key in sorted(old_marks.keys() | new_marks.keys()):
        start, end, kind = key
        noun = (
            "note"
            if (new_marks.get(key) or old_marks[key]).get("suggestion") is None
            else "correction"
        )
        name = "comment" if kind == COMMENT else f"{get_kind_label(kind).lower()} {noun}"
        location = (
            f"on “{shorten(text[start:end], 60, placeholder='…')}”" if end > start else "in a gap"
        )
        if key not in new_marks:
            yield f"Dismissed the {name} {location}"
        elif (mark := new_marks[key]) != old_marks.get(key):
            suggestion = f", suggesting “{mark['suggestion']}”" if mark["suggestion"] else ""
            verb = "Edited" if key in old_marks else "Added"
            yield f"{verb} the {name} {location}: “{mark['message']}”{suggestion}"


def _describe_text(text: str | None) -> str:
    if text is None:
        return "automatic again"
    return f"“{text}”" if text else "removed"
