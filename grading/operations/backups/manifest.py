"""The backup manifest, and the names of the archive's entries."""

from datetime import datetime

from django.template.defaultfilters import pluralize
from pydantic import BaseModel

FORMAT_VERSION = 1
MANIFEST_ENTRY = "manifest.json"
SECRET_KEY_ENTRY = "secret-key"
FILES_PREFIX = "files/"


class TableManifest(BaseModel):
    columns: list[str]
    rows: int
    last_id: int | None
    """The last value of the primary key sequence, so that deleted ids are not reused."""


class BackupManifest(BaseModel):
    format: int = FORMAT_VERSION
    made_at: datetime
    migrations: set[tuple[str, str]]
    tables: dict[str, TableManifest]
    checksums: dict[str, int]
    """CRCs of the other entries. The zip's CRCs cannot detect changes made before re-zipping."""

    @property
    def files(self) -> list[str]:
        return [
            name.removeprefix(FILES_PREFIX)
            for name in self.checksums
            if name.startswith(FILES_PREFIX)
        ]

    def __str__(self) -> str:
        row_count, file_count = sum(table.rows for table in self.tables.values()), len(self.files)
        return f"{row_count:,} rows, {file_count:,} file{pluralize(file_count)} and the secret key"


def get_table_entry_name(name: str) -> str:
    return f"tables/{name}.jsonl"
