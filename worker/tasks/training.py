"""The training task: claim a run, train its candidate and compare it with the active model.

Redis redelivers a message when a run outlasts the visibility timeout. The run still executes once,
because messages have no payload and only the lease assigns a run to a worker.
"""

import logging
import shutil
from collections.abc import Sequence
from typing import Any

from celery import shared_task, signals
from celery.worker import state

from grading.jobs import services
from grading.training import runs
from grading.training.checkpoints import CheckpointStore, delete_orphaned_checkpoints
from grading.training.models import Run
from grading.training.progress import ProgressReporter, RunInterruptedError
from grading.training.recipes import needs_gpu
from scorer.encoder.devices import select_device
from scorer.errors import DataError, ScorerError
from scorer.progress import ProgressUpdate
from worker.training_pipeline import execute_run

logger = logging.getLogger(__name__)


@shared_task(name=Run.task)
def run_training_task() -> None:
    if process_next_run():
        services.notify_worker(Run)


@signals.worker_ready.connect
def _notify_on_startup(sender: Any, **kwargs: Any) -> None:
    if Run.queue in sender.app.amqp.queues.consume_from:
        services.notify_worker(Run)


def process_next_run() -> bool:
    """Claim and execute one due run. Return False if there was none."""
    delete_orphaned_checkpoints()
    gpu_recipes = [
        recipe
        for recipe in Run.get_due_jobs().values_list("recipe", flat=True)
        if needs_gpu(recipe)
    ]
    due_runs = (
        Run.get_due_jobs()
        if select_device() == "cuda"
        else Run.get_due_jobs().exclude(recipe__in=gpu_recipes)
    )
    if claimed_runs := services.claim_jobs(due_runs):
        services.process_claimed_jobs(claimed_runs, _process_run, _handle_error)
        delete_orphaned_checkpoints()
    return bool(claimed_runs)


def _process_run(jobs: Sequence[Run]) -> None:
    (run,) = jobs
    checkpoint_store, reporter = CheckpointStore(run), ProgressReporter(run)

    def report_progress(update: ProgressUpdate) -> None:
        checkpoint_store.save_changed_files()
        reporter(update)
        if state.should_stop is not None:
            runs.requeue_run(run)
            raise RunInterruptedError

    try:
        is_resumed = checkpoint_store.restore_files()
        runs.append_log(run, "Resumed from its checkpoint." if is_resumed else "Started.")
        execute_run(run, checkpoint_store, report_progress)
    finally:
        shutil.rmtree(checkpoint_store.root, ignore_errors=True)


def _handle_error(jobs: Sequence[Run], error: Exception) -> None:
    (run,) = jobs
    if isinstance(error, ScorerError):
        runs.fail_run(run, str(error), is_data_error=isinstance(error, DataError))
    elif isinstance(error, RunInterruptedError) or not run.filter_claimed().exists():
        # Canceling a run deletes its directory, which can raise any exception.
        logger.info("%s was stopped.", run)
    else:
        logger.exception("%s failed.", run)
        # The exception's message may quote an essay.
        reason = f"It stopped with an error ({type(error).__name__}). The worker's log has more."
        runs.fail_run(run, reason, is_data_error=False)
