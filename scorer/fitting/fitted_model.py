"""The fitted model: prediction from vectors, and serialization to bytes or a bundle."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from scorer.bundles import (
    ENCODER_DIRECTORY,
    WEIGHTS_FILE,
    Bundle,
    Manifest,
    create_directory_atomically,
    get_base_encoder,
)
from scorer.bundles.model_card import write_manifest
from scorer.errors import BundleError
from scorer.evaluation.metrics import FloatArray
from scorer.fitting.cross_validation import CrossValidationMetrics
from scorer.fitting.features import CHUNK_SIZE
from scorer.fitting.validation import validate_vectors, validate_width
from scorer.mtaa.heads import run_heads
from scorer.results import Result
from scorer.rubrics import Rubric

_HEADER = "header"


class _Header(BaseModel):
    manifest: Manifest
    agreement: dict[str, CrossValidationMetrics]


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted linear model. It stores feature statistics and weights, but no per-essay data."""

    manifest: Manifest
    weights: dict[str, NDArray[np.floating]]
    """Stored as MTAA heads with one linear unit each, to match the bundle format."""
    agreement: dict[str, CrossValidationMetrics]
    """Cross-validation metrics by trait name."""
    held_out: FloatArray | None = None
    """Out-of-fold scores, shape (essays, traits). Not serialized."""

    @property
    def rubric(self) -> Rubric:
        return self.manifest.rubric

    @property
    def encoder(self) -> str:
        """The fingerprint of the encoder that produced the training vectors."""
        assert self.manifest.encoder
        return self.manifest.encoder.fingerprint

    @property
    def beats_average(self) -> bool:
        """Whether any trait beats the mean score. The `weak_model` advisory lists the rest."""
        return any(metrics.beats_average for metrics in self.agreement.values())

    @property
    def version(self) -> str:
        """The version hash, equal to that of the bundle that `write_bundle` creates."""
        return self.manifest.compute_version(self.weights)

    def predict(self, vectors: ArrayLike, ids: Sequence[str] | None = None) -> list[Result]:
        """Return scores and intervals for `vectors`, without comments.

        `ids` defaults to 1, 2, ...
        """
        if not np.size(vectors):
            return []
        matrix = validate_vectors(vectors)
        validate_width(matrix, len(self.weights["centre"]))
        weights = {name: value.astype(np.float32) for name, value in self.weights.items()}
        chunks = (matrix[start : start + CHUNK_SIZE] for start in range(0, len(matrix), CHUNK_SIZE))
        predictions = (
            prediction for chunk in chunks for prediction in run_heads(weights, "none", chunk)[2]
        )
        predictions_with_ids = zip(
            ids or map(str, range(1, len(matrix) + 1)), predictions, strict=True
        )
        return [
            self.manifest.build_result(id, prediction) for id, prediction in predictions_with_ids
        ]

    def to_bytes(self) -> bytes:
        header = _Header(manifest=self.manifest, agreement=self.agreement).model_dump_json()
        return save(self.weights | {_HEADER: np.frombuffer(header.encode(), np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> Self:
        try:
            weights = load(bytes(data))
            header = _Header.model_validate_json(weights.pop(_HEADER).tobytes())
        except (SafetensorError, KeyError, ValidationError) as error:
            raise BundleError("The stored fit is damaged. Fit it again.") from error
        return cls(header.manifest, weights, header.agreement)

    def write_bundle(self, output_directory: Path) -> Bundle:
        """Write a bundle, with a copy of the encoder's adapters, to the new `output_directory`."""
        encoder = get_base_encoder()
        if encoder.fingerprint != self.encoder:
            raise BundleError("This fit was made on another encoder. Fit it again.")
        with create_directory_atomically(output_directory) as directory:
            shutil.copytree(
                encoder.path, directory / ENCODER_DIRECTORY, copy_function=shutil.copyfile
            )
            (directory / WEIGHTS_FILE).write_bytes(save(self.weights))
            write_manifest(directory, self.manifest)
        return Bundle(output_directory)
