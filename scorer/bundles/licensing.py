"""Locate the packaged weights, and apply the `TRAITMARK_BUNDLED_WEIGHTS` setting."""

import os
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from scorer.bundles.manifest import ENCODER_DIRECTORY, MANIFEST_FILE
from scorer.encoder.config import EncoderCheckpoint
from scorer.errors import BundleError

BUNDLED_DIRECTORY = Path(__file__).parents[1] / "bundled"


BUNDLED_TERMS = "For non-commercial use only, because of the data behind its weights."
"""The license terms of the bundled models, and of any model that uses their encoder.

Stored manifests are compared with this exact text.
"""


STOCK_DIRECTORY = Path(__file__).parents[1] / "stock"


STOCK_TERMS = "It rests on roberta-base (MIT licence) and on the essays that it was given alone."


BUNDLED_WEIGHTS_VARIABLE = "TRAITMARK_BUNDLED_WEIGHTS"


_BOOL_ADAPTER = TypeAdapter(bool)


def is_bundled_weights_enabled() -> bool:
    """Return the value of `TRAITMARK_BUNDLED_WEIGHTS`.

    Raises `BundleError` if it is not a boolean, because license compliance depends on it.
    """
    value = os.environ.get(BUNDLED_WEIGHTS_VARIABLE, "").strip() or "on"
    try:
        return _BOOL_ADAPTER.validate_python(value)
    except ValidationError as error:
        raise BundleError(
            f"{BUNDLED_WEIGHTS_VARIABLE} is '{value}'. Set it to on or off."
        ) from error


def list_bundled_names() -> list[str]:
    names = (path.parent.name for path in BUNDLED_DIRECTORY.glob(f"*/{MANIFEST_FILE}"))
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, name))


def get_bundled_encoder() -> EncoderCheckpoint:
    return _get_cached_checkpoint(BUNDLED_DIRECTORY / ENCODER_DIRECTORY)


def get_stock_encoder() -> EncoderCheckpoint:
    """Return the unmodified roberta-base checkpoint, without adapters or an error head."""
    return _get_cached_checkpoint(STOCK_DIRECTORY)


def get_base_encoder() -> EncoderCheckpoint:
    """Return the checkpoint used for stored vectors, marks and fits, for any scoring model."""
    return get_bundled_encoder() if is_bundled_weights_enabled() else get_stock_encoder()


def get_base_license_terms() -> str:
    """Return the license terms of a model that uses the base encoder."""
    return BUNDLED_TERMS if is_bundled_weights_enabled() else STOCK_TERMS


@cache
def _get_cached_checkpoint(path: Path) -> EncoderCheckpoint:
    """Return one instance per `path`, so that a process hashes the weights once."""
    return EncoderCheckpoint(path)


DEFAULT_MODEL = "ellipse"
