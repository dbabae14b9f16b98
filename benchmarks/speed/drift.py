"""Measures how far int8 moves estimates from those of torch in fp32."""

from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.rated_essays import MODELS, load_rated_essays
from benchmarks.reporting import Measurement
from scorer.bundles import Bundle, get_bundled_encoder
from scorer.encoder.openvino_runtime import OpenVinoRuntime
from scorer.encoder.runtime import Encoder
from scorer.encoder.torch_runtime import TorchRuntime
from scorer.predictors import open_predictor
from scorer.text import normalize_text

MAX_MEAN_DRIFT = 0.01


def measure_drift(count: int) -> Iterator[Measurement]:
    checkpoint = get_bundled_encoder()
    int8_encoder = Encoder(checkpoint, OpenVinoRuntime(checkpoint, int8=True))
    fp32_encoder = Encoder(checkpoint, TorchRuntime(checkpoint))
    assert int8_encoder.runtime.int8, "int8 failed its check against torch."
    for name in MODELS:
        essays = [rated_essay.essay for rated_essay in load_rated_essays(name, "test")[:count]]
        texts = [normalize_text(essay.text) for essay in essays]
        predictor = open_predictor(Bundle.find(name))
        with patch("scorer.encoder.network.use_mixed_precision", lambda _: torch.no_grad()):
            int8_estimates, fp32_estimates = (
                predictor.predict(essays, encoder.encode(texts))
                for encoder in (int8_encoder, fp32_encoder)
            )
        mean_drift, max_drift = (
            np.abs(int8_estimates - fp32_estimates).mean(),
            np.abs(int8_estimates - fp32_estimates).max(),
        )
        value_text = f"mean {mean_drift:.4f}, largest {max_drift:.3f}, in {len(essays)} essays"
        yield Measurement(
            f"int8's change in `{name}`",
            value_text,
            f"mean ≤ {MAX_MEAN_DRIFT}",
            mean_drift <= MAX_MEAN_DRIFT,
        )
