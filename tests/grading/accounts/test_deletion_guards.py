import pytest
from django.urls import reverse

from grading.accounts.models import User
from grading.reviews.releases import release_review
from tests.support.lms.fixtures import parametrize_vendors


def post_deletion(client, instance):
    url = reverse(
        f"admin:{instance._meta.app_label}_{instance._meta.model_name}_delete", args=[instance.pk]
    )
    return client.post(url, {"post": "yes"}, follow=True).text


@pytest.mark.parametrize("has_other_admin", [False, True])
def test_user_admin_last_admin_cannot_be_removed(admin_client, admin_user, has_other_admin):
    if has_other_admin:
        User.objects.create_superuser("second")
    else:
        assert "only admin" in post_deletion(admin_client, admin_user)
        action_data = {
            "action": "delete_selected",
            "_selected_action": admin_user.pk,
            "post": "yes",
        }
        admin_client.post(reverse("admin:accounts_user_changelist"), action_data)
    form_data = {"username": admin_user.username, "is_staff": "on", "is_superuser": "on"}
    form_data |= {"date_joined_0": "2030-01-01", "date_joined_1": "09:00"}
    admin_client.post(reverse("admin:accounts_user_change", args=[admin_user.pk]), form_data)
    assert User.objects.get(pk=admin_user.pk).is_active != has_other_admin


def test_delete_teacher_with_reviews_lists_protected_records(
    admin_client, scored_submission, teacher
):
    release_review(scored_submission, teacher)
    page = post_deletion(admin_client, teacher)
    assert (
        "releases, reviews" in page and "permission" not in page.partition("messagelist")[2][:400]
    )


@parametrize_vendors("canvas")
def test_delete_registration_in_use_shows_reason(admin_client, lms):
    assert "has been used" in post_deletion(admin_client, lms.registration)
