"""Linear features of an essay vector, scaled to encode the ridge regression's prior.

Each feature family has a prior variance, in units of rater noise. With thirty essays the few strong
features dominate; with hundreds, the thousands of weak features also contribute.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from scorer.bundles import Bundle, EncoderReference, list_bundled_names
from scorer.encoder.config import EncoderCheckpoint
from scorer.encoder.pooling import COUNT_FEATURES, get_feature_slices
from scorer.fitting.validation import Vectors, validate_width
from scorer.types import Floats

BLOCK_VARIANCES = {"means": 0.5, "spreads": 0.1, "counts": 0.08, "errors": 0.1}
QUALITY_VARIANCE = 0.8
"""The prior variance of general quality: a blend of length and the prior model's scores."""
COUNT_WEIGHTS = {"words": 0.3, "different words": 0.1, "sentences": 0.02, "letters a word": 0.05}
PRIOR_MODEL = "ellipse"
"""The other bundled models are excluded: they were trained on the fitting benchmark's essays."""
PRIOR_MODEL_WEIGHT = 0.4
PRIOR_TRAIT_VARIANCE = 0.2
"""The total prior variance of the prior model's individual trait scores."""
CHUNK_SIZE = 1024
_MIN_STD = 1e-3


@cache
def compute_prior_slopes(encoder: EncoderCheckpoint) -> Floats | None:
    """Return the prior model's linearized weights, shape (width, traits).

    Returns `None` if there is no prior model for `encoder`. Its heads are initialized as a linear
    model and stay close to one, so each ReLU is treated as active half the time. The fit is
    therefore linear, small, and independent of the prior model at inference.
    """
    if PRIOR_MODEL not in list_bundled_names():
        return None
    bundle = Bundle.find(PRIOR_MODEL)
    if bundle.manifest.encoder != EncoderReference.from_checkpoint(encoder):
        return None
    weights = {name: value.astype(np.float32) for name, value in bundle.weights.items()}
    hidden_weights = weights["hidden.weight"].reshape(*weights["output.weight"].shape, -1)
    slopes = np.einsum("th,thw->tw", weights["output.weight"], hidden_weights) * weights["gain"]
    return np.asarray(slopes.T)


@dataclass(frozen=True)
class FeatureScaler:
    """Feature scaling fitted on the training vectors, without their labels."""

    center: Floats
    gain: Floats
    """Elementwise scale from a centered vector to its weak features."""
    strong_projection: Floats
    """Shape (width, features): projects to the strong features. Column 0 is general quality."""

    @classmethod
    def from_vectors(cls, vectors: Vectors, encoder: EncoderCheckpoint) -> Self:
        width, prior_slopes = vectors.shape[1], compute_prior_slopes(encoder)
        if prior_slopes is not None:
            validate_width(vectors, len(prior_slopes))
        block_slices = get_feature_slices(encoder.spec, width)
        center = vectors.mean(0, dtype=np.float64).astype(np.float16).astype(np.float32)
        sum_of_squares = sum(
            np.square(chunk).sum(0) for chunk in iter_centered_chunks(vectors, center)
        )
        std = np.sqrt(sum_of_squares / len(vectors))

        def standardize_directions(directions: Floats) -> Floats:
            projections = np.concatenate(
                [chunk @ directions for chunk in iter_centered_chunks(vectors, center)]
            )
            return np.asarray(directions / np.maximum(projections.std(0), _MIN_STD))

        counts = np.zeros((width, len(COUNT_FEATURES)), np.float32)
        counts[block_slices["counts"]] = np.eye(len(COUNT_FEATURES))
        count_weights = np.array(
            [COUNT_WEIGHTS.get(name, 0) for name in COUNT_FEATURES], np.float32
        )
        quality, feature_groups = standardize_directions(counts) @ count_weights[:, None], []
        if prior_slopes is not None:
            traits = standardize_directions(prior_slopes)
            quality += PRIOR_MODEL_WEIGHT * standardize_directions(traits.mean(1, keepdims=True))
            feature_groups.append(traits * (PRIOR_TRAIT_VARIANCE / traits.shape[1]) ** 0.5)
        gain = np.zeros(width, np.float32)
        for name, variance in BLOCK_VARIANCES.items():
            gain[block_slices[name]] = _compute_gain(std[block_slices[name]], variance)
        return cls(
            center,
            gain,
            np.hstack([standardize_directions(quality) * QUALITY_VARIANCE**0.5, *feature_groups]),
        )

    def compute_quality(self, vectors: Vectors) -> Floats:
        return np.concatenate(
            [
                chunk @ self.strong_projection[:, 0]
                for chunk in iter_centered_chunks(vectors, self.center)
            ]
        )


def iter_centered_chunks(vectors: Vectors, center: Floats) -> Iterator[Floats]:
    """Yield `vectors - center` in chunks, to avoid a float32 copy of the full matrix."""
    for start in range(0, len(vectors), CHUNK_SIZE):
        yield vectors[start : start + CHUNK_SIZE] - center


def _compute_gain(std: Floats, variance: float) -> Floats:
    """Return per-feature scales.

    `std` is floored so that near-constant features cannot dominate.
    """
    is_variable = std > 1e-4
    if not is_variable.any():
        return np.zeros_like(std)
    gain = 1 / np.maximum(std, 0.25 * np.median(std[is_variable]))
    return np.asarray(gain * np.sqrt(variance / np.square(gain * std).sum()))
