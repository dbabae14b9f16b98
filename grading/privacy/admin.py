"""Superuser-only admin pages. Every deletion shows a preview first.

Django's own delete views for a course or a student are routed here too.
"""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from grading.accounts import admin as accounts
from grading.accounts.models import Role, User
from grading.accounts.permissions import get_authenticated_admin
from grading.core.admin import ReadOnlyAdmin
from grading.core.forms import add_errors_to_messages, get_post_data
from grading.courses import admin as courses
from grading.courses.models import Course
from grading.privacy import retention, scopes, services
from grading.privacy.messages import describe_ambiguous_imports, describe_outcome
from grading.privacy.models import AuditLogEntry, RetentionPolicy, Student


def _render_page(
    model_admin: admin.ModelAdmin[Any],
    request: HttpRequest,
    page_name: str,
    title: str,
    **context: Any,
) -> HttpResponse:
    context |= model_admin.admin_site.each_context(request) | {
        "opts": model_admin.opts,
        "title": title,
    }
    return TemplateResponse(request, f"privacy/{page_name}.html", context)


def _get_object_or_404(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, object_id: str
) -> Any:
    get_authenticated_admin(request)
    if (instance := model_admin.get_object(request, object_id)) is None:
        raise Http404
    return instance


def _get_actor(request: HttpRequest) -> str:
    return get_authenticated_admin(request).username


def _is_superuser(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and request.user.is_superuser


class SuperuserAdmin(ReadOnlyAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _is_superuser(request)


@admin.register(AuditLogEntry)
class AuditLogEntryAdmin(SuperuserAdmin):
    list_display = ["created_at", "action", "about", "by"]
    fields = ["created_at", "action", "about", "by", "summary"]
    list_filter = ["action"]
    search_fields = ["about", "by"]


@admin.register(Student)
class StudentAdmin(SuperuserAdmin):
    list_display = ["username", "name", "email", "id", "last_login"]
    ordering = ["username"]
    search_fields = [
        *("username", "name", "email", "=id"),
        *("=lti_identity__subject", "=outside_student__outside_id"),
    ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Choose whose data to export or erase"})

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        student = _get_object_or_404(self, request, object_id)
        if get_post_data(request, "export"):
            include_all_records = request.POST["export"] == "everything"
            export = services.export_student(
                student, _get_actor(request), include_all_records=include_all_records
            )
            return export.build_response()
        counts = scopes.build_student_scope([student]).count_records()
        return self._render_student_page(student, request, "student", str(student), counts=counts)

    def delete_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        student = _get_object_or_404(self, request, object_id)
        if get_post_data(request, "confirm"):
            with add_errors_to_messages(request):
                messages.success(
                    request, describe_outcome(services.erase_student(student, _get_actor(request)))
                )
                return redirect("admin:privacy_student_changelist")
        scope = services.build_erasure_scope(student)
        return self._render_student_page(
            *(student, request, "erase_student", f"Erase {student}?"),
            counts=scope.count_records(),
            ambiguity_warning=describe_ambiguous_imports(scope),
            keeps_account=scopes.must_keep_account(student),
        )

    def _render_student_page(
        self, student: User, request: HttpRequest, page_name: str, title: str, **context: Any
    ) -> HttpResponse:
        memberships = student.memberships.select_related("course").order_by("course__title")
        return _render_page(
            self, request, page_name, title, student=student, memberships=memberships, **context
        )


class RetentionPeriodForm(forms.Form):
    days = forms.IntegerField(
        label="Days to keep work",
        required=False,
        min_value=retention.MIN_DAYS,
        max_value=retention.MAX_DAYS,
        help_text=f"At least {retention.MIN_DAYS}. Leave it empty to keep everything.",
    )


@admin.register(RetentionPolicy)
class RetentionAdmin(SuperuserAdmin):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        actor, policy = _get_actor(request), retention.get_policy()
        form = RetentionPeriodForm(get_post_data(request), initial={"days": policy and policy.days})
        if not form.is_valid():
            return _render_page(
                self, request, "retention", "Retention period", policy=policy, form=form
            )
        days = form.cleaned_data["days"]
        if days is None or get_post_data(request, "confirm"):
            retention.set_retention_period(days, actor)
            messages.success(request, "The retention period is saved.")
            return redirect(request.path)
        policy, title = retention.build_policy(days), f"Delete work after {days:,} days?"
        preview = retention.preview_policy(policy)
        return _render_page(
            self, request, "confirm_retention", title, policy=policy, preview=preview
        )


admin.site.unregister([Course, User])


@admin.register(Course)
class CourseAdmin(courses.CourseAdmin):
    actions = None

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _is_superuser(request)

    def delete_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        course = _get_object_or_404(self, request, object_id)
        if get_post_data(request, "confirm"):
            with add_errors_to_messages(request):
                erase_accounts = "accounts" in request.POST
                entry = services.delete_course(
                    course, _get_actor(request), erase_accounts=erase_accounts
                )
                messages.success(request, describe_outcome(entry))
                return redirect("admin:courses_course_changelist")
        return _render_page(
            *(self, request, "delete_course", f"Delete {course}?"),
            course=course,
            teachers=course.memberships.filter(role=Role.TEACHER).select_related("user"),
            counts=scopes.build_course_scope(course).count_records(),
            exclusive_student_count=scopes.get_exclusive_students(course).count(),
        )


@admin.register(User)
class UserAdmin(accounts.UserAdmin):
    def get_actions(
        self, request: HttpRequest, action_location: Any = admin.ActionLocation.CHANGE_LIST
    ) -> dict[str, Any]:
        """Return the actions except Django's bulk deletion, which would bypass erasure."""
        actions = super().get_actions(request, action_location)
        return {name: action for name, action in actions.items() if name != "delete_selected"}

    def delete_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        user = self.get_object(request, object_id)
        if user and not scopes.must_keep_account(user):
            return redirect("admin:privacy_student_delete", user.pk)
        return super().delete_view(request, object_id, *args, **kwargs)
