"""Predict from a bundle's MTAA heads, in NumPy."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from scorer.bundles import WEIGHTS_FILE, Bundle
from scorer.encoder.pooling import EncoderOutput
from scorer.errors import BundleError
from scorer.mtaa.heads import compute_distance, run_heads
from scorer.results import Essay
from scorer.types import Floats


class MtaaPredictor:
    def __init__(self, bundle: Bundle) -> None:
        recipe = bundle.manifest.recipe
        self._weights = {name: value.astype(np.float32) for name, value in bundle.weights.items()}
        self._distance_p99 = bundle.manifest.usual_distance
        try:
            self._activation = (recipe["heads"] or recipe["tune"])["activation"]
            probe_output = self.predict_vectors([self._weights["centre"]])
            if (
                probe_output.shape[1] != len(bundle.manifest.rubric.traits)
                or not np.isfinite(probe_output).all()
            ):
                raise ValueError("they don't give one number for each trait")
        except (KeyError, ValueError, TypeError) as error:
            raise BundleError(f"The heads in {WEIGHTS_FILE} are damaged: {error}.") from error

    def predict(self, essays: Sequence[Essay], encoder_outputs: Sequence[EncoderOutput]) -> Floats:
        return self.predict_vectors([encoder_output.vector for encoder_output in encoder_outputs])

    def predict_vectors(self, vectors: ArrayLike) -> Floats:
        """Return uncalibrated predictions for `vectors`, of shape (essays, traits)."""
        return run_heads(self._weights, self._activation, np.asarray(vectors, np.float32))[2]

    def compute_outlier_score(self, encoder_output: EncoderOutput) -> float | None:
        """Return the distance from the training mean, divided by its 99th percentile in training.

        Return None if the manifest has no `usual_distance`.
        """
        if not self._distance_p99:
            return None
        return float(
            compute_distance(self._weights, encoder_output.vector[None])[0] / self._distance_p99
        )
