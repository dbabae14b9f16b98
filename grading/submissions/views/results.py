"""The student's pages after submitting. A teacher sees the same content as the student."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user
from grading.assignments.grade_calculation import get_overall_levels
from grading.core.forms import add_errors_to_form, get_post_data
from grading.courses.selectors import get_course
from grading.reviews.gradebook import get_gradebook_entry
from grading.submissions.diff import compute_diff
from grading.submissions.downloads import build_download_response
from grading.submissions.forms import RegradeRequestForm
from grading.submissions.grades import get_released_grade
from grading.submissions.polling import compute_poll_interval
from grading.submissions.regrade_requests import create_regrade_request, get_regrade_blocking_reason
from grading.submissions.rendering import (
    COMMENT,
    annotate_essay,
    build_trait_rows,
    get_kind_label,
    get_student_trait_label,
)
from grading.submissions.score_history import MAX_HISTORY_LENGTH, get_score_history, group_by_rubric
from grading.submissions.selectors import (
    get_pending_submission,
    get_previous_attempt,
    get_submission,
)
from grading.submissions.views.editor import build_attempt_context
from grading.submissions.visibility import (
    VisibleFeedback,
    get_revision_hints,
    get_student_feedback,
    get_student_stage,
)
from scorer.rubrics import Rubric


def submission_detail_view(
    request: HttpRequest, course_id: int, submission_id: int
) -> HttpResponse:
    """Render the confirmation page, or the feedback once there is some.

    If `?seen=` equals the current stage, return only a changed polling interval, or 204.
    """
    submission = get_pending_submission(get_authenticated_user(request), submission_id, course_id)
    if submission.role == Role.TEACHER and submission.is_anonymous:
        # The timestamp, attempt number and submission policy would identify the student.
        messages.info(request, "You can see the student's page once this essay is released.")
        return redirect("reviews:review", course_id, submission_id)
    stage = get_student_stage(submission)
    poll_context = {
        "submission": submission,
        "stage": stage,
        "poll_interval": compute_poll_interval(submission),
    }
    if request.GET.get("seen") == stage:
        if request.GET.get("every") in (None, str(poll_context["poll_interval"])):
            return HttpResponse(status=204)
        return render(request, "submissions/poll.html", poll_context)
    form = RegradeRequestForm(get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            create_regrade_request(
                submission, get_authenticated_user(request), form.cleaned_data["message"]
            )
            messages.success(request, "Your request is with your teacher.")
            return redirect(submission)
    assignment, feedback = submission.assignment, get_student_feedback(submission)
    context: dict[str, Any] = build_attempt_context(assignment, submission.student) | poll_context
    context |= {
        "previous_attempt": submission.attempt > 1
        and get_previous_attempt(get_authenticated_user(request), submission),
        "feedback": feedback,
        "revision_hints": get_revision_hints(submission),
        "essay": annotate_essay(
            submission.text, feedback.marks if feedback else [], submission.parts
        ),
        "traits": build_trait_rows(assignment.spec, feedback) if feedback else [],
        "max_overall_score": get_overall_levels(assignment.spec)[-1],
        "is_late": submission.is_late(context["policy"]),
        "grade": get_released_grade(submission),
        "gradebook_entry": submission.release
        and get_gradebook_entry(assignment, submission.student),
        "regrade_requests": submission.second_looks.select_related("answered_by"),
        "can_request_regrade": not get_regrade_blocking_reason(submission),
        "form": form,
    }
    if (
        hasattr(request, "launch_session")
        and get_authenticated_user(request).launched_assignment_id != assignment.pk
    ):
        context["blocking_reason"] = "Open this assignment from your course."
    return render(request, "submissions/detail.html", context)


@require_safe
def download_original_view(
    request: HttpRequest, course_id: int, submission_id: int
) -> HttpResponseBase:
    return build_download_response(
        get_submission(get_authenticated_user(request), submission_id, course_id=course_id)
    )


@require_safe
def diff_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    user = get_authenticated_user(request)
    submission = get_submission(user, submission_id, course_id=course_id)
    previous_attempt = get_previous_attempt(user, submission)
    if previous_attempt is None:
        return redirect(submission)
    old_feedback, new_feedback = (
        get_student_feedback(previous_attempt),
        get_student_feedback(submission),
    )
    context = {
        "course": submission.assignment.course,
        "assignment": submission.assignment,
        "submission": submission,
        "previous_attempt": previous_attempt,
        "diff": compute_diff(previous_attempt.text, submission.text),
    }
    if old_feedback and new_feedback:
        context |= _build_comparison_context(submission.assignment.spec, old_feedback, new_feedback)
    return render(request, "submissions/changes.html", context)


def _build_comparison_context(
    rubric: Rubric, old_feedback: VisibleFeedback, new_feedback: VisibleFeedback
) -> dict[str, Any]:
    scores = [
        (
            get_student_trait_label(trait),
            old_feedback.traits[trait.name]["score"],
            new_feedback.traits[trait.name]["score"],
        )
        for trait in rubric.traits
        if trait.name in old_feedback.traits and trait.name in new_feedback.traits
    ]
    old_counts, new_counts = (
        Counter(mark["kind"] for mark in feedback.marks)
        for feedback in (old_feedback, new_feedback)
    )
    kinds = [kind for kind, _ in (old_counts + new_counts).most_common() if kind != COMMENT]
    return {
        "old_feedback": old_feedback,
        "new_feedback": new_feedback,
        "scores": [
            (label, old_score, new_score, round(new_score - old_score, 6))
            for label, old_score, new_score in scores
        ],
        "kinds": [(get_kind_label(kind), old_counts[kind], new_counts[kind]) for kind in kinds],
    }


@require_safe
def progress_view(request: HttpRequest, course_id: int) -> HttpResponse:
    student = get_authenticated_user(request)
    course = get_course(student, course_id)
    if course.role == Role.TEACHER:
        return redirect(course)
    context = {
        "course": course,
        "rubric_histories": group_by_rubric(get_score_history(course, student)),
        "max_history_length": MAX_HISTORY_LENGTH,
    }
    context["has_more"] = (
        student.submissions.filter(assignment__course=course).count() > MAX_HISTORY_LENGTH
    )
    return render(request, "submissions/progress.html", context)
