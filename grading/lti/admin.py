from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from grading.core.admin import DeletionGuardAdmin
from grading.lti.models import AccessToken, Registration
from grading.lti.tenants import update_tenants


class RegistrationForm(forms.ModelForm[Registration]):
    def clean(self) -> None:
        """Validate uniqueness, since Django skips a constraint on a field outside the form."""
        super().clean()
        unique_fields = {name: self.cleaned_data.get(name) for name in ("issuer", "client_id")}
        if (
            Registration.objects.filter(parent=None, **unique_fields)
            .exclude(pk=self.instance.pk)
            .exists()
        ):
            self.add_error("client_id", "This issuer and client ID are registered already.")


@admin.register(Registration)
class RegistrationAdmin(DeletionGuardAdmin):
    form = RegistrationForm
    list_display = ["name", "product", "issuer", "client_id", "is_active"]
    search_fields = ["name", "issuer", "client_id"]
    fieldsets = [
        (None, {"fields": ["name", "product", "is_active"]}),
        ("From the LMS", {"fields": ["issuer", "client_id", "auth_url", "token_url", "keys_url"]}),
        ("Where it runs", {"fields": ["sites", "deployments", "accepts_new_deployments"]}),
        ("Seldom needed", {"fields": ["audience", "allow_private"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Registration]:
        return super().get_queryset(request).filter(parent=None)

    def get_deletion_blocking_reason(self, obj: Registration) -> str:
        if not (obj.contexts.exists() or obj.identities.exists() or obj.tenants.exists()):
            return ""
        return (
            f"{obj} has been used: its people sign in, and get their grades, through this "
            "registration. To stop using it, untick Active."
        )

    def save_model(self, request: HttpRequest, obj: Registration, *args: Any) -> None:
        """Save `obj`, and discard the keys and access tokens cached under its old values."""
        obj.keys, obj.keys_fetched_at = [], None
        obj.save()
        update_tenants(obj)
        AccessToken.objects.filter(Q(registration=obj) | Q(registration__parent=obj)).delete()
