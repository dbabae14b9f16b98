from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user
from grading.core.views import paginate_objects
from grading.courses.selectors import get_course
from grading.dashboard import charts, exports
from grading.dashboard.score_trends import get_course_traits, get_score_trends
from grading.dashboard.statistics import compute_assignment_statistics
from grading.reviews.gradebook import (
    GradebookEntry,
    GradeStatus,
    get_gradebook_entries,
    get_gradebook_entry,
)
from grading.reviews.gradebook_rows import get_student_memberships
from grading.reviews.labels import format_kind_counts
from grading.reviews.queue import is_in_section
from grading.reviews.selectors import get_teacher_assignment, get_teacher_submission
from grading.reviews.views.assignments import build_assignment_context, parse_section_id
from grading.submissions.grades import get_released_grade
from grading.submissions.models import Submission
from grading.submissions.rendering import annotate_essay, build_trait_rows
from grading.submissions.visibility import get_student_feedback, get_working_feedback

SHEETS_PER_PAGE = 35
"""Enough to print a typical class in one job."""


@require_safe
def dashboard_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    assignment = get_teacher_assignment(get_authenticated_user(request), assignment_id, course_id)
    statistics = compute_assignment_statistics(assignment, parse_section_id(request))
    counts, agreement = statistics.standings, statistics.agreement
    unsubmitted_count = counts[GradeStatus.NONE] + counts[GradeStatus.MISSING]
    context = {
        "statistics": statistics,
        "student_count": sum(counts.values()),
        "submitted_count": counts[GradeStatus.GRADED] + counts[GradeStatus.SUBMITTED],
        "omitted_name_count": unsubmitted_count - len(statistics.not_submitted),
        "status_segments": [
            (segment, GradeStatus(segment.name).label)
            for segment in charts.build_stacked_bar(**counts)
        ],
        "overall_histogram": charts.build_histogram(statistics.overall),
        "distributions": [
            (distribution, charts.build_histogram(distribution))
            for distribution in statistics.traits
        ],
        "errors": [
            (
                error,
                charts.build_stacked_bar(
                    same=error.students, none=statistics.essays - error.students
                ),
            )
            for error in statistics.errors
        ],
        "kinds": format_kind_counts(agreement.kinds),
        "agreements": [
            (
                trait_agreement,
                charts.build_stacked_bar(
                    lower=trait_agreement.lower,
                    same=trait_agreement.same,
                    higher=trait_agreement.higher,
                ),
            )
            for trait_agreement in agreement.traits
        ],
    }
    return render(
        request, "dashboard/assignment.html", build_assignment_context(assignment) | context
    )


@require_safe
def score_trends_view(request: HttpRequest, course_id: int) -> HttpResponse:
    course = get_course(get_authenticated_user(request), course_id, role=Role.TEACHER)
    page, traits = (
        paginate_objects(request, get_student_memberships(course, parse_section_id(request))),
        get_course_traits(course),
    )
    trait = request.GET.get("trait", "")
    trends = get_score_trends(course, list(page), trait if trait in traits else "")
    context = {
        "course": course,
        "sections": course.sections.all(),
        "traits": traits,
        "page": page,
        "trends": [
            (trend, charts.build_sparkline([point.share for point in trend.points]))
            for trend in trends
        ],
    }
    return render(request, "dashboard/score_trends.html", context)


@require_safe
def export_view(
    request: HttpRequest, course_id: int, assignment_id: int, kind: str
) -> HttpResponse:
    assignment = get_teacher_assignment(get_authenticated_user(request), assignment_id, course_id)
    return exports.build_export_response(assignment, kind, parse_section_id(request))


@require_safe
def feedback_sheet_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    submission = get_teacher_submission(get_authenticated_user(request), submission_id, course_id)
    gradebook_entry = get_gradebook_entry(submission.assignment, submission.student)
    context = {
        "submission": submission,
        "sheets": [_build_sheet_context(submission, gradebook_entry)],
    }
    return render(
        request,
        "dashboard/feedback_sheets.html",
        build_assignment_context(submission.assignment) | context,
    )


@require_safe
def feedback_sheets_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Render a feedback sheet for each student's latest released essay, ordered by name."""
    assignment = get_teacher_assignment(get_authenticated_user(request), assignment_id, course_id)
    released_submissions = assignment.submissions.filter(release__isnull=False)
    if section := parse_section_id(request):
        released_submissions = released_submissions.filter(is_in_section(section))
    ordered_submissions = released_submissions.order_by(
        "student__name", "student__username", "attempt"
    )
    latest_ids = [*dict(ordered_submissions.values_list("student", "pk")).values()]
    page = Paginator(latest_ids, SHEETS_PER_PAGE).get_page(request.GET.get("page"))
    page_query = ordered_submissions.filter(pk__in=page.object_list).select_related(
        "student", "release__review"
    )
    submissions = list(page_query.prefetch_related("result"))
    gradebook_entries = get_gradebook_entries(
        assignment, [submission.student_id for submission in submissions]
    )
    context = {
        "page": page,
        "sheets": [
            _build_sheet_context(submission, gradebook_entries[submission.student_id])
            for submission in submissions
        ],
    }
    return render(
        request, "dashboard/feedback_sheets.html", build_assignment_context(assignment) | context
    )


def _build_sheet_context(submission: Submission, gradebook_entry: GradebookEntry) -> dict[str, Any]:
    """Return the context for one sheet: the released feedback, or the draft without a grade."""
    assignment = submission.assignment
    feedback = (submission.release and get_student_feedback(submission)) or get_working_feedback(
        submission
    )
    return {
        "submission": submission,
        "feedback": feedback,
        "overall": feedback.overall,
        "gradebook_entry": gradebook_entry if submission.release else None,
        "grade": get_released_grade(submission),
        "traits": build_trait_rows(assignment.spec, feedback),
        "essay": annotate_essay(submission.text, feedback.marks),
    }
