import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from grading.submissions import services
from grading.submissions.models import Draft, ScoringJob, Submission
from scorer.results import MAX_WORDS
from tests.support.fixtures import ESSAY


@pytest.fixture
def post_submission(api_client, student, assignment):
    def send_request(body, **headers):
        url = f"/api/v1/assignments/{assignment.pk}/submissions/"
        if isinstance(body, dict) and "file" in body:
            return api_client(student).post(url, body, headers=headers)
        body = body if isinstance(body, str) else json.dumps(body)
        return api_client(student).post(url, body, content_type="application/json", headers=headers)

    return send_request


def test_submit_stores_untrimmed_text_and_job(post_submission):
    response = post_submission({"text": f"\n  {ESSAY}\r\n "})
    assert (response.status_code, response.json()["status"]) == (201, "queued")
    assert ScoringJob.objects.get().submission.text == f"\n  {ESSAY}\r\n "


def test_submit_enqueue_failure_rolls_back(assignment, student, monkeypatch):
    monkeypatch.setattr(services, "enqueue_jobs", lambda jobs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        services.submit_essay(assignment, student, ESSAY)
    assert not Submission.objects.exists()


def test_submission_update_raises_type_error(submission):
    with pytest.raises(TypeError):
        submission.save()
    with pytest.raises(TypeError):
        submission.set_current(text="Something else")


def test_submit_replaces_nuls_and_lone_surrogates(post_submission):
    assert (
        post_submission({"text": "one\x00two \ud83d three"}).json()["text"]
        == "one\ufffdtwo \ufffd three"
    )


def test_submit_word_limit_is_inclusive(post_submission):
    assert post_submission({"text": "word " * MAX_WORDS}).status_code == 201
    assert "20,001 words" in post_submission({"text": "word " * (MAX_WORDS + 1)}).json()["detail"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"text": ""}, "empty"),
        ({"text": " \n\x00"}, "empty"),
        ({"text": "a" * 200_001}, "too_long"),
        ({"text": 5}, "invalid"),
        ({"text": None}, "invalid"),
        ({}, "invalid"),
        ([], "invalid"),
        ("null", "invalid"),
        ("{", "parse_error"),
        pytest.param("[" * 100_000, "parse_error", id="deep"),
    ],
)
def test_submit_invalid_body_returns_400(post_submission, body, code):
    response = post_submission(body)
    assert (response.status_code, response.json()["code"]) == (400, code)
    assert not Submission.objects.exists()


def test_submit_file_stores_text_and_original(post_submission):
    data = ESSAY.encode("utf-16")
    assert post_submission({"file": SimpleUploadedFile("mine.txt", data)}).json()["text"] == ESSAY
    submission = Submission.objects.get()
    with submission.original.open() as original:
        assert (submission.filename, original.read()) == ("mine.txt", data)


def test_submit_unreadable_file_returns_400(post_submission):
    response = post_submission({"file": SimpleUploadedFile("mine.exe", b"MZ\x00\x01\x02")})
    assert (response.status_code, response.json()["code"]) == (400, "unreadable")


def test_submit_repeated_key_is_idempotent_after_closing(post_submission, assignment):
    first_body = post_submission({"text": ESSAY}, idempotency_key="k").json()
    assignment.is_open = False
    assignment.save()
    retry_response = post_submission({"text": ESSAY}, idempotency_key="k")
    assert (retry_response.status_code, retry_response.json()) == (201, first_body)
    assert (
        post_submission({"text": "Other words"}, idempotency_key="k").json()["code"] == "key_reused"
    )
    assert post_submission({"text": ESSAY}, idempotency_key="new").json()["code"] == "closed"
    assert post_submission({"text": ESSAY}, idempotency_key="k" * 256).json()["code"] == "bad_key"
    assert ScoringJob.objects.count() == 1


def test_idempotency_key_is_scoped_to_student(assignment, student, classmate):
    submission = services.submit_essay(assignment, student, ESSAY, key="k")
    assert services.submit_essay(assignment, classmate, ESSAY, key="k") != submission


def test_submit_concurrent_requests_create_one_row_per_key(transactional_db, assignment, student):
    def submit_with_key(key):
        try:
            return services.submit_essay(assignment, student, ESSAY, key=key).attempt
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(submit_with_key, "aabbccdd")) == [1, 1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize(
    ("text", "is_open", "message"),
    [
        ("   ", True, "The essay is empty"),
        pytest.param("word " * (MAX_WORDS + 1), True, "The limit is 20,000 words", id="long"),
        (ESSAY, False, "This assignment is closed"),
    ],
)
def test_editor_rejected_essay_is_saved_as_draft(
    web_client, student, assignment, text, is_open, message
):
    assignment.is_open = is_open
    assignment.save()
    page = web_client(student).post(assignment.get_absolute_url(), {"text": text}, follow=True).text
    assert message in page and text.strip() in page and Draft.objects.get().text == text
    assert not Submission.objects.exists()


def test_editor_repeated_post_creates_one_attempt(web_client, student, assignment):
    client, url = web_client(student), assignment.get_absolute_url()
    texts = [ESSAY, ESSAY, f"{ESSAY}\x00"]
    first_url, repeated_url, edited_url = (client.post(url, {"text": text}).url for text in texts)
    assert first_url == repeated_url != edited_url
    assert "Your essay is submitted" in client.get(first_url).text


def test_editor_outsider_post_returns_404_with_text(web_client, outsider, assignment):
    response = web_client(outsider).post(assignment.get_absolute_url(), {"text": "<b>My words"})
    assert response.status_code == 404 and "&lt;b&gt;My words</textarea>" in response.text
    assert not Submission.objects.exists()
