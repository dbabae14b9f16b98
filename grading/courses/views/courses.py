"""Views for creating a course, its settings, and joining by link."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_course_creator, get_authenticated_user
from grading.accounts.views.auth import log_in_and_redirect
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.core.views import render_confirmation, require_link_token
from grading.courses import forms, services
from grading.courses.models import Section
from grading.courses.selectors import (
    get_course,
    get_course_by_join_code,
    get_section,
    get_user_courses,
)


def create_course_view(request: HttpRequest) -> HttpResponse:
    teacher = get_authenticated_course_creator(request)
    form = forms.CourseForm(get_post_data(request))
    if form.is_valid():
        return redirect(services.create_course(title=form.cleaned_data["title"], teacher=teacher))
    return render(request, "courses/create.html", {"form": form})


def course_settings_view(request: HttpRequest, course_id: int) -> HttpResponse:
    course = get_course(get_authenticated_user(request), course_id, role=Role.TEACHER)
    title_form = forms.CourseForm(get_post_data(request, "rename"), initial={"title": course.title})
    section_form = forms.SectionForm(get_post_data(request, "add"))
    if title_form.is_valid():
        course.title = title_form.cleaned_data["title"]
        services.save_course(course)
        messages.success(request, "The title is saved.")
        return redirect("courses:settings", course.pk)
    if section_form.is_valid():
        with add_errors_to_form(section_form):
            services.save_section(Section(course=course, **section_form.cleaned_data))
            messages.success(request, "The section is added.")
            return redirect("courses:settings", course.pk)
    sections = course.sections.annotate(
        students=Count("memberships", filter=Q(memberships__is_active=True))
    ).order_by("name")
    context = {
        "course": course,
        "title_form": title_form,
        "section_form": section_form,
        "sections": sections,
    }
    return render(request, "courses/settings.html", context)


@require_POST
def change_section_view(request: HttpRequest, course_id: int, section_id: int) -> HttpResponse:
    section = get_section(get_authenticated_user(request), section_id, course_id=course_id)
    form = forms.SectionForm(request.POST)
    if "delete" in request.POST and "confirm" not in request.POST:
        student_count = section.memberships.filter(is_active=True).count()
        return render_confirmation(
            request,
            question=f"Delete the section {section}?",
            consequence=(
                f"Its {student_count:,} student{pluralize(student_count)} "
                "will stay in the course, with no section."
            ),
            button="Delete the section",
            cancel_url=reverse("courses:settings", args=[course_id]),
        )
    if "delete" in request.POST:
        services.delete_section(section)
        messages.success(request, "The section is deleted. Its students stay in the course.")
    elif form.is_valid():
        with add_errors_to_messages(request):
            section.name = form.cleaned_data["name"]
            services.save_section(section)
            messages.success(request, "The section is renamed.")
    else:
        messages.error(request, "A section needs a name of up to 100 characters.")
    return redirect("courses:settings", course_id)


@require_link_token
def join_course_view(request: HttpRequest, token: str) -> HttpResponse:
    course = get_course_by_join_code(token)
    has_account = request.user.is_authenticated
    if (
        has_account
        and get_user_courses(get_authenticated_user(request)).filter(pk=course.pk).exists()
    ):
        return redirect(course)
    form = (forms.JoinForm if has_account else forms.SignUpForm)(
        get_post_data(request), course=course
    )
    if form.is_valid():
        with add_errors_to_form(form):
            section = form.cleaned_data.get("section")
            if isinstance(form, forms.SignUpForm):
                user = services.sign_up_student(course, section, **form.account_fields)
                return log_in_and_redirect(
                    request, user, f"Welcome. You sign in as {user.username}.", course
                )
            services.join_course(course, get_authenticated_user(request), section)
            return redirect(course)
    return render(request, "courses/join.html", {"form": form, "joined_course": course})
