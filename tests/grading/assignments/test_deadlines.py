from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from grading.assignments import deadlines
from grading.assignments.services import save_assignment
from grading.core.exceptions import ConflictError, ServiceError
from tests.support.fixtures import ESSAY

NOW = timezone.now().replace(microsecond=0)
YESTERDAY, TOMORROW, IN_TWO_DAYS = (NOW + timedelta(days=days) for days in (-1, 1, 2))


def update_assignment(assignment, **settings):
    for name, value in settings.items():
        setattr(assignment, name, value)
    return save_assignment(assignment)


def get_submit_error_code(assignment, student, attempts_used=0):
    try:
        deadlines.check_can_submit(
            assignment, deadlines.get_submission_policy(assignment, student), attempts_used
        )
    except ConflictError as error:
        return error.code
    return None


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"due_at": YESTERDAY}, None),
        ({"due_at": YESTERDAY, "late_policy": "refuse"}, "locked"),
        ({"lock_at": YESTERDAY}, "locked"),
        ({"is_open": False}, "closed"),
        ({"archived": True}, "archived"),
        ({"max_attempts": 1}, "no_attempts"),
        ({"max_attempts": 2}, None),
    ],
)
def test_check_can_submit_second_attempt_returns_expected_code(assignment, student, settings, code):
    assert (
        get_submit_error_code(update_assignment(assignment, **settings), student, attempts_used=1)
        == code
    )


def test_extension_allows_one_student_until_revoked(
    api_client, assignment, teacher, student, classmate
):
    update_assignment(assignment, due_at=YESTERDAY, lock_at=YESTERDAY)
    url = f"/api/v1/assignments/{assignment.pk}/"
    body = {"student": student.pk, "due_at": TOMORROW.isoformat()}
    extension = api_client(teacher).post(f"{url}extensions/", body, format="json").json()

    def post_essay(user):
        return api_client(user).post(f"{url}submissions/", {"text": ESSAY}).status_code

    assert (post_essay(student), post_essay(classmate)) == (201, 409)
    (assignment_data,) = api_client(student).get("/api/v1/assignments/").json()["results"]
    assert (
        assignment_data["your_terms"]["due_at"] == extension["due_at"] != assignment_data["due_at"]
    )
    assert api_client(teacher).delete(f"{url}extensions/{extension['id']}/").status_code == 204
    assert post_essay(student) == 409


def test_extension_earlier_than_due_date_is_ignored(assignment, student):
    deadlines.grant_extension(
        update_assignment(assignment, due_at=YESTERDAY), student, due_at=TOMORROW
    )
    assert (
        deadlines.get_submission_policy(
            update_assignment(assignment, due_at=IN_TWO_DAYS), student
        ).due_at
        == IN_TWO_DAYS
    )
    assert (
        deadlines.get_submission_policy(update_assignment(assignment, due_at=None), student).due_at
        is None
    )


def test_policy_with_lms_date_and_extension_uses_later_date(assignment, student, classmate):
    deadlines.set_lms_dates(assignment, student, YESTERDAY, YESTERDAY)
    assert get_submit_error_code(assignment, student) == "locked"
    deadlines.grant_extension(assignment, student, due_at=TOMORROW)
    deadlines.set_lms_dates(assignment, student, YESTERDAY, YESTERDAY)
    policies = deadlines.get_policies_by_student(assignment)
    assert (policies[student.pk].due_at, policies[student.pk].lock_at) == (TOMORROW, TOMORROW)
    assert policies[classmate.pk].due_at is None


def test_policy_with_lms_penalty_applies_no_penalty(assignment, student):
    assert deadlines.get_submission_policy(
        update_assignment(assignment, late_policy="penalise"), student
    ).applies_penalty
    update_assignment(assignment, lms_applies_late_penalty=True)
    assert not deadlines.get_submission_policy(assignment, student).applies_penalty


@pytest.mark.parametrize(
    ("user_fixture", "arguments", "message"),
    [
        ("student", {}, "Give a new due date"),
        ("student", {"due_at": YESTERDAY}, "Choose a time after"),
        ("student", {"due_at": NOW.replace(year=9999)}, "Give a year"),
        ("student", {"extra_attempts": 1}, "no limit"),
        ("outsider", {"due_at": IN_TWO_DAYS}, "isn't a student"),
        ("teacher", {"due_at": IN_TWO_DAYS}, "isn't a student"),
    ],
)
def test_grant_extension_invalid_arguments_raise(
    request, assignment, user_fixture, arguments, message
):
    with pytest.raises(ServiceError, match=message):
        user = request.getfixturevalue(user_fixture)
        deadlines.grant_extension(update_assignment(assignment, due_at=TOMORROW), user, **arguments)


def test_extension_form_parses_date_in_assignment_zone(web_client, assignment, teacher, student):
    update_assignment(assignment, due_at=YESTERDAY, time_zone="Asia/Tokyo", max_attempts=1)
    url = reverse("assignments:extensions", args=[assignment.course_id, assignment.pk])
    form_data = {"student": student.pk, "due_at_0": "2090-05-01", "extra_attempts": 2}
    assert "1 May 2090, 23:59 JST" in web_client(teacher).post(url, form_data, follow=True).text
    policy = deadlines.get_submission_policy(assignment, student)
    assert (policy.due_at.isoformat(), policy.max_attempts) == ("2090-05-01T14:59:00+00:00", 3)


def test_policy_signal_sent_only_for_grade_changes(assignment, student, policy_change_signals):
    update_assignment(assignment, title="New", min_words=50)
    assert policy_change_signals == []
    update_assignment(assignment, due_at=YESTERDAY, late_policy="penalise")
    extension = deadlines.grant_extension(assignment, student, due_at=TOMORROW)
    deadlines.set_lms_dates(assignment, student, YESTERDAY, None)
    deadlines.revoke_extension(extension)
    assert policy_change_signals == [None, student, student]
