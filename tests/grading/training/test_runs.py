"""In-process tests of the training task. tests/end_to_end covers killed workers."""

import numpy as np
import pytest
from django.conf import settings as live_settings
from safetensors.numpy import load

from grading.jobs import services
from grading.training import progress
from grading.training.models import ModelVersion, Run, RunExample
from grading.training.promotions import promote_version
from scorer.bundles import BUNDLED_TERMS, WEIGHTS_FILE
from scorer.lstm.tokenizer import Vocabulary
from scorer.progress import ProgressUpdate
from tests.grading.training.factories import (
    build_rows,
    create_reviewed_essays,
    download_bundle,
    enqueue_run,
    execute_run,
    get_admin_url,
    score_all_batches,
    submit_and_get_version,
    train_model,
    write_lstm_recipe,
)
from tests.scorer import tiny_models
from tests.scorer.training.test_train import FAST_TUNING_CONFIG, SMALL_ADAPTERS
from tests.support.fixtures import create_user
from worker.tasks.training import process_next_run

pytestmark = [pytest.mark.usefixtures("reader"), pytest.mark.slow]


def patch_progress_callback(monkeypatch, callback):
    report = progress.ProgressReporter.__call__

    def report_and_call(self, step):
        report(self, step)
        callback(step)

    monkeypatch.setattr(progress.ProgressReporter, "__call__", report_and_call)


def list_working_data():
    directories = (live_settings.HOME / "training", live_settings.MEDIA_ROOT / "checkpoints")
    return [
        *RunExample.objects.all(),
        *(path for directory in directories for path in directory.glob("*")),
    ]


@pytest.mark.parametrize("recipe", Run.Recipe.values)
def test_run_each_recipe_produces_model_without_personal_data(
    recipe,
    recipes_directory,
    custom_assignment,
    student,
    admin_user,
    admin_client,
    reader,
    tmp_path,
    monkeypatch,
):
    monkeypatch.setenv("TRAITMARK_CACHE", str(tmp_path / "cache"))
    if recipe == "paper":
        encoder = tiny_models.write_encoder(tmp_path / "encoder", "deberta-v2")
        tiny_models.write_recipe(
            recipes_directory / "paper.json", "paper", encoder, tune=FAST_TUNING_CONFIG
        )
    elif recipe == "adapters":
        encoder = tiny_models.write_encoder(tmp_path / "encoder", "roberta")
        tiny_models.write_recipe(
            recipes_directory / "adapters.json", "adapters", encoder, spec=SMALL_ADAPTERS
        )
    write_lstm_recipe(recipes_directory, epochs=15, patience=15, batch=16)
    create_user("quentin")
    table = build_rows(100 if recipe == "fit" else 200)
    table[0]["text"] += " Zanzibar"
    table[1]["text"] += " Zanzibar"
    for row in table[::5]:
        row["text"] += " Quentin"

    run = train_model(custom_assignment.rubric, table, recipe)
    assert run.parsed_comparison.measures["qwk"].value > 0.3
    assert run.parsed_comparison.trained_on + run.parsed_comparison.candidate.compared == len(table)
    assert ("Validation loss" in admin_client.get(get_admin_url(run)).text) == (recipe != "fit")
    assert not list_working_data()

    files = download_bundle(admin_client, run.candidate)
    for private_text in (
        "Zanzibar",
        "Quentin",
        "pupil-",
        "marked.csv",
        *(row["text"][:30] for row in table),
    ):
        assert not any(private_text.encode() in content for content in files.values())
    if recipe == "lstm":
        assert "because" in Vocabulary.from_array(load(files[WEIGHTS_FILE])["vocabulary"]).words

    promote_version(run.candidate, admin_user)
    assert submit_and_get_version(custom_assignment, student) == run.candidate.version
    assert custom_assignment.submissions.get().result.vector_encoder == reader.encoder.fingerprint
    custom_assignment.rubric.refresh_from_db()
    assert custom_assignment.rubric.terms and (custom_assignment.rubric.terms == BUNDLED_TERMS) == (
        recipe == "fit"
    )


def test_run_reviews_and_table_reuses_vectors_and_reports_sources(
    custom_assignment, teacher, admin_client, monkeypatch
):
    create_reviewed_essays(custom_assignment, teacher, build_rows(24))
    score_all_batches()
    steps = []
    patch_progress_callback(monkeypatch, steps.append)
    run = train_model(custom_assignment.rubric, build_rows(16, 1))

    kinds = run.parsed_comparison.kinds
    assert sum(kinds.values()) == 10 and kinds.keys() <= {"blind", "uploaded"}
    (encoded_count,) = {step.total for step in steps if step.stage == "Encoding essays"}
    assert encoded_count == 16 - kinds.get("uploaded", 0)
    assert run.parsed_comparison.label_sources in run.candidate.parsed_manifest.summary
    for page in (get_admin_url(run), get_admin_url(run.candidate), get_admin_url(run, "report")):
        assert run.parsed_comparison.label_sources in admin_client.get(page).text


@pytest.mark.parametrize(
    ("corrupt_row", "cause"),
    [
        (lambda index: {"ideas": 3}, "Every essay has 3 for 'ideas'"),
        (lambda index: {"style": ""} if index % 8 else {}, "at least 20 scored essays"),
        (lambda index: {"student": "one"}, "Add essays by more students"),
    ],
)
def test_run_unusable_data_fails_with_cause(corrupt_row, cause, custom_rubric, admin_client):
    run = execute_run(
        enqueue_run(
            custom_rubric, [row | corrupt_row(index) for index, row in enumerate(build_rows(40))]
        )
    )
    assert run.status == "Failed" and cause in run.error
    assert "The active model is untouched" in admin_client.get(get_admin_url(run)).text
    assert not custom_rubric.versions.exists() and not list_working_data()


def test_cancel_queued_run_prevents_execution(custom_rubric, admin_client):
    run = enqueue_run(custom_rubric, build_rows(30))
    assert "Cancelled" in admin_client.post(get_admin_url(run, "cancel"), follow=True).text
    assert not process_next_run()
    assert "has ended already" in admin_client.post(get_admin_url(run, "cancel"), follow=True).text


@pytest.mark.parametrize("stage", ["Training the LSTM", "Storing the candidate"])
def test_cancel_running_run_deletes_working_data(
    stage,
    custom_rubric,
    recipes_directory,
    admin_client,
    monkeypatch,
    caplog,
    django_capture_on_commit_callbacks,
):
    write_lstm_recipe(recipes_directory, epochs=2)
    run = enqueue_run(custom_rubric, build_rows(70), "lstm")

    def cancel_at_stage(step):
        if step.stage == stage:
            assert stage in admin_client.get(get_admin_url(run)).text
            with django_capture_on_commit_callbacks(execute=True):
                admin_client.post(get_admin_url(run, "cancel"))

    patch_progress_callback(monkeypatch, cancel_at_stage)
    assert execute_run(run).status == "Cancelled"
    assert not custom_rubric.versions.exists() and not list_working_data()
    assert not list(live_settings.MEDIA_ROOT.glob("bundles/*")) and "Traceback" not in caplog.text


def test_retry_failed_run_resumes_from_checkpoint(
    custom_rubric, recipes_directory, admin_client, monkeypatch
):
    write_lstm_recipe(recipes_directory, epochs=4, patience=4)
    monkeypatch.setattr("grading.training.checkpoints.SAVE_INTERVAL_FACTOR", 0)
    uninterrupted_run = train_model(custom_rubric, build_rows(70), "lstm")
    version = uninterrupted_run.candidate.version
    admin_client.post(get_admin_url(uninterrupted_run.candidate, "delete"), {"post": "yes"})
    assert (
        admin_client.get(get_admin_url(uninterrupted_run)).status_code == 200
        and not custom_rubric.versions.exists()
    )

    def run_out_of_memory(step):
        if step.losses and step.done == step.total // 2:
            raise MemoryError("It quotes an essay.")

    patch_progress_callback(monkeypatch, run_out_of_memory)
    run = execute_run(enqueue_run(custom_rubric, build_rows(70), "lstm"))
    assert "MemoryError" in run.error and "quotes" not in run.error + run.log
    admin_client.post(get_admin_url(run, "retry"))
    run = execute_run(run)
    assert "Resumed from its checkpoint" in run.log
    assert ModelVersion.objects.get(rubric=custom_rubric).version == version
    losses = [
        [point["losses"]["validation"] for point in finished_run.curves]
        for finished_run in (run, uninterrupted_run)
    ]
    np.testing.assert_allclose(*losses)


def test_remaining_time_resumed_run_uses_current_attempt_rate(
    custom_rubric, admin_client, monkeypatch
):

    enqueue_run(custom_rubric, build_rows(30))
    (run,) = services.claim_jobs(Run.get_due_jobs())
    clock = iter([0, 60])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": clock.__next__}))
    report = progress.ProgressReporter(run)
    report(ProgressUpdate("Training", 500, 1000))
    report(ProgressUpdate("Training", 520, 1000))
    page = admin_client.get(get_admin_url(run)).text
    assert "520 of 1,000" in page and "About 24\xa0minutes left" in page
