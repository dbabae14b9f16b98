"""Tests of the `fit` command."""

import json

import numpy as np
import pytest

import scorer
from scorer.bundles import Bundle
from scorer.cli import main
from tests.scorer import tiny_models

pytestmark = pytest.mark.usefixtures("tiny_stock_encoder")


@pytest.fixture
def fit_command(tmp_path, monkeypatch, capsys):
    """A function that runs `fit` and returns its stderr and exit code."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "story.json").write_text(json.dumps(tiny_models.RUBRIC))

    def run_fit(rows, *options):
        tiny_models.write_table(tmp_path / "marked.csv", rows)
        argv = ["scorer", "fit", "marked.csv", "--rubric", "story.json", "--out", "out", *options]
        monkeypatch.setattr("sys.argv", argv)
        with pytest.raises(SystemExit) as exit_info:
            main()
        return capsys.readouterr().err, exit_info.value.code

    return run_fit


def test_fit_missing_cells_writes_accurate_bundle(fit_command, tmp_path):
    rows = [
        row | ({} if index % 4 else {"style": ""})
        for index, row in enumerate(tiny_models.generate_rows(120))
    ]
    stderr, error = fit_command(
        [*rows, {"id": "blank", "text": "No idea.", "ideas": 0, "style": 10}]
    )
    assert not error
    assert "Left out essay blank. Not scored: scoring needs at least 10 words" in stderr
    assert "Read 121 rows and fitted to 120 marked essays." in stderr
    assert "Style: QWK 0." in stderr
    assert "of 90 essays." in stderr

    test_rows = list(tiny_models.generate_rows(40, seed=9))
    results = scorer.load(tmp_path / "out", feedback=False).score(
        [row["text"] for row in test_rows]
    )
    for name in ("ideas", "style"):
        y_pred = [result.traits[name].score for result in results]
        assert np.corrcoef(y_pred, [row[name] for row in test_rows])[0, 1] > 0.7


def test_fit_bundle_contains_no_essay_or_student_data(fit_command, tmp_path):
    rows = [
        row | {"id": f"script-{index}", "student": f"Zephyrine {index % 9}"}
        for index, row in enumerate(tiny_models.generate_rows(30))
    ]
    assert not fit_command(rows, "--group", "student")[1]
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors", ".md"}
    contents = b"".join(path.read_bytes() for path in files)
    for word in ("Zephyrine", "script-", *tiny_models.STYLE_WORDS, *tiny_models.IDEAS_WORDS):
        assert word.encode() not in contents
    assert not any(30 in value.shape for value in Bundle(tmp_path / "out").weights.values())


def test_fit_cached_vectors_skips_encoder(fit_command, tmp_path, monkeypatch):
    fit_command(tiny_models.generate_rows(30), "--work", "kept")
    first_bundle = Bundle((tmp_path / "out").rename(tmp_path / "first"))
    monkeypatch.setattr("scorer.training.embedding_cache.open_encoder", None)
    assert not fit_command(tiny_models.generate_rows(30), "--work", "kept")[1]
    assert Bundle(tmp_path / "out").version == first_bundle.version


@pytest.mark.parametrize(
    ("count", "cells", "options", "message"),
    [
        (9, {}, [], "at least 10 scored essays of ten words or more, and 'ideas' has 9"),
        (30, {"ideas": 3}, [], "Every essay has 3 for 'ideas'"),
        (30, {"style": 55}, [], "marked.csv, row 2: style is 55, outside 10 to 50"),
        (30, {"ideas": "good"}, [], "marked.csv, row 2: ideas"),
        (30, {}, ["--group", "student"], "no column 'student'"),
        (30, {"student": "Ann"}, ["--group", "student"], "at least 3 groups"),
    ],
)
def test_fit_invalid_data_reports_error_and_writes_nothing(
    count, cells, options, message, fit_command, tmp_path
):
    assert (
        message
        in fit_command((row | cells for row in tiny_models.generate_rows(count)), *options)[1]
    )
    assert {path.name for path in tmp_path.iterdir()} == {"marked.csv", "story.json"}


def test_fit_existing_directory_is_not_overwritten(fit_command, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "mine.txt").write_text("kept")
    assert "already exists" in fit_command(tiny_models.generate_rows(30))[1]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["mine.txt"]
