"""Lossless serialization of one table to and from JSON Lines.

Django fixtures are unsuitable: they round times, use only the current models, and do not preserve
sequence values.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from itertools import batched
from typing import IO, Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, transaction
from django.db.models import Field, JSONField, Model, TextField
from django.db.models.functions import Cast

from grading.operations.backups.manifest import TableManifest

CHUNK_ROW_COUNT = 100
"""Rows held in memory at once. A row may contain a whole uploaded file."""


class _Encoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        if isinstance(value, bytes | memoryview):
            return base64.b64encode(value).decode()
        return value.isoformat() if isinstance(value, datetime | time) else super().default(value)


@contextmanager
def open_snapshot() -> Iterator[None]:
    """Run the block in a transaction that reads a consistent snapshot and blocks no writers."""
    connection.ensure_connection()
    mode = getattr(connection, "transaction_mode", None)
    connection.transaction_mode = None  # type: ignore[attr-defined]  # SQLite's takes the lock.
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    finally:
        connection.transaction_mode = mode  # type: ignore[attr-defined]


def dump_table(model: type[Model], file: IO[bytes]) -> TableManifest:
    fields = get_fields_by_column(model)
    # Cast to text, to distinguish JSON null from SQL NULL.
    values = [
        Cast(field.attname, TextField()) if isinstance(field, JSONField) else field.attname
        for field in fields.values()
    ]
    encoder, row_count = _Encoder(), 0
    for row in model._base_manager.order_by("pk").values_list(*values).iterator(CHUNK_ROW_COUNT):
        file.write(encoder.encode(row).encode() + b"\n")
        row_count += 1
    return TableManifest(columns=list(fields), rows=row_count, last_id=_get_last_id(model))


def load_table(model: type[Model], table: TableManifest, lines: Iterable[bytes]) -> None:
    """Insert `lines` with raw SQL, because `Model.save` would overwrite `auto_now` fields."""
    fields, quote_name = get_fields_by_column(model), connection.ops.quote_name
    statement = (
        f"INSERT INTO {quote_name(model._meta.db_table)} "
        f"({', '.join(map(quote_name, table.columns))}) "
        f"VALUES ({', '.join(['%s'] * len(table.columns))})"
    )
    rows = (
        [
            _to_database_value(fields[name], value)
            for name, value in zip(table.columns, row, strict=True)
        ]
        for row in map(json.loads, lines)
    )
    with connection.cursor() as cursor:
        for chunk in batched(rows, CHUNK_ROW_COUNT):
            cursor.executemany(statement, chunk)
    if table.last_id:
        _set_last_id(model, table.last_id)


def get_fields_by_column(model: Any) -> dict[str, Field[Any, Any]]:
    fields = model._meta.local_concrete_fields
    return {field.column: field for field in fields if not field.generated}


def _to_database_value(field: Field[Any, Any], value: Any) -> Any:
    if value is None or isinstance(field, JSONField):
        return value
    return field.get_db_prep_save(field.to_python(value), connection)


def _get_last_id(model: Any) -> int | None:
    table, auto_field = model._meta.db_table, model._meta.auto_field
    if auto_field is None or auto_field.model is not model:
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, [table, auto_field.column])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        return cursor.fetchone()[0]


def _set_last_id(model: Any, last_id: int) -> None:
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(query, [table, model._meta.auto_field.column, last_id])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last_id])
