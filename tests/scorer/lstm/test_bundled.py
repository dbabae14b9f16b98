"""Tests of the bundled `ielts-lstm` model. The essay is model-written."""

import subprocess
import sys

import pytest

import scorer
from scorer.bundles import CARD_FILE, Bundle
from scorer.bundles.model_card import render_model_card
from scorer.recipes import load_recipe

BUNDLE = Bundle.find("ielts-lstm")
PROMPT = "Should cities ban private cars from their centres?"
ESSAY = (
    "Cities were built for people, yet their centres now belong to cars. In my view, a ban would "
    'make them healthier and more pleasant.\nShopkeepers fear that "no parking means no trade". '
    "However, visitors on foot stay longer and they don't spend less."
)


def test_bundle_is_small_and_matches_recipe():
    assert sum(path.stat().st_size for path in BUNDLE.path.iterdir()) < 4_000_000
    assert BUNDLE.manifest.recipe == load_recipe("lstm-bundled").model_dump()
    assert BUNDLE.manifest.encoder is None
    assert (BUNDLE.path / CARD_FILE).read_text() == render_model_card(BUNDLE.manifest)


def test_score_is_invariant_to_typography_and_batching():
    reformatted_text = ESSAY.replace("\n", "\r\n\r\n").replace("'", "’").replace('"no', "“no")
    model = scorer.load("ielts-lstm")
    [single_result] = model.score([scorer.Essay(ESSAY, prompt=PROMPT)])
    truncated_result, batched_result = model.score(
        [ESSAY[:70], scorer.Essay(reformatted_text, prompt=PROMPT)]
    )
    for name, trait in single_result.traits.items():
        assert batched_result.traits[name].estimate == pytest.approx(trait.estimate, abs=0.001)
        assert truncated_result.traits[name].estimate < trait.estimate


def test_predictor_does_not_import_torch():
    code = (
        "import sys, scorer; from scorer.bundles import Bundle;"
        "from scorer.lstm.predictor import LstmPredictor;"
        "LstmPredictor.of(Bundle.find('ielts-lstm')); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
