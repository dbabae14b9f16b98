import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from grading.privacy import services
from grading.privacy.management.base import (
    COMMAND_LINE_ACTOR,
    PrivacyCommand,
    describe_user,
    get_user_by_username,
)


class Command(PrivacyCommand):
    help = "Write one student's data to a zip: what they may read, or everything that is stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("file", help="a new file, or - for standard output")
        parser.add_argument(
            "--everything", action="store_true", help="add every record, unreleased scores too"
        )

    def handle(self, *args: Any, username: str, file: str, **options: Any) -> None:
        student = get_user_by_username(username)
        if file == "-" and sys.stdout.isatty():
            raise CommandError("Send the zip to a file or a pipe, not to the terminal.")
        if file != "-" and Path(file).exists():
            raise CommandError(f"{file} exists already. Give the name of a new file.")
        target = os.dup(sys.stdout.fileno()) if file == "-" else file
        with open(target, "xb", opener=partial(os.open, mode=0o600)) as output:
            export = services.export_student(
                student, COMMAND_LINE_ACTOR, include_all_records=options["everything"]
            )
            output.writelines(export)
        if export.missing_files:
            raise CommandError("The zip lacks files that storage didn't give. See its MISSING.txt.")
        self.stderr.write(f"Exported {describe_user(student)}.", str)
