"""Create the fixtures in this directory with the code of release 0.2.0 (commit 464e0be).

Run it from an installed checkout of that commit, on Python 3.11. The essays are model-written and
their scores are model-labelled. The secrets belong to this throwaway installation alone.

    export TRAITMARK_HOME=NEW_DIRECTORY TRAITMARK_RUNTIME=openvino-float
    .venv/bin/traitmark migrate
    .venv/bin/python THIS_FILE OUTPUT_DIRECTORY
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "grading.settings"
sys.path.insert(0, str(Path.cwd()))
django.setup()

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.utils import timezone

import scorer
from grading.accounts.links import invite_teacher
from grading.accounts.models import User
from grading.accounts.services import issue_token
from grading.assignments.models import Assignment, Extension
from grading.assignments.rubrics.services import create_rubric
from grading.assignments.services import save_assignment
from grading.demo.services import install_demo, read_sample
from grading.fits.models import Fit, Refit
from grading.imports.services import start_import
from grading.lti.keys import key_set, rotate_key
from grading.partners.models import Partner
from grading.partners.services import issue_secrets, submit_on_behalf
from grading.reviews import blind
from grading.reviews import services as reviews
from grading.submissions import drafts, services
from grading.training.promotions import promote
from scorer.bundles import Bundle
from tests.grading.training.school import rows, trained, write_lstm_recipe
from tests.lms.school import School, deliver
from tests.lms.server import serving
from tests.lms.vendors import VENDORS
from tests.scorer import tiny
from worker.fitting import refit_next
from worker.scoring import score_next_batch

output_directory = Path(sys.argv[1])
settings.ALLOWED_HOSTS.append("testserver")


def run_workers():
    while score_next_batch() or (Refit.objects.update(next_try_at=timezone.now()) and refit_next()):
        pass


def run_command(name, *arguments):
    subprocess.run([Path(sys.executable).with_name(name), *arguments], check=True)


def create_assignment(title, rubric, **fields):
    return save_assignment(
        Assignment(course=course, title=title, prompt=essay_task.prompt, rubric=rubric, **fields)
    )


def create_upload(name):
    return SimpleUploadedFile(name, upload_text.encode())


credentials = install_demo()
admin, student, teacher = (
    User.objects.get(username=f"demo-{role}") for role in ("admin", "student", "teacher")
)
essay_task, story_task = Assignment.objects.order_by("pk")
course, ellipse = essay_task.course, essay_task.rubric
samples = list(essay_task.submissions.order_by("pk"))
stories = read_sample("stories")
upload_text = f"{samples[0].text}\r\n\r\nC’est tout — 😀"

# A model that is trained in the admin panel, promoted, and kept in storage.
trained_rubric = create_rubric(teacher, {"label": "Trained", "traits": tiny.RUBRIC["traits"]})
settings.RECIPES.mkdir()
write_lstm_recipe(settings.RECIPES, epochs=6)
promote(trained(trained_rubric, rows(120), "lstm").candidate, admin, "A fixture.")
trained_rubric.refresh_from_db()

points_traits = [
    {"name": name, "label": label, "min": 0, "max": maximum, "step": 1}
    for name, label, maximum in [
        ("ideas", "Idées", 10),
        ("style", "Style", 10),
        ("form", "Form", 5),
    ]
]
points_task = create_assignment(
    "Points", create_rubric(teacher, {"label": "Points", "traits": points_traits})
)
trained_task = create_assignment("Trained", trained_rubric)
practice_task = create_assignment("Practice", ellipse, feedback="instant")
anonymous_task = create_assignment("Anonymous", ellipse, anonymous=True)
blind_task = create_assignment("Blind", ellipse)
late_task = create_assignment(
    "Late", ellipse, due_at=timezone.now() - timedelta(hours=30), late_policy="penalise"
)
future_task = create_assignment("Later", ellipse, due_at=datetime(2099, 1, 1, tzinfo=UTC))
blind.set_sample(blind_task, 100)
partner = Partner.objects.create(name="Sample partner")
partner.courses.add(course)
issue_secrets(partner)

upload = services.submit_file(essay_task, student, create_upload("é essay.txt"))
student_tasks = [points_task, trained_task, practice_task, anonymous_task, blind_task, late_task]
own = {
    task: services.submit_essay(task, student, sample.text)
    for task, sample in zip(student_tasks, samples[1:], strict=False)
}
submit_on_behalf(partner, essay_task, student_id="s-1", text=samples[3].text)
run_workers()
for submission in [upload, *own.values(), *samples]:
    submission.refresh_from_db()

reviews.release(upload, teacher, scores={"grammar": 4.5}, comment="Très bien 😀")
services.ask_for_second_look(upload, student, "Why this score?")
reviews.release(own[points_task], teacher, scores={"ideas": 9, "style": 9, "form": 5})
reviews.release(own[late_task], teacher)
reviews.release(samples[0], teacher)
reviews.release(samples[1], teacher)
reviews.withdraw(samples[1], teacher)
reviews.save_review(samples[2], teacher, comment="Not released yet.")
reviews.rule(points_task, samples[3].student, teacher, "excused")
reviews.bank_comment(teacher, "Give each reason an example.")
drafts.save_draft(future_task, student, "Half a thought")
drafts.hold_upload(future_task, student, create_upload("held.txt"))
batch = start_import(future_task, teacher, [create_upload("demo-sample-1.txt")])
Extension.objects.create(assignment=future_task, student=student, extra_attempts=1)
course.sections.create(name="Period 1")
invite_teacher(name="Sample colleague")

# An LMS link, made by launches from the simulated Canvas, with one delivered grade.
rotate_key()
published_keys = key_set()
lms = School(VENDORS["canvas"], "client-1", lambda: published_keys)
with serving(lms.answer) as port:
    lms.url, lms.tool_url = f"http://127.0.0.1:{port}", "http://testserver"
    lms.connect()
    lms.link_assignment()
    lms_submission = lms.submit()
    run_workers()
    lms_submission.refresh_from_db()
    lms.release(lms_submission)
    deliver()
    assert lms.delivery().state == "delivered", lms.delivery()
credentials["lms-teacher"] = {"token": issue_token(lms.teacher)}
(settings.HOME / "demo.json").write_text(json.dumps(credentials))
run_workers()

own_paths = [f"submissions/{submission.pk}/" for submission in (upload, *own.values())]
proposed = list(story_task.submissions.filter(review=None).order_by("pk"))
assert all(submission.result.is_proposal for submission in proposed)

# Essays that are queued at the upgrade. Each has the text of one that is already scored.
rescored = [
    (future_task, samples[4]),
    (trained_task, own[trained_task]),
    (story_task, proposed[0]),
]
queued = []
for task, twin in rescored:
    twin.refresh_from_db()
    author = twin.student
    queued.append(
        {
            "assignment": task.pk,
            "submission": services.submit_essay(task, author, twin.text).pk,
            "model_version": twin.result.model_version,
            "traits": twin.result.traits,
        }
    )

paths_by_role = {
    "student": [
        *own_paths,
        f"assignments/{future_task.pk}/draft/",
        f"courses/{course.pk}/progress/",
        f"submissions/{upload.pk}/second-looks/",
    ],
    "teacher": [
        *own_paths,
        *(f"submissions/{submission.pk}/" for submission in [*samples[:4], *proposed[:3]]),
        *(f"submissions/{submission.pk}/reviews/" for submission in (upload, *samples[:3])),
        *(
            f"assignments/{task.pk}/students/"
            for task in (essay_task, story_task, points_task, late_task)
        ),
        f"imports/{batch.pk}/items/",
        "assignments/",
        "courses/",
    ],
    "lms-teacher": [
        f"submissions/{lms_submission.pk}/",
        f"assignments/{lms.assignment.pk}/students/",
    ],
}
answers = []
for role, paths in paths_by_role.items():
    client = Client(headers={"Authorization": f"Token {credentials[role]['token']}"})
    for path in paths:
        response = client.get(f"/api/v1/{path}")
        assert response.status_code == 200, path
        answers.append({"role": role, "path": path, "answer": response.json()})

record = {
    "answers": answers,
    "original": {"submission": upload.pk, "text": upload_text},
    "queued": queued,
    "fits": list(Fit.objects.values("pk", "footing")),
}
(settings.HOME / "record.json").write_text(json.dumps(record))
shutil.rmtree(settings.HOME / "queue", ignore_errors=True)
connection.cursor().execute("VACUUM")
connection.close()
run_command("traitmark", "backup", output_directory / "backup.zip")
shutil.make_archive(output_directory / "home", "zip", settings.HOME)

# Bundles from the command line, with their results for three texts.
with tempfile.TemporaryDirectory() as scratch:
    trait_names = [trait.name for trait in story_task.spec.traits]
    table = tiny.write_table(
        Path(scratch, "stories.csv"),
        (
            {"text": story["text"], **dict(zip(trait_names, story["scores"], strict=True))}
            for story in stories["stories"]
        ),
    )
    rubric, recipe = Path(scratch, "rubric.json"), Path(scratch, "recipe.json")
    rubric.write_text(story_task.spec.model_copy(update={"name": "story"}).model_dump_json())
    encoder = {"layers": 1, "taps": [1], "adapters": {"rank": 2, "first_layer": 1}, "tagger": None}
    recipe.write_text(json.dumps({"extends": "adapters", "validation": 0.2, "encoder": encoder}))
    fit_options = ["--rubric", rubric, "--out", output_directory / "fitted"]
    run_command("traitmark-scorer", "fit", table, *fit_options)
    train_options = ["--rubric", rubric, "--recipe", recipe, "--out", output_directory / "trained"]
    rubric.write_text(json.dumps(tiny.RUBRIC))
    tiny.write_table(table, tiny.rows(80))
    run_command("traitmark-scorer", "train", table, *train_options)

texts = [samples[0].text, stories["stories"][1]["text"], stories["stories"][2]["text"]]
models = {}
for name in ("fitted", "trained"):
    bundle = Bundle.find(output_directory / name)
    models[name] = {
        "version": bundle.version,
        "encoder": bundle.encoder.fingerprint,
        "estimates": [
            {trait: value.estimate for trait, value in result.traits.items()}
            for result in scorer.load(bundle.path, feedback=False).score(texts)
        ],
    }
bundles_record = json.dumps({"texts": texts, "models": models}, indent=1)
(output_directory / "bundles.json").write_text(bundles_record + "\n")
