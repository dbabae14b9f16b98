import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grading.core.models import SiteSettings
from grading.reviews.releases import release_review, withdraw_release
from grading.reviews.services import save_review
from grading.submissions.rendering import annotate_essay
from scorer.advisories import student_advice
from tests.support.fixtures import ADVISORY_MESSAGE, build_scorer_result, score_queued_submissions


def test_submission_api_teacher_gets_full_result(api_client, teacher, scored_submission):
    body = api_client(teacher).get(f"/api/v1/submissions/{scored_submission.pk}/").json()
    assert body["result"] == build_scorer_result(scored_submission).model_dump()
    assert (body["status"], body["model_version"]) == ("scored", "test-version")
    assert (bytes(scored_submission.result.vector), scored_submission.result.vector_encoder) == (
        b"\x00\x3c",
        "test",
    )


def test_student_feedback_before_release_is_hidden(
    api_client, web_client, student, teacher, scored_submission
):
    save_review(scored_submission, teacher, comment="Not ready yet.")
    body = api_client(student).get(f"/api/v1/submissions/{scored_submission.pk}/").json()
    assert (body["result"], body["review"]) == (None, None)
    page = web_client(student).get(scored_submission.get_absolute_url()).text
    assert not any(
        word in page for word in ("Overall", "Not ready", "Plural subject", ADVISORY_MESSAGE)
    )


def test_student_feedback_excludes_unreleased_review(
    api_client, web_client, student, teacher, scored_submission
):
    release_review(scored_submission, teacher, scores={"grammar": 4.5}, comment="Well argued.")
    save_review(scored_submission, teacher, scores={"grammar": 1}, comment="Second thoughts.")
    response = api_client(student).get(f"/api/v1/submissions/{scored_submission.pk}/")
    assert response.json()["result"]["traits"]["grammar"]["score"] == 4.5
    assert response.json()["result"]["automatic"] is False
    for text in (response.text, web_client(student).get(scored_submission.get_absolute_url()).text):
        assert "Well argued." in text and "Plural subject." in text
        assert not any(
            word in text for word in ("Second thoughts", "estimate", "3.0625", ADVISORY_MESSAGE)
        )


@pytest.fixture
def practice_submission(assignment, submission):
    assignment.feedback = "instant"
    assignment.save()
    return submission


def test_practice_feedback_is_labeled_automatic(
    api_client, web_client, student, practice_submission
):
    score_queued_submissions(flagged=False)
    body = api_client(student).get(f"/api/v1/submissions/{practice_submission.pk}/").json()
    assert (body["status"], body["result"]["automatic"], body["grade"]) == ("scored", True, None)
    assert body["result"]["traits"]["grammar"] == {"score": 3, "comment": "Mostly clear."}
    assert (
        "Automatic practice feedback"
        in web_client(student).get(practice_submission.get_absolute_url()).text
    )


def test_practice_feedback_flagged_returns_only_advice(
    api_client, web_client, student, practice_submission
):
    score_queued_submissions()
    response = api_client(student).get(f"/api/v1/submissions/{practice_submission.pk}/")
    hints = student_advice("off_topic")
    assert (response.json()["result"], response.json()["advice"]) == (None, [hints])
    urls = (
        practice_submission.get_absolute_url(),
        practice_submission.assignment.get_absolute_url(),
    )
    for text in (response.text, *(web_client(student).get(url).text for url in urls)):
        assert hints in text
        assert not any(word in text for word in (ADVISORY_MESSAGE, "Plural subject", "Overall"))
    progress = api_client(student).get(
        f"/api/v1/courses/{practice_submission.assignment.course_id}/progress/"
    )
    assert progress.json()["results"] == []


def test_practice_feedback_after_withdrawal_stays_hidden(
    api_client, student, teacher, practice_submission
):
    score_queued_submissions(flagged=False)
    release_review(practice_submission, teacher)
    withdraw_release(practice_submission, teacher)
    assert (
        api_client(student).get(f"/api/v1/submissions/{practice_submission.pk}/").json()["result"]
        is None
    )


def test_poll_unchanged_stage_returns_204(web_client, student, submission):
    client, url = web_client(student), submission.get_absolute_url()
    assert client.get(url, {"seen": "reading"}).status_code == 204
    score_queued_submissions()
    assert "With your teacher" in client.get(url, {"seen": "reading"}).text


def test_student_pages_show_site_notice(web_client, student, submission):
    SiteSettings(pk=1, notice="Our own words.").save()
    for url in (submission.get_absolute_url(), submission.assignment.get_absolute_url()):
        assert "Our own words." in web_client(student).get(url).text


def build_mark(start, end):
    return {"start": start, "end": end, "kind": "comment", "message": "<b>"}


MARK_RANGES = st.lists(st.tuples(st.integers(0, 35), st.integers(0, 9)), max_size=6)


@given(st.text('ab <&"\r\né😀', max_size=30), MARK_RANGES)
def test_annotate_essay_any_marks_preserves_text(text, ranges):
    essay = annotate_essay(text, [build_mark(start, start + size) for start, size in ranges])
    assert html.unescape(re.sub("<[^>]*>", "", essay.prose)) == text
    numbers = sorted(map(int, re.findall(r'id="mark-(\d+)"', essay.prose)))
    assert numbers == [*range(1, len(ranges) + 1)] and "<b>" not in essay.annotation_items


def test_annotate_essay_nested_mark_gets_own_span():
    spans = annotate_essay("one two three", [build_mark(4, 7), build_mark(0, 13)]).spans
    assert [(span.text, span.annotation_number) for span in spans] == [
        ("one ", 1),
        ("two", 2),
        (" three", 1),
    ]
