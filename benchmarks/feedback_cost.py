"""Measure the CPU time that marks, comments and advisories add to scoring.

    python -m benchmarks.feedback_cost [--essays 96]

Each batch is scored with and without feedback in alternating order, so that load affects both
equally. Every essay has its prompt and is new to the process, so only per-assignment data is
cached.
"""

import argparse
import time

import scorer
from benchmarks.rated_essays import MODELS, load_rated_essays

BATCH_SIZE = 8
WARM_UP_COUNT = 16


def measure_cpu_seconds(name: str, count: int) -> tuple[float, float]:
    """Return the CPU seconds without feedback and with feedback."""
    essays = [
        rated_essay.essay
        for rated_essay in load_rated_essays(name, "test")[: WARM_UP_COUNT + count]
    ]
    models = scorer.load(name, feedback=False), scorer.load(name)
    for model in models:
        model.score(essays[:WARM_UP_COUNT])
    seconds = [0.0, 0.0]
    for batch_index, start in enumerate(range(WARM_UP_COUNT, len(essays), BATCH_SIZE)):
        for model_index in (batch_index % 2, 1 - batch_index % 2):
            start_time = time.process_time()
            models[model_index].score(essays[start : start + BATCH_SIZE])
            seconds[model_index] += time.process_time() - start_time
    return seconds[0], seconds[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--essays", type=int, default=96)
    parser.add_argument("--models", nargs="+", default=MODELS)
    options = parser.parse_args()
    for name in options.models:
        baseline_seconds, feedback_seconds = measure_cpu_seconds(name, options.essays)
        print(
            f"{name}: {baseline_seconds:.1f} s of CPU, {feedback_seconds:.1f} s with feedback: "
            f"{feedback_seconds / baseline_seconds - 1:+.1%}"
        )


if __name__ == "__main__":
    main()
