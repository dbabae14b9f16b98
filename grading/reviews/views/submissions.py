"""Views that review one submission."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST, require_safe

from grading.accounts.permissions import get_authenticated_user
from grading.core.exceptions import ServiceError
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.core.idempotency import exempt_from_idempotency
from grading.reviews import services
from grading.reviews.forms import ReviewForm
from grading.reviews.history import get_history
from grading.reviews.overwrites import record_review_reads
from grading.reviews.queue import annotate_student_details
from grading.reviews.releases import release_review, withdraw_release
from grading.reviews.selectors import get_teacher_submission
from grading.reviews.view_tracking import record_view
from grading.reviews.views.context import (
    build_annotation_context,
    build_conflict_context,
    build_grade_context,
    build_related_context,
)
from grading.reviews.views.queue_navigation import QueueNavigation
from grading.submissions.regrade_requests import answer_regrade_request
from grading.submissions.services import LIVE_PRIORITY, rescore_submission


def review_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    submission = get_teacher_submission(teacher, submission_id, course_id)
    navigation = QueueNavigation(teacher, submission, request.GET)
    form = ReviewForm(get_post_data(request), submission)
    if form.is_valid():
        with add_errors_to_form(form):
            if "release" not in request.POST:
                services.save_review(submission, teacher, **form.get_changes())
                messages.success(request, "Saved. The student sees it only once you release it.")
                return redirect(navigation.current_url)
            with transaction.atomic():
                reply_text = request.POST.get("text", "")
                if reply_text.strip() and (regrade_request := submission.second_looks.last()):
                    answer_regrade_request(regrade_request, teacher, reply_text)
                release_review(submission, teacher, **form.get_changes())
            annotate_student_details([submission])
            message_template = (
                'Released to <bdi>{}</bdi>. <a href="{}" id="undo">Go back to that essay</a>'
            )
            messages.success(
                request,
                format_html(message_template, submission.student_label, navigation.current_url),
            )
            return redirect(navigation.next_url or navigation.queue_url)
    if form.is_bound:
        submission = get_teacher_submission(teacher, submission_id, course_id)
    else:
        record_view(submission, teacher, on_page=True)
        record_review_reads([submission], teacher)
    annotate_student_details([submission])
    context = {
        "course": submission.assignment.course,
        "assignment": submission.assignment,
        "submission": submission,
        "form": form,
        "navigation": navigation,
        "conflict": build_conflict_context(form, submission),
        "saved_comments": list(teacher.bank.values_list("text", flat=True)),
        **build_annotation_context(submission, form.retained_marks),
        **build_grade_context(submission),
        **build_related_context(submission),
    }
    return render(request, "reviews/review.html", context)


@exempt_from_idempotency
@require_POST
def autosave_review_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    """Save the form, and return the re-rendered fragments or the errors as JSON."""
    teacher = get_authenticated_user(request)
    submission = get_teacher_submission(teacher, submission_id, course_id)
    form = ReviewForm(request.POST, submission)
    if form.is_valid():
        with add_errors_to_form(form):
            submission.review = services.save_review(submission, teacher, **form.get_changes())
    context: dict[str, Any] = {"submission": submission, "assignment": submission.assignment}
    if form.errors:
        current_submission = get_teacher_submission(teacher, submission_id, course_id)
        context |= {"form": form, "conflict": build_conflict_context(form, current_submission)}
        return JsonResponse(
            {"problem": render_to_string("reviews/parts/form_errors.html", context)}
        )
    saved_form = ReviewForm(None, submission)
    context |= build_grade_context(submission) | build_annotation_context(
        submission, saved_form.retained_marks
    )
    fragment_names = ["totals", "grade", *(["annotated_essay"] if "redraw" in request.POST else [])]
    comments = [
        *(trait_row.comment for trait_row in saved_form.build_trait_rows()),
        saved_form.build_next_steps(),
    ]
    return JsonResponse(
        {
            "revision": submission.revision,
            "parts": {
                name: render_to_string(f"reviews/parts/{name}.html", context)
                for name in fragment_names
            },
            "automatic": {comment.field.name: comment.automatic_text for comment in comments},
        }
    )


@require_POST
def withdraw_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    submission = get_teacher_submission(teacher, submission_id, course_id)
    with add_errors_to_messages(request):
        withdraw_release(submission, teacher)
        messages.success(request, "Withdrawn. The student no longer has this feedback or grade.")
    return _redirect_to_review(request, course_id, submission_id)


@require_POST
def rescore_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    with add_errors_to_messages(request):
        rescore_submission(
            get_teacher_submission(get_authenticated_user(request), submission_id, course_id),
            priority=LIVE_PRIORITY,
        )
        messages.success(request, "This essay will be scored again.")
    return _redirect_to_review(request, course_id, submission_id)


@require_POST
def reply_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    """Answer the student's latest regrade request."""
    teacher = get_authenticated_user(request)
    submission = get_teacher_submission(teacher, submission_id, course_id)
    text = request.POST.get("text", "")
    try:
        if regrade_request := submission.second_looks.last():
            answer_regrade_request(regrade_request, teacher, text)
            messages.success(request, "Your reply is on the student's page.")
    except ServiceError as error:
        messages.error(request, f"{error} Your reply wasn't sent: “{text}”")
    return _redirect_to_review(request, course_id, submission_id)


@require_safe
def history_view(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    submission = get_teacher_submission(get_authenticated_user(request), submission_id, course_id)
    context = {
        "course": submission.assignment.course,
        "assignment": submission.assignment,
        "submission": submission,
        "events": get_history(submission)[::-1],
    }
    return render(request, "reviews/history.html", context)


def _redirect_to_review(request: HttpRequest, course_id: int, submission_id: int) -> HttpResponse:
    return redirect(reverse("reviews:review", args=[course_id, submission_id], query=request.GET))
