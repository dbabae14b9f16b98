"""Agreement metrics between model scores and human scores, defined in docs/scorer.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scorer.results import Result
from scorer.rubrics import Rubric, Trait

FloatArray = NDArray[np.floating[Any]]
MetricValues = dict[str, Any]
"""Metric name to a scalar, or to one value per row of weights. NaN where undefined."""

METRIC_LABELS = {
    "qwk": "QWK",
    "pearson": "Pearson r",
    "spearman": "Spearman",
    "rmse": "RMSE",
    "mae": "MAE",
    "exact": "Exact",
    "adjacent": "Adjacent",
    "smd": "SMD",
    "coverage": "Coverage",
}
_EPSILON = 1e-12
_TOLERANCE = 1e-5


class WeightedSample:
    """Weighted sample statistics. Each row of `weights` is one bootstrap resample."""

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = np.asarray(weights, float)
        self.size = self.weights.sum(-1)

    def compute_mean(self, values: NDArray[Any]) -> FloatArray:
        return _divide_or_nan(np.vecdot(self.weights, values), self.size)

    def compute_covariance(self, x: FloatArray, y: FloatArray) -> FloatArray:
        x, y = x - x[..., :1], y - y[..., :1]  # so that a constant's variance is exactly 0
        return self.compute_mean(x * y) - self.compute_mean(x) * self.compute_mean(y)

    def compute_std(self, values: FloatArray) -> FloatArray:
        """Return the sample standard deviation of `values` (ddof=1)."""
        return np.sqrt(
            np.abs(self.compute_covariance(values, values))
            * _divide_or_nan(self.size, self.size - 1)
        )

    def compute_pearson(self, x: FloatArray, y: FloatArray) -> FloatArray:
        variance_product = np.abs(self.compute_covariance(x, x) * self.compute_covariance(y, y))
        return _divide_or_nan(self.compute_covariance(x, y), np.sqrt(variance_product))

    def compute_ranks(self, values: FloatArray) -> FloatArray:
        """Return the weighted ranks of `values`, averaging ties."""
        _, inverse_indices, counts = np.unique(values, return_inverse=True, return_counts=True)
        starts = np.cumsum(counts) - counts
        tie_weights = np.add.reduceat(self.weights[..., np.argsort(values)], starts, axis=-1)
        return (np.cumsum(tie_weights, axis=-1) - (tie_weights - 1) / 2)[..., inverse_indices]

    def compute_qwk(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """Return QWK: 1 - E(x - y)^2 / (var x + var y + (mean x - mean y)^2)."""
        expected_disagreement = (
            self.compute_covariance(x, x)
            + self.compute_covariance(y, y)
            + self.compute_mean(x - y) ** 2
        )
        return 1 - _divide_or_nan(self.compute_mean((x - y) ** 2), expected_disagreement)

    def compute_prmse(self, estimate: FloatArray, raters: FloatArray) -> FloatArray:
        """Return PRMSE, 1 - MSE(true score, `estimate`) / var(true score), as in ETS's RSMTool.

        `raters` has shape (2, essays), with NaN where an essay has only one rating.
        """
        ratings_per_essay, mean_rating = (
            np.sum(~np.isnan(raters), axis=0),
            np.nanmean(raters, axis=0),
        )
        rater_differences = np.nan_to_num(raters[0] - raters[1])
        error_variance = _divide_or_nan(
            self.compute_mean(rater_differences**2), 2 * self.compute_mean(ratings_per_essay == 2)
        )
        essay_count, rating_count = self.size, self.size * self.compute_mean(ratings_per_essay)
        true_score_mse = _divide_or_nan(
            essay_count
            * (
                self.compute_mean(ratings_per_essay * (mean_rating - estimate) ** 2)
                - error_variance
            ),
            rating_count,
        )
        between_sum_of_squares = rating_count * WeightedSample(
            self.weights * ratings_per_essay
        ).compute_covariance(mean_rating, mean_rating)
        effective_count = rating_count - _divide_or_nan(
            essay_count * self.compute_mean(ratings_per_essay**2), rating_count
        )
        return 1 - _divide_or_nan(
            true_score_mse,
            _divide_or_nan(
                between_sum_of_squares - (essay_count - 1) * error_variance, effective_count
            ),
        )


@dataclass(frozen=True)
class ScorePairs:
    """Model and human scores on one scale, for the essays that have both."""

    trait: Trait
    essay_indices: NDArray[np.intp]
    """Indices of these essays in the full dataset."""
    y_true: FloatArray
    score: FloatArray
    estimate: FloatArray
    is_covered: NDArray[np.bool_] | None = None
    """Whether each prediction interval contains the human score; `None` without intervals."""

    @classmethod
    def from_trait(cls, trait: Trait, results: Sequence[Result], human_scores: FloatArray) -> Self:
        essay_indices = _find_paired_indices(results, human_scores)
        trait_results = (results[essay_index].traits[trait.name] for essay_index in essay_indices)
        table = np.array(
            [(result.score, result.estimate, result.low, result.high) for result in trait_results]
        ).reshape(-1, 4)
        score, estimate, low, high = table.T
        y_true = human_scores[essay_indices].astype(float)
        is_covered = (low - _TOLERANCE <= y_true) & (y_true <= high + _TOLERANCE)
        return cls(
            trait,
            essay_indices,
            y_true,
            score,
            estimate,
            is_covered if (low < high).any() else None,
        )

    @classmethod
    def from_overall(
        cls, rubric: Rubric, results: Sequence[Result], human_scores: FloatArray
    ) -> Self:
        """Pair overall scores.

        The estimate is the unrounded weighted mean of the trait estimates.
        """
        essay_indices = _find_paired_indices(results, human_scores)
        score = np.array([results[essay_index].overall for essay_index in essay_indices], float)
        estimates = [
            [results[essay_index].traits[trait.name].estimate for essay_index in essay_indices]
            for trait in rubric.traits
        ]
        estimate = np.average(estimates, axis=0, weights=[trait.weight for trait in rubric.traits])
        return cls(
            build_overall_scale(rubric),
            essay_indices,
            human_scores[essay_indices].astype(float),
            score,
            estimate,
        )

    def select_subset(self, mask: NDArray[np.bool_]) -> Self:
        """Return the pairs selected by `mask`, a boolean array over the full dataset."""
        subset_mask = mask[self.essay_indices]
        arrays = {
            name: value[subset_mask]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)  # type: ignore[arg-type]

    def build_sample(self, weights: FloatArray | None = None) -> WeightedSample:
        """Return a sample of these essays. `weights` has a column per essay of the full dataset."""
        return WeightedSample(
            np.ones(len(self.essay_indices))
            if weights is None
            else weights[..., self.essay_indices]
        )

    def snap_to_scale(self, values: FloatArray) -> FloatArray:
        """Round `values` to the trait's scale. A mean of two raters may lie between steps."""
        levels, inverse_indices = np.unique(values, return_inverse=True)
        return np.array([self.trait.round_to_scale(level) for level in levels])[inverse_indices]

    def compute_metrics(self, weights: FloatArray | None = None) -> MetricValues:
        """Return errors and correlations of `estimate`, and agreement and bias of `score`."""
        sample, y_true, estimate = self.build_sample(weights), self.y_true, self.estimate
        step_errors = (
            np.abs(self.snap_to_scale(self.score) - self.snap_to_scale(y_true)) / self.trait.step
        )
        metrics = {
            "qwk": sample.compute_qwk(self.score, y_true),
            "pearson": sample.compute_pearson(estimate, y_true),
            "spearman": sample.compute_pearson(
                sample.compute_ranks(estimate), sample.compute_ranks(y_true)
            ),
            "rmse": np.sqrt(sample.compute_mean((estimate - y_true) ** 2)),
            "mae": sample.compute_mean(np.abs(estimate - y_true)),
            "exact": sample.compute_mean(step_errors < _TOLERANCE),
            "adjacent": sample.compute_mean(step_errors < 1 + _TOLERANCE),
            "smd": _divide_or_nan(
                sample.compute_mean(self.score - y_true), sample.compute_std(y_true)
            ),
        }
        return (
            metrics
            if self.is_covered is None
            else metrics | {"coverage": sample.compute_mean(self.is_covered)}
        )

    def compute_subgroup_bias(
        self, population: Self, weights: FloatArray | None = None
    ) -> MetricValues:
        """Return this subgroup's SMD and DSM, in standard deviations of `population`."""
        sample, population_sample = self.build_sample(weights), population.build_sample()

        def standardize_mean(values: FloatArray, population_values: FloatArray) -> FloatArray:
            return _divide_or_nan(
                sample.compute_mean(values) - population_sample.compute_mean(population_values),
                population_sample.compute_std(population_values),
            )

        return {
            "smd": _divide_or_nan(
                sample.compute_mean(self.score - self.y_true),
                population_sample.compute_std(population.y_true),
            ),
            "dsm": standardize_mean(self.score, population.score)
            - standardize_mean(self.y_true, population.y_true),
        }


def compute_qwk(first_scores: ArrayLike, second_scores: ArrayLike) -> float:
    """Return the quadratic weighted kappa of two score arrays; NaN if all scores are equal."""
    x, y = np.asarray(first_scores, float), np.asarray(second_scores, float)
    return float(WeightedSample(np.ones(len(x))).compute_qwk(x, y))


def compute_mean_agreement(
    rubric: Rubric, results: Sequence[Result], y_true: FloatArray
) -> dict[str, float]:
    """Return each defined metric, averaged over traits. `y_true` has shape (essays, traits)."""
    means = average_metrics(
        [pairs.compute_metrics() for pairs in build_trait_pairs(rubric, results, y_true)]
    )
    return {name: round(float(value), 4) for name, value in means.items() if np.isfinite(value)}


def build_trait_pairs(
    rubric: Rubric, results: Sequence[Result], y_true: FloatArray
) -> list[ScorePairs]:
    """Return `ScorePairs` for each trait that has a human score on at least one scored essay."""
    columns = zip(rubric.traits, y_true.T, strict=True)
    all_pairs = (ScorePairs.from_trait(trait, results, column) for trait, column in columns)
    return [pairs for pairs in all_pairs if len(pairs.essay_indices)]


def average_metrics(trait_metrics: Sequence[MetricValues]) -> MetricValues:
    """Return the mean of each metric that is present in all of `trait_metrics`."""
    common_names = (
        [
            name
            for name in trait_metrics[0]
            if all(name in other_metrics for other_metrics in trait_metrics)
        ]
        if trait_metrics
        else []
    )
    return {
        name: np.mean([metrics[name] for metrics in trait_metrics], axis=0) for name in common_names
    }


def build_overall_scale(rubric: Rubric) -> Trait:
    """Return the overall score's scale, unvalidated: mixed scales can exceed `MAX_STEPS`."""
    return Trait.model_construct(
        name="overall",
        label="Overall",
        min=rubric.compute_overall({trait.name: trait.min for trait in rubric.traits}),
        max=rubric.compute_overall({trait.name: trait.max for trait in rubric.traits}),
        step=min(trait.step for trait in rubric.traits),
    )


def _find_paired_indices(results: Sequence[Result], human_scores: FloatArray) -> NDArray[np.intp]:
    if len(results) != len(human_scores):
        raise ValueError(f"There are {len(results)} results for {len(human_scores)} essays.")
    return np.flatnonzero(
        np.array([bool(result.traits) for result in results], bool) & ~np.isnan(human_scores)
    )


def _divide_or_nan(numerator: ArrayLike, denominator: ArrayLike) -> FloatArray:
    """Return `numerator / denominator`, or NaN where `denominator` is not positive."""
    return np.divide(numerator, np.where(np.greater(denominator, _EPSILON), denominator, np.nan))
