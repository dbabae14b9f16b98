from datetime import timedelta

import pytest

from grading.reviews import signals
from grading.reviews.gradebook import get_gradebook_entries, get_gradebook_entry
from grading.reviews.releases import release_review, withdraw_release
from tests.grading.reviews.factories import (
    accept_grade_changes,
    capture_signal,
    create_submission,
    get_assignment_url,
    update_assignment,
)


@pytest.mark.parametrize(("counts", "attempt", "points"), [("latest", 2, 75), ("highest", 1, 100)])
def test_gradebook_entry_counts_setting_selects_attempt(
    assignment, teacher, student, counts, attempt, points
):
    update_assignment(assignment, counts=counts)
    assert get_gradebook_entry(assignment, student).state == "none"
    for score in (5, 3):
        release_review(
            create_submission(assignment, student, score), teacher, comment=f"A {score}."
        )
    create_submission(assignment, student, 4)
    entry = get_gradebook_entry(assignment, student)
    assert (entry.state, entry.submission.attempt, entry.grade.points) == (
        "graded",
        attempt,
        points,
    )
    assert get_gradebook_entries(assignment) == {student.pk: entry}


def test_gradebook_entry_unreleased_or_withdrawn_has_no_grade(assignment, teacher, student):
    submission = create_submission(assignment, student)
    initial_entry = get_gradebook_entry(assignment, student)
    release_review(submission, teacher)
    withdraw_release(submission, teacher)
    assert get_gradebook_entry(assignment, student) == initial_entry
    assert (initial_entry.state, initial_entry.grade) == ("submitted", None)


def test_grade_changes_new_late_policy_sends_signal(
    api_client, web_client, assignment, teacher, classmate
):
    submission = create_submission(assignment, "late")
    release_review(submission, teacher)
    with capture_signal(signals.grade_changed) as signal_calls:
        update_assignment(
            assignment, due_at=submission.created_at - timedelta(hours=30), late_policy="penalise"
        )
        accept_grade_changes(assignment, teacher)
    assert [call["students"] for call in signal_calls] == [(submission.student_id,)]
    entries = (
        api_client(teacher).get(f"/api/v1/assignments/{assignment.pk}/students/").json()["results"]
    )
    assert [(entry["standing"], entry["submission"], entry["grade"]) for entry in entries] == [
        ("none", None, None),
        ("graded", submission.pk, {"points": 55, "out_of": 100, "label": "", "penalty": 20}),
    ]
    page = web_client(teacher).get(get_assignment_url(assignment, "reviews:students")).text
    assert "55 / 100" in page and ">Late<" in page


def test_status_override_api_sets_excused_missing_and_cleared(
    api_client, assignment, teacher, student, outsider
):
    url = f"/api/v1/assignments/{assignment.pk}/rulings/"

    def post_override(state, user=student):
        response = api_client(teacher).post(url, {"student": user.pk, "ruling": state})
        return response.status_code, get_gradebook_entry(assignment, student).state

    with capture_signal(signals.grade_changed) as signal_calls:
        assert post_override("missing") == post_override("missing") == (201, "missing")
    assert len(signal_calls) == 1
    submission = create_submission(assignment, student)
    assert post_override("missing") == (409, "submitted")
    assert post_override("excused") == (201, "excused")
    release_review(submission, teacher)
    assert get_gradebook_entry(assignment, student).grade is None
    assert post_override("cleared") == (201, "graded")
    assert (
        post_override("excused", outsider) == post_override("excused", teacher) == (400, "graded")
    )
    history = [entry["ruling"] for entry in api_client(teacher).get(url).json()["results"]]
    assert history == ["cleared", "excused", "missing"]


def test_gradebook_page_sets_overrides_and_filters_by_status(
    web_client, assignment, teacher, student, classmate
):
    client, url = web_client(teacher), get_assignment_url(assignment, "reviews:students")
    client.post(url, {"student": student.pk, "state": "excused"}, follow=True)
    page = client.get(url, {"state": "excused"}).text
    assert "The student" in page and "The classmate" not in page
    create_submission(assignment, classmate)
    assert (
        "has submitted this" in client.post(url, {"student": classmate.pk, "state": "missing"}).text
    )
