"""The scoring task: claim a batch, score it in one pass, and store the results."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from celery import shared_task, signals

from grading.jobs import services
from grading.scoring.services import (
    claim_batch,
    get_bundles_in_use,
    get_next_bundle,
    postpone_bundle,
    store_results,
)
from grading.submissions.models import ScoringJob
from scorer import ScorerError
from scorer.errors import BundleError, DeviceError
from scorer.model import BaseScorer
from worker.model_cache import get_model

logger = logging.getLogger(__name__)


@shared_task(name=ScoringJob.task)
def run_scoring_task() -> None:
    """Score one batch per message, so that a worker can stop between batches."""
    if score_next_batch():
        services.notify_worker(ScoringJob)


@signals.worker_ready.connect
def _preload_models(sender: Any, **kwargs: Any) -> None:
    """Load the models of open assignments at startup, so that no submission waits for a load."""
    if ScoringJob.queue not in sender.app.amqp.queues.consume_from:
        return
    services.notify_worker(ScoringJob)
    for bundle_name in get_bundles_in_use():
        with suppress(ScorerError):  # It is reported with the first essay that needs it.
            get_model(bundle_name)


def score_next_batch() -> int:
    """Score the next due batch, and return the number of jobs claimed or postponed."""
    bundle_name = get_next_bundle()
    if bundle_name is None:
        return 0
    try:
        model = get_model(bundle_name)
    except Exception as error:  # Not caused by an essay, so postpone all the bundle's jobs.
        logger.exception("Failed to load model %s.", bundle_name)
        return postpone_bundle(
            bundle_name, f"The scoring model couldn't be loaded. {_format_failure_reason(error)}"
        )
    if jobs := claim_batch(bundle_name):
        _score_batch(model, jobs)
    return len(jobs)


def _score_batch(model: BaseScorer, jobs: Sequence[ScoringJob]) -> None:
    def score_jobs(jobs: Sequence[ScoringJob]) -> None:
        store_results(jobs, model.score([job.submission.to_essay() for job in jobs]), model.version)

    def handle_error(jobs: Sequence[ScoringJob], error: Exception) -> None:
        if isinstance(error, BundleError | DeviceError | OSError):  # Not caused by an essay.
            logger.exception("Scoring was postponed.")
            services.postpone_claimed_jobs(jobs, _format_failure_reason(error))
        elif len(jobs) > 1:  # Retry singly, so that only the essay that causes it fails.
            for job in jobs:
                _score_batch(model, [job])
        else:
            logger.exception("%s failed.", jobs[0])
            services.fail_job(jobs[0], _format_failure_reason(error))

    services.process_claimed_jobs(jobs, score_jobs, handle_error)


def _format_failure_reason(error: Exception) -> str:
    if isinstance(error, ScorerError):
        return str(error)
    return f"The scoring model stopped with an error ({type(error).__name__})."
