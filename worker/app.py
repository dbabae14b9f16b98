"""The Celery app. Tasks take no arguments: they claim their jobs from the database."""

import os
import sys

import django
from celery import Celery

from grading.jobs.broker import build_celery_config

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "grading.settings")
django.setup()

app = Celery(
    "traitmark",
    include=[
        "worker.signals",
        "worker.tasks.scoring",
        "worker.tasks.fitting",
        "worker.tasks.outbox",
        "worker.tasks.training",
    ],
)
app.conf.update(
    build_celery_config(),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_pool="solo",
    worker_concurrency=1,
    # Unlimited. The solo pool handles one message at a time anyway. Under a limit, a message that
    # could not be acknowledged during a Redis outage would occupy a prefetch slot forever.
    worker_prefetch_multiplier=0,
    worker_enable_prefetch_count_reduction=False,
    # Otherwise Celery reconnects to the database for each task. `CONN_MAX_AGE` applies instead.
    CELERY_DB_REUSE_MAX=sys.maxsize,
    worker_hijack_root_logger=False,
    # Progress bars go to the terminal, and not through the log.
    worker_redirect_stdouts=False,
)
