from collections.abc import Callable, Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest
from django.shortcuts import redirect

from grading.core.forms import add_errors_to_form
from grading.core.models import SiteSettings
from grading.core.services import set_notice


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    """Admin without add, change or delete permission, for models that only services write."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class DeletionGuardAdmin(admin.ModelAdmin[Any]):
    """Admin that shows the reason why an object cannot be deleted.

    Django would report missing permissions, even to a superuser, because related models have a
    `ReadOnlyAdmin`.
    """

    def get_deletion_blocking_reason(self, obj: Any) -> str:
        return ""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        if reasons := list(filter(None, map(self.get_deletion_blocking_reason, objs))):
            return [], {}, set(), reasons
        deleted_objects, counts, missing_permissions, protected_objects = (
            super().get_deleted_objects(objs, request)
        )
        is_superuser = getattr(request.user, "is_superuser", False)
        return (
            deleted_objects,
            counts,
            set() if is_superuser else missing_permissions,
            protected_objects,
        )

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        obj = self.get_object(request, object_id)
        can_delete = obj is not None and self.has_delete_permission(request, obj)
        if can_delete and (reason := self.get_deletion_blocking_reason(obj)):
            messages.error(request, f"Nothing was deleted. {reason}")
            return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_change", object_id)
        return super().delete_view(request, object_id, extra_context)


class ServiceAdmin(DeletionGuardAdmin):
    """Admin that saves through `service`, the function that the views and the API call."""

    service: Callable[[Any], Any]
    immutable_fields: Sequence[str] = ()
    """Fields that are read-only on an existing object."""
    view_on_site = False

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return list(self.immutable_fields) if obj else []

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        self.service(obj)


def build_validating_form(validator: Callable[[Any], None]) -> type[forms.ModelForm[Any]]:
    """Return a `ModelForm` class that reports a `ServiceError` from `validator` as a form error."""

    class ValidatingForm(forms.ModelForm[Any]):
        def full_clean(self) -> None:
            super().full_clean()
            if self.is_bound and not self.errors:
                with add_errors_to_form(self):
                    validator(self.instance)

    return ValidatingForm


@admin.register(SiteSettings)
class SiteSettingsAdmin(admin.ModelAdmin[SiteSettings]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not SiteSettings.objects.exists()

    def save_model(self, request: HttpRequest, obj: SiteSettings, form: Any, change: bool) -> None:
        obj.pk = set_notice(obj.notice).pk
