"""Create the predictor for a bundle's weights, without loading an encoder."""

from collections.abc import Sequence
from typing import Protocol

from scorer.bundles import Bundle
from scorer.encoder.pooling import EncoderOutput
from scorer.lstm.predictor import LstmPredictor
from scorer.mtaa.predictor import MtaaPredictor
from scorer.results import Essay
from scorer.types import Floats


class Predictor(Protocol):
    """The interface that each model architecture implements."""

    def predict(self, essays: Sequence[Essay], encoder_outputs: Sequence[EncoderOutput]) -> Floats:
        """Return uncalibrated predictions on the rubric's scales, of shape (essays, traits)."""

    def compute_outlier_score(self, encoder_output: EncoderOutput) -> float | None:
        """Return the essay's distance from the training data, or None if unsupported."""


def open_predictor(bundle: Bundle) -> Predictor:
    """Return the predictor for `bundle`.

    Raises `BundleError` unless its weights give one finite value per trait.
    """
    if bundle.manifest.kind == "lstm":
        return LstmPredictor.of(bundle)
    return MtaaPredictor(bundle)
