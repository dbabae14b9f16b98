"""Unit tests of backups. tests/end_to_end/test_backup.py has the round trips."""

import io
import json
import shutil
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection, models
from django.test.utils import isolate_apps

from grading.courses.models import Course
from grading.operations.backups import table_serialization, writer
from grading.operations.backups.reader import BackupReader

EDGE_CASE_FIELDS = {
    "text": (models.TextField(null=True), "a\r\nb\u2028c\t'\"\\ %s 😀 "),
    "data": (models.BinaryField(null=True), bytes(range(256))),
    "json": (models.JSONField(null=True), {"é": [0.1, None, 2**62, "%s"]}),
    "moment": (models.DateTimeField(null=True), datetime(2001, 2, 3, 4, 5, 6, 789012, UTC)),
    "day": (models.DateField(null=True), date(2001, 2, 3)),
    "hour": (models.TimeField(null=True), time(4, 5, 6, 789012)),
    "span": (models.DurationField(null=True), timedelta(days=-2, microseconds=1)),
    "real": (models.FloatField(null=True), 0.1 + 0.2),
    "exact": (models.DecimalField(null=True, max_digits=5, decimal_places=2), Decimal("1.10")),
    "large": (models.BigIntegerField(null=True), -(2**63)),
    "flag": (models.BooleanField(null=True), False),
    "name": (models.UUIDField(null=True), uuid.UUID(int=7)),
}
TRANSACTIONAL_DB = pytest.mark.django_db(transaction=True)


@TRANSACTIONAL_DB
@isolate_apps("grading.operations")
def test_table_round_trip_preserves_values_and_sequence():
    fields = {name: field for name, (field, _) in EDGE_CASE_FIELDS.items()}
    fields.update(stamp=models.DateTimeField(auto_now=True), __module__="grading.operations.models")
    model_class = type("SampleModel", (models.Model,), fields)
    with connection.schema_editor() as editor:
        editor.create_model(model_class)
    model_class.objects.create(**{name: value for name, (_, value) in EDGE_CASE_FIELDS.items()})
    model_class.objects.create()
    model_class.objects.create(json=models.Value(None, models.JSONField()))
    model_class.objects.create().delete()
    expected_rows, file = list(model_class.objects.order_by("pk").values()), io.BytesIO()
    table = table_serialization.dump_table(model_class, file)

    with connection.schema_editor() as editor:
        editor.delete_model(model_class)
        editor.create_model(model_class)
    try:
        table_serialization.load_table(model_class, table, io.BytesIO(file.getvalue()))
        assert list(model_class.objects.order_by("pk").values()) == expected_rows
        assert model_class.objects.get(json__isnull=True).pk == 2
        assert model_class.objects.create().pk == 5
    finally:
        with connection.schema_editor() as editor:
            editor.delete_model(model_class)


@TRANSACTIONAL_DB
def test_snapshot_neither_blocks_nor_reads_concurrent_write():
    def insert_course():
        try:
            Course.objects.create(title="Later")
        finally:
            connection.close()

    with table_serialization.open_snapshot(), ThreadPoolExecutor() as executor:
        assert not Course.objects.exists()
        executor.submit(insert_course).result()
        assert not Course.objects.exists()
    assert Course.objects.exists()


def rewrite_entry(backup, name, transform):
    """Return a copy of `backup` with `transform` applied to the entry `name`; None omits it."""
    copy = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(backup)) as source_archive,
        zipfile.ZipFile(copy, "w") as target_archive,
    ):
        for entry in source_archive.namelist():
            if (
                data := transform(source_archive.read(entry))
                if entry == name
                else source_archive.read(entry)
            ) is not None:
                target_archive.writestr(entry, data)
    return copy.getvalue()


@TRANSACTIONAL_DB
def test_restore_invalid_input_reports_cause(student, tmp_path, monkeypatch):
    path = tmp_path / "backup.zip"
    call_command("backup", path)
    valid_backup = path.read_bytes()
    assert path.stat().st_mode & 0o077 == 0
    with pytest.raises(CommandError, match="exists already"):
        call_command("backup", path)

    def override_manifest(**overrides):
        return rewrite_entry(
            valid_backup, "manifest.json", lambda data: json.dumps(json.loads(data) | overrides)
        )

    uncompressed_backup = rewrite_entry(valid_backup, None, None)
    for data, expected_message in [
        (valid_backup, "in use"),
        (b"", "isn't a whole"),
        (valid_backup[: len(valid_backup) // 2], "isn't a whole"),
        (uncompressed_backup.replace(b"The student", b"The stud3nt"), "isn't a whole"),
        (
            rewrite_entry(valid_backup, "tables/accounts_user.jsonl", lambda data: None),
            "isn't a whole",
        ),
        (rewrite_entry(valid_backup, "manifest.json", lambda data: None), "isn't a whole"),
        (
            rewrite_entry(valid_backup, "tables/accounts_user.jsonl", lambda data: b""),
            "has been changed",
        ),
        (
            rewrite_entry(valid_backup, "secret-key", lambda data: data + b"\n"),
            "secret-key is missing or",
        ),
        (override_manifest(tables={}), "isn't as its migrations make it"),
        (override_manifest(format=2), "newer Traitmark"),
        (override_manifest(migrations=[["courses", "9999_later"]]), "courses.9999_later"),
    ]:
        path.write_bytes(data)
        with pytest.raises(CommandError, match=expected_message):
            call_command("restore", path)
    path.write_bytes(valid_backup)
    monkeypatch.setenv("TRAITMARK_SECRET_KEY", "another")
    with pytest.raises(CommandError, match="isn't the backup's key"):
        call_command("restore", path)
    student.refresh_from_db()


@TRANSACTIONAL_DB
def test_backup_reader_accepts_rezipped_archive(student, tmp_path):
    default_storage.save("note", ContentFile(b"kept"))
    manifest = writer.write_backup(file := io.BytesIO())
    default_storage.delete("note")
    zipfile.ZipFile(file).extractall(tmp_path / "Monday")
    (tmp_path / "Monday/files/.DS_Store").touch()
    with Path(shutil.make_archive(tmp_path / "again", "zip", tmp_path, "Monday")).open(
        "rb"
    ) as file:
        backup = BackupReader(file)
        assert backup.manifest == manifest and ".DS_Store" not in backup.manifest.files
        assert backup.open("files/note").read() == b"kept"


@TRANSACTIONAL_DB
def test_backup_failure_leaves_no_file(tmp_path, monkeypatch):
    def raise_disk_full():
        raise OSError("No space left on device")

    monkeypatch.setattr(writer, "iter_stored_file_names", raise_disk_full)
    with pytest.raises(CommandError, match="No space"):
        call_command("backup", tmp_path / "backup.zip")
    assert list(tmp_path.iterdir()) == []
