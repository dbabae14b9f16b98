"""Measures agreement by training-set size, and checks a fit's cross-validated estimates."""

from collections.abc import Sequence

import numpy as np

from benchmarks.fitting.trials import Metrics, Trial, print_mean_metrics
from scorer import fitting

SIZES = (20, 30, 60, 100, 300)
CLASS_SIZE = 100
SHUFFLE_COUNT = 100


def report_learning_curve(trials: Sequence[Trial]) -> None:
    """Report each task and their mean, skipping sizes that would use a whole pool."""
    for size in (size for size in SIZES if all(size < len(trial.pool_vectors) for trial in trials)):
        all_metrics = []
        for trial in trials:
            all_metrics += (trial_metrics := _evaluate_samples(trial, size))
            print_mean_metrics(f"  {trial.task.name}, {size} essays", trial_metrics)
        if len(trials) > 1:
            print_mean_metrics(f"{size} essays", all_metrics)
            qwks = np.array([metrics["qwk"] for metrics in all_metrics]).reshape(len(trials), -1)
            reported_qwks = np.array([metrics["claimed qwk"] for metrics in all_metrics]).reshape(
                qwks.shape
            )
            print(
                f"    SD of one fit's qwk between draws {qwks.std(1, ddof=1).mean():.3f}, "
                f"and of its claim {reported_qwks.std(1, ddof=1).mean():.3f}"
            )


def _evaluate_samples(trial: Trial, size: int) -> list[Metrics]:
    return [
        trial.evaluate_fit(trial.fit_sample(sample_indices))
        | {"length only": trial.compute_length_baseline(sample_indices)}
        for sample_indices in trial.iter_samples(size)
    ]


def report_sampling_methods(trials: Sequence[Trial]) -> None:
    """Compare labeling the essays that `fitting.spread` selects with labeling random essays."""
    for size in SIZES[:2]:
        results = []
        for trial in trials:
            for sample_indices in trial.iter_samples(CLASS_SIZE):
                samples = {
                    "random": sample_indices[:size],
                    "spread": sample_indices[
                        fitting.spread(trial.pool_vectors[sample_indices], size)
                    ],
                }
                results.append(
                    {
                        method: trial.evaluate_fit(trial.fit_sample(samples[method]))["qwk"]
                        for method in samples
                    }
                )
        print_mean_metrics(f"QWK from {size} of a class of {CLASS_SIZE}", results)


def report_transfer(trials: Sequence[Trial]) -> None:
    """Test each fit on its paired prompt: 1 and 2, 3 and 4, and 5 and 6 share a rubric."""
    results = [
        trials[index ^ 1].evaluate_fit(trial.fit_sample(sample_indices))
        for index, trial in enumerate(trials)
        for sample_indices in trial.iter_samples(30)
    ]
    print_mean_metrics("30 essays, tested on the other prompt of the pair", results)


def report_shuffled_labels(trials: Sequence[Trial]) -> None:
    """Fit to permuted scores, for which no trait should beat the mean baseline."""
    for size in SIZES[:3]:
        results = []
        for trial in trials:
            rubric, scores = trial.task.pool.rubric, trial.task.pool.scores
            for seed, sample_indices in enumerate(trial.iter_samples(size, SHUFFLE_COUNT)):
                shuffled_scores = np.random.default_rng([seed, size]).permutation(
                    scores[sample_indices]
                )
                fit = fitting.fit(rubric, trial.pool_vectors[sample_indices], shuffled_scores)
                results.append({"some trait beats average": float(fit.beats_average)})
        print_mean_metrics(f"{size} essays with shuffled scores, {len(results)} fits", results)
