"""Worker notifications. Messages have no payload, so a lost or duplicate one is harmless."""

import logging
import time
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from django.conf import settings

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 0.1
_paused_until = 0.0


def build_celery_config(**transport_options: Any) -> dict[str, Any]:
    """Return the Celery configuration shared by publishers and workers."""
    config: dict[str, Any] = {"task_ignore_result": True, "worker_enable_remote_control": False}
    if settings.REDIS_URL:
        config["broker_url"] = _require_certificate(settings.REDIS_URL)
    else:
        queue_directory = settings.HOME / "queue"
        queue_directory.mkdir(exist_ok=True)
        config["broker_url"] = "filesystem://localhost"
        config["broker_transport"] = "grading.jobs.filesystem_transport:AtomicFilesystemTransport"
        transport_options.update(
            data_folder_in=str(queue_directory),
            data_folder_out=str(queue_directory),
            polling_interval=0.05,
        )
    return {**config, "broker_transport_options": transport_options}


def _require_certificate(url: str) -> str:
    """Enable certificate verification in a `rediss://` URL. Kombu disables it by default."""
    url_parts = urlsplit(url)
    query = {"ssl_cert_reqs": "required"} | dict(parse_qsl(url_parts.query))
    return (
        url_parts._replace(query=urlencode(query)).geturl() if url_parts.scheme == "rediss" else url
    )


@cache
def _get_publisher() -> Celery:
    app = Celery(set_as_current=False, fixups=[])
    app.conf.update(
        build_celery_config(
            socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS, max_retries=0
        )
    )
    return app


def publish_task(task_name: str, queue: str) -> None:
    """Publish `task_name` to `queue`. Never raises or retries: the sweep replaces lost messages.

    After a failure, publishing pauses for `JOB_SWEEP_SECONDS`, so that an unresponsive broker does
    not add its timeout to every request.
    """
    global _paused_until
    if time.monotonic() < _paused_until:
        return
    try:
        _get_publisher().send_task(task_name, queue=queue, retry=False, ignore_result=True)
    except Exception as error:  # The job is already committed, so the request must not fail.
        _paused_until = time.monotonic() + settings.JOB_SWEEP_SECONDS
        logger.warning("Failed to notify the %s worker; the sweep will retry: %s", queue, error)
