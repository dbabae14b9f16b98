from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from grading.core.admin import DeletionGuardAdmin
from grading.jobs.admin import JobAdmin
from grading.partners.models import Partner, WebhookDelivery
from grading.partners.services import issue_secrets
from grading.partners.webhooks import resend_webhooks


@admin.register(Partner)
class PartnerAdmin(DeletionGuardAdmin):
    list_display = ["name", "webhook_url", "is_active"]
    search_fields = ["name"]
    fields = ["name", "is_active", "courses", "webhook_url", "allow_private"]
    autocomplete_fields = ["courses"]
    actions = ["replace_secrets"]

    def get_deletion_blocking_reason(self, obj: Partner) -> str:
        if not obj.students.exists():
            return ""
        return f"{obj} has students whose essays it submitted. To stop using it, untick Active."

    def save_model(self, request: HttpRequest, obj: Partner, form: Any, change: bool) -> None:
        obj.save()
        if not change:
            self.replace_secrets(request, Partner.objects.filter(pk=obj.pk))

    @admin.action(
        description="Replace the service token and webhook secret", permissions=["change"]
    )
    def replace_secrets(self, request: HttpRequest, partners: QuerySet[Partner]) -> None:
        for partner in partners:
            service_token, webhook_secret = issue_secrets(partner)
            credentials = (
                f"Service token for {partner}: {service_token} · Webhook secret: {webhook_secret}"
            )
            messages.warning(request, f"{credentials} · Copy them now: they aren't shown again.")


@admin.register(WebhookDelivery)
class WebhookAdmin(JobAdmin):
    list_display = [*JobAdmin.list_display, "event", "student__partner"]
    actions = ["resend_webhooks"]

    @admin.action(description="Send again")
    def resend_webhooks(self, request: HttpRequest, webhooks: QuerySet[WebhookDelivery]) -> None:
        resend_webhooks(webhooks)
