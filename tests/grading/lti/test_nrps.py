import copy

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from grading.lti.claims import TEST_USER_ROLE
from grading.lti.models import GradeSyncState, RosterSyncJob
from grading.reviews.gradebook import get_gradebook_entries
from tests.support.fixtures import ESSAY, create_user
from tests.support.lms.fixtures import drain_outbox, for_each_vendor, parametrize_vendors
from tests.support.lms.platform import LTI_PREFIX, ROLE_PREFIX
from tests.support.lms.server import Response


@pytest.fixture
def sync_roster(lms, web_client):
    teacher_client = web_client(lms.teacher)

    def run_sync():
        teacher_client.post(
            reverse("lti:roster", args=[lms.assignment.course_id, lms.assignment.pk])
        )
        drain_outbox(rounds=1)

    return run_sync


def get_member_roles(lms):
    active_memberships = lms.assignment.course.memberships.filter(is_active=True)
    return dict(active_memberships.values_list("user__name", "role"))


@for_each_vendor
def test_launch_syncs_full_roster(lms):
    for index in range(120):
        lms.enroll_user(f"s{index}")
    lms.enroll_user("parent", "Mentor")
    lms.submit_essay()
    drain_outbox()
    states = [entry.state for entry in get_gradebook_entries(lms.assignment).values()]
    assert (states.count("none"), states.count("submitted"), len(states)) == (120, 1, 121)


@pytest.mark.parametrize(
    "remove_member", [dict.pop, lambda roster, name: roster.update({name: "left"})]
)
def test_removed_member_loses_access_and_keeps_submissions(lms, sync_roster, remove_member):
    submission, page = lms.submit_essay(), lms.launch_tool("student", lms.link)
    create_user("guest", lms.assignment.course, "teacher")
    remove_member(lms.rosters["1"], "student")
    sync_roster()
    assert page.client.get(page.current_url).status_code == 404
    assert get_member_roles(lms) == {"Teacher": "teacher", "The guest": "teacher"}
    assert lms.assignment.submissions.get() == submission
    lms.enroll_user("student")
    sync_roster()
    assert page.client.get(page.current_url).status_code == 200


@parametrize_vendors("moodle")
def test_roster_does_not_override_launch_role(lms, sync_roster):
    lms.enroll_user("assistant", "Learner")
    sync_roster()
    lms.launch_tool(
        "assistant", lms.link, claims={f"{LTI_PREFIX}roles": [f"{ROLE_PREFIX}Instructor"]}
    )
    sync_roster()
    assert get_member_roles(lms)["Assistant"] == "teacher"
    del lms.rosters["1"]["assistant"]
    sync_roster()
    assert "Assistant" not in get_member_roles(lms)


def test_unlisted_admin_and_test_user_keep_access(lms, sync_roster):
    lms.launch_tool("admin", lms.link, claims={f"{LTI_PREFIX}roles": [f"{ROLE_PREFIX}Instructor"]})
    lms.launch_tool(
        "preview",
        lms.link,
        claims={f"{LTI_PREFIX}roles": [f"{ROLE_PREFIX}Learner", TEST_USER_ROLE]},
    )
    sync_roster()
    assert get_member_roles(lms).keys() == {"Teacher", "Admin", "Preview"}


@pytest.mark.parametrize(
    "faults",
    [
        [None, Response("", 500)],
        [None, Response("", 404)],
        [None, Response("<html>")],
        [None, Response({"members": [{"name": "No id"}]})],
        [Response({"members": []})],
        [Response({"members": []}, headers={"Link": '<http://localhost:1/next>; rel="next"'})],
    ],
)
def test_incomplete_roster_changes_nothing(lms, sync_roster, faults):
    for index in range(70):
        lms.enroll_user(f"s{index}")
    sync_roster()
    initial_roles = get_member_roles(lms)
    lms.queue_faults("/members", *faults)
    sync_roster()
    assert get_member_roles(lms) == initial_roles and len(initial_roles) == 71
    assert RosterSyncJob.objects.get().error


@parametrize_vendors("moodle")
def test_roster_sync_query_count_is_constant(lms, sync_roster):
    sync_roster()
    query_counts = []
    for member_count in (3, 40):
        for index in range(member_count):
            lms.enroll_user(f"s{index}")
        with CaptureQueriesContext(connection) as queries:
            sync_roster()
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]


@parametrize_vendors("moodle")
def test_role_switch_uses_test_student_until_roster_confirms(lms, sync_roster):
    student_claims = {f"{LTI_PREFIX}roles": [f"{ROLE_PREFIX}Learner"]}
    sync_roster()
    teacher_page = lms.launch_tool("teacher", lms.link)
    cookies = copy.deepcopy(teacher_page.client.cookies)  # The test client ignores a cookie's path.
    preview_page = lms.launch_tool(
        "teacher", lms.link, claims=student_claims, browser=teacher_page.client
    )
    assert preview_page.client.post(preview_page.current_url, {"text": ESSAY}).status_code == 302
    sync_roster()
    assert get_member_roles(lms) == {"Teacher": "teacher", "Test student": "student"}
    teacher_page.client.cookies = cookies
    assert (
        teacher_page.client.get(teacher_page.current_url).status_code == 200
        and not GradeSyncState.objects.exists()
    )
    lms.enroll_user("teacher", "Learner")
    sync_roster()
    assert (
        get_member_roles(lms) == {"Teacher": "student"} and "as a test student" in preview_page.text
    )
    assert lms.launch_tool("teacher", lms.link).context["user"] == lms.teacher


@parametrize_vendors("moodle")
def test_other_course_assistant_is_not_enrolled_as_student(lms, sync_roster):
    lms.launch_tool(
        "assistant", course="2", claims={f"{LTI_PREFIX}roles": [f"{ROLE_PREFIX}Instructor"]}
    )
    lms.enroll_user("assistant", "Learner")
    sync_roster()
    assert "Assistant" not in get_member_roles(lms)
    lms.launch_tool("assistant", lms.link)
    sync_roster()
    assert get_member_roles(lms)["Assistant"] == "student"
