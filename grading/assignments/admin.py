from django.contrib import admin

from grading.assignments.models import Assignment, Rubric
from grading.assignments.services import save_assignment
from grading.assignments.validators import check_assignment
from grading.core.admin import ReadOnlyAdmin, ServiceAdmin, build_validating_form


@admin.register(Rubric)
class RubricAdmin(ReadOnlyAdmin):
    list_display = ["name", "owner", "retired", "summary", "terms"]
    list_select_related = ["owner"]


@admin.register(Assignment)
class AssignmentAdmin(ServiceAdmin):
    service = staticmethod(save_assignment)
    form = build_validating_form(check_assignment)
    immutable_fields = autocomplete_fields = ["course"]
    list_display = ["title", "course", "rubric", "due_at", "is_open", "archived"]
    list_select_related = ["course", "rubric"]
    search_fields = ["title", "course__title"]
