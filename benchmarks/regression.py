"""Check the bundled model against its published metrics, on the whole test splits.

    python -m benchmarks.regression [--write-sample]

The test suite scores only a fixed sample, and compares it with `SAMPLE_PATH`. After a change that
is meant to move scores or marks, run the checks and then rewrite that file with --write-sample.
"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import scorer
from benchmarks import corpora, marks
from benchmarks.gaming import get_advisory_codes
from benchmarks.rated_essays import load_rated_essays
from benchmarks.reporting import Measurement, print_measurements
from scorer.evaluation.metrics import compute_mean_agreement

SAMPLE_PATH = Path(__file__).parents[1] / "tests/scorer/sample_results.json"
SAMPLE_SIZE = 24
PUBLISHED_MARK_METRICS = {"f05": 0.697, "precision": 0.796, "suggesting": 0.58, "exact": 0.68}
MARK_TOLERANCE = 0.01


def score_sample() -> dict[str, Any]:
    """Score the first essays of each test split. The result contains no essay text."""
    essays = [
        rated_essay.essay for rated_essay in load_rated_essays("ellipse", "test")[:SAMPLE_SIZE]
    ]
    results = scorer.load("ellipse").score(essays)
    corpus = marks.load_corrected_texts(validation=False)[:SAMPLE_SIZE]
    edits = marks.find_traitmark_edits([text for text, _ in corpus])
    agreement = marks.compute_mark_metrics(corpus, edits)
    return {
        "estimates": [[trait.estimate for trait in result.traits.values()] for result in results],
        "advisories": [sorted(get_advisory_codes(result)) for result in results],
        "marks": {name: round(getattr(agreement, name), 4) for name in PUBLISHED_MARK_METRICS},
    }


def check_scores() -> Iterator[Measurement]:
    test_split, model = corpora.load_ellipse("test"), scorer.load("ellipse")
    metrics = compute_mean_agreement(
        test_split.rubric, model.score(test_split.essays), test_split.scores
    )
    published_metrics = model.manifest.metrics[0].values
    for name, tolerance in (("rmse", 0.002), ("qwk", 0.005)):
        yield compare_metric(f"`ellipse` {name}", metrics[name], published_metrics[name], tolerance)
    yield compare_metric("`ellipse` coverage", metrics["coverage"], 0.805, 0.045)


def check_marks() -> Iterator[Measurement]:
    corpus = marks.load_corrected_texts(validation=False)
    agreement = marks.compute_mark_metrics(
        corpus, marks.find_traitmark_edits([text for text, _ in corpus])
    )
    for name, published_value in PUBLISHED_MARK_METRICS.items():
        yield compare_metric(
            f"Marks' {name}", getattr(agreement, name), published_value, MARK_TOLERANCE
        )


def compare_metric(name: str, actual: float, expected: float, tolerance: float) -> Measurement:
    is_close = abs(actual - expected) <= tolerance
    return Measurement(name, f"{actual:.4f}", f"{expected:.3f} ± {tolerance}", is_close)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write-sample", action="store_true")
    os.environ["TRAITMARK_RUNTIME"] = "openvino-float"
    if parser.parse_args().write_sample:
        SAMPLE_PATH.write_text(json.dumps(score_sample()) + "\n")
    else:
        sys.exit(
            print_measurements(
                measurement for check in (check_scores, check_marks) for measurement in check()
            )
        )


if __name__ == "__main__":
    main()
