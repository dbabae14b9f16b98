"""Views in which a teacher manages a course's members."""

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from grading.accounts.forms import UsernameForm
from grading.accounts.models import Role
from grading.accounts.one_time_links import issue_reset_link
from grading.accounts.permissions import get_authenticated_user, get_resettable_users
from grading.core.exceptions import ConflictError
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.core.views import paginate_objects
from grading.courses import forms, services
from grading.courses.models import Course
from grading.courses.roster.matcher import RosterMatchStatus
from grading.courses.roster.parser import RosterRow
from grading.courses.roster.services import apply_roster
from grading.courses.selectors import (
    get_active_students,
    get_course,
    get_course_memberships,
    get_membership,
)


def member_list_view(request: HttpRequest, course_id: int) -> HttpResponse:
    course = get_course(get_authenticated_user(request), course_id, role=Role.TEACHER)
    colleague_form = UsernameForm(get_post_data(request, "add"))
    colleague_form.fields["username"].label = "A colleague's username"
    if colleague_form.is_valid():
        with add_errors_to_form(colleague_form):
            membership = services.add_colleague(course, colleague_form.cleaned_data["username"])
            messages.success(request, f"{membership.user} now teaches this course with you.")
            return redirect("courses:people", course.pk)
    student_form = forms.NewStudentForm(get_post_data(request, "add_student"))
    if student_form.is_valid():
        with add_errors_to_form(student_form):
            return _add_student(request, course, student_form)
    move_form = forms.MoveForm(get_post_data(request, "move"), course=course)
    if move_form.is_valid():
        moved_count = services.move_students(course, **move_form.cleaned_data)
        messages.success(request, f"Moved {moved_count} student{pluralize(moved_count)}.")
        return redirect(request.get_full_path())
    if move_form.is_bound:
        messages.error(request, "Tick the students to move, and choose a section.")

    search_form = forms.MemberFilterForm(request.GET, course=course)
    search_form.is_valid()
    students = get_course_memberships(course).filter(role=Role.STUDENT)
    if query := search_form.cleaned_data.get("q"):
        students = students.filter(
            Q(user__name__icontains=query) | Q(user__username__icontains=query)
        )
    if section := search_form.cleaned_data.get("section"):
        students = students.filter(section=section)
    context = {
        "course": course,
        "page": paginate_objects(
            request, students.order_by("-is_active", *students.query.order_by)
        ),
        "teachers": get_course_memberships(course).filter(role=Role.TEACHER, is_active=True),
        "has_sections": course.sections.exists(),
        "pending_password_count": get_active_students(course).filter(awaits_password=True).count(),
        "colleague_form": colleague_form,
        "student_form": student_form,
        "move_form": move_form,
        "search_form": search_form,
    }
    return render(request, "courses/member_list.html", context)


def _add_student(request: HttpRequest, course: Course, form: forms.NewStudentForm) -> HttpResponse:
    """Enroll the student in `form` by applying a single-row roster."""
    name, username = (
        " ".join(form.cleaned_data["name"].split()),
        form.cleaned_data["student_username"],
    )
    (match,), links = apply_roster(
        course, get_authenticated_user(request), [RosterRow("1", name, username)]
    )
    if match.outcome == RosterMatchStatus.PRESENT:
        message = f"{name} is in this course already. For a namesake, give a new username."
        raise ConflictError(message, code="taken")
    if match.problem:
        raise ConflictError(match.problem, code="taken")
    messages.success(request, f"{name} is in the course.")
    if links:
        return render(request, "courses/password_links.html", {"course": course, "links": links})
    return redirect("courses:people", course.pk)


def member_detail_view(request: HttpRequest, course_id: int, membership_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    membership = get_membership(teacher, membership_id, course_id=course_id)
    form, link = forms.MemberForm(get_post_data(request, "save"), instance=membership), None
    name_form = forms.NameForm(
        get_post_data(request, "rename"), initial={"name": membership.user.name}
    )
    with add_errors_to_messages(request):
        if name_form.is_valid():
            services.rename_student(membership, name_form.cleaned_data["name"])
            messages.success(request, "The name is saved.")
            return redirect("courses:member", course_id, membership_id)
        if get_post_data(request, "reset"):
            link = issue_reset_link(membership.user, teacher)
        elif form.is_valid() or get_post_data(request, "active"):
            was_active = "yes" if membership.is_active else "no"
            membership.is_active = request.POST.get("active", was_active) == "yes"
            services.save_membership(membership)
            status_text = "is saved" if membership.is_active else "is out of the course"
            messages.success(request, f"{membership.user} {status_text}.")
            has_left = membership.user == teacher and not membership.is_active
            return redirect("dashboard:home") if has_left else redirect("courses:people", course_id)
    membership.refresh_from_db(fields=["is_active"])
    context = {
        "course": membership.course,
        "member": membership,
        "form": form if membership.course.sections.exists() else None,
        "name_form": name_form if services.can_rename_member(membership) else None,
        "link": link,
        "can_reset_password": get_resettable_users(teacher).filter(pk=membership.user_id).exists(),
    }
    return render(request, "courses/member.html", context)


@require_POST
def join_link_view(request: HttpRequest, course_id: int) -> HttpResponse:
    course = get_course(get_authenticated_user(request), course_id, role=Role.TEACHER)
    services.set_join_link(course, is_enabled="off" not in request.POST)
    return redirect("courses:people", course.pk)


@require_POST
def welcome_links_view(request: HttpRequest, course_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    course = get_course(teacher, course_id, role=Role.TEACHER)
    links = services.issue_welcome_links(course, teacher)
    return render(request, "courses/password_links.html", {"course": course, "links": links})
