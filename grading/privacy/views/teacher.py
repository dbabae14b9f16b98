"""Teacher views for moving or removing a submission, and deleting empty assignments or courses."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user
from grading.assignments.forms import StudentField
from grading.assignments.models import Assignment
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.core.views import render_confirmation
from grading.courses.models import Course
from grading.courses.selectors import get_active_students, get_course
from grading.privacy import teacher_deletions
from grading.reviews.selectors import get_teacher_assignment, get_teacher_submission


class MoveEssayForm(forms.Form):
    def __init__(self, data: Any, course: Course) -> None:
        super().__init__(data)
        self.fields["student"] = StudentField(
            get_active_students(course).only("name", "username"),
            label="Whose essay is it?",
            empty_label="Choose a student",
        )


def move_submission_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    submission = get_teacher_submission(teacher, submission_id, course_id)
    assignment = submission.assignment
    form = MoveEssayForm(get_post_data(request, "move"), assignment.course)
    if form.is_valid():
        with add_errors_to_form(form):
            student = form.cleaned_data["student"]
            teacher_deletions.move_submission(submission, student, teacher)
            messages.success(request, f"The essay is now {student}'s. It isn't released.")
            return redirect("reviews:queue", course_id, assignment.pk)
    if get_post_data(request, "remove"):
        if "confirm" not in request.POST:
            return render_confirmation(
                request,
                question=f"Remove this essay from {submission.student_label}?",
                consequence="The essay, its file and your review are deleted for good.",
                button="Remove the essay",
                cancel_url=request.path,
            )
        with add_errors_to_messages(request):
            teacher_deletions.remove_submission(submission, teacher)
            messages.success(request, "The essay is removed.")
            return redirect("reviews:queue", course_id, assignment.pk)
    context = {"course": assignment.course, "assignment": assignment, "submission": submission}
    return render(request, "privacy/move_submission.html", context | {"form": form})


def delete_assignment_view(
    request: HttpRequest, course_id: int, assignment_id: int
) -> HttpResponse:
    assignment = get_teacher_assignment(get_authenticated_user(request), assignment_id, course_id)
    consequence = "No student has written for it. Its settings and imports are deleted for good."
    return _confirm_deletion(request, assignment, consequence, assignment.course.get_absolute_url())


def delete_course_view(request: HttpRequest, course_id: int) -> HttpResponse:
    course = get_course(get_authenticated_user(request), course_id, role=Role.TEACHER)
    consequence = (
        "No student has written in it. Its assignments, sections and class list are deleted for "
        "good, for all its teachers. Everyone keeps their account."
    )
    return _confirm_deletion(request, course, consequence, reverse("dashboard:home"))


def _confirm_deletion(
    request: HttpRequest, container: Course | Assignment, consequence: str, next_url: str
) -> HttpResponse:
    with add_errors_to_messages(request):
        if get_post_data(request, "confirm"):
            teacher_deletions.delete_empty_container(container)
            messages.success(request, f"{container} is deleted.")
            return redirect(next_url)
        teacher_deletions.check_has_no_work(container)
        return render_confirmation(
            request,
            question=f"Delete {container}?",
            consequence=consequence,
            button=f"Delete the {container._meta.verbose_name}",
            cancel_url=container.get_absolute_url(),
        )
    return redirect(container)
