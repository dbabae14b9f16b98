"""With PostgreSQL, Redis and real workers, a run executes once despite worker failures."""

import signal

import pytest
from django.conf import settings
from django.db import connection

from grading.assignments.rubrics.services import create_rubric
from grading.submissions.services import submit_essay
from grading.training.runs import cancel_run
from tests.grading.training.factories import build_rows, enqueue_run, write_lstm_recipe
from tests.scorer import tiny_models
from tests.support.fixtures import ESSAY
from tests.support.installation import temporary_installation
from tests.support.servers import wait_until

UNLIMITED_EPOCHS = 10**6
SHORT_TIMEOUT_WORKER_SCRIPT = """
from worker.app import app
from worker.__main__ import main

app.conf.broker_transport_options["visibility_timeout"] = 1
main()
"""


@pytest.fixture
def shared_installation(transactional_db, postgres, redis, tmp_path):
    """An installation that shares the test's database and files."""
    environment = {
        "DATABASE_URL": postgres.get_url(connection.settings_dict["NAME"]),
        "REDIS_URL": redis.url,
        "TRAITMARK_HOME": str(settings.HOME),
        "TRAITMARK_RECIPES": str(tmp_path),
        "TRAITMARK_LEASE_SECONDS": "6",
        "TRAITMARK_SWEEP_SECONDS": "1",
    }
    with temporary_installation(tmp_path, **environment) as installation:
        yield installation


def test_long_run_executes_once_alongside_scoring_and_survives_worker_restarts(
    shared_installation, redis, assignment, teacher, student
):
    def start_worker():
        return shared_installation.spawn_command(
            "python", "-c", SHORT_TIMEOUT_WORKER_SCRIPT, "training"
        )

    def wait_until_run(run, predicate, description):
        def is_condition_met():
            run.refresh_from_db()
            assert run.state != "failed", run.log
            return predicate()

        wait_until(is_condition_met, description, 900, 0.2)

    custom_rubric = create_rubric(
        teacher, {"label": "Story", "traits": tiny_models.RUBRIC["traits"]}
    )
    write_lstm_recipe(
        shared_installation.directory, epochs=UNLIMITED_EPOCHS, patience=UNLIMITED_EPOCHS
    )
    canceled_run, run = (
        enqueue_run(custom_rubric, build_rows(200, seed), "lstm") for seed in (1, 2)
    )
    first_worker = start_worker()
    shared_installation.spawn_command("traitmark-worker", "scoring")
    shared_installation.spawn_command("traitmark", "sweep")

    # Scoring continues during a run, and canceling the run frees its worker.
    wait_until_run(canceled_run, lambda: canceled_run.curves, "an epoch")
    submission = submit_essay(assignment, student, ESSAY)
    wait_until(submission.results.exists, "scoring", 900, 0.2)
    cancel_run(canceled_run)
    wait_until_run(run, lambda: run.checkpoints and len(run.curves) > 1, "a checkpoint")

    # After the visibility timeout, the message is redelivered to a second worker, which cannot
    # claim the run.
    (message,) = (tag for tag, body in redis.client.hgetall("unacked").items() if b"train" in body)
    lease_until = run.lease_until
    second_worker = start_worker()
    wait_until(lambda: not redis.client.hexists("unacked", message), "redelivery", 900, 0.2)
    wait_until(lambda: not redis.client.llen("training"), "the second worker", 900, 0.2)
    wait_until_run(
        run, lambda: (run.lease_until - lease_until).total_seconds() > 6, "a whole lease"
    )
    assert (run.attempts, run.log.count("Started."), "Resumed" in run.log) == (1, 1, False)

    # After SIGKILL the lease expires. After SIGTERM the worker requeues the run.
    first_worker.kill()
    wait_until_run(run, lambda: "Losses" in run.log.partition("Resumed")[2], "a resumption")
    second_worker.send_signal(signal.SIGTERM)
    second_worker.wait(900)
    run.refresh_from_db()
    assert (run.status, run.attempts) == ("Waiting", 0)

    write_lstm_recipe(
        shared_installation.directory, epochs=len(run.curves) + 1, patience=UNLIMITED_EPOCHS
    )
    start_worker()
    wait_until_run(run, lambda: run.has_ended, "the end")
    assert (run.status, run.log.count("Resumed from its checkpoint")) == ("Finished", 2)
    assert run.log.count(f"Step {run.curves[0]['step']} of") == 1
    assert list(custom_rubric.versions.all()) == [run.candidate]
    canceled_run.refresh_from_db()
    assert (canceled_run.status, canceled_run.candidate) == ("Cancelled", None)
