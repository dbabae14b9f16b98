"""Opens and fully validates a backup, so that corruption is detected before any change."""

import json
import zlib
from typing import IO
from zipfile import BadZipFile, ZipFile

from django.db.models import Model

from grading.core.exceptions import BackupError
from grading.operations.backups import schema, table_serialization
from grading.operations.backups.manifest import (
    FORMAT_VERSION,
    MANIFEST_ENTRY,
    SECRET_KEY_ENTRY,
    BackupManifest,
    get_table_entry_name,
)

_ARCHIVE_ERRORS = (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError)
_INCOMPLETE_MESSAGE = "This isn't a whole Traitmark backup"


class BackupReader:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._archive = ZipFile(file)
            # An archive that was extracted and re-zipped has its entries in a subdirectory.
            manifest_names = (
                name for name in self._archive.namelist() if name.endswith(MANIFEST_ENTRY)
            )
            self._entry_prefix = min(manifest_names, key=len).removesuffix(MANIFEST_ENTRY)
            self.manifest = self._read_manifest()
            self._check_entries()
        except _ARCHIVE_ERRORS as error:
            raise BackupError(f"{_INCOMPLETE_MESSAGE}: it is damaged, or another file.") from error
        self.models = self._find_models()

    def open(self, name: str) -> IO[bytes]:
        """Open the archive entry `name` for reading."""
        return self._archive.open(self._entry_prefix + name)

    def _read_manifest(self) -> BackupManifest:
        manifest_data = json.load(self.open(MANIFEST_ENTRY))
        if manifest_data["format"] > FORMAT_VERSION:
            raise BackupError("The backup is from a newer Traitmark. Upgrade, then restore it.")
        return BackupManifest.model_validate(manifest_data)

    def _check_entries(self) -> None:
        expected = self.manifest.checksums
        actual = {entry.filename: entry.CRC for entry in self._archive.infolist()}
        for name in [SECRET_KEY_ENTRY, *map(get_table_entry_name, self.manifest.tables), *expected]:
            if actual.get(self._entry_prefix + name) != expected[name]:
                raise BackupError(f"{_INCOMPLETE_MESSAGE}: {name} is missing or has been changed.")
        if corrupt_entry := self._archive.testzip():
            raise BackupError(f"{_INCOMPLETE_MESSAGE}: {corrupt_entry} is damaged.")

    def _find_models(self) -> dict[str, type[Model]]:
        models = schema.get_models_by_table(self.manifest.migrations, "The backup")
        expected_columns = {
            name: set(table_serialization.get_fields_by_column(model))
            for name, model in models.items()
        }
        actual_columns = {name: set(table.columns) for name, table in self.manifest.tables.items()}
        for name in sorted(expected_columns | actual_columns):
            if expected_columns.get(name) != actual_columns.get(name):
                raise BackupError(f"The backup's table {name} isn't as its migrations make it.")
        return models
