"""Selects the essays to label first, as a sample that spans the class's range of quality."""

from collections.abc import Mapping, Sequence
from random import sample

from django.db import transaction
from django.db.models import Max, Q

from grading.assignments.models import Assignment
from grading.fits.metrics import MIN_LABEL_COUNT, TARGET_LABEL_COUNT
from grading.fits.training_data import TrainingExample, build_source_result_subquery
from grading.reviews.labels import filter_trainable_submissions
from grading.reviews.models import LabelingPriority
from grading.reviews.queue import is_latest_attempt
from grading.submissions.models import Result
from scorer import fitting

MAX_POOL_SIZE = 500
"""The maximum number of submissions to sample from."""


def update_labeling_priorities(
    assignment: Assignment, examples: Sequence[TrainingExample] | None
) -> None:
    """Prioritize enough essays to reach `TARGET_LABEL_COUNT`.

    Delete the priorities if `examples` is `None`.
    """
    priorities = LabelingPriority.objects.filter(submission__assignment=assignment)
    selected_ids = (
        []
        if examples is None or len(examples) >= TARGET_LABEL_COUNT
        else _sample_submissions(assignment, examples)
    )
    if not selected_ids:
        priorities.delete()
        return
    with transaction.atomic():
        # Existing priorities keep their position, so that the "next" link is stable during review.
        priorities.filter(submission__review=None).exclude(pk__in=selected_ids).delete()
        first_position = (priorities.aggregate(last=Max("place"))["last"] or 0) + 1
        LabelingPriority.objects.bulk_create(
            [
                LabelingPriority(submission_id=pk, place=position)
                for position, pk in enumerate(selected_ids, first_position)
            ],
            ignore_conflicts=True,
        )


def _sample_submissions(assignment: Assignment, examples: Sequence[TrainingExample]) -> list[int]:
    labeled_ids = {example.submission for example in examples}
    submissions = filter_trainable_submissions(assignment.submissions.filter(is_latest_attempt()))
    submissions = submissions.annotate(source_result_id=build_source_result_subquery("pk"))
    candidates = submissions.filter(
        Q(pk__in=labeled_ids) | Q(review__overall=None), source_result_id__isnull=False
    )
    candidate_values = candidates.order_by("pk").values_list(
        "pk", "source_result_id", "resemblance", "result__advisories"
    )
    pool = [
        (pk, result_id, _is_outlier(similarity, advisories))
        for pk, result_id, similarity, advisories in candidate_values[:MAX_POOL_SIZE]
    ]
    unlabeled_outlier_flags = [is_outlier for pk, _, is_outlier in pool if pk not in labeled_ids]
    required_count, target_count = (
        max(MIN_LABEL_COUNT - len(examples), 0),
        TARGET_LABEL_COUNT - len(examples),
    )
    # Prioritizing every essay of a small class would be uninformative.
    sample_size = next(
        (
            sample_size
            for sample_size in (target_count, required_count)
            if sample_size < len(unlabeled_outlier_flags)
        ),
        0,
    )
    if not sample_size:
        return []
    if unlabeled_outlier_flags.count(False) >= sample_size:
        pool = [entry for entry in pool if entry[0] in labeled_ids or not entry[2]]
    vectors = dict(
        Result.objects.filter(pk__in=[entry[1] for entry in pool]).values_list("pk", "vector")
    )
    labeled_indices = [index for index, entry in enumerate(pool) if entry[0] in labeled_ids]
    matrix = fitting.stack(vectors[entry[1]] for entry in pool)
    selected_ids = [
        pool[index][0] for index in fitting.spread(matrix, sample_size, labeled_indices)
    ]
    # Essays required for the first fit come first. Shuffle so that order doesn't reveal scores.
    return [
        pk
        for id_group in (selected_ids[:required_count], selected_ids[required_count:])
        for pk in sample(id_group, len(id_group))
    ]


def _is_outlier(similarity: int | None, advisories: Sequence[Mapping[str, str]] | None) -> bool:
    """Return whether `similarity` or `advisories` make an essay a last resort for sampling.

    A short essay is not an outlier: it may be the only example of the bottom of the scale.
    """
    return bool(similarity) or any(advisory["code"] != "too_short" for advisory in advisories or [])
