"""The runtimes' agreement with the torch network, and their error handling."""

import numpy as np
import pytest
import torch

from scorer.bundles import get_bundled_encoder, get_stock_encoder
from scorer.encoder import export, openvino_runtime
from scorer.encoder.config import EncoderCheckpoint, EncoderConfig
from scorer.encoder.error_detector import ErrorDetector
from scorer.encoder.network import EncoderNetwork
from scorer.encoder.openvino_runtime import OpenVinoRuntime
from scorer.encoder.quantization import _round_weights
from scorer.encoder.runtime import Encoder, open_encoder
from scorer.encoder.torch_runtime import TorchRuntime
from scorer.encoder.windowing import pad_window
from scorer.errors import BundleError
from scorer.text import normalize_text
from tests.scorer import tiny_models
from tests.scorer.comments.essays import OFF_TOPIC_ESSAY, STRONG_ESSAY, WEAK_ESSAY

pytestmark = pytest.mark.slow
LONG_TEXTS = [
    normalize_text(f"{first_essay}\n{second_essay}")
    for first_essay, second_essay in ((STRONG_ESSAY, WEAK_ESSAY), (OFF_TOPIC_ESSAY, STRONG_ESSAY))
]


@pytest.fixture(scope="module")
def shallow_encoder(tmp_path_factory):
    """A checkpoint with two pretrained layers and a randomly initialized error head.

    `benchmarks.speed drift` tests the full encoder.
    """
    checkpoint, tagger = (
        EncoderCheckpoint(tmp_path_factory.mktemp("encoder")),
        {"taps": [2], "hidden": 8},
    )
    overrides = {"layers": 2, "taps": [1, 2], "tagger": tagger | {"tags": ["keep", "change"]}}
    checkpoint.write_config(EncoderConfig(**get_stock_encoder().spec.model_dump() | overrides))
    network = EncoderNetwork(checkpoint.spec)
    network.body.requires_grad_(False)
    network.save(checkpoint.weights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAITMARK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield checkpoint


@pytest.fixture(scope="module")
def int8_encoder(shallow_encoder):
    return Encoder(shallow_encoder, OpenVinoRuntime(shallow_encoder, int8=True))


def create_tiny_encoder(tmp_path, model_type):
    checkpoint, name = (
        EncoderCheckpoint(tmp_path / "encoder"),
        tiny_models.write_encoder(tmp_path / "hub", model_type),
    )
    checkpoint.write_config(EncoderConfig(name=str(name), layers=2, window=64, taps=[1, 2]))
    return checkpoint


def encode_vectors(encoder, texts):
    return np.array([encoder_output.vector for encoder_output in encoder.encode(texts)], np.float32)


def test_default_runtime_is_floating_point(monkeypatch):
    monkeypatch.delenv("TRAITMARK_RUNTIME", raising=False)
    monkeypatch.setattr("scorer.encoder.runtime.select_device", lambda: "cpu")
    assert open_encoder(get_bundled_encoder()).runtime.int8 is None


def test_int8_outputs_approximate_torch(int8_encoder, shallow_encoder):
    torch_encoder = Encoder(shallow_encoder, TorchRuntime(shallow_encoder))
    assert int8_encoder.runtime.int8
    assert all(
        len(int8_encoder.splitter.split(text)[0].ids) >= export.MIN_INT8_TOKENS
        for text in LONG_TEXTS
    )
    int8_outputs, torch_outputs = int8_encoder.encode(LONG_TEXTS), torch_encoder.encode(LONG_TEXTS)
    expected = encode_vectors(torch_encoder, LONG_TEXTS)
    error = np.abs(encode_vectors(int8_encoder, LONG_TEXTS) - expected).mean()
    assert 1e-4 < error < np.abs(expected[0] - expected[1]).mean() / 10
    for int8_output, torch_output in zip(int8_outputs, torch_outputs, strict=True):
        assert np.abs(int8_output.tags[:, 0] - torch_output.tags[:, 0]).mean() < 0.02


def test_int8_vector_is_independent_of_batch(int8_encoder):
    batch_vectors = encode_vectors(
        int8_encoder, [LONG_TEXTS[1], normalize_text(WEAK_ESSAY), LONG_TEXTS[0]]
    )
    assert np.array_equal(batch_vectors[2], encode_vectors(int8_encoder, LONG_TEXTS[:1])[0])


def test_int8_failed_probe_falls_back_to_float(int8_encoder, shallow_encoder, monkeypatch):
    monkeypatch.setattr(openvino_runtime, "MAX_PROBE_ERROR", 0.001)
    fallback_encoder = Encoder(shallow_encoder, OpenVinoRuntime(shallow_encoder, int8=True))
    assert fallback_encoder.runtime.int8 is None
    assert not np.array_equal(
        encode_vectors(fallback_encoder, LONG_TEXTS[:1]),
        encode_vectors(int8_encoder, LONG_TEXTS[:1]),
    )


def test_round_weights_correlated_inputs_beats_nearest_rounding():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(999, 10)) @ rng.normal(size=(10, 150))
    weights = rng.normal(0, 20, (8, 150))
    factor = np.linalg.cholesky((inputs.T @ inputs + np.eye(150) * 99)[::-1, ::-1])[::-1, ::-1]
    compensated_weights = _round_weights(weights, (factor / factor.diagonal()).T)
    errors = [
        np.std(inputs @ (quantized_weights - weights).T)
        for quantized_weights in (compensated_weights, np.rint(weights))
    ]
    assert errors[0] < errors[1] / 2


def test_pad_window_uses_bucket_sizes():
    sizes = {pad_window(np.arange(length), 500)[0].shape[1] for length in range(3, 501)}
    assert (len(sizes), max(sizes)) == (32, 500)


def test_error_detector_ignores_padding():
    detector, layers = ErrorDetector(4).eval(), [torch.randn(1, 9, 4)] * 3
    unpadded_logits = detector([layer[:, :5] for layer in layers], torch.ones(1, 5))
    assert torch.allclose(
        detector(layers, torch.arange(9)[None] < 5)[:, :5], unpadded_logits, atol=1e-6
    )


@pytest.mark.parametrize("model_type", ["roberta", "deberta-v2"])
def test_export_each_architecture_matches_torch(tmp_path, monkeypatch, model_type):
    monkeypatch.setenv("TRAITMARK_CACHE", str(tmp_path / "cache"))
    checkpoint = create_tiny_encoder(tmp_path, model_type)
    texts = [
        normalize_text(row["text"] * count)
        for count, row in enumerate(tiny_models.generate_rows(4), 1)
    ]
    actual = encode_vectors(Encoder(checkpoint, OpenVinoRuntime(checkpoint, int8=True)), texts)
    assert actual == pytest.approx(
        encode_vectors(Encoder(checkpoint, TorchRuntime(checkpoint)), texts), abs=0.03
    )


def test_torch_runtime_out_of_memory_reduces_batch_size(tmp_path, monkeypatch):
    checkpoint = create_tiny_encoder(tmp_path, "roberta")
    encoder = Encoder(checkpoint, TorchRuntime(checkpoint))
    texts = [normalize_text(row["text"]) for row in tiny_models.generate_rows(40)]
    expected, encode_windows = (
        encode_vectors(encoder, texts),
        encoder.runtime._network.encode_windows,
    )

    def encode_with_memory_limit(windows):
        if len(windows) > max_batch_size:
            raise torch.OutOfMemoryError
        return encode_windows(windows)

    monkeypatch.setattr(encoder.runtime._network, "encode_windows", encode_with_memory_limit)
    max_batch_size = 5
    assert encode_vectors(encoder, texts) == pytest.approx(expected, abs=0.03)
    max_batch_size = 0
    with pytest.raises(torch.OutOfMemoryError):
        encoder.encode(texts)


def test_export_subprocess_propagates_bundle_error(tmp_path):
    checkpoint = create_tiny_encoder(tmp_path, "roberta")
    checkpoint.weights.write_bytes(b"not weights")
    with pytest.raises(BundleError, match="weights are damaged"):
        export._export_in_subprocess(checkpoint, tmp_path / "export", int8=False)
