"""Celery signal handlers that set a worker's process priority and database timeouts."""

import os
from typing import Any

from celery import signals
from django.db import close_old_connections

from grading.jobs.services import set_idle_transaction_timeout

NICENESS_BY_QUEUE = {"scoring": 10, "fitting": 15, "training": 19}
"""Under CPU contention, web requests take precedence, followed by scoring."""


@signals.worker_init.connect
def _configure_worker(sender: Any, **kwargs: Any) -> None:
    # Must run before a model starts its threads, which inherit the niceness.
    os.nice(min(NICENESS_BY_QUEUE.get(queue, 0) for queue in sender.app.amqp.queues.consume_from))
    set_idle_transaction_timeout()
    signals.task_prerun.connect(close_old_connections)
