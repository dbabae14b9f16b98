"""Saves reviews. The caller must have verified that the teacher teaches the course."""

from typing import Unpack

from django.db import transaction

from grading.accounts.models import User
from grading.assignments.grade_calculation import compute_overall_score
from grading.core.exceptions import ConflictError
from grading.reviews import blind_marking, signals
from grading.reviews.history import get_content_at_revision, get_events_since
from grading.reviews.models import Review
from grading.reviews.overwrites import check_overwrite
from grading.reviews.provenance import classify_review
from grading.reviews.review_content import (
    ReviewContent,
    ReviewPatch,
    apply_patch,
    get_current_content,
    rebase_changes,
)
from grading.reviews.view_tracking import find_replaced_viewed_result, has_opened
from grading.submissions.locks import lock_submission
from grading.submissions.models import Result, Submission


@transaction.atomic
def save_review(
    submission: Submission,
    teacher: User,
    *,
    revision: str | None = None,
    onto: str | None = None,
    kind: Review.Kind = Review.Kind.UNOPENED,
    protect_unread: bool = False,
    **changes: Unpack[ReviewPatch],
) -> Review:
    """Append a review with `changes` applied to the current content. Without a change, add no row.

    `revision` is the revision that the teacher edited. If it is outdated, raise `ConflictError`,
    unless `onto` is the current revision: then rebase the changes onto it. A refit is not a
    conflict: the review is based on the result that the teacher viewed.

    `kind` applies if the result is accepted without being viewed. With `protect_unread` and no
    `revision`, overwriting a colleague's unread changes raises `ConflictError`.
    """
    locked_submission = lock_submission(submission)
    locked_submission.assignment = submission.assignment
    if kind != Review.Kind.BULK:
        _pin_viewed_result(submission, locked_submission, teacher, onto or revision)
    base_content = get_current_content(locked_submission)
    if revision is not None and revision != locked_submission.revision:
        changes = _resolve_revision_conflict(
            locked_submission, teacher, base_content, changes, revision, onto
        )
    content = apply_patch(locked_submission, base_content, changes)
    if protect_unread and revision is None:
        check_overwrite(locked_submission, teacher, base_content, content)
    was_viewed = kind != Review.Kind.BULK and (
        changes.get("scores")
        or has_opened(locked_submission, teacher, sent_revision=revision is not None)
    )
    review_kind = classify_review(locked_submission, content.scores, None if was_viewed else kind)
    previous_review = locked_submission.review
    is_unchanged = previous_review and content == ReviewContent.from_review(previous_review)
    if (
        previous_review
        and is_unchanged
        and (review_kind == previous_review.kind or locked_submission.release_id)
    ):
        return previous_review
    review = _create_review(locked_submission, teacher, content, review_kind)
    submission.set_current(review=review)
    if kind != Review.Kind.BULK and not _has_same_scores(previous_review, content, review_kind):
        signals.review_labeled.send(Review, review=review, before=previous_review)
    return review


def _pin_viewed_result(
    submission: Submission, locked_submission: Submission, teacher: User, revision: str | None
) -> None:
    """Restore the result that `teacher` viewed, if a refit has replaced it since.

    `locked_submission` is the locked copy of `submission`. Both are updated.
    """
    if viewed_result := find_replaced_viewed_result(locked_submission, teacher, revision):
        if viewed_result.kind == Result.Kind.MASKED and not blind_marking.get_hidden_result_id(
            locked_submission
        ):
            # The review began blind, so it stays blind.
            blind_marking.save_score_masks(
                locked_submission.results.filter(pk=locked_submission.result_id or 0)
            )
        submission.set_current(result=viewed_result)
        locked_submission.result = viewed_result


def _resolve_revision_conflict(
    locked_submission: Submission,
    teacher: User,
    base_content: ReviewContent,
    changes: ReviewPatch,
    revision: str,
    onto: str | None,
) -> ReviewPatch:
    """Return `changes`, made at the outdated `revision`, as a patch on `base_content`.

    Raises `ConflictError` unless `onto` is the current revision or the request is a retry.
    """
    if onto == locked_submission.revision:
        ancestor_content = get_content_at_revision(locked_submission, revision)
        edited_content = apply_patch(locked_submission, ancestor_content, changes)
        return rebase_changes(
            ancestor_content, edited_content, base_content, locked_submission.assignment.points
        )
    if not _is_retry(locked_submission, teacher, base_content, changes):
        raise _build_conflict_error(locked_submission, revision)
    return changes


def _create_review(
    locked_submission: Submission, teacher: User, content: ReviewContent, kind: str
) -> Review:
    """Insert a review. Scores that `teacher` left unchanged stay attributed to their grader."""
    previous_review = locked_submission.review
    review = build_review(locked_submission, teacher, content, kind)
    if (
        previous_review
        and _has_same_scores(previous_review, content, kind)
        and previous_review.grader_id != teacher.pk
    ):
        review.marked_by_id = previous_review.grader_id
    review.result_id = (
        blind_marking.get_hidden_result_id(locked_submission) or locked_submission.result_id
    )
    review.save()
    return review


def _has_same_scores(previous_review: Review | None, content: ReviewContent, kind: str) -> bool:
    return previous_review is not None and (previous_review.scores, previous_review.kind) == (
        content.scores,
        kind,
    )


def build_review(
    submission: Submission, teacher: User, content: ReviewContent, kind: str
) -> Review:
    """Return an unsaved `Review` with `content`."""
    return Review(
        submission=submission,
        author=teacher,
        result_id=submission.result_id,
        kind=kind,
        overall=compute_overall_score(submission.assignment.spec, content.scores),
        traits=content.traits,
        marks=content.marks,
        next_steps=content.next_steps,
        comment=content.comment,
        own_comments=content.own_comments,
        own_next_steps=content.own_next_steps is not None,
        waive_late=content.waive_late,
        typed_fraction=content.typed_fraction,
        dismissed_marks=content.dismissed_marks,
        dropped_wordings=content.dropped_wordings,
    )


def _is_retry(
    locked_submission: Submission, teacher: User, base_content: ReviewContent, changes: ReviewPatch
) -> bool:
    """Return whether `changes` repeat the last save by `teacher`, as after a lost response."""
    review = locked_submission.review
    result_id = blind_marking.get_hidden_result_id(locked_submission) or locked_submission.result_id
    if not (review and review.author_id == teacher.pk and review.result_id == result_id):
        return False
    return bool(changes) and apply_patch(locked_submission, base_content, changes) == base_content


def _build_conflict_error(submission: Submission, revision: str) -> ConflictError:
    authors = [event.author for event in get_events_since(submission, revision)]
    author = next(filter(None, reversed(authors)), None)
    cause = f"{author} saved a review" if author else "This essay got new suggested scores"
    return ConflictError(f"{cause} while you were working, so nothing was saved.", code="stale")
