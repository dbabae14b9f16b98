import re
from datetime import timedelta

from grading.accounts import services
from grading.accounts.models import User

PASSWORD = "several plain words"
FORM_DATA = {"username": "head", "password1": PASSWORD, "password2": PASSWORD}


def test_setup_link_creates_exactly_one_admin(db, client):
    link = services.get_setup_path()
    assert client.post(link, FORM_DATA).status_code == 302
    assert client.get("/admin/").status_code == 200
    assert client.post(link, {**FORM_DATA, "username": "second"}).status_code == 404
    assert [user.username for user in User.objects.all()] == ["head"]
    assert services.get_setup_path() is None


def test_setup_link_expired_returns_404(db, client, monkeypatch):
    monkeypatch.setattr(services, "SETUP_LINK_TTL", timedelta(seconds=-1))
    assert client.post(services.get_setup_path(), FORM_DATA).status_code == 404


def test_setup_weak_password_reports_field_error_and_keeps_link(db, client):
    link = services.get_setup_path()
    response = client.post(link, {**FORM_DATA, "password1": "short", "password2": "short"})
    assert b"too short" in response.content
    assert list(response.context["form"].errors) == ["password1"]
    assert client.get(link).status_code == 200


def test_user_duplicate_email_is_valid(db):
    for username in ("one", "two"):
        User.objects.create_user(username, "family@example.com", PASSWORD).full_clean()
    assert User.objects.filter(email="family@example.com").count() == 2


def test_account_page_new_token_revokes_previous_token(web_client, api_client, client, student):
    old_token_client = api_client(student)
    (token,) = re.findall(r"<code>(\w+)</code>", web_client(student).post("/account/").text)
    assert old_token_client.get("/api/v1/courses/").status_code == 401
    assert client.get("/api/v1/courses/", headers={"Authorization": f"Token {token}"}).json()[
        "count"
    ]
    assert token not in web_client(student).get("/account/").text


def test_account_page_student_sees_no_technical_terms(web_client, student, teacher):
    text = web_client(student).get("/account/").text
    assert "Make a new key" in text and "API" not in text and "LMS" not in text
    assert "API token" in web_client(teacher).get("/account/").text


def test_sign_in_nul_character_shows_form_error(db, client):
    response = client.post("/sign-in/", {"username": "a\x00", "password": "b"})
    assert b"Null characters are not allowed" in response.content
