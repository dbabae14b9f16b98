"""Tests for diffs, score history and regrade requests."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from grading.reviews.releases import release_review
from grading.submissions.diff import compute_diff
from grading.submissions.models import Submission, has_open_regrade_request
from grading.submissions.services import submit_essay
from tests.support.fixtures import ESSAY, score_queued_submissions

TEXTS = st.lists(st.sampled_from(["a", "b", "c", "<d>", "é\n"]), max_size=30).map(" ".join)


@given(TEXTS, TEXTS)
def test_diff_chunks_reconstruct_both_texts(old_text, new_text):
    chunks = compute_diff(old_text, new_text).pieces
    assert "".join(chunk["kept"] + chunk["added"] for chunk in chunks) == new_text
    assert (
        " ".join(f"{chunk['kept']} {chunk['removed']}" for chunk in chunks).split()
        == old_text.split()
    )


def test_diff_coincidental_match_does_not_split_chunk():
    (chunk,) = compute_diff(
        "So we all like the long summer days", "So nobody here wants the early bell now"
    ).pieces
    assert (chunk["kept"], chunk["removed"]) == ("So ", "we all like the long summer days")


def test_diff_page_shows_only_released_scores(
    api_client, web_client, scored_submission, student, teacher
):
    release_review(scored_submission, teacher)
    second_attempt = submit_essay(
        scored_submission.assignment, student, ESSAY.replace("learns", "<b>learn")
    )
    score_queued_submissions(4)
    url = f"{second_attempt.get_absolute_url()}changes/"
    page = web_client(student).get(url).text
    assert "<del>learns</del> <ins>&lt;b&gt;learn</ins> more" in page and "Up 1" not in page
    release_review(second_attempt, teacher)
    assert web_client(student).get(url).text.count("Up 1") == 6
    body = api_client(student).get(f"/api/v1/submissions/{second_attempt.pk}/changes/").json()
    assert (body["earlier"], body["words_added"], body["words_removed"]) == (
        scored_submission.pk,
        1,
        1,
    )


def test_progress_page_shows_only_own_visible_scores(
    api_client, web_client, assignment, student, classmate, teacher
):
    client, url = web_client(student), reverse("submissions:progress", args=[assignment.course_id])
    assert "once you have feedback" in client.get(url).text
    query_counts = []
    for author, score in ((student, 2), (classmate, 5), (student, 3.5)):
        submission = submit_essay(assignment, author, ESSAY)
        score_queued_submissions(score)
        release_review(submission, teacher)
        with CaptureQueriesContext(connection) as queries:
            client.get(url)
        query_counts.append(len(queries))
    submit_essay(assignment, student, ESSAY)
    score_queued_submissions(1)
    page = client.get(url).text
    assert (
        "Grammar, oldest first: 2, 3.5" in page and "Up 1.5" in page and len(set(query_counts)) == 1
    )
    assert "Cohesion (how your ideas connect)" in page
    assert "Syntax (how you build sentences)" in client.get(assignment.get_absolute_url()).text
    entries = (
        api_client(student)
        .get(f"/api/v1/courses/{assignment.course_id}/progress/")
        .json()["results"]
    )
    assert [entry["overall"] for entry in entries] == [2, 3.5]


@pytest.fixture
def request_regrade(api_client, scored_submission, student):
    url = f"/api/v1/submissions/{scored_submission.pk}/second-looks/"
    return lambda message="Why a 3?", user=student: api_client(user).post(url, {"message": message})


def has_open_request():
    return Submission.objects.filter(has_open_regrade_request()).exists()


def test_regrade_request_is_created_and_answered_once(
    request_regrade, api_client, web_client, scored_submission, student, teacher
):
    assert request_regrade().status_code == 409
    release_review(scored_submission, teacher)
    assert request_regrade(user=teacher).status_code == 403
    assert request_regrade("x" * 2_001).json()["code"] == "too_long"
    regrade_request = request_regrade().json()
    assert regrade_request["open"] and has_open_request() and request_regrade().status_code == 409

    url = f"/api/v1/submissions/{scored_submission.pk}/second-looks/{regrade_request['id']}/reply/"
    assert api_client(student).post(url, {"reply": "A 5."}).status_code == 403
    assert api_client(teacher).post(url, {"reply": "<i>It stands."}).json()["open"] is False
    assert api_client(teacher).post(url, {"reply": "Or not."}).json()["code"] == "answered"
    assert (
        "&lt;i&gt;It stands." in web_client(student).get(scored_submission.get_absolute_url()).text
    )
    assert not has_open_request()


def test_regrade_request_closes_on_release_and_is_limited_to_three(
    request_regrade, scored_submission, teacher
):
    release_review(scored_submission, teacher)
    for index in range(3):
        assert request_regrade().status_code == 201
        release_review(scored_submission, teacher, comment=f"Look {index}.")
        assert not has_open_request()
    assert "3 times" in request_regrade().json()["detail"]
