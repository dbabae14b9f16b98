"""Manages the blind sample: submissions whose scores are hidden from teachers until release."""

import math
import random
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Count, QuerySet

from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError
from grading.reviews.models import BlindSample, Review, ScoreMask
from grading.submissions.current_results import set_current_results
from grading.submissions.models import Result, Submission

PRACTICE_CONFLICT_MESSAGE = (
    "Students get practice feedback here, so suggested scores can't be hidden."
)


def get_sample_percent(assignment: Assignment) -> int:
    sample = BlindSample.objects.filter(assignment=assignment).first()
    return sample.percent if sample else 0


def count_masked_submissions(assignment: Assignment) -> int:
    return ScoreMask.objects.filter(submission__assignment=assignment).count()


@transaction.atomic
def set_sample_percent(assignment: Assignment, sample_percent: int) -> None:
    """Resize the blind sample to `sample_percent` of the class.

    New members are drawn randomly from the unopened submissions.
    """
    if sample_percent and assignment.gives_practice_feedback:
        raise ConflictError(PRACTICE_CONFLICT_MESSAGE, code="practice", field="blind_percent")
    BlindSample.objects.update_or_create(
        assignment=assignment, defaults={"percent": sample_percent}
    )
    scored_submissions = assignment.submissions.filter(result__isnull=False)
    shortfall = _compute_shortfall(scored_submissions, sample_percent, 0)
    unreviewed_submissions = scored_submissions.filter(review=None).select_for_update(
        no_key=True, of=["self"]
    )
    if assignment.gives_practice_feedback:
        unmask_results(scored_submissions)
    elif shortfall < 0 or not sample_percent:
        masked_ids = [
            *unreviewed_submissions.filter(blindfold__isnull=False).values_list("pk", flat=True)
        ]
        unmask_results(
            scored_submissions.filter(
                pk__in=masked_ids[:-shortfall] if sample_percent else masked_ids
            )
        )
    else:
        unopened_result_ids = unreviewed_submissions.filter(
            blindfold=None, sightings=None
        ).values_list("result", flat=True)
        candidate_ids = list(unopened_result_ids)
        sampled_ids = random.sample(candidate_ids, min(shortfall, len(candidate_ids)))
        set_current_results(
            mask_results(list(Result.objects.filter(pk__in=sampled_ids).defer("vector")))
        )


def apply_blind_sampling(
    results: Sequence[Result], newly_scored_submissions: Sequence[Submission]
) -> list[Result]:
    """Return `results`, with a masked result for each submission in the blind sample.

    The sample is extended from `newly_scored_submissions`, which have their first result.
    """
    submission_ids = [result.submission_id for result in results]
    masked_ids = set(ScoreMask.objects.filter(pk__in=submission_ids).values_list("pk", flat=True))
    assignment_ids = {submission.assignment_id for submission in newly_scored_submissions}
    for sample in BlindSample.objects.filter(assignment__in=assignment_ids, percent__gt=0):
        new_ids = [
            submission.pk
            for submission in newly_scored_submissions
            if submission.assignment_id == sample.pk
        ]
        scored_submissions = Submission.objects.filter(assignment=sample.pk, result__isnull=False)
        shortfall = _compute_shortfall(scored_submissions, sample.percent, len(new_ids))
        masked_ids.update(random.sample(new_ids, min(max(shortfall, 0), len(new_ids))))
    masked_results = mask_results(
        [result for result in results if result.submission_id in masked_ids]
    )
    masked_by_submission = {
        masked_result.submission_id: masked_result for masked_result in masked_results
    }
    return [masked_by_submission.get(result.submission_id, result) for result in results]


def mask_results(results: Sequence[Result]) -> list[Result]:
    """Save a `ScoreMask` for each of `results`, and return stored copies without scores."""
    save_score_masks(results)
    masked_results = [
        build_masked_result(result) if result.is_processed else result for result in results
    ]
    Result.objects.bulk_create(
        [result for result in masked_results if result.pk is None], batch_size=200
    )
    return masked_results


def save_score_masks(results: Iterable[Result]) -> None:
    """Create or update the `ScoreMask` of each result's submission to hide that result."""
    ScoreMask.objects.bulk_create(
        [ScoreMask(submission_id=result.submission_id, hidden_id=result.pk) for result in results],
        update_conflicts=True,
        update_fields=["hidden"],
        unique_fields=["submission"],
    )


def build_masked_result(result: Result) -> Result:
    return Result(
        kind=Result.Kind.MASKED,
        submission_id=result.submission_id,
        marks=result.marks,
        parts=result.parts,
        advisories=result.advisories,
        flagged=result.flagged,
        uncertainty=1,
    )


def unmask_results(submissions: QuerySet[Submission]) -> None:
    """Delete the score masks of `submissions`, and make the hidden results current."""
    masks = ScoreMask.objects.filter(submission__in=submissions)
    if hidden_results := list(masks.values_list("submission", "hidden")):
        set_current_results(
            [Result(pk=pk, submission_id=submission_id) for submission_id, pk in hidden_results]
        )
        masks.delete()


def get_hidden_result_id(submission: Submission) -> int | None:
    """Return the id of the result that the submission's `ScoreMask` hides, or None."""
    return ScoreMask.objects.filter(submission=submission).values_list("hidden", flat=True).first()


def _compute_shortfall(
    scored_submissions: QuerySet[Submission], sample_percent: int, new_count: int
) -> int:
    """Return how many more submissions the sample needs. Released blind reviews count toward it."""
    counts = scored_submissions.aggregate(essays=Count("pk"), blind=Count("blindfold"))
    released_submissions = scored_submissions.filter(blindfold=None, review__kind=Review.Kind.BLIND)
    completed_count = (
        released_submissions.filter(review__result__isnull=False)
        .exclude(review__result__traits={})
        .count()
    )
    return (
        math.ceil((counts["essays"] + new_count) * sample_percent / 100)
        - counts["blind"]
        - completed_count
    )
