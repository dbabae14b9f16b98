import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import reverse
from gunicorn.http.errors import InvalidChunkSize

from tests.support.fixtures import ESSAY


def build_files(count):
    return [SimpleUploadedFile(f"{index}.txt", b"Some words.") for index in range(count)]


@pytest.mark.parametrize(
    ("build_body", "status", "code", "message"),
    [
        (lambda: {"file": build_files(101)}, 400, "too_many", "too many files. Send at most 100"),
        (lambda: {"a": [""] * 1001}, 400, "too_many", "too many fields. Send at most 1,000"),
        (lambda: {"a": "a" * 12 * 2**20}, 413, "too_large", "too much text to send"),
    ],
)
def test_upload_over_limit_reports_limit(
    api_client, web_client, teacher, assignment, build_body, status, code, message
):
    response = api_client(teacher).post(
        f"/api/v1/assignments/{assignment.pk}/imports/", build_body()
    )
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert message in response.json()["detail"]
    url = reverse("imports:start", args=[assignment.course_id, assignment.pk])
    response = web_client(teacher).post(url, build_body())
    assert response.status_code == status and message in response.text


@pytest.mark.parametrize("path", ["/admin/accounts/user/", "/api/v1/courses/"])
def test_query_too_many_fields_reports_limit(admin_client, path):
    response = admin_client.get(f"{path}?{'a=1&' * 1001}")
    assert response.status_code == 400 and "too many fields" in response.text


def post_chunked(client, url, stream, content_type="application/json", *, is_terminated=True):
    environ = {"wsgi.input": stream, "wsgi.input_terminated": is_terminated}
    return client.generic(
        "POST", url, content_type=content_type, HTTP_TRANSFER_ENCODING="chunked", **environ
    )


@pytest.fixture
def submissions_url(assignment):
    return f"/api/v1/assignments/{assignment.pk}/submissions/"


@pytest.mark.parametrize("padding_size", [0, 200_000])
def test_chunked_json_is_read(api_client, student, submissions_url, padding_size):
    stream = io.BytesIO(b" " * padding_size + json.dumps({"text": ESSAY}).encode())
    assert post_chunked(api_client(student), submissions_url, stream).status_code == 201
    assert student.submissions.get().text == ESSAY


def test_chunked_upload_uses_view_limit(api_client, teacher, student, assignment):
    files = [
        SimpleUploadedFile("student.txt", ESSAY.encode()),
        SimpleUploadedFile("film.mov", bytes(12 * 2**20)),
    ]
    stream = io.BytesIO(encode_multipart(BOUNDARY, {"file": files}))
    url = f"/api/v1/assignments/{assignment.pk}/imports/"
    batch = post_chunked(api_client(teacher), url, stream, MULTIPART_CONTENT).json()
    assert (batch["ready"], batch["unreadable"]) == (1, 1)


def test_chunked_empty_body_is_read_as_empty(api_client, teacher, scored_submission):
    url = f"/api/v1/submissions/{scored_submission.pk}/release/"
    assert post_chunked(api_client(teacher), url, io.BytesIO()).json()["status"] == "released"


@pytest.mark.parametrize("content_type", ["application/json", MULTIPART_CONTENT])
def test_chunked_body_over_limit_returns_413(api_client, student, submissions_url, content_type):
    file = SimpleUploadedFile("a.txt", b"a" * 20 * 2**20)
    stream = io.BytesIO(encode_multipart(BOUNDARY, {"file": file}))
    response = post_chunked(api_client(student), submissions_url, stream, content_type)
    assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert stream.tell() < 12 * 2**20


@pytest.mark.parametrize("error", [InvalidChunkSize(b"x"), ConnectionResetError()])
def test_chunked_malformed_body_returns_400(api_client, student, submissions_url, error):
    class FailingStream(io.BytesIO):
        def read(self, size=-1):
            raise error

    response = post_chunked(api_client(student), submissions_url, FailingStream())
    assert response.status_code == 400 and "incomplete" in response.json()["detail"]


def test_chunked_body_unsupported_server_returns_411(api_client, student, submissions_url):
    response = post_chunked(
        api_client(student), submissions_url, io.BytesIO(b"{}"), is_terminated=False
    )
    assert (response.status_code, response.json()["code"]) == (411, "length_required")
