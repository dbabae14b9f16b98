from django.contrib import admin
from django.http import HttpRequest

from grading.core.admin import ServiceAdmin
from grading.training import exclusions
from grading.training.models import Exclusion


@admin.register(Exclusion)
class ExclusionAdmin(ServiceAdmin):
    service = staticmethod(exclusions.add_exclusion)
    immutable_fields = autocomplete_fields = ["course", "student"]
    list_display = ["__str__", "course", "student", "created_at"]
    list_select_related = ["course", "student"]
    search_fields = ["course__title", "student__name", "student__username"]
    actions = None
    fieldsets = [
        (
            None,
            {
                "fields": ["course", "student"],
                "description": "Choose a course or a student. No run and no teacher's model will "
                "learn from their work. Models that are already trained stay as they are.",
            },
        )
    ]

    def has_change_permission(self, request: HttpRequest, obj: Exclusion | None = None) -> bool:
        return False

    def delete_model(self, request: HttpRequest, obj: Exclusion) -> None:
        exclusions.remove_exclusion(obj)
