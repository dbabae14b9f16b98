from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import NestedObjects
from django.contrib.auth import admin as auth_admin
from django.contrib.auth import forms as auth_forms
from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS
from django.db.models import QuerySet
from django.http import HttpRequest
from rest_framework.authtoken.admin import TokenProxy  # type: ignore[attr-defined]

from grading.accounts.forms import AdminPasswordForm, AdminSignInForm, PasswordChangeForm
from grading.accounts.models import Role, User
from grading.accounts.services import is_last_admin
from grading.accounts.tokens import revoke_token
from grading.core.admin import DeletionGuardAdmin

admin.site.login_form = AdminSignInForm
admin.site.password_change_form = PasswordChangeForm
admin.site.unregister(TokenProxy)

LAST_ADMIN_MESSAGE = "This is the only admin. Make someone else an admin first."


class UserChangeForm(auth_forms.UserChangeForm[User]):
    def clean(self) -> dict[str, Any] | None:
        admin_flags = (
            self.cleaned_data.get(name) for name in ("is_active", "is_staff", "is_superuser")
        )
        if not all(admin_flags) and is_last_admin(self.instance):
            raise ValidationError(LAST_ADMIN_MESSAGE)
        return super().clean()


@admin.register(User)
class UserAdmin(DeletionGuardAdmin, auth_admin.UserAdmin[User]):
    form = UserChangeForm
    actions = ["revoke_tokens"]
    change_password_form = AdminPasswordForm
    list_display = ["username", "name", "email", "is_active", "can_teach", "is_staff"]
    list_filter = ["is_active", "can_teach", "is_superuser"]
    search_fields = ["username", "name", "email"]
    fieldsets = [
        (None, {"fields": ["username", "password", "name", "email", "is_active", "can_teach"]}),
        ("Admin rights", {"fields": ["is_staff", "is_superuser", "groups"]}),
        ("Dates", {"fields": ["last_login", "date_joined"]}),
    ]
    add_fieldsets = [
        (None, {"fields": ["username", "name", "usable_password", "password1", "password2"]}),
        ("Rights", {"fields": ["can_teach"]}),
    ]

    @admin.action(description="End the API tokens of selected users", permissions=["change"])
    def revoke_tokens(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            revoke_token(user)
        self.message_user(request, "Their API tokens no longer work.")

    def get_deletion_blocking_reason(self, obj: User) -> str:
        if is_last_admin(obj):
            return LAST_ADMIN_MESSAGE
        collector = NestedObjects(using=DEFAULT_DB_ALIAS)
        collector.collect([obj])
        if names := sorted(
            {str(instance._meta.verbose_name_plural) for instance in collector.protected}
        ):
            return (
                f"Students' work rests on records that name {obj}: {', '.join(names)}. "
                "To stop them signing in, untick Active."
            )
        teacher_memberships = obj.memberships.model.objects.filter(
            role=Role.TEACHER, is_active=True
        )
        shared_courses = teacher_memberships.exclude(user=obj).values("course")
        sole_teacher_memberships = teacher_memberships.filter(user=obj).exclude(
            course__in=shared_courses
        )
        if membership := sole_teacher_memberships.order_by("course__title", "course").first():
            course = membership.course
            return f"{obj} is the only teacher of {course}. Add another, or delete that course."
        return ""
