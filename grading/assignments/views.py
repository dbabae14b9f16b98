from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user
from grading.assignments import deadlines, services
from grading.assignments.forms import AssignmentForm, DuplicateForm, ExtensionForm
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_assignment, get_extension, get_user_assignments
from grading.core.forms import add_errors_to_form, get_post_data
from grading.core.views import paginate_objects
from grading.courses.selectors import get_course


def _get_teacher_assignment(request: HttpRequest, course_id: int, assignment_id: int) -> Assignment:
    return get_assignment(
        get_authenticated_user(request), assignment_id, course_id=course_id, role=Role.TEACHER
    )


def _redirect_after_change(assignment: Assignment, route: str) -> HttpResponse:
    """Redirect to `route`, or to the grade changes page if `assignment` has outdated grades."""
    is_pending = Assignment.objects.filter(pk=assignment.pk, grade_check__isnull=False).exists()
    route = "reviews:grade-changes" if is_pending else route
    return redirect(route, assignment.course_id, assignment.pk)


def create_assignment_view(request: HttpRequest, course_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    assignment = Assignment(course=get_course(teacher, course_id, role=Role.TEACHER))
    latest_assignment = get_user_assignments(teacher).filter(due_at__isnull=False).first()
    if latest_assignment:
        assignment.time_zone = latest_assignment.time_zone
    return _handle_assignment_form(
        request, assignment, guess_zone=latest_assignment is None and assignment.time_zone == "UTC"
    )


def edit_assignment_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    return _handle_assignment_form(
        request, _get_teacher_assignment(request, course_id, assignment_id)
    )


def _handle_assignment_form(
    request: HttpRequest, assignment: Assignment, guess_zone: bool = False
) -> HttpResponse:
    # Compute the revision before validation copies the form data to `assignment`.
    stored_revision = services.compute_revision(assignment) if assignment.pk else ""
    revision = request.POST.get("revision", stored_revision)
    form = AssignmentForm(
        get_post_data(request),
        instance=assignment,
        teacher=get_authenticated_user(request),
        selected_rubric_id=request.GET.get("rubric"),
    )
    if form.is_valid():
        with add_errors_to_form(form):
            services.save_assignment(assignment, revision=revision)
            messages.success(request, "The assignment is saved.")
            return _redirect_after_change(assignment, "reviews:queue")
        revision = stored_revision  # Staleness is checked first, so any conflict is now reported.
    context = {
        "course": assignment.course,
        "form": form,
        "revision": revision,
        "guess_zone": guess_zone and not form.is_bound,
        "has_grades": form.has_submissions
        and assignment.submissions.exclude(release=None).exists(),
    }
    return render(request, "assignments/edit.html", context)


def duplicate_assignment_view(
    request: HttpRequest, course_id: int, assignment_id: int
) -> HttpResponse:
    assignment = _get_teacher_assignment(request, course_id, assignment_id)
    form = DuplicateForm(
        get_post_data(request), assignment=assignment, teacher=get_authenticated_user(request)
    )
    if form.is_valid():
        with add_errors_to_form(form):
            copy = services.create_draft_copy(assignment, form.cleaned_data["course"])
            messages.success(request, "This is the copy. Give it its dates, and open it below.")
            return redirect("assignments:edit", copy.course_id, copy.pk)
    context = {"course": assignment.course, "assignment": assignment, "form": form}
    return render(request, "assignments/duplicate.html", context)


@require_POST
def archive_assignment_view(
    request: HttpRequest, course_id: int, assignment_id: int
) -> HttpResponse:
    assignment = _get_teacher_assignment(request, course_id, assignment_id)
    services.set_assignment_archived(assignment, "restore" not in request.POST)
    status_text = (
        "archived. Its work and grades stay" if assignment.archived else "back in the list"
    )
    messages.success(request, f"{assignment} is {status_text}.")
    return redirect(assignment.course)


def extensions_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    assignment = _get_teacher_assignment(request, course_id, assignment_id)
    form = ExtensionForm(
        get_post_data(request),
        assignment=assignment,
        selected_student_id=request.GET.get("student"),
    )
    if form.is_valid():
        with add_errors_to_form(form):
            extension = deadlines.grant_extension(assignment, **form.cleaned_data)
            messages.success(request, f"{extension.student} has an extension.")
            return _redirect_after_change(assignment, "assignments:extensions")
    context = {
        "course": assignment.course,
        "assignment": assignment,
        "form": form,
        "page": paginate_objects(request, assignment.extensions.select_related("student")),
    }
    return render(request, "assignments/extensions.html", context)


@require_POST
def revoke_extension_view(
    request: HttpRequest, course_id: int, assignment_id: int, extension_id: int
) -> HttpResponse:
    extension = get_extension(
        get_authenticated_user(request),
        extension_id,
        assignment_id=assignment_id,
        course_id=course_id,
    )
    deadlines.revoke_extension(extension)
    messages.success(request, f"{extension.student} no longer has an extension.")
    return _redirect_after_change(extension.assignment, "assignments:extensions")
