"""Read a bundle from its directory of JSON and safetensors files, without loading an encoder."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file

from scorer.bundles.licensing import (
    BUNDLED_DIRECTORY,
    BUNDLED_TERMS,
    BUNDLED_WEIGHTS_VARIABLE,
    get_base_encoder,
    is_bundled_weights_enabled,
    list_bundled_names,
)
from scorer.bundles.manifest import (
    ENCODER_DIRECTORY,
    FORMAT_VERSION,
    MANIFEST_FILE,
    WEIGHTS_FILE,
    Manifest,
)
from scorer.encoder.config import EncoderCheckpoint
from scorer.errors import BundleError, format_validation_error


@dataclass(frozen=True)
class Bundle:
    path: Path

    @classmethod
    def find(cls, model: str | Path) -> Self:
        """Return the bundle for `model`: a bundled model's name or a directory.

        A `Path` is always treated as a directory.
        """
        path = BUNDLED_DIRECTORY / model if model in list_bundled_names() else Path(model)
        if not (path / MANIFEST_FILE).is_file():
            names = (
                f" or one of: {', '.join(list_bundled_names())}"
                if is_bundled_weights_enabled()
                else ""
            )
            raise BundleError(f"No model '{model}'. Give a bundle's folder{names}.")
        return cls(path)

    @cached_property
    def manifest(self) -> Manifest:
        try:
            data = json.loads((self.path / MANIFEST_FILE).read_bytes())
            if isinstance(data, dict) and data.get("format", FORMAT_VERSION) != FORMAT_VERSION:
                raise BundleError(
                    f"The bundle has format {data['format']}, and this Traitmark reads format "
                    f"{FORMAT_VERSION}. Upgrade Traitmark to use it."
                )
            return Manifest.model_validate(data)
        except ValidationError as error:
            raise BundleError(
                f"{MANIFEST_FILE} is damaged: {format_validation_error(error)}."
            ) from error
        except (ValueError, RecursionError) as error:
            raise BundleError(f"{MANIFEST_FILE} is not JSON: {error}.") from error

    @cached_property
    def weights(self) -> dict[str, NDArray[Any]]:
        try:
            return dict(load_file(self.path / WEIGHTS_FILE))
        except (OSError, SafetensorError, TypeError) as error:  # TypeError: a dtype NumPy lacks
            raise BundleError(f"{WEIGHTS_FILE} is missing or damaged: {error}.") from error

    @cached_property
    def version(self) -> str:
        return self.manifest.compute_version(self.weights)

    @cached_property
    def encoder(self) -> EncoderCheckpoint:
        """The bundle's own encoder checkpoint if it has one, otherwise the base encoder."""
        encoder_directory, reference = self.path / ENCODER_DIRECTORY, self.manifest.encoder
        if not is_bundled_weights_enabled() and self.uses_bundled_weights:
            raise BundleError(
                f"The model '{self.manifest.name}' rests on the bundled weights, which "
                f"{BUNDLED_WEIGHTS_VARIABLE} "
                "has switched off. Fit a model to your own graded essays, and use that."
            )
        checkpoint = (
            EncoderCheckpoint(encoder_directory)
            if encoder_directory.is_dir()
            else get_base_encoder()
        )
        if reference and reference.fingerprint != checkpoint.fingerprint:
            raise BundleError(
                f"The bundle's {ENCODER_DIRECTORY} folder is missing or damaged: it is not the "
                "encoder that the heads were trained on."
            )
        return checkpoint

    @property
    def uses_bundled_weights(self) -> bool:
        """Whether this is a bundled model or uses a bundled encoder. Reads no weight files."""
        bundled_encoders = [read_manifest(name).encoder for name in list_bundled_names()]
        return (
            self.manifest.terms == BUNDLED_TERMS
            or self.path.resolve().is_relative_to(BUNDLED_DIRECTORY.resolve())
            or (self.manifest.encoder is not None and self.manifest.encoder in bundled_encoders)
        )


def read_manifest(model: str | Path) -> Manifest:
    return Bundle.find(model).manifest
