"""python -m benchmarks.fitting [PART...] [--work DIR] [--pool N] [--test N] [--essays N...]"""

import argparse
import os
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.fitting import curves, speed, tasks
from benchmarks.fitting.trials import Trial
from scorer.bundles import BUNDLED_WEIGHTS_VARIABLE

GENRE_SAMPLE_SIZES = (100, 120)
"""The pool size and the test size for each genre."""


@cache
def build_asap_trials(bundled_weights: str) -> list[Trial]:
    os.environ[BUNDLED_WEIGHTS_VARIABLE] = bundled_weights
    return [
        Trial.from_task(task.take_sample(arguments.pool, arguments.test), cache_directory)
        for task in tasks.iter_asap_tasks()
    ]


def report_genres() -> None:
    for build_task in (tasks.build_ielts_task, tasks.build_fce_task, tasks.build_cefr_task):
        curves.report_learning_curve(
            [Trial.from_task(build_task().take_sample(*GENRE_SAMPLE_SIZES), cache_directory)]
        )


PARTS = {
    "asap": lambda: curves.report_learning_curve(build_asap_trials("on")),
    "stock": lambda: curves.report_learning_curve(build_asap_trials("off")),
    "genres": report_genres,
    "picking": lambda: curves.report_sampling_methods(build_asap_trials("on")),
    "next": lambda: curves.report_transfer(build_asap_trials("on")),
    "chance": lambda: curves.report_shuffled_labels(build_asap_trials("on")),
    "speed": lambda: speed.report_speed(arguments.essays),
}

parser = argparse.ArgumentParser(description="Measure fitting a rubric from a few essays.")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--work", type=Path, help="keep encoded essays here for the next run")
parser.add_argument("--pool", type=int, default=320, help="essays of a prompt to draw from")
parser.add_argument("--test", type=int, default=400, help="the most essays of a prompt to test on")
parser.add_argument("--essays", type=int, nargs="+", default=[300, 20_000], help="sizes to time")
arguments = parser.parse_args()
if unknown_parts := set(arguments.parts) - set(PARTS):
    parser.error(f"unknown part: {', '.join(unknown_parts)}")

with tempfile.TemporaryDirectory() as temporary_directory:
    cache_directory = arguments.work or Path(temporary_directory)
    for name, run_part in PARTS.items():
        if name in (arguments.parts or PARTS):
            print(f"\n# {name}")
            os.environ[BUNDLED_WEIGHTS_VARIABLE] = "on"
            run_part()
