import logging
import time
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.db import Error as DatabaseError
from django.db import close_old_connections

from grading.core import log_redaction
from grading.jobs.services import set_idle_transaction_timeout, sweep_jobs
from grading.operations import heartbeat
from grading.operations.periodic_tasks import run_hourly_tasks

logger = logging.getLogger(__name__)

CLEANUP_SECONDS = 3600


class Command(BaseCommand):
    help = "Recover expired leases and lost messages every few seconds, until interrupted."

    def handle(self, *args: Any, **options: Any) -> None:
        log_redaction.install_exception_hooks()
        heartbeat.start_heartbeat("sweep")
        set_idle_transaction_timeout()
        next_cleanup = time.monotonic()
        with suppress(KeyboardInterrupt):
            while True:
                close_old_connections()
                try:
                    sweep_jobs()
                    if time.monotonic() >= next_cleanup:
                        next_cleanup = time.monotonic() + CLEANUP_SECONDS
                        run_hourly_tasks()
                except DatabaseError as error:
                    logger.warning("Sweep failed with a database error: %s", error)
                time.sleep(settings.JOB_SWEEP_SECONDS)
