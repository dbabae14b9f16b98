"""Cross-validation metrics and significance tests from out-of-fold predictions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from scorer.calibration import MAX_STRETCH, Calibration, compute_interval
from scorer.evaluation.metrics import FloatArray, ScorePairs
from scorer.rubrics import Trait
from scorer.types import Integers

SIGNIFICANCE_THRESHOLD = 4.0
"""The likelihood ratio threshold. `benchmarks.fitting chance` measures its false positive rate."""


class CrossValidationMetrics(BaseModel):
    """Cross-validation metrics of one trait; `None` if the trait could not be fitted."""

    essays: int
    beats_average: bool = False
    reason: str = ""
    """A user-facing explanation, set if `beats_average` is false."""
    qwk: float | None = None
    exact: float | None = None
    """The fraction of predictions equal to the human score."""
    adjacent: float | None = None
    """The fraction of predictions within one step of the human score."""
    error: float | None = None
    """The mean absolute error, in scale points."""
    average_error: float | None = None
    """The mean absolute error of predicting the mean score."""
    rival_error: float | None = None
    """The mean absolute error of the baseline model, if one was given."""
    beats_rival: bool | None = None


@dataclass(frozen=True)
class OutOfFoldPredictions:
    """A trait's labels and their leave-one-group-out predictions."""

    trait: Trait
    y_true: FloatArray
    y_pred: FloatArray
    groups: Integers
    y_baseline: FloatArray
    """The baseline model's scores, with NaN where missing."""

    @property
    def likelihood_ratio(self) -> float:
        """The likelihood ratio statistic of the fit against predicting the mean."""
        return _compute_likelihood_ratio(
            self.y_true, self.y_pred, self._compute_out_of_fold_mean(self.y_true), self.groups
        )

    @property
    def average_error(self) -> float:
        return float(
            np.abs(
                self._snap_to_scale(self._compute_out_of_fold_mean(self.y_true)) - self.y_true
            ).mean()
        )

    @property
    def is_mae_within_baseline(self) -> bool:
        """Whether the calibrated, rounded scores have no higher MAE than predicting the mean."""
        return bool(
            np.abs(self.compute_scores(is_significant=True) - self.y_true).mean()
            <= self.average_error
        )

    def fit_calibration(self, is_significant: bool) -> Calibration:
        """Return the calibration. Predictions are rescaled only if `is_significant`."""
        lower_offset, upper_offset = compute_interval(self.y_true - self.y_pred)
        stretch = (
            float(_compute_stretch(self.y_true.var(), self.y_pred.var())) if is_significant else 1
        )
        return Calibration(
            centre=float(self.y_true.mean()),
            stretch=stretch,
            below=lower_offset,
            above=upper_offset,
        )

    def compute_scores(self, is_significant: bool) -> FloatArray:
        """Return calibrated scores on the scale, with the calibration also computed out of fold."""
        center = self._compute_out_of_fold_mean(self.y_true)
        variances = (
            self._compute_out_of_fold_mean(values**2) - self._compute_out_of_fold_mean(values) ** 2
            for values in (self.y_true, self.y_pred)
        )
        stretch = _compute_stretch(*variances) if is_significant else 1
        return self._snap_to_scale(center + (self.y_pred - center) * stretch)

    def compute_metrics(self, is_significant: bool) -> CrossValidationMetrics:
        score = self.compute_scores(is_significant)
        agreement = ScorePairs(
            self.trait, np.arange(len(score)), self.y_true, score, score
        ).compute_metrics()
        reason = (
            f"On {len(score):,} marked essays, the model's scores for '{self.trait.label}' were "
            "not clearly closer than giving every essay the average."
        )
        metrics = CrossValidationMetrics(
            essays=len(score),
            beats_average=is_significant,
            reason="" if is_significant else reason,
            qwk=agreement["qwk"],
            exact=agreement["exact"],
            adjacent=agreement["adjacent"],
            error=agreement["mae"],
            average_error=self.average_error,
        )
        if (has_baseline := ~np.isnan(self.y_baseline)).any():
            y_true, y_baseline = self.y_true[has_baseline], self.y_baseline[has_baseline]
            likelihood_ratio = _compute_likelihood_ratio(
                y_true, score[has_baseline], y_baseline, self.groups[has_baseline]
            )
            metrics.rival_error = float(np.abs(y_baseline - y_true).mean())
            metrics.beats_rival = is_significant and likelihood_ratio > SIGNIFICANCE_THRESHOLD
        return metrics

    def _snap_to_scale(self, values: FloatArray) -> FloatArray:
        return np.array([self.trait.round_to_scale(value) for value in values.tolist()])

    def _compute_out_of_fold_mean(self, values: FloatArray) -> FloatArray:
        """Return, for each essay, the mean of `values` outside its group."""
        group_sum, group_size = (
            np.bincount(self.groups, weights)[self.groups] for weights in (values, None)
        )
        return np.asarray((values.sum() - group_sum) / (len(values) - group_size))


def select_significant_traits(predictions_by_trait: Mapping[str, OutOfFoldPredictions]) -> set[str]:
    """Return the traits whose predictions are significantly better than the mean score.

    The threshold is corrected for multiple comparisons unless the mean statistic exceeds it.
    """
    ratios = {
        name: predictions.likelihood_ratio for name, predictions in predictions_by_trait.items()
    }
    is_mean_significant = np.mean(list(ratios.values())) > SIGNIFICANCE_THRESHOLD
    threshold = SIGNIFICANCE_THRESHOLD + (0 if is_mean_significant else 2 * math.log(len(ratios)))
    return {
        name
        for name, predictions in predictions_by_trait.items()
        if ratios[name] > threshold and predictions.is_mae_within_baseline
    }


def _compute_likelihood_ratio(
    y_true: FloatArray, y_pred: FloatArray, y_baseline: FloatArray, groups: Integers
) -> float:
    """Return twice the log likelihood ratio under normal errors, with one observation per group."""
    model_sse, baseline_sse = (
        max(float(np.square(y_true - prediction).sum()), 1e-12)
        for prediction in (y_pred, y_baseline)
    )
    return len(set(groups)) * math.log(baseline_sse / model_sse)


def _compute_stretch(
    true_variance: FloatArray | np.floating, predicted_variance: FloatArray | np.floating
) -> FloatArray:
    """Return the ratio of the standard deviations, clipped to between 1 and `MAX_STRETCH`."""
    return np.clip(
        np.sqrt(np.abs(true_variance) / np.maximum(predicted_variance, 1e-12)), 1, MAX_STRETCH
    )
