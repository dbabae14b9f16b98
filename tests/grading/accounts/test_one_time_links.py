"""Invitations, reset links, and the limits on which accounts a teacher can reset."""

import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.test.utils import override_script_prefix
from django.utils import timezone

from grading.accounts import one_time_links, services
from grading.accounts.models import Invitation, ResetLink, User
from grading.accounts.services import delete_expired_records
from grading.core import mail, rate_limits
from grading.core.exceptions import ConflictError
from grading.core.models import DEFAULT_NOTICE, RateLimitCounter
from grading.courses.services import enroll_user

PASSWORD = "several plain words"
NEW_PASSWORD_DATA = {"new_password1": "quite other words", "new_password2": "quite other words"}
ACCOUNT_DATA = {
    "name": "A teacher",
    "username": "new",
    "password1": PASSWORD,
    "password2": PASSWORD,
}


@pytest.fixture
def student(student):
    services.set_password(student, PASSWORD)
    return student


@pytest.fixture
def capture_mail(db, settings, mailoutbox, django_capture_on_commit_callbacks):
    """Enable mail, and return a function that returns the messages that `action()` sends."""
    settings.SENDS_MAIL, settings.PUBLIC_URL = True, "http://testserver"

    def run_and_collect_mail(action):
        mailoutbox.clear()
        with django_capture_on_commit_callbacks(execute=True):
            action()
        mail.MAIL_EXECUTOR.submit(int).result()
        return list(mailoutbox)

    return run_and_collect_mail


def extract_url(text):
    return re.search(r"http://testserver/[\w/-]+", text)[0]


def test_invitation_creates_exactly_one_teacher(admin_client):
    url = extract_url(admin_client.post("/school/", {"name": "A teacher", "invite": ""}).text)
    assert url not in admin_client.get("/school/").text
    invitee_client = Client()
    assert invitee_client.post(url, ACCOUNT_DATA).status_code == 302
    assert invitee_client.post("/courses/new/", {"title": "Poetry"}).status_code == 302
    assert invitee_client.get("/school/").status_code == 403
    assert Client().post(url, {**ACCOUNT_DATA, "username": "again"}).status_code == 404


def test_invitation_duplicate_username_keeps_link_valid(teacher, client):
    path = one_time_links.invite_teacher(name="A teacher").path
    assert "already exists" in client.post(path, {**ACCOUNT_DATA, "username": "TEACHER"}).text
    assert client.get(path).status_code == 200


def test_invitation_withdrawn_or_expired_returns_404(api_client, admin_user, client):
    withdrawn_invitation, expired_invitation = (
        api_client(admin_user).post("/api/v1/invitations/", {"name": "A"}).json() for _ in range(2)
    )
    assert client.get(withdrawn_invitation["url"]).status_code == 200
    api_client(admin_user).delete(f"/api/v1/invitations/{withdrawn_invitation['id']}/")
    Invitation.objects.update(expires_at=timezone.now())
    assert [
        client.get(invitation["url"]).status_code
        for invitation in (withdrawn_invitation, expired_invitation)
    ] == [
        404,
        404,
    ]


def test_reset_link_is_single_use_and_revokes_other_credentials(
    api_client, web_client, client, teacher, student
):
    session_client, token_client = web_client(student), api_client(student)
    replaced_link, link = (one_time_links.issue_reset_link(student, teacher) for _ in range(2))
    assert client.get(replaced_link.path).status_code == 404
    assert client.post(link.path, NEW_PASSWORD_DATA, follow=True).context["user"] == student
    assert session_client.get("/").status_code == 302
    assert token_client.get("/api/v1/courses/").status_code == 401
    assert Client().get(link.path).status_code == 404


def update_user(user, **fields):
    User.objects.filter(pk=user.pk).update(**fields)


NON_RESETTABLE_CASES = {
    "a teacher": lambda user, other_course: update_user(user, can_teach=True),
    "an admin": lambda user, other_course: update_user(user, is_superuser=True),
    "staff": lambda user, other_course: update_user(user, is_staff=True),
    "a colleague": lambda user, other_course: user.memberships.update(role="teacher"),
    "a teacher elsewhere": lambda user, other_course: enroll_user(other_course, user, "teacher"),
    "a student elsewhere": lambda user, other_course: enroll_user(other_course, user, "student"),
    "once a student elsewhere": lambda user, other_course: user.memberships.create(
        course=other_course, role="student", is_active=False
    ),
    "taken out": lambda user, other_course: user.memberships.update(is_active=False),
    "without a password here": lambda user, other_course: update_user(user, password="!"),
}


@pytest.mark.parametrize("modify_user", NON_RESETTABLE_CASES.values(), ids=NON_RESETTABLE_CASES)
def test_reset_link_non_resettable_user_is_rejected(
    modify_user, api_client, client, teacher, student, course, other_course
):
    membership = student.memberships.get()
    url = f"/api/v1/courses/{course.pk}/members/{membership.pk}/reset-link/"
    earlier_url = api_client(teacher).post(url).json()["url"]
    assert client.get(earlier_url).status_code == 200
    modify_user(student, other_course)
    assert api_client(teacher).post(url).json()["code"] == "not_resettable"
    assert client.post(earlier_url, NEW_PASSWORD_DATA).status_code == 404


def test_reset_link_issuer_removed_from_course_returns_404(client, teacher, student):
    link = one_time_links.issue_reset_link(student, teacher)
    teacher.memberships.update(is_active=False)
    assert client.get(link.path).status_code == 404
    with pytest.raises(ConflictError):
        one_time_links.issue_reset_link(student, teacher)


def test_reset_link_admin_can_reset_teacher(admin_client, client, teacher):
    url = extract_url(admin_client.post("/school/", {"username": "Teacher", "reset": ""}).text)
    assert client.post(url, NEW_PASSWORD_DATA, follow=True).context["user"] == teacher


def test_forgot_password_without_mail_refers_to_teacher(db, client, mailoutbox):
    assert (
        "your teacher for a reset link" in client.post("/sign-in/forgot/", {"username": "a"}).text
    )
    assert not one_time_links.invite_teacher(name="A", email="a@example.com").mailed


def test_invite_teacher_with_email_sends_link(db, capture_mail, client):
    (email,) = capture_mail(lambda: one_time_links.invite_teacher(name="A", email="a@example.com"))
    assert email.to == ["a@example.com"] and client.get(extract_url(email.body)).status_code == 200


def test_forgot_password_mails_only_recovery_email(capture_mail, web_client, client, student):
    def request_reset():
        assert client.post("/sign-in/forgot/", {"username": "student"}).status_code == 302

    update_user(student, email="from-a-roster@example.com")
    form_data = {"recovery_email": "own@example.com", "password": "not the password"}
    web_client(student).post("/account/email/", form_data)
    assert capture_mail(request_reset) == []
    response = web_client(student).post(
        "/account/email/", {**form_data, "password": PASSWORD}, follow=True
    )
    assert "a link goes to own@example.com" in response.text
    (email,) = capture_mail(request_reset)
    assert email.to == ["own@example.com"]
    assert client.post(extract_url(email.body), NEW_PASSWORD_DATA).status_code == 302


def test_reset_link_from_teacher_clears_recovery_email(capture_mail, client, teacher, student):
    update_user(student, recovery_email="intruder@example.com")
    link = one_time_links.issue_reset_link(student, teacher)
    assert "intruder" not in client.get(link.path).text
    client.post(link.path, NEW_PASSWORD_DATA)
    assert User.objects.get(pk=student.pk).recovery_email == ""


def test_invite_teacher_mail_failure_keeps_invitation(db, capture_mail, monkeypatch, caplog):
    def raise_connection_error(*args):
        raise ConnectionRefusedError("No server.")

    monkeypatch.setattr(
        "django.core.mail.backends.locmem.EmailBackend.open", raise_connection_error
    )
    assert (
        capture_mail(lambda: one_time_links.invite_teacher(name="A", email="a@example.com")) == []
    )
    assert Invitation.objects.count() == 1 and "No server." in caplog.text


@pytest.mark.parametrize("url", ["/sign-in/", "/admin/login/"])
def test_sign_in_rate_limit_applies_per_username_until_reset(url, client, student, admin_user):
    def sign_in(username, password):
        return client.post(url, {"username": username, "password": password})

    services.set_password(admin_user, PASSWORD)
    for _ in range(services.MAX_PASSWORD_ATTEMPTS):
        assert "too often" not in sign_in("ADMIN", "a guess").text
    assert "Try again in 10 minutes" in sign_in("admin", PASSWORD).text
    assert "too often" not in sign_in("student", "a guess").text
    RateLimitCounter.objects.update(renews_at=timezone.now())
    assert sign_in("Admin", PASSWORD).status_code == 302


def test_sign_in_successes_are_not_rate_limited(client, student):
    for _ in range(services.MAX_PASSWORD_ATTEMPTS + 1):
        response = client.post("/sign-in/", {"username": "student", "password": PASSWORD})
    assert response.status_code == 302


def test_delete_expired_records_keeps_unexpired_records(web_client, teacher, student):
    def create_records(key):
        web_client(student)
        one_time_links.invite_teacher(name="A")
        one_time_links.issue_reset_link(student, teacher)
        rate_limits.consume_rate_limit(key, 1, timedelta(hours=1))

    create_records("old")
    expiry_fields = {
        Session: "expire_date",
        Invitation: "expires_at",
        RateLimitCounter: "renews_at",
    }
    for model, field in expiry_fields.items():
        model.objects.update(**{field: timezone.now() - timedelta(seconds=1)})
    create_records("new")
    delete_expired_records()
    assert [model.objects.count() for model in (*expiry_fields, ResetLink)] == [1, 1, 1, 1]


def test_notice_admin_can_edit_and_reset(
    api_client, web_client, admin_user, teacher, student, assignment
):
    url = "/api/v1/notice/"
    assert api_client(teacher).put(url, {"notice": "Mine."}).status_code == 403
    web_client(admin_user).post("/school/", {"notice": "Our <b>own</b> words.", "reword": ""})
    assert "Our &lt;b&gt;own" in web_client(student).get(assignment.get_absolute_url()).text
    api_client(admin_user).put(url, {"notice": " "})
    assert api_client(student).get(url).json() == {"notice": DEFAULT_NOTICE}


def test_password_change_invalidates_reset_link(web_client, admin_client, client, teacher, student):
    link = one_time_links.issue_reset_link(student, teacher)
    web_client(student).post(
        "/account/password/", {"old_password": "not the password", **NEW_PASSWORD_DATA}
    )
    assert client.get(link.path).status_code == 200
    web_client(student).post("/account/password/", {"old_password": PASSWORD, **NEW_PASSWORD_DATA})
    assert client.get(link.path).status_code == 404
    link = one_time_links.issue_reset_link(student, teacher)
    form_data = {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true"}
    admin_client.post(f"/admin/accounts/user/{student.pk}/password/", form_data)
    assert client.get(link.path).status_code == 404


def test_reset_link_in_lti_session_omits_script_prefix(teacher, student):
    with override_script_prefix("/in/secret/"):
        assert one_time_links.issue_reset_link(student, teacher).path.startswith("/start/")
