"""Fit to essays drawn from a task's pool, and score its test essays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks.fitting.tasks import Task
from scorer import fitting
from scorer.bundles import Manifest, get_base_encoder
from scorer.calibration import Calibration
from scorer.cli.console import show_progress
from scorer.encoder.pooling import COUNT_FEATURES, get_feature_slices
from scorer.evaluation.metrics import compute_mean_agreement
from scorer.parts import extract_body
from scorer.training.embedding_cache import encode_texts
from scorer.types import Floats, Integers

SAMPLE_COUNT = 10
Metrics = dict[str, float]


@dataclass(frozen=True)
class Trial:
    """A task, with its vectors from the base encoder."""

    task: Task
    pool_vectors: Floats
    test_vectors: Floats

    @classmethod
    def from_task(cls, task: Task, cache_directory: Path) -> Self:
        texts = [extract_body(essay) for essay in task.pool.essays + task.test.essays]
        with show_progress() as progress:
            vectors = encode_texts(get_base_encoder(), texts, cache_directory, progress)
        return cls(task, vectors[: len(task.pool)], vectors[len(task.pool) :])

    def iter_samples(self, size: int, count: int = SAMPLE_COUNT) -> Iterator[Integers]:
        """Yield seeded row samples, which are the same for every compared method."""
        for seed in range(count):
            yield np.random.default_rng(seed).permutation(len(self.pool_vectors))[:size]

    def fit_sample(self, sample_indices: Integers) -> fitting.Fit:
        return fitting.fit(
            self.task.pool.rubric,
            self.pool_vectors[sample_indices],
            self.task.pool.scores[sample_indices],
        )

    def evaluate_fit(self, fit: fitting.Fit) -> Metrics:
        """Return the test metrics beside the fit's own estimates, each averaged over traits."""
        metrics = compute_mean_agreement(
            fit.rubric, fit.predict(self.test_vectors), self.task.test.scores
        )
        trait_metrics = fit.agreement.values()
        return {
            "qwk": metrics["qwk"],
            "claimed qwk": float(
                np.mean([metrics_entry.qwk or 0 for metrics_entry in trait_metrics])
            ),
            "exact": metrics["exact"],
            "claimed exact": float(
                np.mean([metrics_entry.exact or 0 for metrics_entry in trait_metrics])
            ),
            "coverage": metrics["coverage"],
            "beats average": float(
                np.mean([metrics_entry.beats_average for metrics_entry in trait_metrics])
            ),
        }

    def compute_length_baseline(self, sample_indices: Integers) -> float:
        """Return the QWK of a calibrated linear fit to the log word count."""
        column = get_feature_slices(get_base_encoder().spec, self.pool_vectors.shape[1])[
            "counts"
        ].start + COUNT_FEATURES.index("words")
        rubric, scores = self.task.pool.rubric, self.task.pool.scores[sample_indices]
        slope, intercept = np.polyfit(self.pool_vectors[sample_indices, column], scores, 1)
        train_predictions, test_predictions = (
            vectors[:, [column]] * slope + intercept
            for vectors in (self.pool_vectors[sample_indices], self.test_vectors)
        )
        calibration = {
            trait.name: Calibration.fit(y_pred, y_true)
            for trait, y_pred, y_true in zip(
                rubric.traits, train_predictions.T, scores.T, strict=True
            )
        }
        model = Manifest(name="length", rubric=rubric, recipe={}, calibration=calibration)
        results = [model.build_result("", estimates) for estimates in test_predictions]
        return compute_mean_agreement(rubric, results, self.task.test.scores)["qwk"]


def print_mean_metrics(title: str, metrics_list: Sequence[Metrics]) -> None:
    means = (
        f"{name} {np.mean([metrics_entry[name] for metrics_entry in metrics_list]):.3f}"
        for name in metrics_list[0]
    )
    print(f"{title}: {', '.join(means)}", flush=True)
