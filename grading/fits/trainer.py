"""Fits a model to a teacher's labels, or reuses a stored one, and builds its report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grading.assignments.grade_calculation import extract_scores
from grading.assignments.models import Rubric
from grading.fits.metrics import MIN_LABEL_COUNT, AgreementCounts, FitReport, TraitFitReport
from grading.fits.models import FittedModel, compute_config_fingerprint
from grading.fits.selectors import get_latest_fit
from grading.fits.training_data import TrainingExample
from grading.submissions.models import Result
from scorer import fitting
from scorer.errors import BundleError, DataError
from scorer.evaluation import FloatArray
from scorer.rubrics import Trait

REFIT_THRESHOLD = 0.05
"""The fraction of new labels that triggers a refit. Each refit rewrites whole classes' results."""


_TOLERANCE = 1e-6


def get_or_train_fit(
    teacher_id: int | None, rubric: Rubric, examples: Sequence[TrainingExample]
) -> FittedModel | None:
    """Return the stored fit if current, else a new unsaved one. `None` if too few labels."""
    encoded_examples = [example for example in examples if example.source_result_id]
    if teacher_id is None or len(encoded_examples) < MIN_LABEL_COUNT:
        return None
    current_digests = {str(example.submission): example.digest for example in encoded_examples}
    stored_fit = get_latest_fit(teacher_id, rubric)
    if stored_fit and _is_current(stored_fit.labels, current_digests) and _is_loadable(stored_fit):
        return stored_fit
    data, report = _train_fit(rubric, encoded_examples)
    return FittedModel(
        teacher_id=teacher_id,
        rubric=rubric,
        footing=compute_config_fingerprint(rubric),
        labels=current_digests,
        data=data,
        findings=report.model_dump(mode="json"),
    )


def _is_current(stored_digests: Mapping[str, str], current_digests: Mapping[str, str]) -> bool:
    """Return whether few labels changed and none was removed, as by erasure or exclusion."""
    changed_count = len(current_digests.items() - stored_digests.items())
    return stored_digests.keys() <= current_digests.keys() and changed_count < max(
        1, int(len(stored_digests) * REFIT_THRESHOLD)
    )


def _is_loadable(fit: FittedModel) -> bool:
    try:
        return not fit.data or bool(fitting.Fit.from_bytes(fit.data))
    except BundleError:
        return False


def _train_fit(rubric: Rubric, examples: Sequence[TrainingExample]) -> tuple[bytes, FitReport]:
    traits = rubric.spec.traits
    results_by_id = Result.objects.only("vector", "traits").in_bulk(
        [example.source_result_id for example in examples]
    )
    source_results = [results_by_id[example.source_result_id] for example in examples]
    y_true = _build_score_matrix(traits, [example.scores for example in examples])
    baseline_predictions = _build_score_matrix(
        traits, [extract_scores(result.traits) for result in source_results]
    )
    kinds = np.array([example.kind for example in examples])
    try:
        fit = fitting.fit(
            rubric.spec,
            fitting.stack(result.vector for result in source_results),
            y_true,
            groups=[example.student for example in examples],
            partial=True,
            baseline_scores=baseline_predictions,
        )
    except DataError:
        fit = None
    report = FitReport(
        version=fit.version if fit else "",
        kinds=Counter(example.kind for example in examples),
        assignments=Counter(example.assignment for example in examples),
        traits=[
            _build_trait_report(trait, trait_index, fit, y_true[:, trait_index], kinds)
            for trait_index, trait in enumerate(traits)
        ],
    )
    return fit.to_bytes() if fit else b"", report


def _build_score_matrix(
    traits: Sequence[Trait], essay_scores: Sequence[Mapping[str, float]]
) -> FloatArray:
    return np.array(
        [[scores.get(trait.name, np.nan) for trait in traits] for scores in essay_scores], float
    )


def _build_trait_report(
    trait: Trait, trait_index: int, fit: fitting.Fit | None, y_true: FloatArray, kinds: Any
) -> TraitFitReport:
    has_label = ~np.isnan(y_true)
    report = TraitFitReport(name=trait.name, label=trait.label, essays=int(has_label.sum()))
    if report.essays < MIN_LABEL_COUNT:
        report.obstacle = (
            f"It needs {MIN_LABEL_COUNT} essays marked on this criterion, and has {report.essays}."
        )
    elif np.ptp(y_true[has_label]) == 0:
        report.obstacle = (
            f"Every essay was given {y_true[has_label][0]:g}, so it has nothing to go on."
        )
    elif fit is None or fit.held_out is None or fit.agreement[trait.name].error is None:
        report.obstacle = "The essays are by too few students for it to be checked."
    else:
        agreement, absolute_errors = (
            fit.agreement[trait.name],
            np.abs(fit.held_out[:, trait_index] - y_true),
        )
        report.qwk, report.error, report.average_error = (
            agreement.qwk,
            agreement.error,
            agreement.average_error,
        )
        report.by_kind = {
            str(kind): _count_agreement(trait, absolute_errors[has_label & (kinds == kind)])
            for kind in set(kinds[has_label])
        }
        if not agreement.beats_average:
            report.obstacle = "It did no better than giving every essay the average score."
        if agreement.beats_rival is not None:
            report.model_error, report.beats_model = agreement.rival_error, agreement.beats_rival
    return report


def _count_agreement(trait: Trait, absolute_errors: FloatArray) -> AgreementCounts:
    close_threshold = max(trait.step, (trait.max - trait.min) / 10)
    exact_count, close_count = (
        int((absolute_errors <= limit + _TOLERANCE).sum()) for limit in (0, close_threshold)
    )
    return AgreementCounts(scores=len(absolute_errors), same=exact_count, close=close_count)
