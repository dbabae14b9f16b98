"""Record that a process is alive: for the status page, and for a container's health check."""

import logging
import socket
import threading
import time
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.db.models.functions import Now

from grading.core.models import ProcessStatus

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 15


def start_heartbeat(role: str, *, has_gpu: bool = False) -> None:
    """Start a daemon thread that records a heartbeat for `role` every `INTERVAL_SECONDS`."""
    threading.Thread(
        target=_run_heartbeat_loop, args=[role, has_gpu], name="heartbeat", daemon=True
    ).start()


def record_status(role: str, *, has_gpu: bool = False) -> None:
    status = ProcessStatus(
        role=role, host=socket.gethostname(), has_gpu=has_gpu, last_seen_at=Now()
    )
    ProcessStatus.objects.bulk_create(
        [status],
        update_conflicts=True,
        unique_fields=["role", "host", "has_gpu"],
        update_fields=["last_seen_at"],
    )


def _run_heartbeat_loop(role: str, has_gpu: bool) -> None:
    while True:
        try:
            record_status(role, has_gpu=has_gpu)
            if settings.HEARTBEAT:
                Path(settings.HEARTBEAT).touch()
        except (DatabaseError, OSError) as error:
            logger.warning("Heartbeat failed: %s", error)
        finally:
            connection.close()
        time.sleep(INTERVAL_SECONDS)
