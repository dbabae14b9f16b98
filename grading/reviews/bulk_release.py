"""Previews and performs the release of many submissions."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

from django.db import models, transaction
from django.db.models import Case, Q, QuerySet, Value, When

from grading.accounts.models import Role, User
from grading.assignments.grade_calculation import compute_overall_score, extract_scores
from grading.assignments.models import Assignment
from grading.reviews.models import Review
from grading.reviews.queue import (
    PENDING_FILTER,
    UNRELEASED_FILTER,
    QueueFilter,
    get_ranked_submissions,
    is_latest_attempt,
)
from grading.reviews.releases import create_releases
from grading.reviews.review_content import ReviewContent
from grading.reviews.services import build_review
from grading.submissions.models import Submission, format_revision, get_anonymous_label

RELEASE_BATCH_SIZE = 100


class SkipReason(models.TextChoices):
    FLAGGED = "flagged", "Flagged"
    WITHDRAWN = "withdrawn", "Withdrawn by a teacher"
    WAITING = "waiting", "Still being scored"
    BLIND = "blind", "To be marked with suggested scores hidden"
    SUPERSEDED = "superseded", "Begun, but a newer attempt has come"
    UNSCORED = "unscored", "Not yet scored on every criterion"


@dataclass(frozen=True)
class BulkReleasePreview:
    ready: dict[int, str]
    """By submission id, the revision that would be released."""
    unopened: int
    """The number of `ready` submissions with no review, which would get the model's scores."""
    names: dict[float, list[str]]
    """By overall score, highest first: the students whose essays are ready."""
    corrections: list[str]
    """The labels of the `ready` students whose existing release would be replaced."""
    skipped_names: dict[str, list[str]]

    @property
    def left_out(self) -> dict[str, int]:
        return {reason: len(names) for reason, names in self.skipped_names.items()}

    @property
    def overalls(self) -> dict[float, int]:
        return {overall_score: len(names) for overall_score, names in self.names.items()}


def preview_bulk_release(
    assignment: Assignment, teacher: User, filters: Mapping[str, str]
) -> BulkReleasePreview:
    """Return the effect of releasing the submissions that match the queue `filters`."""
    filters = {**filters, "assignment": str(assignment.pk)}
    submissions = QueueFilter(filters, _get_unreleased_submissions(assignment, teacher)).qs
    rubric, ready_revisions, unopened_count, corrections = assignment.spec, {}, 0, []
    names, skipped_names = defaultdict(list), defaultdict(list)
    traits = Case(When(review__isnull=True, then="result__traits"), default="review__traits")
    members = assignment.course.memberships.filter(role=Role.STUDENT)
    name_counts = Counter(members.values_list("user__name", flat=True))
    columns = ["pk", "result", "review", "release", "reason", "student"]
    for (
        pk,
        result_id,
        review_id,
        release_id,
        reason,
        student_id,
        name,
        username,
        trait_scores,
    ) in submissions.values_list(*columns, "student__name", "student__username", traits):
        label = name or username
        if assignment.anonymous and not release_id:
            label = get_anonymous_label(assignment.pk, student_id)
        elif name_counts[name] > 1:
            label = User(name=name, username=username).label_with_username
        overall_score = compute_overall_score(rubric, extract_scores(trait_scores or {}))
        if reason or overall_score is None:
            skipped_names[reason or SkipReason.UNSCORED.value].append(label)
        else:
            ready_revisions[pk] = format_revision(result_id, review_id)
            names[overall_score].append(label)
            corrections += [label] if release_id else []
            unopened_count += review_id is None
    return BulkReleasePreview(
        ready_revisions,
        unopened_count,
        {
            overall_score: sorted(names[overall_score])
            for overall_score in sorted(names, reverse=True)
        },
        sorted(corrections),
        {reason: sorted(labels) for reason, labels in skipped_names.items()},
    )


def release_in_bulk(
    assignment: Assignment, teacher: User, expected_revisions: Mapping[int, str]
) -> list[int]:
    """Release the submissions that still match `expected_revisions`, and return their ids.

    Each batch has its own transaction, so that a large class does not block new submissions.
    """
    eligible_queryset = (
        _get_unreleased_submissions(assignment, teacher).filter(reason="").select_related(None)
    )
    ids = [pk for pk in eligible_queryset.values_list("pk", flat=True) if pk in expected_revisions]
    batches = batched(ids, RELEASE_BATCH_SIZE)
    return [
        pk
        for batch in batches
        for pk in _release_batch(assignment, teacher, eligible_queryset, batch, expected_revisions)
    ]


@transaction.atomic
def _release_batch(
    assignment: Assignment,
    teacher: User,
    eligible_queryset: QuerySet[Submission],
    ids: Sequence[int],
    expected_revisions: Mapping[int, str],
) -> list[int]:
    submissions = Submission.objects.filter(pk__in=ids).select_for_update(no_key=True)
    # Check eligibility again under the lock: an advisory or a review may have been added.
    eligible_submissions = eligible_queryset.filter(
        pk__in=list(submissions.values_list("pk", flat=True))
    )
    reviews = {}
    for submission in eligible_submissions.select_related("result", "review").defer(
        "text", "review__marks"
    ):
        submission.assignment = assignment
        review = submission.review or build_review(
            submission, teacher, ReviewContent.from_result(submission.result), Review.Kind.BULK
        )
        if submission.revision == expected_revisions[submission.pk] and review.overall is not None:
            reviews[submission] = review
    if reviews:
        Review.objects.bulk_create(review for review in reviews.values() if review.pk is None)
        create_releases(reviews, teacher)
    return [submission.pk for submission in reviews]


def _get_unreleased_submissions(assignment: Assignment, teacher: User) -> QuerySet[Any]:
    is_incomplete = Q(review__isnull=False, review__overall__isnull=True)
    reason = Case(
        When(~is_latest_attempt(), then=Value(SkipReason.SUPERSEDED.value)),
        When(release__isnull=False, then=Value("")),
        When(flagged=True, then=Value(SkipReason.FLAGGED.value)),
        When(was_withdrawn=True, then=Value(SkipReason.WITHDRAWN.value)),
        When(PENDING_FILTER, then=Value(SkipReason.WAITING.value)),
        When(blindfold__isnull=False, review__overall=None, then=Value(SkipReason.BLIND.value)),
        When(is_incomplete, then=Value(SkipReason.UNSCORED.value)),
        default=Value(""),
    )
    submissions = get_ranked_submissions(teacher).filter(UNRELEASED_FILTER, assignment=assignment)
    return submissions.annotate(reason=reason).order_by("pk")
