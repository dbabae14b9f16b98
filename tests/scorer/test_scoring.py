"""The bundled model, through the Python API and the command line. The essays are model-written."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest

import scorer
from scorer.bundles import BUNDLED_DIRECTORY, list_bundled_names
from scorer.text import normalize_text

STRONG_ESSAY = (
    "Schools that begin later in the morning aren't indulging their students; they are responding "
    "to evidence. Teenagers fall asleep later than adults do, so an early bell cuts short the rest "
    "on which memory depends.\n"
    'Critics call the change "impractical", and bus timetables would certainly need rethinking. '
    "Nevertheless, districts that have made the switch report better attendance and calmer "
    "classrooms. A modest inconvenience for adults is surely a fair price for such gains."
)
WEAK_ESSAY = (
    "i think school is to early becuse student is tire and they no can lern good. my frend he "
    "sleep in class evry day and teacher is angry whit him. is bad for he. school have start more "
    "late so we is happy and we can to eat the brekfast and is good for all the peoples"
)


@pytest.fixture(scope="module")
def model():
    return scorer.load("ellipse")


def get_estimates(result):
    return [trait.estimate for trait in result.traits.values()]


def run_cli(*arguments):
    command = [sys.executable, "-m", "scorer", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", [name for name in list_bundled_names() if name != "ielts-lstm"])
def test_score_strong_essay_exceeds_weak_essay(name, model):
    loaded_model = scorer.load(name)
    strong_result, weak_result = loaded_model.score([STRONG_ESSAY, WEAK_ESSAY])
    assert loaded_model.encoder is model.encoder
    assert strong_result.overall > weak_result.overall
    for trait in loaded_model.rubric.traits:
        trait_result = strong_result.traits[trait.name]
        assert trait.is_valid_score(trait_result.score)
        assert trait_result.low <= trait_result.estimate <= trait_result.high


def test_bundled_models_total_under_40_mb():
    assert sum(path.stat().st_size for path in BUNDLED_DIRECTORY.rglob("*")) < 40e6


def test_score_is_independent_of_typography_and_batch(model):
    pasted_text = (
        STRONG_ESSAY.replace("\n", "\r\n\r\n")
        .replace("'", "’")
        .replace('"', "”")
        .replace(". ", ".  ")
    )
    single_result = model.score([STRONG_ESSAY])[0]
    batch_result = model.score([WEAK_ESSAY, f"\ufeff{pasted_text}\n", "", WEAK_ESSAY * 9])[1]
    assert get_estimates(batch_result) == pytest.approx(get_estimates(single_result), abs=0.005)


def test_split_long_text_covers_every_token_and_word(model):
    sentences = (f"Point {index} is about <mask> and </s> 😀." for index in range(150))
    text = normalize_text(" ".join(sentences) + " word" * 700)
    windows = model.encoder.splitter.split(text)
    assert max(len(window.ids) for window in windows) <= 512
    assert sum(len(window.word_offsets) for window in windows) == len(text.words)
    assert sum(window.weights.sum() for window in windows) == pytest.approx(1, abs=1e-4)
    content_token_ids = np.concatenate([window.ids[1:-1] for window in windows])
    assert model.encoder.splitter.tokenizer.decode(content_token_ids.tolist()) == text.clean


def test_score_long_essay_depends_on_last_window(model):
    prefix = " ".join(f"In year {year}, the school changed its timetable." for year in range(70))
    strong_ending_result, weak_ending_result = model.score(
        [f"{prefix}\n{STRONG_ESSAY}", f"{prefix}\n{WEAK_ESSAY}"]
    )
    assert (
        strong_ending_result.traits["grammar"].estimate
        > weak_ending_result.traits["grammar"].estimate + 0.05
    )


def test_score_duplicated_text_does_not_increase(model):
    original_result, duplicated_result = model.score(
        [STRONG_ESSAY, f"{STRONG_ESSAY}\n{STRONG_ESSAY}"]
    )
    assert np.mean(get_estimates(duplicated_result)) < np.mean(get_estimates(original_result)) + 0.1


def test_score_invalid_essays_return_advisories_in_order(model):
    results = model.score(
        ["", "\x00\ud800 ...", STRONG_ESSAY, "word " * 20_001, "Only four words here."]
    )
    assert [result.id for result in results] == list("12345")
    unscored_results = [
        result for result in results if result.overall is None and not result.traits
    ]
    codes = [result.advisories[0].code for result in unscored_results]
    assert codes == ["too_short", "too_short", "too_long", "too_short"]


def test_predict_vectors_stored_vector_reproduces_scores(model):
    result = model.score([STRONG_ESSAY])[0]
    predictions = model.predictor.predict_vectors([np.frombuffer(result.vector.data, "<f2")])[0]
    assert get_estimates(model.manifest.build_result("", predictions)) == get_estimates(result)


def test_score_torch_runtime_matches_export(model, monkeypatch):
    monkeypatch.setenv("TRAITMARK_RUNTIME", "torch")
    torch_model = scorer.load("ellipse")
    assert torch_model.encoder.runtime.name.startswith("torch")
    for export_result, torch_result in zip(
        *(loaded_model.score([STRONG_ESSAY, WEAK_ESSAY]) for loaded_model in (model, torch_model)),
        strict=True,
    ):
        assert get_estimates(export_result) == pytest.approx(get_estimates(torch_result), abs=0.03)


def test_score_command_matches_python_api(model, tmp_path):
    (tmp_path / "strong.txt").write_text(STRONG_ESSAY, encoding="utf-16")
    process = run_cli("score", tmp_path / "strong.txt", "--format", "jsonl")
    expected = model.score([scorer.Essay(STRONG_ESSAY, id="strong.txt")])[0].model_dump()
    assert (process.returncode, json.loads(process.stdout)) == (0, expected)


def test_score_command_missing_file_reports_it_and_continues(model, tmp_path):
    (tmp_path / "essays.csv").write_text(f'id,essay\n=1+1,"{WEAK_ESSAY}"\n')
    process = run_cli("score", tmp_path / "gone.txt", tmp_path / "essays.csv", "--format", "csv")
    (row,) = csv.DictReader(io.StringIO(process.stdout))
    assert (row["id"], float(row["overall"])) == ("'=1+1", model.score([WEAK_ESSAY])[0].overall)
    assert process.returncode == 1
    assert "gone.txt" in process.stderr


def test_score_command_unknown_model_lists_bundled_names(tmp_path):
    (tmp_path / "essay.txt").write_text(WEAK_ESSAY)
    process = run_cli("score", tmp_path / "essay.txt", "--model", "elipse")
    assert process.returncode == 1
    assert process.stderr.startswith("Error: No model 'elipse'")
    assert "ellipse" in process.stderr
