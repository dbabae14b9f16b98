"""Factories for labeled essays with learnable scores, and for training runs."""

import csv
import io
import json
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from grading.reviews.labels import KINDS
from grading.reviews.services import save_review
from grading.submissions.services import submit_essay
from grading.training.datasets import add_table
from grading.training.models import ModelVersion, Run
from grading.training.runs import start_run
from tests.scorer import tiny_models
from tests.support.fixtures import create_user
from worker.tasks.scoring import score_next_batch
from worker.tasks.training import process_next_run

TEXT = next(tiny_models.generate_rows(1, seed=99))["text"]
SMALL_LSTM = {"embedding": 8, "units": 8, "hidden": 16, "length": 30, "rate": 0.02, "synonyms": 0}


def build_rows(count, seed=0):
    """Return `count` labeled table rows, two for each student."""
    indexed_rows = enumerate(tiny_models.generate_rows(count, seed))
    return [row | {"student": f"pupil-{seed}-{index // 2}"} for index, row in indexed_rows]


def build_csv_file(table, name="marked.csv"):
    text = io.StringIO()
    csv_writer = csv.DictWriter(text, list(table[0]))
    csv_writer.writeheader()
    csv_writer.writerows(table)
    return SimpleUploadedFile(name, text.getvalue().encode())


def create_reviewed_essays(assignment, teacher, table):
    """Submit the essays in `table` and review them before they are scored."""
    students = {
        name: create_user(name, assignment.course, "student")
        for name in {row["student"] for row in table}
    }
    essays = [submit_essay(assignment, students[row["student"]], row["text"]) for row in table]
    for essay, row in zip(essays, table, strict=True):
        save_review(essay, teacher, scores={name: row[name] for name in ("ideas", "style")})
    return essays


def enqueue_run(rubric, table=None, recipe="fit", **filters):
    rubric.refresh_from_db()
    run = Run(rubric=rubric, recipe=recipe, **{"kinds": list(KINDS), **filters})
    return start_run(run, [add_table(rubric, build_csv_file(table))] if table else [])


def execute_run(run):
    assert process_next_run()
    return Run.objects.get(pk=run.pk)


def train_model(rubric, table=None, recipe="fit", **filters):
    run = execute_run(enqueue_run(rubric, table, recipe, **filters))
    assert run.status == "Finished", run.log
    return run


def submit_and_get_version(assignment, student):
    """Submit and score an essay, and return its result's `model_version`."""
    essay = submit_essay(assignment, student, TEXT)
    score_all_batches()
    essay.refresh_from_db()
    return essay.result.model_version


def score_all_batches():
    while score_next_batch():
        pass


def get_admin_url(instance, page="change"):
    model = {"rubric": "activemodel"}.get(instance._meta.model_name, instance._meta.model_name)
    return reverse(f"admin:training_{model}_{page}", args=[instance.pk])


def download_bundle(client, version: ModelVersion):
    """Return the contents of the bundle of `version`, by file name."""
    response = client.get(get_admin_url(version, "download"))
    with zipfile.ZipFile(io.BytesIO(b"".join(response.streaming_content))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_lstm_recipe(directory, **settings):
    recipe = {"extends": "lstm-bundled", "lstm": SMALL_LSTM | settings}
    (directory / "lstm.json").write_text(json.dumps(recipe))
