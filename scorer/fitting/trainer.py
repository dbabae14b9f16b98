"""Fit a model to the vectors of labeled essays."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scorer.bundles import (
    EncoderReference,
    Manifest,
    MetricGroup,
    get_base_encoder,
    get_base_license_terms,
)
from scorer.calibration import Calibration
from scorer.errors import DataError
from scorer.evaluation.metrics import FloatArray
from scorer.fitting.cross_validation import (
    CrossValidationMetrics,
    OutOfFoldPredictions,
    select_significant_traits,
)
from scorer.fitting.features import FeatureScaler, iter_centered_chunks
from scorer.fitting.fitted_model import Fit
from scorer.fitting.ridge import DesignMatrix
from scorer.fitting.validation import (
    Vectors,
    assign_group_ids,
    get_unfittable_reason,
    validate_scores,
    validate_vectors,
)
from scorer.rubrics import Rubric
from scorer.types import Integers

RECIPE = {
    "name": "fit",
    "description": "A ridge regression in closed form on a frozen encoder's vectors.",
    "heads": {"activation": "none"},
}


def fit(
    rubric: Rubric,
    vectors: ArrayLike,
    scores: ArrayLike,
    *,
    groups: Sequence[Hashable] | None = None,
    partial: bool = False,
    baseline_scores: ArrayLike | None = None,
) -> Fit:
    """Fit the base encoder's `vectors` to `scores`, shape (essays, traits), NaN or None if missing.

    Essays in one of `groups`, such as a student's attempts, are held out together. A trait with too
    few scores or constant scores raises `DataError`; with `partial`, it is only reported as weak,
    provided that another trait can be fitted. `baseline_scores` holds another model's scores, for
    comparison.
    """
    if not np.size(vectors):
        raise DataError("There are no marked essays to fit.")
    encoder = get_base_encoder()
    matrix = validate_vectors(vectors)
    y_true = validate_scores(rubric, scores, len(matrix))
    y_baseline = (
        np.full_like(y_true, np.nan)
        if baseline_scores is None
        else np.asarray(baseline_scores, float)
    )
    group_ids = assign_group_ids(matrix, groups)
    trait_errors = {
        trait.name: reason
        for trait, column in zip(rubric.traits, y_true.T, strict=True)
        if (reason := get_unfittable_reason(trait, column, group_ids))
    }
    if trait_errors and (not partial or len(trait_errors) == len(rubric.traits)):
        raise DataError("\n".join(trait_errors.values()))

    features = FeatureScaler.from_vectors(matrix, encoder)
    targets = np.where([trait.name in trait_errors for trait in rubric.traits], np.nan, y_true)
    slopes, intercepts, y_pred = _solve_traits(
        DesignMatrix.from_vectors(matrix, features), targets, group_ids
    )
    predictions_by_trait = {
        trait.name: OutOfFoldPredictions(
            trait,
            y_true[label_mask, trait_index],
            y_pred[label_mask, trait_index],
            group_ids[label_mask],
            y_baseline[label_mask, trait_index],
        )
        for trait_index, trait in enumerate(rubric.traits)
        if (label_mask := ~np.isnan(targets[:, trait_index])).any()
    }
    significant_traits = select_significant_traits(predictions_by_trait)
    calibration, agreement = {}, {}
    for trait_index, trait in enumerate(rubric.traits):
        name, labels = trait.name, y_true[~np.isnan(y_true[:, trait_index]), trait_index]
        if name in predictions_by_trait:
            calibration[name] = predictions_by_trait[name].fit_calibration(
                name in significant_traits
            )
            agreement[name] = predictions_by_trait[name].compute_metrics(name in significant_traits)
            y_pred[~np.isnan(y_true[:, trait_index]), trait_index] = predictions_by_trait[
                name
            ].compute_scores(name in significant_traits)
        else:
            width = trait.max - trait.min
            intercepts[trait_index] = labels.mean() if len(labels) else trait.min + width / 2
            calibration[name] = Calibration(centre=0, stretch=1, below=-width, above=width)
            agreement[name] = CrossValidationMetrics(essays=len(labels), reason=trait_errors[name])

    manifest = Manifest(
        name=rubric.name,
        rubric=rubric,
        encoder=EncoderReference.from_checkpoint(encoder),
        recipe=RECIPE,
        calibration=calibration,
        usual_distance=_compute_distance_p99(matrix, features),
        weak_traits=[name for name in agreement if name not in significant_traits],
        data=[f"{int((~np.isnan(y_true)).any(1).sum()):,} marked essays."],
        terms=get_base_license_terms(),
        summary=_format_summary(agreement),
        notes=[metrics.reason for metrics in agreement.values() if metrics.reason],
        metrics=_build_metric_groups(rubric, agreement),
    )
    return Fit(manifest, _build_head_weights(features, slopes, intercepts), agreement, y_pred)


def _solve_traits(
    design: DesignMatrix, scores: FloatArray, groups: Integers
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return slopes, intercepts and out-of-fold predictions.

    Traits with the same labeled rows share one factorization.
    """
    weights = np.zeros((design.rows.shape[1], scores.shape[1]))
    y_out_of_fold = np.full_like(scores, np.nan)
    traits_by_mask: dict[bytes, list[int]] = {}
    for trait_index, has_label in enumerate(~np.isnan(scores.T)):
        if has_label.any():
            traits_by_mask.setdefault(has_label.tobytes(), []).append(trait_index)
    for trait_indices in traits_by_mask.values():
        labeled_indices = np.flatnonzero(~np.isnan(scores[:, trait_indices[0]]))
        cell_indices = np.ix_(labeled_indices, np.array(trait_indices))
        weights[:, trait_indices], y_out_of_fold[cell_indices] = design.solve_traits(
            labeled_indices, scores[cell_indices], groups[labeled_indices]
        )
    return (design.basis @ weights[1:].astype(np.float32)).T, weights[0], y_out_of_fold


def _build_head_weights(
    features: FeatureScaler, slopes: FloatArray, intercepts: FloatArray
) -> dict[str, NDArray[np.floating]]:
    """Return MTAA head weights. Rows are scaled to a maximum of 1, so float16 suits any scale."""
    gain = _quantize_gain(features)
    hidden_weights = slopes / gain
    row_scale = np.abs(hidden_weights).max(1).clip(min=1e-9)
    trait_count = len(slopes)
    return {
        "centre": features.center.astype(np.float16),
        "gain": gain,
        "hidden.weight": np.ascontiguousarray(hidden_weights / row_scale[:, None], np.float16),
        "hidden.bias": np.zeros(trait_count, np.float32),
        "output.weight": np.ones((trait_count, 1), np.float32),
        "output.bias": np.zeros(trait_count, np.float32),
        "score.sd": row_scale.astype(np.float32),
        "score.mean": intercepts.astype(np.float32),
    }


def _quantize_gain(features: FeatureScaler) -> NDArray[np.float16]:
    return features.gain.clip(min=1e-3).astype(np.float16)


def _compute_distance_p99(vectors: Vectors, features: FeatureScaler) -> float:
    """Return the 99th percentile of the standardized distance, corrected for in-sample bias."""
    gain, count = _quantize_gain(features), len(vectors)
    squares = [
        np.square(chunk * gain).mean(1) for chunk in iter_centered_chunks(vectors, features.center)
    ]
    return float(np.sqrt(np.quantile(np.concatenate(squares), 0.99) * (count + 1) / (count - 3)))


def _build_metric_groups(
    rubric: Rubric, agreement: Mapping[str, CrossValidationMetrics]
) -> list[MetricGroup]:
    return [
        MetricGroup(
            title=f"{trait.label}: {metrics.essays:,} essays, each held out in turn",
            values={"qwk": round(metrics.qwk, 4), "mae": round(metrics.error, 4)},
        )
        for trait, metrics in zip(rubric.traits, agreement.values(), strict=True)
        if metrics.qwk is not None and metrics.error is not None
    ]


def _format_summary(agreement: Mapping[str, CrossValidationMetrics]) -> str:
    if not any(metrics.beats_average for metrics in agreement.values()):
        return "On marked essays that it hadn't seen, it did no better than the average score."
    qwk = np.mean([metrics.qwk for metrics in agreement.values() if metrics.qwk is not None])
    return (
        f"On marked essays that it hadn't seen, its agreement with the marker was QWK {qwk:.2f}, "
        "where 0.70 is the usual bar."
    )
