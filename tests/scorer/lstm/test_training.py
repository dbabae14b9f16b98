"""Tests of scaled-down LSTM recipes on synthetic essays with learnable scores."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file
from typer.testing import CliRunner

import scorer
from scorer.bundles import WEIGHTS_FILE, Bundle
from scorer.cli import app
from scorer.datasets import read_dataset
from scorer.errors import BundleError, RecipeError
from scorer.lstm.predictor import LstmPredictor
from scorer.lstm.reference_selection import group_prompts
from scorer.recipes import load_recipe
from scorer.results import Essay
from scorer.training.context import TrainingContext
from scorer.training.lstm.dataset import LstmDataset
from scorer.training.lstm.trainer import train_lstm
from scorer.training.train import train_bundle
from tests.scorer import tiny_models

pytestmark = pytest.mark.slow

SMALL_CONFIG = {"embedding": 8, "units": 8, "hidden": 16, "length": 30, "rate": 0.02, "epochs": 12}
TEST_ROWS = list(tiny_models.generate_rows(40, seed=9))


@pytest.fixture(scope="module")
def table_path(tmp_path_factory):
    rows = [
        row | {"prompt": f"subject{index % 20}"}
        for index, row in enumerate(tiny_models.generate_rows(300))
    ]
    rows[0]["style"] = ""
    return tiny_models.write_table(tmp_path_factory.mktemp("data") / "essays.csv", rows)


@pytest.fixture(scope="module")
def dataset(table_path):
    return read_dataset([table_path], tiny_models.build_rubric())


@pytest.fixture(scope="module")
def recipe_factory(tmp_path_factory):
    """A function that writes a small recipe file that extends a named recipe."""
    source = {"model": str(tiny_models.write_encoder(tmp_path_factory.mktemp("words"), "bert"))}

    def write_recipe(name, grid=None, **overrides):
        path = tmp_path_factory.mktemp("recipe") / "small.json"
        config = SMALL_CONFIG | {"source": source} | overrides
        path.write_text(json.dumps({"extends": name, "lstm": config, "grid": grid}))
        return path

    return write_recipe


@pytest.fixture(scope="module")
def attention_bundle(dataset, recipe_factory, tmp_path_factory):
    return train_bundle(
        dataset, load_recipe(recipe_factory("lstm-attention")), tmp_path_factory.mktemp("bundle")
    )


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("lstm-paper", {}),
        ("lstm-bag", {}),
        ("lstm-single", {"pretrained": True, "embedding": 24}),
        ("lstm-similar", {}),
    ],
)
def test_train_each_recipe_predicts_test_scores(dataset, recipe_factory, tmp_path, name, overrides):
    bundle = train_bundle(dataset, load_recipe(recipe_factory(name, **overrides)), tmp_path / "out")
    y_pred = LstmPredictor.of(bundle).predict([Essay(row["text"]) for row in TEST_ROWS])
    for column, trait in zip(y_pred.T, ("ideas", "style"), strict=True):
        assert np.corrcoef(column, [row[trait] for row in TEST_ROWS])[0, 1] > 0.8
    assert bundle.manifest.encoder is None


def test_train_command_writes_loadable_bundle(table_path, recipe_factory, tmp_path):
    (tmp_path / "story.json").write_text(json.dumps(tiny_models.RUBRIC))
    options = [
        "--recipe",
        recipe_factory("lstm-paper", epochs=1),
        "--rubric",
        tmp_path / "story.json",
    ]
    invocation = CliRunner().invoke(
        app, ["train", *map(str, [table_path, *options, "--out", tmp_path / "m"])]
    )
    assert invocation.exit_code == 0, invocation.output
    [result] = scorer.load(tmp_path / "m").score([TEST_ROWS[0]["text"]])
    assert 10 <= result.traits["style"].score <= 50


def test_train_vocabulary_excludes_student_names(recipe_factory, tmp_path):
    rows = [
        row | {"student": f"Pupil {index}"}
        for index, row in enumerate(tiny_models.generate_rows(100))
    ]
    for row in rows[:12]:
        row |= {"student": "Zuleika Quarrington", "text": f"{row['text']} By Zuleika, alias Zed"}
    for row in rows[12:30]:
        row["text"] += " Thanks to Zuleika"
    data = read_dataset(
        [tiny_models.write_table(tmp_path / "named.csv", rows)], tiny_models.build_rubric()
    )
    bundle = train_bundle(
        data, load_recipe(str(recipe_factory("lstm-paper", epochs=1))), tmp_path / "out"
    )
    weights_bytes = (bundle.path / WEIGHTS_FILE).read_bytes().lower()
    assert (
        b"thank" in weights_bytes
        and b"zuleika" not in weights_bytes
        and b"alias" not in weights_bytes
    )


def test_train_lstm_without_groups_splits_by_prompt(dataset, recipe_factory, tmp_path):
    context = TrainingContext(dataset, None, (), None, tmp_path, tmp_path, lambda update: None)
    held_out_indices = train_lstm(
        load_recipe(recipe_factory("lstm-bag", epochs=1)), context
    ).held_out_indices
    assert (
        len(held_out_indices),
        len({dataset.essays[index].prompt for index in held_out_indices}),
    ) == (60, 4)


def test_dataset_vocabulary_and_references_exclude_validation_rows(dataset, recipe_factory):
    essays = [replace(dataset.essays[0], text="xylophone"), *dataset.essays[1:]]
    prompts, validation_mask = (
        group_prompts([essay.prompt for essay in essays]),
        np.arange(300) < 100,
    )
    for name in ("lstm-paper", "lstm-similar"):
        config = load_recipe(recipe_factory(name)).lstm
        lstm_dataset = LstmDataset(
            replace(dataset, essays=essays), config, prompts, validation_mask
        )
        assert "xylophone" not in lstm_dataset.vocabulary.words
        assert min(lstm_dataset.reference_indices) >= 100


def test_grid_search_halves_points_and_records_best(dataset, recipe_factory, tmp_path):
    grid = {"units": [4, 8], "embedding": [8], "rate": [1e-6, 0.02], "rounds": [3]}
    epochs = []
    bundle = train_bundle(
        dataset,
        load_recipe(recipe_factory("lstm-grid", grid, epochs=5, rate=0.5, patience=5)),
        tmp_path / "out",
        progress=lambda update: update.losses and epochs.append(update.stage),
    )
    assert sorted(epochs.count(point) for point in set(epochs)) == [3, 3, 5, 5]
    assert bundle.manifest.recipe["lstm"]["rate"] == 0.02


def test_train_resumed_run_gives_same_weights(dataset, recipe_factory, tmp_path):
    recipe, updates = recipe_factory("lstm-attention", epochs=3, dropout=0.2), []

    def raise_interrupt(update):
        if update.done == 11:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_bundle(dataset, load_recipe(recipe), tmp_path / "resumed", progress=raise_interrupt)
    resumed_bundle = train_bundle(
        dataset, load_recipe(recipe), tmp_path / "resumed", progress=updates.append
    )
    assert updates[0].done > 1
    assert (
        resumed_bundle.version
        == train_bundle(dataset, load_recipe(recipe), tmp_path / "whole").version
    )


def test_predict_model_answer_overrides_prompt(attention_bundle):
    essay = Essay(TEST_ROWS[0]["text"], prompt="the shop")
    essay_with_reference = replace(essay, reference=TEST_ROWS[1]["text"])
    prompt_prediction, first_prediction, second_prediction = LstmPredictor.of(
        attention_bundle
    ).predict([essay, essay_with_reference, replace(essay_with_reference, prompt="a day")])
    assert first_prediction.tolist() == second_prediction.tolist() != prompt_prediction.tolist()


def test_predict_uses_all_windows_and_ignores_repetition(attention_bundle):
    base_text = " ".join(row["text"] for row in TEST_ROWS[:2])
    texts = [
        base_text,
        f"{base_text} {base_text}",
        f"{base_text} {' '.join(tiny_models.IDEAS_WORDS * 2)}",
    ]
    base_scores, repeated_scores, extended_scores = LstmPredictor.of(attention_bundle).predict(
        [Essay(text) for text in texts]
    )
    assert base_scores.tolist() == repeated_scores.tolist()
    assert extended_scores[0] > base_scores[0]


def test_attention_covers_every_token_and_sums_to_one(attention_bundle):
    text = f"  {TEST_ROWS[0]['text']}\r\n\r\n{TEST_ROWS[1]['text'].upper()}"
    tokens = LstmPredictor.of(attention_bundle).attention(text)
    assert [text[token.start : token.end] for token in tokens] == text.replace(".", "").split()
    ideas, style = np.array(
        [[token.weights["ideas"], token.weights["style"]] for token in tokens]
    ).T
    assert (ideas.sum(), style.sum()) == pytest.approx((1, 1))
    assert not np.allclose(ideas, style)


@pytest.mark.parametrize("name", ["embedding.weight", "reference.lstm.weight_hh_l0", "output.bias"])
def test_predictor_corrupt_weights_raises(attention_bundle, tmp_path, name):
    directory = shutil.copytree(attention_bundle.path, tmp_path / "damaged")
    save_file(
        attention_bundle.weights | {name: attention_bundle.weights[name][:-1]},
        directory / WEIGHTS_FILE,
    )
    with pytest.raises(BundleError, match="damaged"):
        LstmPredictor.of(Bundle(directory))


def test_load_recipe_invalid_reader_error_names_field(recipe_factory):
    with pytest.raises(RecipeError, match=r"lstm\.reader"):
        load_recipe(recipe_factory("lstm-paper", reader="gru"))
