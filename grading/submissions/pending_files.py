"""A journal of uploads whose transaction hasn't committed, so that a crash leaves no file behind.

It is kept in the data directory, since a row would be rolled back with the submission. Listing the
storage instead could delete the files of another database that shares it.
"""

import time
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction

DIRECTORY = "originals"
ABANDONED_AFTER_SECONDS = 3600


def record_pending_file(name: str) -> None:
    """Add `name` to the journal until the commit. Call it before the file is stored."""
    entry = _get_journal_directory() / name
    entry.touch()
    transaction.on_commit(lambda: entry.unlink(missing_ok=True), robust=True)


def delete_abandoned_files() -> None:
    submissions = apps.get_model("submissions", "Submission").objects
    for entry in _get_journal_directory().iterdir():
        try:
            is_abandoned = entry.stat().st_mtime < time.time() - ABANDONED_AFTER_SECONDS
        except FileNotFoundError:  # Its transaction has just committed.
            continue
        if is_abandoned:
            if not submissions.filter(original=(name := f"{DIRECTORY}/{entry.name}")).exists():
                default_storage.delete(name)
            entry.unlink(missing_ok=True)


def _get_journal_directory() -> Path:
    directory: Path = settings.HOME / "pending-files"
    directory.mkdir(exist_ok=True)
    return directory
