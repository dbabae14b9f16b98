"""The job lifecycle: enqueue, claim under a lease, then complete, fail or recover."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models import Expression, F, QuerySet
from django.db.models.functions import Now

from grading.core.strings import sanitize_text
from grading.jobs import broker
from grading.jobs.models import Job

logger = logging.getLogger(__name__)


WORKER_LOST_MESSAGE = "The worker stopped before it had finished."
POSTPONE_DELAY = timedelta(seconds=30)
_UNCLAIMED_FIELDS: dict[str, Any] = {"token": None, "lease_until": None}


def get_job_classes() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]


def enqueue_job[J: Job](job: J) -> J:
    """Save `job` in the current transaction, and notify a worker on commit."""
    job.save()
    transaction.on_commit(partial(notify_worker, type(job)))
    return job


def enqueue_jobs[J: Job](jobs: list[J]) -> list[J]:
    """Bulk-insert `jobs`, which must be of one class, and notify a worker once on commit."""
    if jobs:
        type(jobs[0])._default_manager.bulk_create(jobs)
        transaction.on_commit(partial(notify_worker, type(jobs[0])))
    return jobs


def notify_worker(job_class: type[Job]) -> None:
    broker.publish_task(job_class.task, job_class.queue)


@transaction.atomic
def claim_jobs[J: Job](due_jobs: QuerySet[J], limit: int = 1) -> list[J]:
    """Lease and return up to `limit` of `due_jobs`, a possibly filtered `Job.get_due_jobs()`.

    A batch has one priority, so an urgent job never waits for others to fill its batch. A
    previously attempted job is claimed alone, so a job that crashes its worker costs the rest of
    its batch only one attempt.
    """
    jobs = list(due_jobs.select_for_update(skip_locked=True, of=["self"])[:limit])
    if not jobs:
        return []
    unattempted_jobs = [
        job for job in jobs if job.priority == jobs[0].priority and not job.attempts
    ]
    jobs = jobs[:1] if jobs[0].attempts else unattempted_jobs
    token = uuid.uuid4()
    due_jobs.model._default_manager.filter(pk__in=[job.pk for job in jobs]).update(
        state=Job.State.RUNNING,
        token=token,
        lease_until=_get_lease_expiry(),
        attempts=F("attempts") + 1,
    )
    for job in jobs:
        job.state, job.token, job.attempts = Job.State.RUNNING, token, job.attempts + 1
    return jobs


def lock_claimed_jobs[J: Job](jobs: Sequence[J]) -> list[J]:
    """Lock and return the `jobs` whose claim is still valid. Call inside a transaction."""
    locked_ids = set(
        _filter_claimed_jobs(jobs).select_for_update().order_by("pk").values_list("pk", flat=True)
    )
    return [job for job in jobs if job.pk in locked_ids]


@transaction.atomic
def renew_lease(jobs: Sequence[Job]) -> int:
    """Extend the lease on `jobs`, and return the number that are still claimed."""
    locked_jobs = lock_claimed_jobs(
        jobs
    )  # Lock in the same order as the worker, to avoid a deadlock.
    return (
        _filter_claimed_jobs(locked_jobs).update(lease_until=_get_lease_expiry())
        if locked_jobs
        else 0
    )


@contextmanager
def keep_lease_alive(jobs: Sequence[Job]) -> Iterator[None]:
    """Renew the lease on `jobs` from a background thread while the block runs."""
    stop_event = threading.Event()

    def renew_lease_periodically() -> None:
        while not stop_event.wait(settings.JOB_LEASE_SECONDS / 4):
            try:
                renew_lease(jobs)
            except DatabaseError as error:
                logger.warning("Lease renewal failed: %s", error)
            finally:
                connection.close()

    thread = threading.Thread(target=renew_lease_periodically, name="lease", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def process_claimed_jobs[J: Job](
    jobs: Sequence[J],
    process_jobs: Callable[[Sequence[J]], None],
    handle_error: Callable[[Sequence[J], Exception], None],
) -> None:
    """Call `process_jobs(jobs)` while renewing their lease, and `handle_error` if it raises.

    A lost database connection propagates: the lease then expires, and the sweep requeues `jobs`.
    """
    with keep_lease_alive(jobs):
        try:
            process_jobs(jobs)
        except OperationalError, InterfaceError:
            raise
        except Exception as error:
            handle_error(jobs, error)


def complete_jobs(*jobs: Job) -> bool:
    """Set `jobs` to DONE. Call it first in the transaction that stores their output.

    Returns False if another worker has taken the claim, in which case nothing may be stored. A
    claim can be lost in part, so pass several jobs only from `lock_claimed_jobs`.
    """
    return _release_claim(jobs, state=Job.State.DONE, error="", finished_at=Now())


def fail_job(
    job: Job, reason: str, *, should_retry: bool = True, delay: timedelta | None = None
) -> bool:
    """Requeue `job`, or set it to FAILED if `should_retry` is false or it has no attempts left.

    Returns False if the claim was lost.
    """
    reason = sanitize_text(reason)
    if should_retry and job.attempts < job.max_attempts:
        retry_delay = job.get_retry_delay() if delay is None else delay
        return _release_claim(
            [job], state=Job.State.QUEUED, error=reason, next_try_at=Now() + retry_delay
        )
    return _release_claim([job], state=Job.State.FAILED, error=reason, finished_at=Now())


def postpone_jobs(jobs: QuerySet[Any], reason: str) -> int:
    """Delay the queued `jobs` without counting an attempt, and return their number."""
    queued_jobs = jobs.model._default_manager.filter(
        pk__in=jobs.values("pk"), state=Job.State.QUEUED
    )
    return queued_jobs.update(error=sanitize_text(reason), next_try_at=Now() + POSTPONE_DELAY)


def postpone_claimed_jobs(jobs: Sequence[Job], reason: str) -> None:
    """Requeue the claimed `jobs` with a delay, and undo the claim's increment of `attempts`."""
    changes = {"error": sanitize_text(reason), "next_try_at": Now() + POSTPONE_DELAY}
    _release_claim(jobs, state=Job.State.QUEUED, attempts=F("attempts") - 1, **changes)


def sweep_jobs() -> None:
    """Recover jobs whose lease has expired, and notify the workers that have due jobs."""
    for job_class in get_job_classes():
        with transaction.atomic():
            expired_jobs = job_class._default_manager.filter(
                state=Job.State.RUNNING, lease_until__lt=Now()
            )
            for job in expired_jobs.select_for_update(skip_locked=True):
                logger.warning("Lease of %s expired on attempt %d.", job, job.attempts)
                fail_job(job, WORKER_LOST_MESSAGE, delay=timedelta())
        if job_class.get_due_jobs().exists():
            notify_worker(job_class)


def set_idle_transaction_timeout() -> None:
    """Make PostgreSQL end any transaction of this process that idles for `JOB_LEASE_SECONDS`.

    A frozen or disconnected process would otherwise keep its jobs and their submissions locked, and
    the sweep would skip them.
    """
    connection_created.connect(_apply_idle_timeout)
    connection.close()


def _apply_idle_timeout(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            timeout = f"{settings.JOB_LEASE_SECONDS}s"
            cursor.execute("SET idle_in_transaction_session_timeout = %s", [timeout])


def _get_lease_expiry() -> Expression:
    return Now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


def _filter_claimed_jobs(jobs: Sequence[Job]) -> QuerySet[Job]:
    return type(jobs[0])._default_manager.filter(
        pk__in=[job.pk for job in jobs], state=Job.State.RUNNING, token=jobs[0].token
    )


def _release_claim(jobs: Sequence[Job], **changes: Any) -> bool:
    return _filter_claimed_jobs(jobs).update(**_UNCLAIMED_FIELDS, **changes) == len(jobs)
