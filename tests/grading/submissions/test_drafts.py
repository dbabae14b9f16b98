import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from grading.core.device_storage import get_device_secrets
from grading.submissions.models import Draft, PendingUpload, Submission
from grading.submissions.services import submit_essay
from tests.support.fixtures import ESSAY


@pytest.fixture
def get_url(assignment):
    return lambda name: reverse(f"submissions:{name}", args=[assignment.course_id, assignment.pk])


@pytest.fixture
def post_draft(web_client, student, get_url):
    def send_request(text, revision, replaces="", sender=student):
        data = {"text": text, "revision": revision, "replaces": replaces, "owner": student.pk}
        return web_client(sender).post(get_url("draft"), data)

    return send_request


def test_draft_is_visible_only_to_its_student(
    post_draft, get_url, web_client, api_client, assignment, student, classmate, teacher
):
    post_draft("Half a thought", "r1")
    assert "Half a thought</textarea>" in web_client(student).get(get_url("write")).text
    assert "Half a thought" not in web_client(classmate).get(get_url("write")).text
    for user, text in ((student, "Half a thought"), (classmate, ""), (teacher, "")):
        assert (
            api_client(user).get(f"/api/v1/assignments/{assignment.pk}/draft/").json()["text"]
            == text
        )
    keys = [get_device_secrets(assignment.pk, user).values() for user in (student, classmate)]
    assert len({*keys[0], *keys[1]}) == 4


def test_autosave_different_user_returns_409(post_draft, classmate):
    assert post_draft("Mine", "r1", sender=classmate).status_code == 409
    assert not Draft.objects.exists()


def test_autosave_unknown_revision_does_not_overwrite(post_draft):
    assert post_draft("From the laptop", "a1").status_code == 200
    assert post_draft("From the phone", "b1").json()["other"] == {
        "text": "From the laptop",
        "revision": "a1",
    }
    assert post_draft("From the laptop, more", "a3", replaces="a1 a2").status_code == 200
    assert post_draft("Overtaken on its way", "a2", replaces="a1").status_code == 409
    assert "limit" in post_draft("x" * 200_001, "a4", replaces="a3").json()["detail"]
    assert Draft.objects.get().text == "From the laptop, more"


def test_draft_api_stale_revision_is_rejected(api_client, student, assignment):
    def put_draft(**body):
        return api_client(student).put(
            f"/api/v1/assignments/{assignment.pk}/draft/", body, format="json"
        )

    revision = put_draft(text="One").json()["revision"]
    assert put_draft(text="Two", revision=revision).status_code == 200
    assert put_draft(text="Three", revision=revision).json()["code"] == "stale"


def test_submit_deletes_only_matching_draft(post_draft, get_url, web_client, assignment, student):
    post_draft(ESSAY, "r1")
    submit_essay(assignment, student, "Something from a file")
    client = web_client(student)
    assert "from a file</textarea>" in client.get(get_url("write")).text
    restore_response = client.post(get_url("draft-versions"), {"restore": "draft"}, follow=True)
    assert f"{ESSAY}</textarea>" in restore_response.text
    client.post(get_url("write"), {"text": ESSAY.replace("\n", "\r\n")})
    assert not Draft.objects.exists()


@pytest.mark.parametrize("is_allowed", [True, False])
def test_editor_spellcheck_matches_assignment_setting(web_client, student, assignment, is_allowed):
    assignment.spellcheck, assignment.reference = is_allowed, "The model answer."
    assignment.save()
    page = web_client(student).get(assignment.get_absolute_url()).text
    assert ('spellcheck="false" autocorrect="off"' in page) is not is_allowed
    assert assignment.reference not in page


def test_upload_requires_preview_and_confirmation(get_url, web_client, student):
    client = web_client(student)

    def preview_file(name, data):
        page = client.post(
            get_url("upload"), {"file": SimpleUploadedFile(name, data)}, follow=True
        ).text
        return page, re.findall(r'name="revision" value="(\w+)"', page)

    _, old_revision = preview_file("old.txt", b"An older file")
    page, revision = preview_file("mine.html", b"<p>Read <b>me</b> &lt;i&gt;</p>")
    assert "Read me &lt;i&gt;" in page and not Submission.objects.exists()
    assert "old Word document" in preview_file("mine.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")[0]
    assert (
        "has been replaced"
        in client.post(get_url("upload"), {"revision": old_revision}, follow=True).text
    )
    first_url, repeated_url = (
        client.post(get_url("upload"), {"revision": revision}).url for _ in range(2)
    )
    assert first_url == repeated_url and not PendingUpload.objects.exists()

    download = client.get(f"{first_url}original/")
    assert download.getvalue() == b"<p>Read <b>me</b> &lt;i&gt;</p>"
    assert download["Content-Disposition"] == 'attachment; filename="mine.html"'
    assert download["Content-Type"] == "application/octet-stream"


def test_file_preview_api_stores_nothing(api_client, student, assignment):
    file = SimpleUploadedFile("mine.txt", "Café talk".encode("cp1252"))
    response = api_client(student).post(
        f"/api/v1/assignments/{assignment.pk}/preview/", {"file": file}
    )
    assert response.json() == {"text": "Café talk", "word_count": 2}
    assert not (Submission.objects.exists() or PendingUpload.objects.exists())
