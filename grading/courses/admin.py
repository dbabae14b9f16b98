from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from grading.core.admin import ServiceAdmin, build_validating_form
from grading.courses import services
from grading.courses.models import Course, Membership, Section


@admin.register(Course)
class CourseAdmin(ServiceAdmin):
    service = staticmethod(services.save_course)
    list_display = ["title", "created_at"]
    search_fields = ["title"]


@admin.register(Section)
class SectionAdmin(ServiceAdmin):
    service = staticmethod(services.save_section)
    form = build_validating_form(services.check_section)
    immutable_fields = autocomplete_fields = ["course"]
    list_display = ["name", "course"]
    list_select_related = ["course"]
    search_fields = ["name", "course__title"]


@admin.register(Membership)
class MembershipAdmin(ServiceAdmin):
    service = staticmethod(services.save_membership)
    form = build_validating_form(services.check_membership)
    immutable_fields = ["course", "user"]
    autocomplete_fields = ["course", "user", "section"]
    list_display = ["user", "course", "role", "section", "is_active"]
    list_select_related = ["user", "course", "section"]
    list_filter = ["role", "is_active"]
    search_fields = ["user__name", "user__username", "course__title"]
    actions = None

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Allow deletion only as a cascade from a course or user.

        Members are deactivated instead.
        """
        is_cascade = "/membership/" not in request.path
        return is_cascade and super().has_delete_permission(request, obj)
