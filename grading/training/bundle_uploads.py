"""Validates and stores uploaded bundles. A bundle holds no code and must name a trusted encoder."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from django.db import transaction

from grading.accounts.models import User
from grading.assignments.models import Rubric
from grading.core.exceptions import ConflictError, ServiceError
from grading.reviews.labels import KINDS
from grading.training.model_registry import build_model_version, has_same_scales, stage_bundle_file
from grading.training.models import ModelVersion, Run
from grading.training.recipes import get_trusted_encoders
from grading.training.runs import start_run
from scorer import rubrics
from scorer.bundle_archive import unpack_bundle
from scorer.bundles import Bundle
from scorer.encoder import EncoderConfig
from scorer.errors import BundleError, ScorerError

MAX_NAME_LENGTH = 100
MAX_ENCODER_SIZES = {
    "layers": 24,
    "window": 512,
    "rank": 256,
    "hidden": 4096,
    "tags": 10_000,
    "taps": 24,
}
"""A worker builds the network before loading weights, so large values could exhaust its memory."""


def upload_bundle(rubric: Rubric, file: IO[bytes], admin: User) -> Run:
    """Store `file` as a candidate, and return the queued run that loads and evaluates it."""
    with TemporaryDirectory(prefix="traitmark-") as temp_directory:
        try:
            bundle = unpack_bundle(file, Path(temp_directory, "bundle"))
            _validate_bundle(bundle, rubric)
        except ScorerError as error:
            cause = str(error).encode(errors="replace").decode()
            raise ServiceError(cause, code="bad_bundle", field="file") from error
        version = build_model_version(rubric, bundle, ModelVersion.Origin.UPLOADED)
        if existing_version := rubric.versions.filter(version=version.version).first():
            raise ConflictError(
                f"This model is here already: {existing_version}.", code="known", field="file"
            )
        with stage_bundle_file(version, bundle), transaction.atomic():
            version.save()
            return start_run(Run(rubric=rubric, candidate=version, kinds=list(KINDS), author=admin))


def _validate_bundle(bundle: Bundle, rubric: Rubric) -> None:
    manifest = bundle.manifest
    if not has_same_scales(manifest.rubric, rubric):
        raise BundleError(
            f"The bundle scores {_format_scales(manifest.rubric)}. "
            f"This rubric needs {_format_scales(rubric.spec)}."
        )
    if not 0 < len(manifest.name) <= MAX_NAME_LENGTH:
        raise BundleError(f"A bundle's name has from 1 to {MAX_NAME_LENGTH} characters.")
    try:
        manifest_json = json.dumps(manifest.model_dump(mode="json"), allow_nan=False)
    except ValueError as error:
        raise BundleError("The bundle's description holds a value that can't be stored.") from error
    if "\\u0000" in manifest_json:
        raise BundleError("The bundle's description holds a character that can't be stored.")
    _validate_encoder(bundle.encoder.spec)


def _validate_encoder(config: EncoderConfig) -> None:
    if (config.name, config.revision) not in (encoders := get_trusted_encoders()):
        names = ", ".join(sorted(f"{name} at {revision}" for name, revision in encoders))
        raise BundleError(
            f"The bundle's encoder is '{config.name[:200]}' at '{config.revision[:64]}'. "
            f"Workers load only those that a recipe names: {names}."
        )
    sizes = {"layers": config.layers, "window": config.window, "taps": len(config.taps)}
    if config.adapters:
        sizes["rank"] = config.adapters.rank
    if config.tagger:
        taps = max(len(config.taps), len(config.tagger.taps))
        sizes |= {"hidden": config.tagger.hidden, "tags": len(config.tagger.tags), "taps": taps}
    for name, size in sizes.items():
        if size > MAX_ENCODER_SIZES[name]:
            raise BundleError(
                f"The encoder's '{name}' is over the limit of {MAX_ENCODER_SIZES[name]:,}."
            )


def _format_scales(rubric: rubrics.Rubric) -> str:
    return ", ".join(
        f"{trait.name} ({trait.min:g} to {trait.max:g} by {trait.step:g})"
        for trait in rubric.traits
    )
