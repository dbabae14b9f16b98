"""Removes what remains after a row is deleted: stored files, and residual bytes in SQLite."""

import logging
import math
import time
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from grading.privacy.models import PendingFileDeletion
from grading.submissions.models import Draft, Submission

logger = logging.getLogger(__name__)

HOURLY_BUDGET_SECONDS = 5
"""Time limit per hourly run, since the sweep must also recover expired leases."""
MAX_IMMEDIATE_VACUUM_BYTES = 200 * 10**6
"""VACUUM blocks writes, so the sweep vacuums a larger database when the service is idle."""
MIN_IDLE_PERIOD = timedelta(minutes=15)
MAX_VACUUM_DELAY = timedelta(days=1)


def delete_files(
    pending_deletions: Iterable[PendingFileDeletion], budget_seconds: float = math.inf
) -> None:
    """Delete the files of `pending_deletions`.

    After a storage error, the sweep retries the rest.
    """
    deadline = time.monotonic() + budget_seconds
    for pending_deletion in pending_deletions:
        try:
            default_storage.delete(pending_deletion.name)
        except Exception as error:  # Exception types vary by storage backend.
            logger.warning("A file couldn't be deleted, and will be tried again: %s", error)
            return
        PendingFileDeletion.objects.filter(pk=pending_deletion.pk).delete()
        if time.monotonic() > deadline:
            return


def compact_database() -> None:
    """Run or schedule VACUUM: SQLite zeroes deleted rows, but not copies left by earlier moves."""
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        if cursor.fetchone()[0] <= MAX_IMMEDIATE_VACUUM_BYTES:
            cursor.execute("VACUUM")
        elif not _get_vacuum_marker().exists():
            _get_vacuum_marker().touch()
    _truncate_write_ahead_log()


def run_hourly_cleanup() -> None:
    # Random order, so that an undeletable file doesn't block the others.
    delete_files(PendingFileDeletion.objects.order_by("?")[:10_000], HOURLY_BUDGET_SECONDS)
    if connection.vendor == "sqlite":
        _vacuum_database_if_due()
        _truncate_write_ahead_log()


def _get_vacuum_marker() -> Path:
    return Path(settings.HOME, "rewrite-due")


def _vacuum_database_if_due() -> None:
    marker_path, now = _get_vacuum_marker(), timezone.now()
    if not marker_path.exists():
        return
    is_overdue = marker_path.stat().st_mtime < (now - MAX_VACUUM_DELAY).timestamp()
    recent_drafts = Draft.objects.filter(saved_at__gt=now - MIN_IDLE_PERIOD)
    recent_essays = Submission.objects.filter(created_at__gt=now - MIN_IDLE_PERIOD)
    if is_overdue or not (recent_drafts.exists() or recent_essays.exists()):
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
        marker_path.unlink()


def _truncate_write_ahead_log() -> None:
    """Checkpoint the WAL with a short timeout, since it blocks writers while awaiting readers."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout")
        (original_timeout,) = cursor.fetchone()
        cursor.execute("PRAGMA busy_timeout = 1000")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {original_timeout}")
