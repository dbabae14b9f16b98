"""Tests of an installation with the bundled weights disabled."""

import shutil

import pytest

import scorer
from scorer import bundles
from scorer.advisories import classifiers
from scorer.bundles import (
    BUNDLED_DIRECTORY,
    BUNDLED_TERMS,
    BUNDLED_WEIGHTS_VARIABLE,
    STOCK_TERMS,
    Bundle,
    list_bundled_names,
)
from scorer.bundles.model_card import write_manifest
from scorer.comments import write_feedback
from scorer.datasets import read_dataset
from scorer.errors import BundleError
from scorer.fitting.text_fitting import fit_essays
from scorer.rubrics import load_rubric
from tests.scorer import tiny_models

UNGRAMMATICAL_TEXT = (
    "The town have a park. We goes there every day. It are very nice. My friends likes it too. "
    "They can learn many thing there. I is happy about it."
)


@pytest.mark.parametrize("name", list_bundled_names())
def test_load_bundled_model_raises_with_instructions(name, bundled_weights_disabled):
    with pytest.raises(
        BundleError, match=f"{BUNDLED_WEIGHTS_VARIABLE} has switched off. Fit a model"
    ):
        scorer.load(name)


def test_load_bundled_encoder_with_edited_license_raises(bundled_weights_disabled, tmp_path):
    copy_directory = shutil.copytree(BUNDLED_DIRECTORY / "ellipse", tmp_path / "copy")
    shutil.copytree(BUNDLED_DIRECTORY / "encoder", copy_directory / "encoder")
    write_manifest(
        copy_directory,
        Bundle(copy_directory).manifest.model_copy(update={"terms": "Free for all."}),
    )
    with pytest.raises(BundleError, match="rests on the bundled weights"):
        scorer.load(copy_directory)


def test_fit_and_score_open_no_bundled_weights(tiny_stock_encoder, tmp_path, monkeypatch):
    """Each weights file is replaced by a directory, so that opening it raises an error."""
    ignore_weights = shutil.ignore_patterns("*.safetensors")
    stripped_directory = shutil.copytree(
        BUNDLED_DIRECTORY, tmp_path / "bundled", ignore=ignore_weights
    )
    for weights in BUNDLED_DIRECTORY.rglob("*.safetensors"):
        (stripped_directory / weights.relative_to(BUNDLED_DIRECTORY)).mkdir()
    for module in (bundles.bundle, bundles.licensing):
        monkeypatch.setattr(module, "BUNDLED_DIRECTORY", stripped_directory)
    monkeypatch.setattr(classifiers, "DATA_DIRECTORY", tmp_path / "absent")
    for cached_function in (
        classifiers.load_classifier_weights,
        classifiers.load_stem_rates,
        classifiers.load_bigram_vocabulary,
    ):
        cached_function.cache_clear()

    data = read_dataset(
        [tiny_models.write_table(tmp_path / "t.csv", tiny_models.generate_rows(60))],
        tiny_models.build_rubric(),
    )
    fitted_model = fit_essays(data)
    bundle = fitted_model.write_bundle(tmp_path / "out")
    assert bundle.manifest.terms == STOCK_TERMS != BUNDLED_TERMS
    assert not bundle.uses_bundled_weights

    [result] = scorer.load(bundle.path).score(
        [f"{UNGRAMMATICAL_TEXT} {UNGRAMMATICAL_TEXT} {UNGRAMMATICAL_TEXT}"]
    )
    assert result.marks == []
    assert "repeats_itself" in [advisory.code for advisory in result.advisories]
    assert all(trait.comment for trait in result.traits.values())
    assert result.vector.encoder == fitted_model.encoder == bundles.get_stock_encoder().fingerprint


def test_write_feedback_unchecked_essay_omits_no_errors_comment(monkeypatch):
    def build_comments():
        rubric = load_rubric("ellipse")
        scores = {trait.name: 5 for trait in rubric.traits}
        return " ".join(
            write_feedback(rubric, scores, scorer.Essay(UNGRAMMATICAL_TEXT), []).comments.values()
        )

    assert "no corrections" in build_comments()
    monkeypatch.setenv(BUNDLED_WEIGHTS_VARIABLE, "off")
    assert "no corrections" not in build_comments()
    assert "verbs together correctly" not in build_comments()


def test_load_invalid_switch_value_raises(monkeypatch):
    monkeypatch.setenv(BUNDLED_WEIGHTS_VARIABLE, "of")
    with pytest.raises(BundleError, match=r"is 'of'\. Set it to on or off"):
        scorer.load("ellipse")
