from django.urls import reverse

from grading.accounts.models import User
from grading.accounts.tokens import issue_token

OLD_PASSWORD, NEW_PASSWORD = "amber kettle orbit", "violet ladder summit"


def test_password_change_revokes_token(api_client, web_client, teacher):
    teacher.set_password(OLD_PASSWORD)
    teacher.save()
    token_client = api_client(teacher)
    assert token_client.get("/api/v1/courses/").status_code == 200
    form_data = {
        "old_password": OLD_PASSWORD,
        "new_password1": NEW_PASSWORD,
        "new_password2": NEW_PASSWORD,
    }
    assert web_client(teacher).post(reverse("accounts:password"), form_data).status_code == 302
    assert token_client.get("/api/v1/courses/").status_code == 401


def test_admin_set_password_revokes_only_target_token(api_client, web_client, teacher, student):
    admin, token_client, other_client = (
        User.objects.create_superuser("admin"),
        api_client(teacher),
        api_client(student),
    )
    url = reverse("admin:auth_user_password_change", args=[teacher.pk])
    form_data = {"usable_password": "true", "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    assert web_client(admin).post(url, form_data).status_code == 302
    assert token_client.get("/api/v1/courses/").status_code == 401
    assert other_client.get("/api/v1/courses/").status_code == 200


def test_admin_site_password_change_revokes_token(api_client, admin_client, admin_user):
    token_client = api_client(admin_user)
    form_data = {
        "old_password": "password",
        "new_password1": NEW_PASSWORD,
        "new_password2": NEW_PASSWORD,
    }
    assert admin_client.post(reverse("admin:password_change"), form_data).status_code == 302
    assert token_client.get("/api/v1/courses/").status_code == 401


def test_token_stored_hash_does_not_authenticate(client, teacher):
    token = issue_token(teacher)
    for key, expected in [(token, 200), (teacher.auth_token.key, 401)]:
        response = client.get("/api/v1/courses/", headers={"Authorization": f"Token {key}"})
        assert response.status_code == expected


def test_revoke_tokens_action_invalidates_token(api_client, admin_client, teacher):
    token_client, action = (
        api_client(teacher),
        {"action": "revoke_tokens", "_selected_action": teacher.pk},
    )
    admin_client.post(reverse("admin:accounts_user_changelist"), action)
    assert token_client.get("/api/v1/courses/").status_code == 401
