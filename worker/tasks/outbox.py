"""The outbox task: grades and rosters for an LMS, and webhooks."""

from celery import shared_task

from grading.jobs.outbox.models import OutboxJob
from grading.jobs.outbox.services import deliver_due_jobs, notify_outbox_worker


@shared_task(name=OutboxJob.task)
def run_outbox_task() -> None:
    """Deliver one batch per message, so that a worker can stop between batches."""
    if deliver_due_jobs():
        notify_outbox_worker()
