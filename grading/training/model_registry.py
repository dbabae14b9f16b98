"""Stores model bundles in Django's storage, so that any worker can load any version."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from grading.assignments.model_ids import build_stored_model_id, is_stored
from grading.assignments.models import Assignment, Rubric
from grading.core.exceptions import ConflictError
from grading.fits.selectors import get_rubric_revisions
from grading.training.models import ModelVersion, Promotion, bundle_path
from scorer import rubrics
from scorer.bundle_archive import pack_bundle, unpack_bundle
from scorer.bundles import Bundle, list_bundled_names
from scorer.errors import BundleError


def sync_bundled_versions() -> None:
    """Create or update a `ModelVersion` for each packaged model. Runs after every `migrate`."""
    for name in list_bundled_names():
        bundle = Bundle.find(name)
        ModelVersion.objects.update_or_create(
            bundle=name,
            defaults={
                "rubric": Rubric.objects.get(name=name),
                "origin": ModelVersion.Origin.BUNDLED,
                "version": bundle.version,
                "manifest": bundle.manifest.model_dump_json(),
            },
        )


def get_active_version(rubric: Rubric) -> ModelVersion | None:
    versions = ModelVersion.objects.filter(bundle=rubric.bundle)
    return versions.first() if rubric.has_model else None


def get_equivalent_rubrics(rubric: Rubric) -> list[Rubric]:
    """Return the revisions of `rubric` with the same traits and scales, oldest first.

    They share models and tables.
    """
    revisions = get_rubric_revisions(rubric).order_by("pk")
    return [revision for revision in revisions if revision.scales == rubric.scales]


def get_current_rubric(rubric: Rubric) -> Rubric:
    """Return the newest equivalent revision that is not retired, or else `rubric`."""
    active_revisions = [
        revision for revision in get_equivalent_rubrics(rubric) if not revision.retired
    ]
    return active_revisions[-1] if active_revisions else rubric


def has_same_scales(model_rubric: rubrics.Rubric, rubric: Rubric) -> bool:
    """Return whether `model_rubric` has the same trait names and scales as `rubric`."""
    return {
        trait.name: (trait.min, trait.max, trait.step) for trait in model_rubric.traits
    } == rubric.scales


def build_model_version(rubric: Rubric, bundle: Bundle, origin: str) -> ModelVersion:
    """Return an unsaved `ModelVersion` for `bundle`, without a file."""
    is_derived = bundle.uses_bundled_weights
    return ModelVersion(
        rubric=rubric,
        bundle=build_stored_model_id(rubric.pk, bundle.version, on_bundled_weights=is_derived),
        version=bundle.version,
        origin=origin,
        manifest=bundle.manifest.model_dump_json(),
    )


@contextmanager
def stage_bundle_file(version: ModelVersion, bundle: Bundle) -> Iterator[None]:
    """Upload `bundle`, and delete the file on exit unless the block saved `version`.

    Call outside any transaction.
    """
    with pack_to_temporary_file(bundle) as file:
        version.file.name = name = default_storage.save(bundle_path(version, ""), File(file))
    try:
        yield
    finally:
        if not ModelVersion.objects.filter(file=name).exists():
            default_storage.delete(name)


def pack_to_temporary_file(bundle: Bundle) -> IO[bytes]:
    """Return `bundle` as a temporary zip file, which the caller must close."""
    file = TemporaryFile()  # noqa: SIM115
    pack_bundle(bundle, file)
    file.seek(0)
    return file


def open_zip(version: ModelVersion) -> IO[bytes]:
    """Return the zipped bundle of `version`, which the caller must close."""
    if not version.file:
        return pack_to_temporary_file(Bundle.find(version.bundle))
    try:
        return default_storage.open(version.file.name)
    except FileNotFoundError as error:
        raise BundleError(f"The bundle of version {version.version} isn't in storage.") from error


@contextmanager
def open_bundle(bundle: str) -> Iterator[Bundle]:
    """Yield the bundle named `bundle`. A stored one is unpacked into a temporary directory."""
    if not is_stored(bundle):
        yield Bundle.find(bundle)
        return
    version = ModelVersion.objects.filter(bundle=bundle).first()
    if version is None:
        raise BundleError(f"No model '{bundle}'.")
    with TemporaryDirectory(prefix="traitmark-") as temp_directory, TemporaryFile() as local_file:
        with open_zip(version) as stored_file:
            shutil.copyfileobj(stored_file, local_file)
        unpacked_bundle = unpack_bundle(local_file, Path(temp_directory, "bundle"))
        if unpacked_bundle.version != version.version:
            raise BundleError(f"The stored bundle of version {version.version} has been altered.")
        yield unpacked_bundle


def is_protected(version: ModelVersion) -> bool:
    """Return whether `version` is bundled, in use, or referenced by a promotion."""
    return (
        version.origin == ModelVersion.Origin.BUNDLED
        or Promotion.objects.filter(version=version).exists()
        or Promotion.objects.filter(replaced=version).exists()
        or Assignment.objects.filter(kept_bundle=version.bundle).exists()
        or version.runs.filter(finished_at=None).exists()
    )


@transaction.atomic
def delete_version(version: ModelVersion) -> None:
    if is_protected(version):
        raise ConflictError(
            "This model is in use or has been active, so it is kept.", code="in_use"
        )
    transaction.on_commit(partial(default_storage.delete, version.file.name))
    version.delete()
