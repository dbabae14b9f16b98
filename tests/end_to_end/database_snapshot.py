"""Functions that `traitmark shell` runs in an installation, to populate it or dump its data."""

import hashlib
import json
import shutil
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import FileField
from safetensors.numpy import load_file, save_file

from grading.accounts.models import User
from grading.accounts.tokens import issue_token
from grading.assignments.models import Assignment, Rubric
from grading.assignments.services import save_assignment
from grading.courses.services import create_course
from grading.lti.keys import rotate_key
from grading.lti.models import Registration
from grading.operations.demo.services import install_demo
from grading.reviews.releases import release_review
from grading.submissions.models import Submission
from grading.submissions.services import submit_essay
from grading.training.model_registry import build_model_version, stage_bundle_file
from grading.training.models import ModelVersion
from scorer.bundles import WEIGHTS_FILE, Bundle
from tests.support.fixtures import ESSAY, create_user, score_queued_submissions

UNREFERENCED_FILE = "deep/in/folders/é.bin"


def populate_installation():
    install_demo()
    rotate_key()
    Registration.objects.create(name="Our LMS", product="moodle")
    original = ContentFile(ESSAY.encode(), "essay.txt")
    student, teacher = (
        User.objects.get(username=f"demo-{role}") for role in ("student", "teacher")
    )
    submission = submit_essay(Assignment.objects.earliest("pk"), student, ESSAY, original=original)
    score_queued_submissions()
    release_review(Submission.objects.get(pk=submission.pk), teacher, comment="Très bien 😀")
    default_storage.save(UNREFERENCED_FILE, ContentFile(bytes(range(256))))


def create_course_data():
    """Create a teacher, a student, assignment 1, and the tokens that `Installation.api` reads."""
    course = create_course(title="Writing 9")
    users = {role: create_user(role, course, role) for role in ("teacher", "student")}
    rubric = Rubric.objects.get(name="ellipse")
    save_assignment(Assignment(course=course, title="A later bell", prompt="Nine?", rubric=rubric))
    tokens = {role: {"token": issue_token(user)} for role, user in users.items()}
    (settings.HOME / "demo.json").write_text(json.dumps(tokens))


def create_course_data_with_stored_model():
    """Create course data whose model is a modified bundle that exists only in the storage."""
    bundle_directory = Path(shutil.copytree(Bundle.find("ellipse").path, "changed"))
    weights = load_file(bundle_directory / WEIGHTS_FILE)
    save_file(
        {name: values * 1.01 for name, values in weights.items()}, bundle_directory / WEIGHTS_FILE
    )
    rubric, bundle = Rubric.objects.get(name="ellipse"), Bundle(bundle_directory)
    version = build_model_version(rubric, bundle, ModelVersion.Origin.UPLOADED)
    with stage_bundle_file(version, bundle):
        version.save()
    shutil.rmtree(bundle_directory)
    Rubric.objects.filter(pk=rubric.pk).update(bundle=version.bundle)
    create_course_data()
    Path("version").write_text(version.version)


def dump_contents():
    """Write all data to `contents.json` through the current models, independently of backups."""
    contents, file_names = {"secret key": settings.SECRET_KEY}, [UNREFERENCED_FILE]
    for model in apps.get_models(include_auto_created=True):
        rows = list(model._base_manager.values())
        contents[model._meta.label] = sorted(
            json.dumps(row, sort_keys=True, default=str) for row in rows
        )
        for field in model._meta.fields:
            if isinstance(field, FileField):
                file_names += [row[field.name] for row in rows if row[field.name]]
    for name in file_names:
        with default_storage.open(name) as file:
            contents[name] = hashlib.file_digest(file, "sha256").hexdigest()
    Path("contents.json").write_text(json.dumps(contents))
