"""The scorer's commands and Python calls, on synthetic essays with random scores."""

import csv
import random
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.scaling import Steps
from benchmarks.seed_course import generate_essay
from scorer import evaluation
from scorer.bundles import Bundle
from scorer.datasets import read_dataset
from scorer.rubrics import load_rubric


def iter_command_steps(essay_count: int) -> Steps:
    """Use short essays, so that the encoder doesn't dominate. `train` reuses `fit`'s vectors."""
    with TemporaryDirectory() as directory:
        table = _write_table(Path(directory), essay_count, sentence_count=3)
        for name, *options in (
            ("score", "--format", "jsonl"),
            ("evaluate", "--report", "report.html"),
            ("fit", "--out", "fitted", "--work", "work"),
            ("train", "--out", "trained", "--work", "work"),
        ):
            command = [sys.executable, "-m", "scorer", name, table, *options]
            run = partial(subprocess.run, command, cwd=directory, check=True, capture_output=True)
            yield f"The command `{name}`", run


def iter_python_steps(essay_count: int) -> Steps:
    with TemporaryDirectory() as directory:
        table = _write_table(Path(directory), essay_count, sentence_count=25)
        yield "Python: reading a table", lambda: read_dataset([table])
        dataset, model = read_dataset([table]), Bundle.find("ellipse").manifest
    predictions = dataset.scores + np.random.default_rng(0).normal(0, 0.5, dataset.scores.shape)
    results = [
        model.build_result(essay.id, estimates)
        for essay, estimates in zip(dataset.essays, predictions, strict=True)
    ]
    yield (
        "Python: an evaluation and its report",
        lambda: evaluation.html_report(evaluation.evaluate(dataset, results, groups=["group"])),
    )


def _write_table(directory: Path, essay_count: int, sentence_count: int) -> Path:
    rng, traits = random.Random(essay_count), load_rubric("ellipse").traits
    with (directory / "essays.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["text", "group", *(trait.name for trait in traits)])
        for index in range(essay_count):
            scores = (rng.choice(trait.scale) for trait in traits)
            table.writerow([generate_essay(rng, sentence_count), f"group {index % 3}", *scores])
    return directory / "essays.csv"
