"""Maintenance tasks that `traitmark sweep` runs at startup and then hourly.

Several sweeps may run them concurrently. None runs inside a transaction.
"""

import logging

from grading.accounts.services import delete_expired_records
from grading.courses.tables.staging import delete_expired_tables
from grading.fits.services import enqueue_all_refits
from grading.privacy import retention, storage_cleanup
from grading.submissions.pending_files import delete_abandoned_files
from grading.training.runs import delete_expired_checkpoints

logger = logging.getLogger(__name__)

HOURLY_TASKS = [
    delete_expired_records,
    delete_expired_tables,
    delete_expired_checkpoints,
    enqueue_all_refits,
    delete_abandoned_files,
    retention.run_hourly_retention,
    storage_cleanup.run_hourly_cleanup,
]


def run_hourly_tasks() -> None:
    """Run each of `HOURLY_TASKS`. One that raises is logged, and the others still run."""
    for task in HOURLY_TASKS:
        try:
            task()
        except Exception:
            logger.exception("The hourly task %s failed.", task.__name__)
