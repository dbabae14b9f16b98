"""Views for the review queues, the gradebook and bulk release."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from grading.accounts.permissions import get_authenticated_user
from grading.assignments.deadlines import get_policies_by_student
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_user_assignments
from grading.core.forms import add_errors_to_form, get_post_data
from grading.core.strings import parse_id
from grading.core.views import paginate_objects
from grading.courses.models import Section
from grading.courses.selectors import get_student, get_teacher_courses
from grading.reviews import bulk_release, gradebook_rows
from grading.reviews.forms import BulkReleaseForm, GradeStatusOverrideForm
from grading.reviews.gradebook import GradeStatus
from grading.reviews.queue import (
    MIN_ANONYMOUS_SECTION_SIZE,
    QueueFlagFilter,
    QueueStatusFilter,
    ReviewQueue,
)
from grading.reviews.releases import set_status_override
from grading.reviews.selectors import get_teacher_assignment
from grading.reviews.views.queue_navigation import extract_queue_filters
from grading.submissions.visibility import get_advisories


def parse_section_id(request: HttpRequest) -> int | None:
    raw_value = request.GET.get("section", "")
    return parse_id(raw_value)


def build_assignment_context(assignment: Assignment) -> dict[str, Any]:
    """Return the template context that all teacher pages of `assignment` share."""
    course = assignment.course
    return {"course": course, "assignment": assignment, "sections": course.sections.all()}


@require_safe
def global_queue_view(request: HttpRequest) -> HttpResponse:
    teacher = get_authenticated_user(request)
    courses = list(get_teacher_courses(teacher))
    assignments = get_user_assignments(teacher).filter(archived=False, course__in=courses)
    context = {
        "courses": courses,
        "assignments": assignments.order_by("course", "-pk").values("pk", "title", "course__title"),
        "sections": Section.objects.filter(course__in=courses)
        .select_related("course")
        .order_by("course", "name"),
    }
    return _render_queue(
        request, {"show": QueueStatusFilter.TODO, **extract_queue_filters(request.GET)}, context
    )


@require_safe
def assignment_queue_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    assignment = get_teacher_assignment(get_authenticated_user(request), assignment_id, course_id)
    filters = {**extract_queue_filters(request.GET), "assignment": str(assignment_id)}
    return _render_queue(request, filters, build_assignment_context(assignment))


def _render_queue(
    request: HttpRequest, filters: dict[str, str], context: dict[str, Any]
) -> HttpResponse:
    review_queue = ReviewQueue(get_authenticated_user(request), filters)
    page = paginate_objects(request, review_queue.ids)
    submissions = review_queue.get_submissions(list(page))
    for submission in submissions:
        submission.advisories = get_advisories(submission, include_names=False)
    context |= {
        "page": page,
        "submissions": submissions,
        "filters": urlencode(filters),
        "is_filtered": bool(extract_queue_filters(request.GET).keys() - {"show"}),
        "selected_status": review_queue.filter.selected_status,
        "tabs": [(status, len(review_queue.tabs[status])) for status in QueueStatusFilter],
        "flag_choices": QueueFlagFilter.choices,
        "min_section_size": MIN_ANONYMOUS_SECTION_SIZE,
    }
    return render(request, "reviews/queue.html", context)


def gradebook_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    assignment = get_teacher_assignment(teacher, assignment_id, course_id)
    form = GradeStatusOverrideForm(get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            student = get_student(assignment.course, form.cleaned_data["student"])
            status_override = set_status_override(
                assignment, student, teacher, form.cleaned_data["state"]
            )
            messages.success(request, f"{student}: {status_override.state}.")
            return redirect(request.get_full_path())
    statuses, selected_status = (
        gradebook_rows.get_grade_statuses(assignment, parse_section_id(request)),
        request.GET.get("state"),
    )
    counts = Counter(statuses.values())
    page = paginate_objects(
        request, [pk for pk, status in statuses.items() if selected_status in (None, status)]
    )
    policies, rows = get_policies_by_student(assignment), []
    for row in gradebook_rows.build_gradebook_rows(assignment, list(page)):
        submission = row.entry.submission
        rows.append((row, bool(submission and submission.is_late(policies[row.student.pk]))))
    context = {
        "form": form,
        "page": page,
        "rows": rows,
        "selected_status": selected_status,
        "student_count": len(statuses),
        "tabs": [(status, counts[status]) for status in GradeStatus if counts[status]],
    }
    return render(request, "reviews/students.html", build_assignment_context(assignment) | context)


def bulk_release_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    assignment = get_teacher_assignment(teacher, assignment_id, course_id)
    form = BulkReleaseForm(get_post_data(request))
    if form.is_valid():
        expected_revisions = form.cleaned_data["ready"]
        released_count = len(bulk_release.release_in_bulk(assignment, teacher, expected_revisions))
        messages.success(request, f"Released {released_count} essay{pluralize(released_count)}.")
        if skipped_count := len(expected_revisions) - released_count:
            verb = pluralize(skipped_count, "was,were")
            messages.warning(
                request, f"{skipped_count} changed after the summary, and {verb} left out."
            )
        return redirect("reviews:queue", course_id, assignment_id)
    preview = bulk_release.preview_bulk_release(
        assignment, teacher, extract_queue_filters(request.GET)
    )
    context = {
        "preview": preview,
        "form": BulkReleaseForm.from_revisions(preview.ready),
        "score_groups": [
            (overall_score, len(names), ", ".join(names))
            for overall_score, names in preview.names.items()
        ],
        "skipped_groups": [
            (reason, len(names), ", ".join(names))
            for reason in bulk_release.SkipReason
            if (names := preview.skipped_names.get(reason))
        ],
        "flag_label": dict(QueueFlagFilter.choices).get(request.GET.get("only", "")),
    }
    return render(request, "reviews/bulk.html", build_assignment_context(assignment) | context)
