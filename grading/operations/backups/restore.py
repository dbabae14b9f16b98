"""Restores a backup into an unused installation.

Rows are inserted last, in one transaction. Until then the installation counts as unused, so an
interrupted restore can be rerun.
"""

import hashlib
from typing import IO, Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from grading import settings_utils
from grading.core.exceptions import BackupError
from grading.core.log_redaction import describe_error
from grading.files import write_private_file
from grading.jobs.outbox.models import SUSPENDED_UNTIL
from grading.operations.backups import schema, table_serialization
from grading.operations.backups.manifest import (
    FILES_PREFIX,
    SECRET_KEY_ENTRY,
    BackupManifest,
    get_table_entry_name,
)
from grading.operations.backups.reader import BackupReader


def restore_backup(file: IO[bytes], *, suspend_outbox: bool = True) -> BackupManifest:
    """Restore the backup in `file`, and return its manifest.

    `suspend_outbox` prevents a copy or outdated data from being posted to a live LMS or partner.
    """
    backup = BackupReader(file)
    key = backup.open(SECRET_KEY_ENTRY).read().decode()
    if settings_utils.get_string("TRAITMARK_SECRET_KEY", key) != key:
        raise BackupError(
            "TRAITMARK_SECRET_KEY isn't the backup's key. Unset it, or set it to what the "
            f"backup's entry {SECRET_KEY_ENTRY} holds."
        )
    _check_database_unused()
    for name in _find_missing_files(backup):
        _restore_file(backup, name)
    _install_secret_key(key)
    schema.rebuild_schema(backup.manifest.migrations)
    with transaction.atomic():
        for name, model in backup.models.items():
            _restore_table(backup, name, model)
            if suspend_outbox and hasattr(model, "quiet_until"):
                model._base_manager.update(quiet_until=SUSPENDED_UNTIL)
    call_command("migrate", interactive=False, verbosity=0)
    return backup.manifest


def _check_database_unused() -> None:
    """Raise `BackupError` if the database has unknown tables or any user, who owns all data."""
    models_by_table = schema.get_models_by_table(schema.get_applied_migrations(), "The database")
    migrations_table = MigrationRecorder.Migration._meta.db_table
    if unknown_tables := sorted(
        set(connection.introspection.table_names()) - models_by_table.keys() - {migrations_table}
    ):
        raise BackupError(
            f"The database has another program's table, {unknown_tables[0]}. Use a new one."
        )
    user_model = models_by_table.get(get_user_model()._meta.db_table)
    if user_model and user_model._base_manager.exists():
        raise BackupError(
            "This installation is in use, and a restore overwrites nothing. Point DATABASE_URL at "
            "a new database or, without one, TRAITMARK_HOME at a new folder."
        )


def _find_missing_files(backup: BackupReader) -> list[str]:
    """Return the files of `backup` that the storage lacks. Raises `BackupError` if one differs."""
    missing_names = []
    for name in backup.manifest.files:
        if not default_storage.exists(name):
            missing_names.append(name)
        elif _hash_file(backup.open(FILES_PREFIX + name)) != _hash_file(default_storage.open(name)):
            raise BackupError(f"The stored file {name} isn't the backup's. Move it out of the way.")
    return missing_names


def _hash_file(file: Any) -> bytes:
    with file:
        return hashlib.file_digest(file, "sha256").digest()


def _restore_file(backup: BackupReader, name: str) -> None:
    try:
        with backup.open(FILES_PREFIX + name) as entry:
            default_storage.save(name, File(entry))
    except OSError, KeyboardInterrupt:
        default_storage.delete(name)  # A partial file would make the next attempt fail.
        raise


def _install_secret_key(key: str) -> None:
    path = settings.SECRET_KEY_FILE
    if path.exists() and path.read_text().strip() != key:
        path.replace(path.with_suffix(".replaced"))  # Another database may still need it.
    write_private_file(path, key)


def _restore_table(backup: BackupReader, name: str, model: type[Model]) -> None:
    try:
        with backup.open(get_table_entry_name(name)) as lines:
            table_serialization.load_table(model, backup.manifest.tables[name], lines)
    except (DataError, IntegrityError) as error:
        raise BackupError(
            f"The database refused a row of {name} ({describe_error(error)})."
        ) from error
