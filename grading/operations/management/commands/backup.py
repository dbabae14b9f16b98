import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from grading.core.command_errors import convert_to_command_error
from grading.operations.backups.manifest import BackupManifest
from grading.operations.backups.writer import write_backup


class Command(BaseCommand):
    help = "Write the database, the stored files and the secret key to one zip."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a new file, or - for standard output")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        if file == "-" and sys.stdout.isatty():
            raise CommandError("Send the backup to a file or a pipe, not to the terminal.")
        with convert_to_command_error():
            manifest = (
                write_backup(sys.stdout.buffer) if file == "-" else _write_backup_file(Path(file))
            )
        self.stderr.write(f"Backed up {manifest}.", str)


def _write_backup_file(path: Path) -> BackupManifest:
    """Write a backup to a temporary file with mode 0600, then rename it to `path`."""
    if path.exists():
        raise CommandError(f"{path} exists already. Give the name of a new file.")
    if not path.parent.is_dir():
        raise CommandError(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as temporary_directory:
        temporary_path = Path(temporary_directory, path.name)
        temporary_path.touch(0o600)
        with temporary_path.open("wb") as file:
            manifest = write_backup(file)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.rename(path)
    return manifest
