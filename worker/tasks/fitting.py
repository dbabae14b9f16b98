"""The fitting task. It reads stored vectors, so it loads no encoder."""

import logging
from collections.abc import Sequence

from celery import shared_task

from grading.fits.models import RefitJob
from grading.fits.refit_job import claim_refit_jobs, run_refit
from grading.jobs import services

logger = logging.getLogger(__name__)


@shared_task(name=RefitJob.task)
def run_fitting_task() -> None:
    if process_next_refit():
        services.notify_worker(RefitJob)


def process_next_refit() -> bool:
    """Process one batch of due refit jobs. Return False if there was none."""
    jobs = claim_refit_jobs()
    if jobs:
        services.process_claimed_jobs(jobs, run_refit, _fail_jobs)
    return bool(jobs)


def _fail_jobs(jobs: Sequence[RefitJob], error: Exception) -> None:
    """Log `error` and fail `jobs`. The assignment keeps its current predictions."""
    logger.exception("%s failed.", jobs[0])
    for job in jobs:
        services.fail_job(job, f"Fitting stopped with an error ({type(error).__name__}).")
