import json
import shutil

import numpy as np
import pytest

import scorer
from scorer.bundles import Bundle
from scorer.datasets import read_corrected_texts, read_dataset
from scorer.errors import BundleError, DataError, RecipeError
from scorer.recipes import load_recipe
from scorer.text import normalize_text
from scorer.training.train import train_bundle
from tests.scorer import tiny_models

pytestmark = pytest.mark.slow

FAST_TUNING_CONFIG = {"hidden": 16, "epochs": 4, "patience": 4, "rate": 0.01, "gamma": 0.7}
SMALL_ADAPTERS = {"adapters": {"rank": 4, "first_layer": 1}, "tagger": {"taps": [2], "hidden": 16}}


@pytest.fixture(scope="module", autouse=True)
def work_directory(tmp_path_factory):
    """A temporary directory with an export cache, to keep tiny encoders out of the real one."""
    path = tmp_path_factory.mktemp("training")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAITMARK_CACHE", str(path / "cache"))
        for module in ("bundle", "licensing"):
            patch.setattr(f"scorer.bundles.{module}.BUNDLED_DIRECTORY", path / "bundled")
        encoder = {
            "name": str(tiny_models.write_encoder(path / "roberta", "roberta")),
            "window": 64,
        }
        (path / "bundled" / "encoder").mkdir(parents=True)
        encoder_config_json = json.dumps(encoder | {"layers": 2, "taps": [1, 2]})
        (path / "bundled" / "encoder" / "encoder.json").write_text(encoder_config_json)
        yield path


@pytest.fixture(scope="module")
def dataset(work_directory):
    return read_dataset(
        [tiny_models.write_table(work_directory / "scored.csv", tiny_models.generate_rows(160))],
        tiny_models.build_rubric(),
    )


@pytest.fixture(scope="module")
def frozen_bundle(work_directory, dataset):
    return train_bundle(dataset, load_recipe("frozen"), work_directory / "frozen")


def compute_min_correlation(bundle):
    test_rows = list(tiny_models.generate_rows(40, seed=9))
    results = scorer.load(bundle.path, feedback=False).score([row["text"] for row in test_rows])
    return min(
        np.corrcoef(
            [result.traits[name].estimate for result in results], [row[name] for row in test_rows]
        )[0, 1]
        for name in ("ideas", "style")
    )


def test_train_frozen_recipe_learns_each_trait(frozen_bundle):
    assert compute_min_correlation(frozen_bundle) > 0.85
    result = scorer.load(frozen_bundle.path, feedback=False).score(
        [next(tiny_models.generate_rows(1))["text"]]
    )[0]
    assert result.traits["style"].score in range(10, 51, 5)


def test_train_bundle_has_safe_formats_and_no_essay_text(frozen_bundle, dataset):
    files = [path for path in frozen_bundle.path.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors", ".md"}
    assert "non-commercial" in (frozen_bundle.path / "README.md").read_text()
    assert not any(dataset.essays[0].text.encode() in path.read_bytes() for path in files)
    assert not list(frozen_bundle.path.parent.glob(".*.training"))


def test_train_seed_determines_weights(frozen_bundle, dataset, tmp_path):
    recipe = load_recipe("frozen")
    assert train_bundle(dataset, recipe, tmp_path / "same").version == frozen_bundle.version
    recipe.seed = 1
    assert train_bundle(dataset, recipe, tmp_path / "other").version != frozen_bundle.version


@pytest.mark.parametrize(
    ("name", "model_type"), [("paper", "deberta-v2"), ("bert", "bert"), ("roberta", "roberta")]
)
def test_train_full_fine_tuning_recipe_predicts_test_scores(name, model_type, dataset, tmp_path):
    encoder = tiny_models.write_encoder(tmp_path / "encoder", model_type)
    recipe = load_recipe(
        tiny_models.write_recipe(tmp_path / "r.json", name, encoder, tune=FAST_TUNING_CONFIG)
    )
    assert compute_min_correlation(train_bundle(dataset, recipe, tmp_path / "out")) > 0.75


def test_load_recipe_paper_and_vanilla_match_published_settings():
    paper, vanilla = load_recipe("paper"), load_recipe("vanilla")
    assert paper.encoder.name == vanilla.encoder.name == "microsoft/deberta-v3-base"
    tune = paper.tune
    assert (tune.rate, tune.batch, tune.epochs, tune.alpha, tune.gamma) == (1e-5, 8, 6, 10, 0.3)
    assert tune.oc > 0
    assert (vanilla.tune.oc, vanilla.tune.alpha, vanilla.tune.gamma) == (0, 0, 1)


def test_train_resumed_run_gives_same_model(work_directory, dataset, tmp_path):
    tune = {"essay_share": 0.5, "rate": 0.01, "head_rate": 0.01, "batch": 8}
    path = tiny_models.write_recipe(
        tmp_path / "r.json", "adapters", work_directory / "roberta", spec=SMALL_ADAPTERS, tune=tune
    )
    corrected_texts = read_corrected_texts(
        [tiny_models.write_corrections(tmp_path / "corrected.csv")]
    )
    uninterrupted_bundle = train_bundle(
        dataset, load_recipe(path), tmp_path / "whole", corrected_texts=corrected_texts
    )

    def raise_interrupt(update):
        if update.done == update.total // 2:
            raise KeyboardInterrupt

    output_directory, updates = tmp_path / "resumed", []
    with pytest.raises(KeyboardInterrupt):
        train_bundle(
            dataset,
            load_recipe(path),
            output_directory,
            corrected_texts=corrected_texts,
            progress=raise_interrupt,
        )
    assert not output_directory.exists()
    resumed_bundle = train_bundle(
        dataset,
        load_recipe(path),
        output_directory,
        corrected_texts=corrected_texts,
        progress=updates.append,
    )

    assert updates[0].done == updates[0].total // 2 + 1
    assert resumed_bundle.version == uninterrupted_bundle.version
    encoder_output = scorer.load(output_directory, feedback=False).encoder.encode(
        [normalize_text("we go to the shop. teh day is golden.")]
    )[0]
    assert encoder_output.text.words[encoder_output.tags[:, 0].argmin()] == "teh"


def make_file_editor(name, edit_bytes):
    return lambda path: (path / name).write_bytes(edit_bytes((path / name).read_bytes()))


@pytest.mark.parametrize(
    ("corrupt_bundle", "message"),
    [
        (
            make_file_editor(
                "bundle.json", lambda data: data.replace(b'"format": 1', b'"format": 2')
            ),
            "format 2",
        ),
        (make_file_editor("bundle.json", lambda data: data[:50]), "not JSON"),
        (
            make_file_editor("bundle.json", lambda data: data.replace(b'"stretch"', b'"x"')),
            "stretch",
        ),
        (make_file_editor("heads.safetensors", lambda data: data[:-9]), "heads.safetensors"),
        (
            make_file_editor("heads.safetensors", lambda data: data.replace(b'"gain"', b'"gone"')),
            "damaged",
        ),
        (
            make_file_editor("encoder/encoder.json", lambda data: data.replace(b": 64", b": 32")),
            "not the encoder",
        ),
    ],
)
def test_load_corrupt_bundle_raises_bundle_error(corrupt_bundle, message, frozen_bundle, tmp_path):
    corrupt_bundle(shutil.copytree(frozen_bundle.path, tmp_path / "copy"))
    with pytest.raises(BundleError, match=message):
        scorer.load(tmp_path / "copy")


def test_train_existing_directory_is_not_overwritten(frozen_bundle, dataset):
    with pytest.raises(DataError, match="already exists"):
        train_bundle(dataset.take(range(99)), load_recipe("frozen"), frozen_bundle.path)
    assert Bundle(frozen_bundle.path).version == frozen_bundle.version


@pytest.mark.parametrize(
    ("count", "cells", "message"),
    [
        (20, {}, "at least 50 .* has 20"),
        (60, {"ideas": 3}, "Every essay has 3 for 'ideas'"),
        (60, {"ideas": 7}, "row 2: ideas is 7, outside 0 to 6"),
        (60, {"style": "good"}, "row 2: .*good"),
    ],
)
def test_train_invalid_data_raises_data_error(count, cells, message, tmp_path):
    table = tiny_models.write_table(
        tmp_path / "t.csv", (row | cells for row in tiny_models.generate_rows(count))
    )
    with pytest.raises(DataError, match=message):
        train_bundle(
            read_dataset([table], tiny_models.build_rubric()),
            load_recipe("frozen"),
            tmp_path / "out",
        )
    assert list(tmp_path.iterdir()) == [table]


def test_train_missing_labels_predicts_test_scores(tmp_path):
    rows = [
        row | ({"ideas": ""} if index % 3 else {})
        for index, row in enumerate(tiny_models.generate_rows(240))
    ]
    data = read_dataset(
        [tiny_models.write_table(tmp_path / "t.csv", rows)], tiny_models.build_rubric()
    )
    assert (
        compute_min_correlation(train_bundle(data, load_recipe("frozen"), tmp_path / "out")) > 0.75
    )


def test_load_recipe_unknown_key_error_names_key(tmp_path):
    (tmp_path / "r.json").write_text('{"extends": "frozen", "heads": {"epocs": 3}}')
    with pytest.raises(RecipeError, match="epocs"):
        load_recipe(tmp_path / "r.json")
