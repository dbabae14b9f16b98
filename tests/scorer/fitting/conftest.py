import json

import pytest

from scorer.bundles import BUNDLED_WEIGHTS_VARIABLE
from tests.scorer import tiny_models


@pytest.fixture
def bundled_weights_disabled(monkeypatch):
    monkeypatch.setenv(BUNDLED_WEIGHTS_VARIABLE, "off")


@pytest.fixture(scope="session")
def tiny_encoder_directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("fitting")
    name = str(tiny_models.write_encoder(path / "roberta", "roberta"))
    (path / "stock").mkdir()
    encoder_config = {"name": name, "layers": 2, "window": 64, "taps": [1, 2]}
    (path / "stock" / "encoder.json").write_text(json.dumps(encoder_config))
    return path / "stock"


@pytest.fixture
def tiny_stock_encoder(tiny_encoder_directory, bundled_weights_disabled, monkeypatch):
    """Replace the unadapted pretrained encoder with a tiny one, on the torch runtime to skip the
    export.
    """
    monkeypatch.setattr("scorer.bundles.licensing.STOCK_DIRECTORY", tiny_encoder_directory)
    monkeypatch.setenv("TRAITMARK_RUNTIME", "torch")
