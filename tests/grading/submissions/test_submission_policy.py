"""Tests for the effect of an assignment's settings on submitting."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from grading.assignments.models import Assignment, Rubric
from grading.reviews.releases import release_review
from grading.scoring.services import get_next_bundle
from grading.submissions import signals
from grading.submissions.models import ScoringJob
from grading.submissions.services import submit_essay
from tests.support.fixtures import ESSAY, score_queued_submissions


@pytest.fixture
def post_essay(api_client, assignment):
    url = f"/api/v1/assignments/{assignment.pk}/submissions/"
    return lambda user, **body: api_client(user).post(url, {"text": ESSAY, **body}, format="json")


@pytest.fixture
def configure_assignment(assignment):
    def update_fields(**changes):
        Assignment.objects.filter(pk=assignment.pk).update(**changes)
        assignment.refresh_from_db()

    return update_fields


def test_submit_accepts_under_minimum_and_rejects_over_maximum(
    configure_assignment, post_essay, web_client, student
):
    configure_assignment(min_words=5, max_words=10)
    assert "at most 10" in post_essay(student, text="word " * 11).json()["detail"]
    assert post_essay(student, text="word " * 10).status_code == 201
    assert post_essay(student, text="Only three words").json()["status"] == "queued"
    page = web_client(student).get(student.submissions.last().get_absolute_url()).text
    assert "3 words, under the minimum of 5" in page


def test_submit_by_teacher_ignores_student_limits(
    configure_assignment, post_essay, student, classmate, teacher
):
    configure_assignment(max_attempts=1, due_at=timezone.now() - timedelta(days=1))
    assert post_essay(student).json()["late"] is True
    assert post_essay(student).json()["code"] == "no_attempts"
    body = post_essay(teacher, student=student.pk).json()
    assert (body["attempt"], body["submitted_by"], body["late"]) == (2, teacher.pk, False)
    assert (
        post_essay(teacher).status_code
        == post_essay(student, student=classmate.pk).status_code
        == 403
    )
    assert post_essay(teacher, student=teacher.pk).status_code == 400
    configure_assignment(archived=True)
    assert post_essay(teacher, student=student.pk).json()["code"] == "archived"


def test_submit_rate_limit_is_per_student(post_essay, settings, student, classmate, teacher):
    settings.SUBMISSIONS_PER_HOUR = 2
    assert [post_essay(student).status_code for _ in range(3)] == [201, 201, 429]
    assert (
        post_essay(classmate).status_code
        == post_essay(teacher, student=student.pk).status_code
        == 201
    )


def test_submit_without_bundle_is_queued_and_releasable(post_essay, api_client, student, teacher):
    Rubric.objects.update(bundle="")
    body = post_essay(student).json()
    assert body["status"] == "queued" and get_next_bundle() == ""
    scores = {trait.name: 3 for trait in Rubric.objects.get(name="ellipse").spec.traits}
    url = f"/api/v1/submissions/{body['id']}/release/"
    assert (
        api_client(teacher).post(url, {"scores": scores}, format="json").json()["status"]
        == "released"
    )


def test_scorer_essay_includes_reference_and_source(configure_assignment, submission):
    configure_assignment(reference="An answer.", source="A passage.")
    essay = ScoringJob.objects.get().submission.to_essay()
    assert (essay.prompt, essay.reference, essay.source) == (
        "Start at nine?",
        "An answer.",
        "A passage.",
    )


def test_submit_and_score_send_signals(assignment, student):
    signal_calls = []

    def record_call(signal, submissions, **details):
        signal_calls.extend((signal, submission.pk) for submission in submissions)

    signals.submissions_created.connect(record_call)
    signals.submissions_scored.connect(record_call)
    pk = submit_essay(assignment, student, ESSAY).pk
    score_queued_submissions()
    assert signal_calls == [(signals.submissions_created, pk), (signals.submissions_scored, pk)]


def test_anonymous_submission_hides_student_until_release(
    configure_assignment, api_client, web_client, assignment, student, teacher
):
    configure_assignment(anonymous=True)
    essay = submit_essay(assignment, student, ESSAY, original=ContentFile(b"x", "The student.txt"))
    score_queued_submissions()
    url, page = f"/api/v1/submissions/{essay.pk}/", essay.get_absolute_url()
    body = api_client(teacher).get(url)
    assert body.json()["student"] is None and body.json()["student_name"].startswith("Student ")
    download = web_client(teacher).get(f"{page}original/")["Content-Disposition"]
    assert "The student" not in body.text + web_client(teacher).get(page).text + download
    assert api_client(student).get(url).json()["filename"] == "The student.txt"
    release_review(essay, teacher)
    assert api_client(teacher).get(url).json()["student_name"] == "The student"


def test_late_submission_released_shows_grade_and_penalty(
    configure_assignment, api_client, web_client, scored_submission, student, teacher
):
    configure_assignment(due_at=timezone.now() - timedelta(hours=2), late_policy="penalise")
    url = f"/api/v1/submissions/{scored_submission.pk}/"
    assert api_client(student).get(url).json()["grade"] is None
    release_review(scored_submission, teacher)
    grade = api_client(student).get(url).json()["grade"]
    assert grade == {"points": 65, "out_of": 100, "label": "", "penalty": 10}
    assert (
        "late, which takes off 10."
        in web_client(student).get(scored_submission.get_absolute_url()).text
    )
