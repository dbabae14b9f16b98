"""Tests of bundle downloads and uploads."""

import html
import io
import json
import zipfile

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from grading.assignments.models import Rubric
from grading.assignments.rubrics.services import create_rubric
from grading.training.models import ModelVersion, Run
from grading.training.promotions import UNMEASURED_MESSAGE, check_promotion, promote_version
from scorer.bundles import BUNDLED_TERMS, MANIFEST_FILE, WEIGHTS_FILE
from tests.grading.reviews.factories import create_assignment
from tests.grading.training.factories import (
    build_rows,
    download_bundle,
    execute_run,
    get_admin_url,
    submit_and_get_version,
    train_model,
)

pytestmark = [pytest.mark.usefixtures("reader"), pytest.mark.slow]


@pytest.fixture
def ellipse_files(admin_client):
    return download_bundle(admin_client, ModelVersion.objects.get(bundle="ellipse"))


@pytest.fixture
def copied_rubric(teacher):
    """A teacher's copy of the default rubric."""
    return create_rubric(teacher, Rubric.objects.get(name="ellipse").definition)


def build_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def patch_json_file(files, name=MANIFEST_FILE, **changes):
    return files | {name: json.dumps(json.loads(files[name]) | changes)}


def post_bundle(client, rubric, content):
    data = {"rubric": rubric.pk, "file": SimpleUploadedFile("model.zip", content)}
    response = client.post(reverse("admin:training_modelversion_add"), data, follow=True)
    return html.unescape(response.text)


def test_uploaded_bundle_before_worker_check_is_not_promotable(
    ellipse_files, copied_rubric, course, student, admin_client, admin_user
):
    content = build_zip(patch_json_file(ellipse_files, terms="", summary="It is perfect."))
    post_bundle(admin_client, copied_rubric, content)
    version = copied_rubric.versions.get()
    assert "has yet to load it" in check_promotion(version).blocking_reason
    assert "here already" in post_bundle(admin_client, copied_rubric, content)

    assert execute_run(Run.objects.get()).status == "Finished"
    assert check_promotion(version).warnings == [UNMEASURED_MESSAGE]
    promote_version(version, admin_user, "It did well elsewhere.")
    copied_rubric.refresh_from_db()
    assert (copied_rubric.summary, copied_rubric.terms) == (UNMEASURED_MESSAGE, BUNDLED_TERMS)
    original_version = ModelVersion.objects.get(bundle="ellipse").version
    assert (
        submit_and_get_version(create_assignment(course, rubric=copied_rubric), student)
        == original_version
    )


def test_upload_invalid_bundle_shows_cause(
    ellipse_files, copied_rubric, custom_rubric, admin_client
):
    valid_zip, encoder_config_path = build_zip(ellipse_files), "encoder/encoder.json"
    for cause, content in {
        "can't be read": valid_zip[: len(valid_zip) // 2],
        "has no bundle.json": build_zip({"notes.txt": b"Hello"}),
        "has format 2": build_zip(patch_json_file(ellipse_files, format=2)),
        "bundle.json is not JSON": build_zip(
            ellipse_files | {MANIFEST_FILE: ellipse_files[MANIFEST_FILE][:99]}
        ),
        "heads.safetensors is missing or damaged": build_zip(
            ellipse_files | {WEIGHTS_FILE: b"\0" * 99}
        ),
        "not the encoder that the heads": build_zip(
            patch_json_file(ellipse_files, encoder_config_path, window=256)
        ),
    }.items():
        assert cause in post_bundle(admin_client, copied_rubric, content)
    assert "This rubric needs ideas (0 to 6 by 1)" in post_bundle(
        admin_client, custom_rubric, valid_zip
    )
    assert not ModelVersion.objects.filter(origin="uploaded").exists()
    assert not default_storage.exists("bundles")


def test_upload_untrusted_encoder_is_rejected(
    ellipse_files, copied_rubric, admin_client, monkeypatch
):
    monkeypatch.setattr(
        "grading.training.bundle_uploads.get_trusted_encoders", lambda: {("ours", "main")}
    )
    assert "only those that a recipe names: ours" in post_bundle(
        admin_client, copied_rubric, build_zip(ellipse_files)
    )


def test_promote_active_bundle_missing_from_storage_succeeds(
    custom_rubric, admin_user, admin_client
):
    missing_version = train_model(custom_rubric, build_rows(30)).candidate
    promote_version(missing_version, admin_user, "To begin with.")
    default_storage.delete(missing_version.file.name)
    page = admin_client.get(get_admin_url(missing_version, "download"), follow=True).text
    assert "isn't in storage" in html.unescape(page)
    run = train_model(custom_rubric, build_rows(30, 1))
    assert "isn't in storage" in run.parsed_comparison.caveat
    assert (
        promote_version(run.candidate, admin_user, "The other is gone.").replaced == missing_version
    )
