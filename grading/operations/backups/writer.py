"""Back up an installation, which may be running."""

import shutil
from collections.abc import Iterator
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from grading.core.exceptions import BackupError
from grading.operations.backups import schema, table_serialization
from grading.operations.backups.manifest import (
    FILES_PREFIX,
    MANIFEST_ENTRY,
    SECRET_KEY_ENTRY,
    BackupManifest,
    get_table_entry_name,
)


def write_backup(file: IO[bytes]) -> BackupManifest:
    """Write a backup to `file`, and return its manifest.

    Files are copied after the tables, because a file is stored before the row that references it.
    """
    created_at, tables = timezone.now(), {}
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with table_serialization.open_snapshot():
            if not (migrations := schema.get_applied_migrations()):
                raise BackupError("The database is empty. Check TRAITMARK_HOME and DATABASE_URL.")
            for name, model in schema.get_models_by_table(migrations, "The database").items():
                with archive.open(get_table_entry_name(name), "w", force_zip64=True) as entry:
                    tables[name] = table_serialization.dump_table(model, entry)
        for name in iter_stored_file_names():
            _copy_stored_file(name, archive)
        archive.writestr(SECRET_KEY_ENTRY, settings.SECRET_KEY)
        checksums = {entry.filename: entry.CRC for entry in archive.infolist()}
        manifest = BackupManifest(
            made_at=created_at, migrations=migrations, tables=tables, checksums=checksums
        )
        # Written last, so that a truncated backup has no manifest.
        archive.writestr(MANIFEST_ENTRY, manifest.model_dump_json(indent=1))
    return manifest


def iter_stored_file_names(directory: str = "") -> Iterator[str]:
    try:
        subdirectories, files = default_storage.listdir(directory)
    except FileNotFoundError:
        return
    yield from (f"{directory}{name}" for name in files)
    for name in subdirectories:
        yield from iter_stored_file_names(f"{directory}{name}/")


def _copy_stored_file(name: str, archive: ZipFile) -> None:
    try:
        source = default_storage.open(name)
    except FileNotFoundError:  # Deleted since the listing.
        return
    with source, archive.open(FILES_PREFIX + name, "w", force_zip64=True) as entry:
        shutil.copyfileobj(source, entry)
