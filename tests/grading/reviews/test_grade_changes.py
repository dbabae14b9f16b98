"""A released grade changes only on a teacher's decision."""

from datetime import timedelta

import pytest
from django.utils import timezone

from grading.assignments.deadlines import grant_extension
from grading.reviews import signals
from grading.reviews.grade_changes import get_revision, keep_released_grades
from grading.reviews.gradebook import get_gradebook_entry
from grading.reviews.models import GradeCheck
from grading.reviews.releases import release_review
from grading.reviews.services import save_review
from grading.submissions.services import submit_essay
from tests.grading.reviews.factories import (
    capture_signal,
    create_custom_assignment,
    create_submission,
    get_assignment_url,
    update_assignment,
)
from tests.support.fixtures import ESSAY


@pytest.fixture
def request_changes(api_client, teacher, assignment):
    """`request_changes()` lists the changes. With arguments, it posts a decision on them."""
    client, url = api_client(teacher), f"/api/v1/assignments/{assignment.pk}/grade-changes/"

    def send_request(**decision):
        body = client.get(url).json()
        if not decision:
            return [
                (change["before"]["points"], change["after"]["points"])
                for change in body["changes"]
            ]
        return client.post(url, {"revision": body["revision"], **decision}, format="json")

    return send_request


@pytest.fixture
def get_points(assignment, student):
    return lambda: get_gradebook_entry(assignment, student).grade.points


@pytest.mark.parametrize(("keep", "expected"), [(True, 75), (False, 15)])
def test_released_grade_points_changed_awaits_decision(
    scored_submission, teacher, web_client, request_changes, get_points, keep, expected
):
    release_review(scored_submission, teacher, comment="Released.")
    save_review(
        scored_submission, teacher, comment="Not released.", scores={"grammar": 1, "syntax": 1}
    )
    with capture_signal(signals.grade_changed) as signal_calls:
        update_assignment(scored_submission.assignment, points=20)
        assert (get_points(), request_changes(), signal_calls) == (75, [(75, 15)], [])
        assert (
            get_assignment_url(scored_submission.assignment, "reviews:grade-changes")
            in web_client(teacher).get("/").text
        )
        assert request_changes(keep=keep).status_code == 200
    assert (get_points(), len(signal_calls)) == (expected, not keep)
    assert (
        get_gradebook_entry(scored_submission.assignment, scored_submission.student).comment
        == "Released."
    )
    assert not GradeCheck.objects.exists()


def test_release_comment_only_change_keeps_grade(scored_submission, teacher, get_points):
    release_review(scored_submission, teacher)
    update_assignment(scored_submission.assignment, points=20)
    release_review(scored_submission, teacher, comment="A typo is fixed.")
    assert get_points() == 75
    release_review(scored_submission, teacher, scores={"grammar": 3.5})
    assert get_points() == 15


def test_keep_released_grades_after_upgrade_rechecks_later_releases(course, teacher, student):
    assignment = create_custom_assignment(course, teacher)
    GradeCheck.objects.create(assignment=assignment, is_from_upgrade=True)
    release_review(
        submit_essay(assignment, student, ESSAY), teacher, scores={"ideas": 6, "voice": 31}
    )
    keep_released_grades(assignment, get_revision([]))
    assert assignment.conversion == "table" and not GradeCheck.objects.get().is_from_upgrade


def test_grade_decision_outdated_revision_returns_409(
    scored_submission, teacher, request_changes, get_points
):
    release_review(scored_submission, teacher)
    update_assignment(scored_submission.assignment, points=20)
    assert request_changes(revision="outdated").status_code == 409 and get_points() == 75
    update_assignment(scored_submission.assignment, points=100)
    assert not GradeCheck.objects.exists()


def test_grade_changes_new_counted_attempt_is_listed(
    assignment, student, teacher, request_changes, get_points
):
    for score in (5, 3):
        release_review(create_submission(assignment, student, score), teacher)
    update_assignment(assignment, counts="highest")
    assert (get_points(), request_changes()) == (75, [(75, 100)])
    request_changes(keep=False)
    assert (get_points(), request_changes()) == (100, [])


def test_late_penalty_waiver_override_or_extension_changes_grade(
    scored_submission, teacher, api_client, request_changes, get_points
):
    assignment, url = (
        scored_submission.assignment,
        f"/api/v1/submissions/{scored_submission.pk}/release/",
    )
    update_assignment(
        assignment, due_at=timezone.now() - timedelta(hours=1), late_policy="penalise"
    )
    for changes, expected in [
        ({}, 65),
        ({"waive_late": True}, 75),
        ({"waive_late": False, "points": 81.5}, 81.5),
        ({"points": None}, 65),
    ]:
        assert (
            api_client(teacher).post(url, changes, format="json").json()["grade"]["points"]
            == expected
        )
    assert api_client(teacher).post(url, {"points": 101}, format="json").status_code == 400
    grant_extension(
        assignment, scored_submission.student, due_at=timezone.now() + timedelta(days=1)
    )
    assert (get_points(), request_changes()) == (65, [(65, 75)])
