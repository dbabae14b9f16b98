"""Percentile bootstrap confidence intervals, resampled by essay to keep its traits together."""

from collections.abc import Callable, Sequence

import numpy as np

from scorer.evaluation.metrics import FloatArray, MetricValues
from scorer.evaluation.results import Measures, MetricEstimate

DEFAULT_RESAMPLES = 1000
_BATCH_SIZE = 50
_MIN_DEFINED_FRACTION = 0.9
"""A metric gets an interval only if it is defined in more than this fraction of the resamples."""


def compute_bootstrap_estimates(
    compute_metrics: Callable[[FloatArray], Sequence[MetricValues]],
    mask: np.ndarray,
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
) -> list[Measures]:
    """Return metrics with 95% confidence intervals over the essays selected by `mask`.

    `compute_metrics` takes sample weights of shape (resamples, essays).
    """
    rng, indices = np.random.default_rng(seed), np.flatnonzero(mask)
    batches = [compute_metrics(mask[None].astype(float))]
    for offset in range(0, resamples, _BATCH_SIZE):
        weights = np.zeros((min(_BATCH_SIZE, resamples - offset), len(mask)))
        for resample_weights in weights:
            resample_weights[indices] = np.bincount(
                rng.integers(len(indices), size=len(indices)), minlength=len(indices)
            )
        batches.append(compute_metrics(weights))
    return [_summarize_batches(metric_batches) for metric_batches in zip(*batches, strict=True)]


def _summarize_batches(batches: Sequence[MetricValues]) -> Measures:
    estimates = {}
    for name in batches[0]:
        values = np.concatenate([metrics[name] for metrics in batches])
        if np.isnan(values[0]):
            continue
        resampled_values = values[1:][~np.isnan(values[1:])]
        estimates[name] = estimate = MetricEstimate(value=round(float(values[0]), 4))
        if len(resampled_values) > _MIN_DEFINED_FRACTION * (len(values) - 1):
            estimate.low, estimate.high = (
                np.quantile(resampled_values, [0.025, 0.975]).round(4).tolist()
            )
    return estimates
