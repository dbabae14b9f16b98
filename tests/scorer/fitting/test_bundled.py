"""Tests of fitting on the bundled encoder, with its prior. benchmarks/fitting measures accuracy."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from scorer.bundles import BUNDLED_TERMS, Bundle, get_base_encoder
from scorer.cli import app
from scorer.datasets import read_dataset
from scorer.fitting import stack
from scorer.fitting.features import PRIOR_MODEL, compute_prior_slopes
from scorer.fitting.text_fitting import fit_essays
from scorer.model import load
from scorer.mtaa.predictor import MtaaPredictor
from scorer.rubrics import parse_rubric
from tests.scorer import tiny_models

RUBRIC = {"name": "care", "traits": [{"name": "grammar", "min": 0, "max": 10}]}
# Model-written (correct, erroneous) sentence pairs of similar length.
SENTENCE_PAIRS = [
    ("Our town has a small library.", "our town have a smal libary."),
    ("Children go there after school.", "childrens goes their after scool."),
    ("The staff are patient and kind.", "the staffs is pacient and kinde."),
    ("Nobody has to pay for a book.", "nobody dont has pay for book."),
    ("It should stay open on Sundays.", "it shoud stays open in sundays."),
    ("Many families would be grateful.", "much familys would is greatful."),
]


def generate_labeled_rows(count, seed):
    rng = np.random.default_rng(seed)
    for index in range(count):
        error_flags = rng.permutation(3) < index % 4
        pair_indices = rng.permutation(len(SENTENCE_PAIRS))[:3]
        text = " ".join(
            SENTENCE_PAIRS[pair_index][int(has_errors)]
            for pair_index, has_errors in zip(pair_indices, error_flags, strict=True)
        )
        yield {"text": text, "grammar": 10 - 3 * (index % 4)}


def test_fit_essays_twenty_essays_bundle_returns_full_results(tmp_path):
    data = read_dataset(
        [tiny_models.write_table(tmp_path / "t.csv", generate_labeled_rows(20, 0))],
        parse_rubric(RUBRIC),
    )
    fitted_model = fit_essays(data)
    bundle = fitted_model.write_bundle(tmp_path / "care")
    assert bundle.version == fitted_model.version
    assert bundle.manifest.terms == BUNDLED_TERMS

    model, rows = load(bundle.path), list(generate_labeled_rows(4, seed=1))
    table = tiny_models.write_table(tmp_path / "new.csv", rows)
    invocation = CliRunner().invoke(
        app, ["score", str(table), "--model", str(bundle.path), "--format", "jsonl"]
    )
    best_result, _, _, worst_result = cli_results = [
        json.loads(line) for line in invocation.stdout.splitlines()
    ]
    assert best_result["overall"] >= 8
    assert worst_result["overall"] <= 3
    assert len(worst_result["marks"]) > len(best_result["marks"])
    assert "Next step" in worst_result["traits"]["grammar"]["comment"]
    assert "too_short" in [advisory["code"] for advisory in worst_result["advisories"]]

    vectors = stack(result.vector.data for result in model.score([row["text"] for row in rows]))
    for result, cli_result in zip(fitted_model.predict(vectors), cli_results, strict=True):
        estimate = cli_result["traits"]["grammar"]["estimate"]
        assert result.traits["grammar"].estimate == pytest.approx(estimate, abs=0.005)


def test_prior_slopes_correlate_with_ellipse_model():
    bundle = Bundle.find(PRIOR_MODEL)
    assert "ASAP" not in " ".join(bundle.manifest.data)  # would leak into the benchmark
    center, gain = (bundle.weights[name].astype(np.float32) for name in ("centre", "gain"))
    vectors = center + np.random.default_rng(0).standard_normal((50, len(center))) / gain
    linear_predictions = vectors @ compute_prior_slopes(get_base_encoder())
    for actual, expected in zip(
        linear_predictions.T, MtaaPredictor(bundle).predict_vectors(vectors).T, strict=True
    ):
        assert np.corrcoef(actual, expected)[0, 1] > 0.95
