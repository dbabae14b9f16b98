"""Measures the time and memory of a fit, which depend only on the table's shape."""

import time
import tracemalloc
from collections.abc import Sequence

import numpy as np

from scorer import fitting
from scorer.bundles import Bundle
from scorer.documents.limits import MB
from scorer.fitting.features import PRIOR_MODEL


def report_speed(sizes: Sequence[int]) -> None:
    """Fit six traits. With missing cells, each trait needs its own factorization."""
    bundle, rng = Bundle.find(PRIOR_MODEL), np.random.default_rng(0)
    rubric, center = bundle.manifest.rubric, bundle.weights["centre"]
    for size in sizes:
        vectors = (center + rng.standard_normal((size, len(center)), "f")).astype(np.float16)
        for missing_fraction in (0, 0.1):
            scores = rng.choice(rubric.traits[0].scale, (size, len(rubric.traits)))
            scores[rng.random(scores.shape) < missing_fraction] = np.nan
            start_time = time.perf_counter()
            fitting.fit(rubric, vectors, scores)
            seconds = time.perf_counter() - start_time
            tracemalloc.start()  # Tracing is slow, so memory is measured separately.
            fitting.fit(rubric, vectors, scores)
            peak_bytes = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"{size:,} essays, {missing_fraction:.0%} of cells missing: {seconds:.2f} s, "
                f"{peak_bytes / MB:,.0f} MB beside the vectors' {vectors.nbytes / MB:,.0f}",
                flush=True,
            )
