"""Launch authorization, provisioning and redirect targets."""

from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client
from django.urls import reverse

from grading.accounts.models import User
from grading.assignments.deadlines import get_submission_policy
from grading.courses.models import Course
from grading.lti.models import LaunchLogEntry, Registration
from tests.support.browser import XSS_PAYLOAD
from tests.support.lms.fixtures import drain_outbox, for_each_vendor, parametrize_vendors
from tests.support.lms.platform import LTI_PREFIX, ROLE_PREFIX

ROLE_VOCABULARY = "http://purl.imsglobal.org/vocab/lis/v2/"
ASSISTANT_ROLE = f"{ROLE_VOCABULARY}membership/Instructor#TeachingAssistant"


def get_queue_url(assignment):
    return reverse("reviews:queue", args=[assignment.course_id, assignment.pk])


@for_each_vendor
def test_launch_redirects_by_role(lms):
    page = lms.launch_tool("student", lms.link)
    assert page.status_code == 200 and page.current_url.endswith(lms.assignment.get_absolute_url())
    assert lms.launch_tool("teacher", lms.link).current_url.endswith(get_queue_url(lms.assignment))
    members = lms.assignment.course.memberships.values_list("user__name", "role")
    assert sorted(members) == [("Student", "student"), ("Teacher", "teacher")]
    assert Course.objects.get().title == "Writing 1"
    assert not any(user.has_usable_password() for user in User.objects.all())


def test_login_by_get_without_client_id_succeeds(lms, start_platform, client):
    other_platform = start_platform("canvas")
    other_platform.deployment = other_platform.registration.deployments = "2"
    other_platform.registration.save()
    for platform in (lms, other_platform):
        fields = platform.build_login_fields("student")
        del fields["client_id"], fields["lti_storage_target"]
        assert f"client_id={platform.client_id}&" in client.get("/lti/login/", fields).url


@pytest.mark.parametrize(
    ("roles", "expected"),
    [
        ([f"{ROLE_VOCABULARY}institution/person#Instructor", f"{ROLE_PREFIX}Learner"], "student"),
        ([f"{ROLE_PREFIX}Instructor", ASSISTANT_ROLE], "teacher"),
        ([f"{ROLE_PREFIX}Learner", ASSISTANT_ROLE], "student"),
        (["Instructor"], "teacher"),
        ([f"{ROLE_PREFIX}Mentor"], None),
        ([f"{ROLE_VOCABULARY}system/person#Administrator", f"{ROLE_PREFIX}Administrator"], None),
        (["https://example.edu/roles#Instructor"], None),
        ([], None),
    ],
)
def test_launch_uses_only_context_roles(lms, roles, expected):
    page = lms.launch_tool("someone", lms.link, claims={f"{LTI_PREFIX}roles": roles})
    user = User.objects.filter(name="Someone").first()
    assert (user and user.memberships.get().role) == expected
    assert expected or (page.status_code == 403 and "ask to be enrolled" in page.text)


def test_launch_without_role_revokes_open_sessions(lms):
    page = lms.launch_tool("teacher", lms.link)
    lms.launch_tool("teacher", lms.link, claims={f"{LTI_PREFIX}roles": [f"{ROLE_PREFIX}Mentor"]})
    assert page.client.get(page.current_url).status_code == 404


def test_launch_never_grants_admin_access(lms):
    roles = [f"{ROLE_PREFIX}Instructor", f"{ROLE_VOCABULARY}system/person#Administrator"]
    page = lms.launch_tool("teacher", lms.link, claims={f"{LTI_PREFIX}roles": roles})
    assert not User.objects.filter(is_staff=True) | User.objects.filter(is_superuser=True)
    User.objects.update(is_staff=True, is_superuser=True)
    prefix = page.current_url.partition("/courses/")[0]
    assert page.client.get(f"{prefix}/admin/").url.startswith(f"{prefix}/admin/login/")
    assert page.client.get(f"{prefix}/lti/setup/").status_code == 403


def test_launch_without_name_preserves_profile(lms):
    for subject in ("one", "two", "one"):
        lms.launch_tool(subject, lms.link, claims={"name": None, "email": ""})
    assert "" != lms.get_user("one").name != lms.get_user("two").name
    name_claims = {
        "name": "",
        "given_name": XSS_PAYLOAD,
        "family_name": "\x00",
        "email": "a@example.edu",
    }
    assert XSS_PAYLOAD not in lms.launch_tool("one", lms.link, claims=name_claims).text
    lms.launch_tool("one", lms.link, claims={"name": None, "email": "not an address"})
    assert (lms.get_user("one").name, lms.get_user("one").email) == (
        f"{XSS_PAYLOAD} \ufffd",
        "a@example.edu",
    )


def test_registrations_with_shared_issuer_are_isolated(lms, start_platform):
    other_platform = start_platform("canvas")
    other_platform.link_assignment()
    assert (lms.issuer, lms.link.id) == (other_platform.issuer, other_platform.link.id)
    for platform, score in ((lms, 3), (other_platform, 5)):
        platform.launch_tool("student", platform.link, claims={"email": "same@example.edu"})
        platform.release_grade(platform.submit_essay(), score)
    drain_outbox()
    assert lms.get_user("student") != other_platform.get_user("student")
    assert lms.assignment.course != other_platform.assignment.course
    assert (lms.get_gradebook_entry().score, other_platform.get_gradebook_entry().score) == (
        75,
        100,
    )
    for platform in (lms, other_platform):
        assert {request.bearer for request in platform.requests} - {""} <= platform.tokens.keys()


@parametrize_vendors("canvas", "blackboard", "brightspace")
def test_launch_updates_student_dates(lms):
    due_at = datetime(2031, 5, 1, 12, tzinfo=UTC)
    for days in (0, 3):
        lms.dates["student"] = (due_at + timedelta(days), due_at + timedelta(9))
        lms.launch_tool("student", lms.link)
        policy = get_submission_policy(lms.assignment, lms.get_user("student"))
        assert (policy.due_at, policy.lock_at) == lms.dates["student"]
    lms.launch_tool("classmate", lms.link)
    assert get_submission_policy(lms.assignment, lms.get_user("classmate")).due_at is None


@parametrize_vendors("moodle")
def test_unsubstituted_custom_parameter_is_ignored(lms):
    due_at = datetime(2031, 5, 1, 12, tzinfo=UTC)
    lms.link_assignment(due_at=due_at)
    assert lms.substitute_variables(lms.link, "student")["due_at"].startswith("$")
    lms.launch_tool("student", lms.link)
    assert get_submission_policy(lms.assignment, lms.get_user("student")).due_at == due_at


def build_review_claims(subject):
    return {
        f"{LTI_PREFIX}message_type": "LtiSubmissionReviewRequest",
        f"{LTI_PREFIX}for_user": {"user_id": subject},
    }


@parametrize_vendors("moodle")
def test_submission_review_opens_counted_attempt(lms):
    counted_submission, _ = lms.submit_essay(), lms.submit_essay()
    lms.release_grade(counted_submission)
    review_url = reverse("reviews:review", args=[lms.assignment.course_id, counted_submission.pk])
    assert lms.launch_tool(
        "teacher", lms.link, claims=build_review_claims("student")
    ).current_url.endswith(review_url)
    line_item_claims = build_review_claims("student") | {f"{LTI_PREFIX}resource_link": None}
    assert lms.launch_tool("teacher", lms.link, claims=line_item_claims).current_url.endswith(
        review_url
    )
    student_page = lms.launch_tool("student", lms.link, claims=build_review_claims("student"))
    assert student_page.current_url.endswith(counted_submission.get_absolute_url())
    classmate_page = lms.launch_tool("classmate", lms.link, claims=build_review_claims("student"))
    assert classmate_page.current_url.endswith(lms.assignment.get_absolute_url())
    no_submission_page = lms.launch_tool(
        "teacher", lms.link, claims=build_review_claims("classmate")
    )
    assert no_submission_page.current_url.endswith(get_queue_url(lms.assignment))


def test_submission_review_preserves_anonymity(lms):
    lms.link_assignment(anonymous=True)
    lms.submit_essay()
    page = lms.launch_tool("teacher", lms.link, claims=build_review_claims("student"))
    assert page.current_url.endswith(get_queue_url(lms.assignment))


def test_speedgrader_url_opens_reported_submission(lms, settings):
    submission = lms.submit_essay()
    settings.PUBLIC_URL = "http://testserver"
    drain_outbox()
    url = lms.get_gradebook_entry().posts[0]["https://canvas.instructure.com/lti/submission"][
        "submission_data"
    ]
    target_claims = {f"{LTI_PREFIX}target_link_uri": url}
    assert lms.launch_tool("teacher", lms.link, claims=target_claims).current_url.endswith(
        f"/{submission.pk}/review/"
    )
    assert (
        "submissions"
        not in lms.launch_tool("classmate", lms.link, claims=target_claims).current_url
    )


def test_platform_key_rotation_refetches_keys_once(lms):
    lms.kid = "second"
    assert lms.launch_tool("student", lms.link).status_code == 200
    lms.requests.clear()
    lms.launch_tool("student", lms.link)
    assert lms.requests == []


def test_new_deployment_requires_approval_by_default(lms, admin_client):
    lms.deployment = "2"
    assert lms.launch_tool("student", lms.link).status_code == 403
    assert "Its deployment ID is 2." in admin_client.get("/lti/setup/").text
    admin_client.post("/lti/setup/", {"approve": LaunchLogEntry.objects.latest("pk").pk})
    assert lms.launch_tool("student", lms.link).status_code == 200
    type(lms.registration).objects.update(accepts_new_deployments=True)
    lms.deployment = "3"
    assert lms.launch_tool("student", lms.link).current_url.endswith(
        lms.assignment.get_absolute_url()
    )


def test_concurrent_launches_in_one_browser_succeed(lms):
    browser = Client(headers={"Sec-Fetch-Dest": "document"})
    logins = {subject: lms.start_login(browser, subject, lms.link) for subject in ("one", "two")}
    for subject, (claims, state) in logins.items():
        fields = {"id_token": lms.sign_id_token(claims), "state": state}
        assert browser.post("/lti/launch/", fields, follow=True).context["user"] == lms.get_user(
            subject
        )


def test_student_session_is_limited_to_launched_assignment(lms):
    visible_link = lms.link
    lms.link_assignment(title="Hidden exam")
    hidden_assignment, page = lms.assignment, lms.launch_tool("student", visible_link)
    prefix = page.current_url.partition("/courses/")[0]
    for path in ("/", hidden_assignment.course.get_absolute_url(), "/api/v1/assignments/"):
        text = page.client.get(prefix + path).text
        assert "A later bell" in text and "Hidden exam" not in text
    assert (
        page.client.post(
            prefix + hidden_assignment.get_absolute_url(), {"text": "Mine"}
        ).status_code
        == 404
    )
    assert "Hidden exam" in lms.launch_tool("student", lms.link).text


@pytest.mark.parametrize(("lms", "count"), [("blackboard", 2), ("canvas", 1)], indirect=["lms"])
def test_deployments_are_separate_tenants_only_on_blackboard(lms, count):
    Registration.objects.update(accepts_new_deployments=True)
    lms.deployment = "school-b"
    pages = [lms.launch_tool("teacher", lms.link) for _ in range(2)]
    assert Course.objects.count() == User.objects.count() == count
    assert all(
        page.current_url.endswith(get_queue_url(lms.assignment)) == (count == 1) for page in pages
    )
    lms.deployment = "1"
    assert lms.launch_tool("teacher", lms.link).context["user"] == lms.teacher
