"""The home page and a course's list of assignments."""

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user, is_teacher
from grading.core.views import paginate_objects
from grading.courses.selectors import get_active_students, get_course, get_user_courses
from grading.dashboard import assignment_progress
from grading.dashboard.assignment_progress import find_grade_checks, get_pending_assignments


@require_safe
def home_view(request: HttpRequest) -> HttpResponse:
    user = get_authenticated_user(request)
    is_active_student = Q(memberships__role=Role.STUDENT, memberships__is_active=True)
    courses = get_user_courses(user).annotate(
        students=Count("memberships", filter=is_active_student)
    )
    context = {
        "page": paginate_objects(request, courses.order_by("title", "pk")),
        "pending_assignments": get_pending_assignments(user),
        "is_teacher": is_teacher(user),
        "grade_checks": find_grade_checks(user),
    }
    return render(request, "dashboard/home.html", context)


@require_safe
def assignment_list_view(request: HttpRequest, course_id: int) -> HttpResponse:
    user = get_authenticated_user(request)
    course = get_course(user, course_id)
    is_archive = "archived" in request.GET
    page = paginate_objects(
        request, assignment_progress.get_course_assignments(user, course, is_archived=is_archive)
    )
    context = {
        "course": course,
        "page": page,
        "progress_list": assignment_progress.get_assignment_progress(page, course, user),
        "student_count": get_active_students(course).count(),
        "is_archive": is_archive,
        "archived_count": assignment_progress.get_course_assignments(
            user, course, is_archived=True
        ).count(),
    }
    return render(request, "dashboard/course.html", context)
