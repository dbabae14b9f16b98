"""Pack a bundle into a zip archive and unpack it, without loading an encoder."""

import shutil
import zipfile
from pathlib import Path, PureWindowsPath
from typing import IO

from safetensors import SafetensorError, safe_open

from scorer.bundles import (
    CARD_FILE,
    ENCODER_DIRECTORY,
    MANIFEST_FILE,
    WEIGHTS_FILE,
    Bundle,
    create_directory_atomically,
)
from scorer.bundles.model_card import render_model_card
from scorer.documents.limits import MB
from scorer.documents.zip_limits import check_member, open_zip
from scorer.encoder import config
from scorer.errors import BundleError, DocumentError
from scorer.predictors import open_predictor

MAX_MEMBER_BYTES = {
    MANIFEST_FILE: 1 * MB,
    WEIGHTS_FILE: 200 * MB,
    f"{ENCODER_DIRECTORY}/{config.CONFIG_FILE}": 1 * MB,
    f"{ENCODER_DIRECTORY}/{config.WEIGHTS_FILE}": 2000 * MB,
}
"""The only members that are extracted, with their size limits. The model card is regenerated."""
MAX_PACKED_BYTES = sum(MAX_MEMBER_BYTES.values())


def pack_bundle(bundle: Bundle, file: IO[bytes]) -> None:
    """Write `bundle` to `file` as a self-contained zip, including a shared encoder."""
    files = {name: bundle.path / name for name in (MANIFEST_FILE, CARD_FILE, WEIGHTS_FILE)}
    if bundle.manifest.encoder:
        names = (config.CONFIG_FILE, config.WEIGHTS_FILE)
        files |= {f"{ENCODER_DIRECTORY}/{name}": bundle.encoder.path / name for name in names}
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:  # weights don't compress
        for name, path in files.items():
            if path.is_file():
                archive.write(path, name)


def unpack_bundle(file: IO[bytes], output_directory: Path) -> Bundle:
    """Validate the zip in `file`, extract it to `output_directory` and return the bundle.

    Raises `BundleError` with the cause if the archive is invalid.
    """
    with create_directory_atomically(output_directory) as directory:
        try:
            with open_zip(file) as archive:
                _extract_members(archive, directory)
        except DocumentError as error:
            raise BundleError(f"The zip can't be read. {error}") from error
        bundle = Bundle(directory)
        validate_bundle(bundle)
        (directory / CARD_FILE).write_text(render_model_card(bundle.manifest))
    return Bundle(output_directory)


def validate_bundle(bundle: Bundle) -> None:
    """Raise `BundleError` if `bundle` is incomplete, inconsistent or uses disabled weights."""
    manifest = bundle.manifest
    if not {"name", "description"} <= manifest.recipe.keys():
        raise BundleError(f"{MANIFEST_FILE} is damaged: its recipe has no name or description.")
    if manifest.kind == "mtaa" and not manifest.encoder:
        raise BundleError(f"{MANIFEST_FILE} is damaged: it doesn't name the heads' encoder.")
    weights_path = bundle.encoder.weights
    open_predictor(bundle)
    if weights_path.exists():
        try:
            safe_open(weights_path, "np")
        except SafetensorError as error:
            raise BundleError(f"The encoder's weights are damaged: {error}.") from error


def _extract_members(archive: zipfile.ZipFile, directory: Path) -> None:
    """Extract the bundle's files, which may be in a subdirectory of `archive`.

    Member names are never used as output paths.
    """
    members = {
        PureWindowsPath(member_info.filename): member_info for member_info in archive.infolist()
    }  # accepts / and \
    for path, member_info in members.items():
        if path.anchor or ".." in path.parts:
            raise BundleError(
                f"The zip names a file outside its own folder: {member_info.filename!r}."
            )
    roots = [path.parent for path in members if path.name == MANIFEST_FILE]
    if len(roots) != 1:
        count_text = f"{len(roots)} files named" if roots else "no"
        raise BundleError(f"The zip should hold one bundle, and has {count_text} {MANIFEST_FILE}.")
    for name, limit in MAX_MEMBER_BYTES.items():
        if member := members.get(roots[0] / name):
            if member.file_size > limit:
                raise BundleError(f"The bundle's {name} is over the limit of {limit // MB:,} MB.")
            check_member(member)
            (directory / name).parent.mkdir(exist_ok=True)
            with archive.open(member) as source, (directory / name).open("wb") as target:
                shutil.copyfileobj(source, target)
