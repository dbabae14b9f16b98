"""Bundles that release 0.2.0 wrote load with the same fingerprints and give the same scores."""

import io
import json
from pathlib import Path

import pytest

import scorer
from scorer.bundle_archive import pack_bundle, unpack_bundle
from scorer.bundles import Bundle

pytestmark = pytest.mark.slow

FIXTURE_DIRECTORY = Path(__file__).with_name("0.2.0")
RECORDED_OUTPUTS = json.loads((FIXTURE_DIRECTORY / "bundles.json").read_text())


@pytest.mark.parametrize("name", ["fitted", "trained"])
def test_released_bundle_preserves_fingerprints_and_scores(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TRAITMARK_RUNTIME", "openvino-float")
    expected, archive = RECORDED_OUTPUTS["models"][name], io.BytesIO()
    pack_bundle(Bundle.find(FIXTURE_DIRECTORY / name), archive)
    bundle = unpack_bundle(archive, tmp_path / name)
    assert bundle.version == expected["version"]
    assert bundle.encoder.fingerprint == expected["encoder"]

    results = scorer.load(bundle.path, feedback=False).score(RECORDED_OUTPUTS["texts"])
    for result, estimates in zip(results, expected["estimates"], strict=True):
        actual = {trait: value.estimate for trait, value in result.traits.items()}
        assert actual == pytest.approx(estimates, abs=0.005)
