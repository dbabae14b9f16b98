"""A bundle is a trained model stored as a directory of safetensors and JSON files."""

from scorer.bundles.bundle import Bundle, read_manifest
from scorer.bundles.directories import check_output_directory, create_directory_atomically
from scorer.bundles.licensing import (
    BUNDLED_DIRECTORY,
    BUNDLED_TERMS,
    BUNDLED_WEIGHTS_VARIABLE,
    DEFAULT_MODEL,
    STOCK_TERMS,
    get_base_encoder,
    get_base_license_terms,
    get_bundled_encoder,
    get_stock_encoder,
    is_bundled_weights_enabled,
    list_bundled_names,
)
from scorer.bundles.manifest import (
    CARD_FILE,
    ENCODER_DIRECTORY,
    MANIFEST_FILE,
    WEIGHTS_FILE,
    EncoderReference,
    Manifest,
    MetricGroup,
)
from scorer.bundles.model_card import write_manifest

__all__ = [
    "BUNDLED_DIRECTORY",
    "BUNDLED_TERMS",
    "BUNDLED_WEIGHTS_VARIABLE",
    "CARD_FILE",
    "DEFAULT_MODEL",
    "ENCODER_DIRECTORY",
    "MANIFEST_FILE",
    "STOCK_TERMS",
    "WEIGHTS_FILE",
    "Bundle",
    "EncoderReference",
    "Manifest",
    "MetricGroup",
    "check_output_directory",
    "create_directory_atomically",
    "get_base_encoder",
    "get_base_license_terms",
    "get_bundled_encoder",
    "get_stock_encoder",
    "is_bundled_weights_enabled",
    "list_bundled_names",
    "read_manifest",
    "write_manifest",
]
