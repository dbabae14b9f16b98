"""Classifies the provenance of a review's scores, which determines whether they are labels."""

from collections.abc import Mapping

from grading.assignments.grade_calculation import extract_scores
from grading.reviews.models import Review
from grading.submissions.models import Result, Submission

Kind = Review.Kind


def classify_review(
    submission: Submission, scores: Mapping[str, float], unviewed_kind: Kind | None
) -> str:
    """Return the `Review.Kind` for `scores`.

    Pass `unviewed_kind` if no teacher viewed the essay.
    """
    previous_review = submission.review
    if previous_review and previous_review.scores == scores:
        return (
            previous_review.kind
            if unviewed_kind or previous_review.kind in Review.HUMAN_KINDS
            else _classify_confirmed_review(previous_review)
        )
    if unviewed_kind:
        return unviewed_kind
    if suggested_scores := extract_scores(submission.result.traits) if submission.result else {}:
        return Kind.ACCEPTED if suggested_scores.items() <= scores.items() else Kind.EDITED
    viewed_results = Result.objects.filter(pk__in=submission.sightings.values("result"))
    had_visible_scores = (
        previous_review and previous_review.scores and previous_review.kind != Kind.BLIND
    )
    return (
        Kind.EDITED if had_visible_scores or viewed_results.with_scores().exists() else Kind.BLIND
    )


def _classify_confirmed_review(review: Review) -> str:
    return Kind.ACCEPTED if review.scores else Kind.BLIND
