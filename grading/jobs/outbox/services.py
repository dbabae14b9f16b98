"""Delivery of outbox jobs."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import reduce
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from grading.jobs import broker, services
from grading.jobs.models import Job
from grading.jobs.outbox.exceptions import (
    DeliveryError,
    PermanentDeliveryError,
    RetryableDeliveryError,
)
from grading.jobs.outbox.models import SUSPENDED_UNTIL, Destination, OutboxJob

logger = logging.getLogger(__name__)

MAX_JOBS_PER_CLASS = 10


def get_outbox_job_classes() -> list[type[OutboxJob]]:
    return [
        job_class for job_class in services.get_job_classes() if issubclass(job_class, OutboxJob)
    ]


def deliver_due_jobs() -> int:
    """Attempt up to `MAX_JOBS_PER_CLASS` due jobs of each class, and return the attempt count."""
    attempt_count = 0
    for job_class in get_outbox_job_classes():
        due_jobs = job_class.get_due_jobs()
        for _ in range(MAX_JOBS_PER_CLASS):
            if not (jobs := services.claim_jobs(due_jobs)):
                break
            services.process_claimed_jobs(jobs, _deliver_job, _handle_error)
            attempt_count += 1
    return attempt_count


def retry_jobs_now(jobs: QuerySet[Any]) -> None:
    """Make the queued `jobs` due immediately, skipping their retry delay."""
    if jobs.filter(state=Job.State.QUEUED).update(next_try_at=Now()):
        transaction.on_commit(notify_outbox_worker)


def get_suspended_destinations() -> list[Any]:
    model_classes: list[Any] = Destination.__subclasses__()
    return [
        destination
        for model_class in model_classes
        for destination in model_class.objects.filter(quiet_until__gte=SUSPENDED_UNTIL)
    ]


def resume_suspended_destinations() -> None:
    for destination in get_suspended_destinations():
        type(destination).objects.filter(pk=destination.pk).update(quiet_until=Now())
    transaction.on_commit(notify_outbox_worker)


def notify_outbox_worker() -> None:
    broker.publish_task(OutboxJob.task, OutboxJob.queue)


def _deliver_job(jobs: Sequence[OutboxJob]) -> None:
    (job,) = jobs
    job.run_handler()
    _record_attempt(job, None)


def _handle_error(jobs: Sequence[OutboxJob], error: Exception) -> None:
    (job,) = jobs
    if not isinstance(error, DeliveryError):
        logger.exception("%s failed.", job)
        error = PermanentDeliveryError(f"Traitmark stopped with an error ({type(error).__name__}).")
    _record_attempt(job, error)


@transaction.atomic
def _record_attempt(job: OutboxJob, error: DeliveryError | None) -> None:
    if error is None:
        has_claim = services.complete_jobs(job)
    else:
        has_claim = services.fail_job(
            job, str(error), should_retry=isinstance(error, RetryableDeliveryError)
        )
    if has_claim:
        job.run_attempt_handler()
    if isinstance(error, RetryableDeliveryError) and error.backoff_seconds:
        # Pause an unresponsive or throttling destination, so that it does not block the others.
        destination: Any = reduce(getattr, job.destination_lookup.split("__"), job)
        destinations = type(destination).objects.filter(pk=destination.pk)
        destinations.update(quiet_until=Now() + timedelta(seconds=error.backoff_seconds))
