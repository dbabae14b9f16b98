"""Starts, cancels, requeues and finishes training runs."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Concat, Now
from django.utils import timezone

from grading.core.exceptions import ConflictError, ServiceError
from grading.core.models import ProcessStatus
from grading.core.strings import sanitize_text
from grading.jobs import services
from grading.training import checkpoints
from grading.training.comparison import ModelComparison
from grading.training.datasets import serialize_scales
from grading.training.model_registry import get_active_version, get_equivalent_rubrics
from grading.training.models import ModelVersion, Run, RunExample, Table, TableRow
from grading.training.recipes import get_min_training_size, needs_gpu
from grading.training.training_examples import (
    MIN_HELD_OUT,
    get_run_reviews,
    get_training_digests,
    save_training_digests,
)

CHECKPOINT_MAX_AGE = timedelta(days=7)


@transaction.atomic
def start_run(run: Run, tables: Sequence[Table] = ()) -> Run:
    """Validate and enqueue `run`, which has either a recipe or a candidate to evaluate."""
    for table in tables:
        _check_table(run, table)
    if run.since and run.until and run.until < run.since:
        raise ServiceError("The last day can't be before the first.", code="invalid", field="until")
    if run.recipe:
        _check_gpu(run)
        _check_dataset_size(run, tables)
    run.baseline = get_active_version(run.rubric)
    services.enqueue_job(run)
    run.tables.set(tables)
    return run


def _check_table(run: Run, table: Table) -> None:
    is_equivalent = table.rubric in get_equivalent_rubrics(run.rubric)
    if not is_equivalent or table.scales != serialize_scales(run.rubric):
        message = f"{table} was checked against another rubric or scale. Upload it for this one."
        raise ServiceError(message, code="invalid", field="tables")
    if not table.is_ready:
        message = f"{table} has rows with problems. Correct them, or leave them out, first."
        raise ServiceError(message, code="invalid", field="tables")


def _check_gpu(run: Run) -> None:
    workers = ProcessStatus.objects.filter(role=Run.queue, has_gpu=True)
    if needs_gpu(run.recipe) and not any(worker.is_alive for worker in workers):
        message = "This recipe needs a GPU, and no training worker with one is running."
        raise ServiceError(f"{message} Choose another recipe.", code="no_gpu", field="recipe")


def _check_dataset_size(run: Run, tables: Sequence[Table]) -> None:
    """Raise `ServiceError` if the total essay count is too low. The worker checks each trait."""
    review_count = get_run_reviews(run).count()
    row_count = TableRow.objects.filter(table__in=tables).values("digest").distinct().count()
    min_training_size = get_min_training_size(run.recipe)
    required_count = max(min_training_size + MIN_HELD_OUT, round(min_training_size * 1.25))
    if review_count + row_count < required_count:
        raise ServiceError(
            f"This recipe needs at least {required_count} marked essays: "
            f"{min_training_size} to learn from, and the "
            f"rest to be compared on. There are {review_count:,} in reviews "
            f"and {row_count:,} different ones in tables.",
            code="too_few",
        )


@transaction.atomic
def cancel_run(run: Run) -> None:
    """Cancel `run`. Its worker, if any, stops after the current step."""
    locked_run = Run.objects.select_for_update().get(pk=run.pk)
    if locked_run.has_ended:
        raise ConflictError(
            "This run has ended already, so there is nothing to cancel.", code="over"
        )
    services.complete_jobs(*services.claim_jobs(Run.objects.filter(pk=run.pk)))
    Run.objects.filter(pk=run.pk).update(cancelled=True, log=_build_log_expression("Cancelled."))
    _delete_working_data([run.pk])


@transaction.atomic
def retry_run(run: Run) -> None:
    """Requeue a failed `run` with its attempts reset. It resumes from its checkpoint, if any."""
    if not _requeue_runs(Run.objects.filter(pk=run.pk, state=Run.State.FAILED), "Queued again."):
        raise ConflictError("Only a run that has failed can be tried again.", code="not_failed")


@transaction.atomic
def restart_runs(runs: QuerySet[Run]) -> None:
    """Discard the checkpoints and examples of `runs`, and requeue the unfinished ones."""
    selected_runs = Run.objects.filter(pk__in=runs.values("pk")).order_by("pk")
    if not (run_ids := list(selected_runs.select_for_update().values_list("pk", flat=True))):
        return
    unfinished_runs = Run.objects.filter(pk__in=run_ids, finished_at=None)
    _requeue_runs(
        unfinished_runs, "Some essays were erased or excluded, so it starts again without them."
    )
    Run.objects.filter(pk__in=run_ids, state=Run.State.QUEUED).update(curves=[])
    _delete_working_data(run_ids)


def requeue_run(run: Run) -> None:
    """Requeue `run` on worker shutdown, without counting an attempt."""
    _requeue_runs(run.filter_claimed(), "Its worker is stopping. The next one goes on from here.")


def append_log(run: Run, text: str) -> None:
    run.filter_claimed().update(log=_build_log_expression(text))


@transaction.atomic
def fail_run(run: Run, reason: str, *, is_data_error: bool) -> None:
    """Mark `run` as failed. If `is_data_error`, discard its examples so that a retry reselects."""
    append_log(run, f"Failed. {reason}")
    if services.fail_job(run, reason, should_retry=False) and is_data_error:
        _delete_working_data([run.pk])


@transaction.atomic
def finish_run(
    run: Run,
    candidate: ModelVersion,
    comparison: ModelComparison | None,
    training_digests: Collection[int],
) -> None:
    """Save `candidate` and `comparison`, unless `run` was cancelled or its lease was lost."""
    if not services.complete_jobs(run):
        return
    # Training is deterministic, so the same data and recipe can reproduce an existing version.
    existing_version = ModelVersion.objects.filter(bundle=candidate.bundle).first()
    if not existing_version:
        candidate.save()
    if training_digests:
        save_training_digests(
            existing_version or candidate,
            {*get_training_digests(existing_version), *training_digests},
        )
    Run.objects.filter(pk=run.pk).update(
        candidate=existing_version or candidate,
        comparison=comparison and comparison.model_dump(mode="json"),
        log=_build_log_expression(f"Finished. The candidate is version {candidate.version}."),
    )
    _delete_working_data([run.pk])


@transaction.atomic
def delete_expired_checkpoints() -> None:
    failed_runs = Run.objects.filter(
        state=Run.State.FAILED, finished_at__lt=Now() - CHECKPOINT_MAX_AGE
    )
    _delete_working_data(list(failed_runs.values_list("pk", flat=True)))


def _requeue_runs(runs: QuerySet[Run], reason: str) -> int:
    reset_fields = {"token": None, "lease_until": None, "finished_at": None, "error": ""}
    requeued_count = runs.update(
        state=Run.State.QUEUED, attempts=0, log=_build_log_expression(reason), **reset_fields
    )
    if requeued_count:
        transaction.on_commit(lambda: services.notify_worker(Run))
    return requeued_count


def _delete_working_data(run_ids: Collection[int]) -> None:
    Run.objects.filter(pk__in=run_ids).update(checkpoints={})
    RunExample.objects.filter(run__in=run_ids).delete()
    transaction.on_commit(checkpoints.delete_orphaned_checkpoints, robust=True)


def _build_log_expression(text: str) -> Concat:
    now = timezone.localtime()
    line = f"{now.day} {now:%b %Y, %H:%M:%S %Z}  {sanitize_text(text)}\n"
    return Concat("log", Value(line), output_field=TextField())
