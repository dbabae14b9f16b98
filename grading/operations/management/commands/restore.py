import shutil
import sys
import tempfile
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from grading.core.command_errors import convert_to_command_error
from grading.core.timezones import format_local_datetime
from grading.jobs.outbox.services import get_suspended_destinations
from grading.operations.backups.restore import restore_backup


class Command(BaseCommand):
    help = "Fill an unused installation, on either database, from a backup."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a backup, or - for standard input")
        parser.add_argument(
            "--resume-posts",
            action="store_true",
            help="send waiting grades and webhooks at once, without an admin's confirmation",
        )

    def handle(self, *args: Any, file: str, resume_posts: bool, **options: Any) -> None:
        with (
            convert_to_command_error(),
            _spool_stdin() if file == "-" else Path(file).open("rb") as source,
        ):
            manifest = restore_backup(source, suspend_outbox=not resume_posts)
        created_at = format_local_datetime(manifest.made_at)
        self.stdout.write(
            f"Restored {manifest}, as of {created_at}. Now start or restart Traitmark."
        )
        if get_suspended_destinations():
            self.stdout.write("Nothing is sent to an LMS or a partner until an admin confirms")
            self.stdout.write("that on the status page, at /status/.")


def _spool_stdin() -> IO[bytes]:
    """Copy standard input to a temporary file, because reading a zip requires seeking."""
    file = tempfile.TemporaryFile(dir=settings.HOME)  # noqa: SIM115
    shutil.copyfileobj(sys.stdin.buffer, file)
    return file
