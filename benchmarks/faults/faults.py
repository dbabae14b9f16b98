"""Injectable faults. Each function verifies its fault, waits for recovery and returns a summary."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from django.db import connection

from benchmarks.faults.worker import POISON_TEXT

if TYPE_CHECKING:
    from benchmarks.faults.runner import FaultRunner

FAULTS: dict[str, Callable[[FaultRunner], str]] = {}


def register_fault(function: Callable[[FaultRunner], str]) -> None:
    FAULTS[function.__name__.removeprefix("inject_").replace("_", "-")] = function


@register_fault
def kill_worker(runner: FaultRunner) -> str:
    with runner.block_at_trap("storing a batch") as blocked_process:
        batch = runner.get_claimed_job_ids(blocked_process.name)
        runner.kill_process(blocked_process.name)
    assert runner.get_transaction_status(blocked_process) == "aborted", (
        "The killed worker stored its batch."
    )
    runner.assert_jobs_reclaimed(batch)
    return (
        f"{blocked_process.name} died while storing a batch of {len(batch)}, "
        "and each was tried again"
    )


@register_fault
def freeze_worker(runner: FaultRunner) -> str:
    def freeze_scoring_worker() -> tuple[str, list[int]] | None:
        for name in filter(runner.get_claimed_job_ids, runner.scoring_worker_names):
            with ExitStack() as stack:
                stack.enter_context(runner.freeze_processes(name))
                time.sleep(0.1)  # Let an in-flight statement finish.
                if not runner.is_in_transaction(name) and (
                    batch := runner.get_claimed_job_ids(name)
                ):
                    runner.assert_jobs_reclaimed(batch)
                    return name, batch
        return None

    name, batch = runner.wait_until(freeze_scoring_worker, "a worker that is scoring")
    _wait_for_new_claims(runner, name)
    return f"{name} froze past its lease on a batch of {len(batch)}, lost it, and then carried on"


@register_fault
def freeze_in_transaction(runner: FaultRunner) -> str:
    with ExitStack() as stack:
        with runner.block_at_trap("storing a batch") as blocked_process:
            batch = runner.get_claimed_job_ids(blocked_process.name)
            stack.enter_context(runner.freeze_processes(blocked_process.name))
        assert runner.get_transaction_status(blocked_process) == "aborted", (
            "The frozen worker stored its batch."
        )
        runner.assert_jobs_reclaimed(batch)
    _wait_for_new_claims(runner, blocked_process.name)
    return (
        f"{blocked_process.name} froze with {len(batch)} jobs locked, lost them, "
        "and then carried on"
    )


@register_fault
def inject_poison(runner: FaultRunner) -> str:
    from grading.submissions.models import ScoringJob

    _, attempt, _ = (runner.students.submit_essay(text) for text in ("", POISON_TEXT, ""))
    job = ScoringJob.objects.filter(
        submission=runner.wait_until(lambda: attempt.submission_id, "a receipt")
    )
    runner.wait_until(job.filter(state="failed").exists, "the poisonous essay to fail")
    kill_count = runner.read_journal()[f"poisoned by {attempt.submission_id}"]
    assert kill_count, "The poisonous essay killed no worker."
    return f"an essay killed its worker {kill_count} times, and then failed: {job.get().error}"


@register_fault
def flush_redis(runner: FaultRunner) -> str:
    redis = runner.redis.client
    with runner.freeze_processes(*runner.scoring_worker_names):
        _wait_for_queued_messages(runner)
        lost_count, _, remaining_count = (
            redis.pipeline().llen("scoring").flushall().dbsize().execute()
        )
    assert lost_count and not remaining_count, "No message was lost."
    _wait_for_recovery(runner)
    return f"{lost_count} waiting messages were lost"


@register_fault
def restart_redis(runner: FaultRunner) -> str:
    initial_run_id = runner.redis.client.info()["run_id"]
    with runner.block_at_trap("storing a batch"):  # So that a message can't be acknowledged.
        runner.redis.stop()
    outage_attempts = [runner.students.submit_essay() for _ in range(3)]
    with runner.students.submission_lock:  # With no new essay to wake the workers, the sweep must.
        runner.wait_until(
            lambda: all(attempt.submission_id for attempt in runner.students.attempts), "receipts"
        )
        runner.redis.start()
        runner.wait_until_drained()
    assert runner.redis.client.info()["run_id"] != initial_run_id, "Redis wasn't restarted."
    _wait_for_new_claims(runner, *runner.scoring_worker_names)
    return (
        f"{len(outage_attempts)} or more essays were acknowledged with Redis down, "
        "and scored afterwards"
    )


@register_fault
def deliver_twice(runner: FaultRunner) -> str:
    redis = runner.redis.client
    with runner.freeze_processes(*runner.scoring_worker_names):
        _wait_for_queued_messages(runner)
        messages = redis.lrange("scoring", 0, -1)
        redis.lpush("scoring", *messages)
    ids = [json.loads(message)["headers"]["id"] for message in messages]
    runner.wait_until(
        lambda: all(runner.read_journal()[id] > 1 for id in ids), "each message to arrive twice"
    )
    return f"{len(ids)} messages each reached the workers twice"


@register_fault
def restart_postgres(runner: FaultRunner) -> str:
    start_time_query, failed_count = (
        "SELECT pg_postmaster_start_time()",
        runner.students.failed_request_count,
    )
    initial_start_time = runner.query_column(start_time_query)
    with runner.block_at_trap("storing a batch") as blocked_process:
        batch = runner.get_claimed_job_ids(blocked_process.name)
        connection.close()
        runner.postgres.stop()
    runner.wait_until(
        lambda: runner.students.failed_request_count > failed_count, "a request to fail"
    )
    runner.postgres.start()
    assert runner.query_column(start_time_query) != initial_start_time, (
        "PostgreSQL wasn't restarted."
    )
    runner.assert_jobs_reclaimed(batch)
    _wait_for_recovery(runner)
    failed_count = runner.students.failed_request_count - failed_count
    return f"it crashed under a batch of {len(batch)}; {failed_count} requests had to be repeated"


@register_fault
def kill_web(runner: FaultRunner) -> str:
    assert _kill_web(runner, "storing an essay") == "aborted", "Half a submission was stored."
    return "it died between storing an essay and committing, and the student sent it again"


@register_fault
def kill_web_after_commit(runner: FaultRunner) -> str:
    assert _kill_web(runner, "committing an essay") == "committed", "The essay wasn't stored."
    return "it stored an essay and died before the receipt, and the student sent it again"


@register_fault
def kill_outbox(runner: FaultRunner) -> str:
    sender_query = """SELECT holder FROM fault_claims AS claim JOIN partners_webhook AS hook
        ON (claim.job, claim.token) = (hook.id, hook.token) WHERE hook.key = %s"""
    receiver = runner.receiver
    with receiver.response_lock:
        key = min(runner.wait_until(receiver.pending_webhook_ids.copy, "a webhook"))
        (name,) = runner.query_column(sender_query, key)
        runner.kill_process(name)
    is_redelivered = lambda: any(keys.count(key) > 1 for keys in [*receiver.webhook_ids.values()])  # noqa: E731
    runner.wait_until(is_redelivered, "the webhook to arrive again")
    return f"{name} died waiting for a webhook's reply, and it went again under the same id"


def _kill_web(runner: FaultRunner, trap_name: str) -> str:
    failed_count = runner.students.failed_request_count
    with runner.block_at_trap(trap_name) as blocked_process:
        runner.kill_process(blocked_process.name)
    runner.wait_until(
        lambda: runner.students.failed_request_count > failed_count, "a request to be cut off"
    )
    outcome = runner.get_transaction_status(blocked_process)
    _wait_for_recovery(runner)
    return outcome


def _wait_for_queued_messages(runner: FaultRunner) -> None:
    runner.wait_until(lambda: runner.redis.client.llen("scoring") >= 3, "messages to pile up")


def _wait_for_new_claims(runner: FaultRunner, *names: str) -> None:
    initial_claim_counts = {name: runner.count_claims(name) for name in names}
    runner.wait_until(
        lambda: all(runner.count_claims(name) > initial_claim_counts[name] for name in names),
        f"{names} to work again",
    )


def _wait_for_recovery(runner: FaultRunner) -> None:
    with runner.students.submission_lock:
        runner.wait_until_drained()
