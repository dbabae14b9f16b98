"""The bundled model on a fixed sample of real essays. `benchmarks.regression` runs them all."""

import json

import numpy as np
import pytest

from benchmarks.regression import SAMPLE_PATH, score_sample


def test_score_sample_matches_stored_results(data_dir, monkeypatch):
    monkeypatch.setenv("TRAITMARK_RUNTIME", "openvino-float")
    expected, actual = json.loads(SAMPLE_PATH.read_text()), score_sample()
    np.testing.assert_allclose(actual["estimates"], expected["estimates"], rtol=0, atol=0.005)
    assert actual["advisories"] == expected["advisories"]
    assert actual["marks"] == pytest.approx(expected["marks"], abs=0.005)
