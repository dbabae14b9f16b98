"""The pages where a student writes or uploads an essay."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.utils import timezone

from grading.accounts.models import Role, User
from grading.accounts.permissions import get_authenticated_user
from grading.assignments.deadlines import check_can_submit, get_submission_policy
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_assignment
from grading.core.device_storage import get_device_secrets
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.core.idempotency import exempt_from_idempotency
from grading.core.models import SiteSettings
from grading.core.views import paginate_objects
from grading.reviews.gradebook import GradeStatus, get_gradebook_entry
from grading.submissions import drafts
from grading.submissions.draft_versions import get_versions
from grading.submissions.forms import (
    ConfirmUploadForm,
    DraftForm,
    EditorForm,
    SubmitForm,
    UploadForm,
)
from grading.submissions.models import Draft, Submission
from grading.submissions.rendering import annotate_essay, build_student_traits
from grading.submissions.selectors import defer_large_fields, get_submissions
from grading.submissions.services import submit_essay
from grading.submissions.visibility import (
    get_revision_hints,
    get_student_feedback,
    get_student_feedback_source,
)
from scorer.parts import count_body_words
from scorer.results import MAX_CHARACTERS, MAX_WORDS
from scorer.text import count_words

MAX_EDITOR_ANNOTATIONS = 100


def _require_student(
    view: Callable[[HttpRequest, Assignment, User], HttpResponse],
) -> Callable[..., HttpResponse]:
    """Decorate `view` to receive the authorized assignment and student.

    Redirect teachers to the queue.
    """

    @wraps(view)
    def authorized_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
        user = get_authenticated_user(request)
        assignment = get_assignment(user, assignment_id, course_id=course_id)
        if assignment.role == Role.TEACHER:
            return redirect("reviews:queue", course_id, assignment_id)
        return view(request, assignment, user)

    return authorized_view


def build_attempt_context(assignment: Assignment, student: User) -> dict[str, Any]:
    """Return the template context for the next attempt of `student` at `assignment`."""
    attempt_count = assignment.submissions.filter(student=student).count()
    policy, blocking_reason = get_submission_policy(assignment, student), ""
    try:
        check_can_submit(assignment, policy, attempt_count)
    except ConflictError as error:
        blocking_reason = str(error)
    return {
        "course": assignment.course,
        "assignment": assignment,
        "policy": policy,
        "blocking_reason": blocking_reason,
        "is_overdue": policy.is_late(timezone.now()),
        "attempts_left": policy.max_attempts and max(policy.max_attempts - attempt_count, 0),
        "notice": SiteSettings.get_current().notice,
    }


@_require_student
def editor_view(request: HttpRequest, assignment: Assignment, student: User) -> HttpResponse:
    """Render the editor or submit its text. Rejected text is saved as the draft, then redirected.

    The redirect prevents a reload from posting the text again.
    """
    form = EditorForm(get_post_data(request), assignment)
    if form.is_valid():
        with add_errors_to_form(form):
            return _submit_text(request, assignment, student, form)
    attempts = get_submissions(student).filter(assignment=assignment).order_by("-attempt")
    last_attempt, saved_draft = attempts.first(), drafts.get_draft(assignment, student)
    attempt_context = build_attempt_context(assignment, student)
    initial_source = _select_initial_source(saved_draft, last_attempt)
    form.initial = {
        "text": initial_source.text if initial_source else "",
        "last_attempt": last_attempt.attempt if last_attempt else 0,
        "was_overdue": attempt_context["is_overdue"],
    }
    page, feedback = (
        paginate_objects(request, defer_large_fields(attempts)),
        last_attempt and get_student_feedback(last_attempt),
    )
    context = {
        **attempt_context,
        "is_excused": get_gradebook_entry(assignment, student).state == GradeStatus.EXCUSED,
        "traits": build_student_traits(assignment.spec),
        "form": form,
        "upload_form": UploadForm(),
        "initial_source_kind": initial_source
        and ("draft" if initial_source is saved_draft else "attempt"),
        "draft": saved_draft,
        "device": get_device_secrets(assignment.pk, student),
        "unscored_word_count": _count_unscored_words(form["text"].value() or "", assignment),
        "max_words": assignment.max_words or MAX_WORDS,
        "page": page,
        "attempts": [(attempt, get_student_feedback_source(attempt)) for attempt in page],
        "last_attempt": last_attempt,
        "revision_hints": last_attempt and get_revision_hints(last_attempt),
        "feedback": feedback,
        "essay": last_attempt
        and feedback
        and annotate_essay(last_attempt.text, feedback.marks[:MAX_EDITOR_ANNOTATIONS]),
    }
    return render(request, "submissions/write.html", context)


def _count_unscored_words(text: str, assignment: Assignment) -> int:
    """Return the number that the editor subtracts from its live count, to count the body alone."""
    text = text[:MAX_CHARACTERS]
    return count_words(text) - count_body_words(text, assignment.prompt)


def _select_initial_source(
    draft: Draft | None, last_attempt: Submission | None
) -> Draft | Submission | None:
    """Return `draft`, or `last_attempt` if `draft` is empty or the student has submitted since."""
    if not (draft and draft.text.strip()):
        return last_attempt
    is_superseded = (
        last_attempt
        and not last_attempt.submitted_by_id
        and last_attempt.created_at > draft.saved_at
    )
    return last_attempt if is_superseded else draft


def _submit_text(
    request: HttpRequest, assignment: Assignment, student: User, form: EditorForm
) -> HttpResponse:
    """Submit the form's text. Raise `ServiceError` only if it is too large even for a draft."""
    text, started_at = form.cleaned_data["text"], timezone.now()
    try:
        _check_still_on_time(assignment, student, form)
        submission = submit_essay(
            assignment,
            student,
            text,
            reuse_latest=True,
            last_seen_attempt=form.cleaned_data["last_attempt"],
        )
    except ServiceError as error:
        drafts.save_draft(assignment, student, text)
        messages.error(request, f"Not submitted. {error}")
        return redirect(assignment)
    return _redirect_to_confirmation(request, submission, started_at)


def _check_still_on_time(assignment: Assignment, student: User, form: SubmitForm) -> None:
    """Raise `ConflictError` if the due time passed after a page without a late warning was
    rendered.
    """
    if form.cleaned_data["was_overdue"] is False:
        policy, now = get_submission_policy(assignment, student), timezone.now()
        if policy.is_late(now) and not policy.is_locked(now):
            message = "The due time passed while this page was open, so your essay is now late."
            raise ConflictError(
                f"{message} Read the note below, then submit it again.", code="late"
            )


def _redirect_to_confirmation(
    request: HttpRequest, submission: Submission, started_at: datetime
) -> HttpResponse:
    if submission.created_at < started_at:
        message = f"You have already submitted this text, as attempt {submission.attempt}."
        messages.info(request, f"{message} No other attempt was used.")
    return redirect(submission)


@_require_student
def draft_versions_view(
    request: HttpRequest, assignment: Assignment, student: User
) -> HttpResponse:
    """List the draft versions.

    On POST, restore a version, the last attempt or the upload as the draft.
    """
    versions = get_versions(assignment, student)
    if request.method == "POST":
        attempts = assignment.submissions.filter(student=student).order_by("attempt")
        sources: dict[str, Callable[[], Any]] = {
            "attempt": attempts.last,
            "upload": lambda: drafts.get_pending_upload(assignment, student),
            "draft": lambda: drafts.get_draft(assignment, student),
            **{
                str(pk): versions.filter(pk=pk).first
                for pk in versions.values_list("pk", flat=True)
            },
        }
        if source := sources.get(request.POST.get("restore", ""), lambda: None)():
            drafts.restore_text(assignment, student, source.text)
        else:
            messages.error(request, "That text is no longer here, so your draft wasn't changed.")
        return redirect(assignment)
    current_draft = drafts.get_draft(assignment, student)
    context = {
        "course": assignment.course,
        "assignment": assignment,
        "draft": current_draft,
        "draft_word_count": count_words(current_draft.text) if current_draft else 0,
        "versions": versions,
    }
    return render(request, "submissions/draft_versions.html", context)


@exempt_from_idempotency
@_require_student
def autosave_draft_view(
    request: HttpRequest, assignment: Assignment, student: User
) -> HttpResponse:
    """Save a draft for the editor's script. A GET returns the current user's id and CSRF token."""
    payload: dict[str, Any] = {"owner": student.pk, "csrf": get_token(request)}
    if request.method != "POST":
        return JsonResponse(payload)
    form = DraftForm(request.POST)
    if not form.is_valid():
        return JsonResponse({**payload, "detail": "The draft was damaged on its way."}, status=400)
    data = form.cleaned_data
    if data["owner"] != student.pk:  # The tab was left open by the device's last user.
        return JsonResponse(payload, status=409)
    try:
        if data["archive"]:
            drafts.archive_text(assignment, student, data["text"])
        else:
            expected_revisions, revision = data["replaces"].split(), data["revision"]
            drafts.save_draft(
                assignment,
                student,
                data["text"],
                expected_revisions=expected_revisions,
                revision=revision,
            )
    except ServiceError as error:
        if error.code == "stale" and (conflicting_draft := drafts.get_draft(assignment, student)):
            payload["other"] = {
                "text": conflicting_draft.text,
                "revision": conflicting_draft.revision,
            }
        return JsonResponse({**payload, "detail": str(error)}, status=error.status)
    if not data["archive"]:
        payload["unscored_word_count"] = _count_unscored_words(data["text"], assignment)
    return JsonResponse(payload)


@_require_student
def upload_view(request: HttpRequest, assignment: Assignment, student: User) -> HttpResponse:
    """Accept a file, preview its extracted text, and submit it on confirmation."""
    is_confirming = "revision" in request.POST
    form = UploadForm(None if is_confirming else get_post_data(request), request.FILES or None)
    confirm_form = ConfirmUploadForm(request.POST if is_confirming else None)
    if form.is_valid():
        with add_errors_to_form(form):
            drafts.save_pending_upload(assignment, student, form.cleaned_data["file"])
            return redirect("submissions:upload", assignment.course_id, assignment.pk)
    if confirm_form.is_valid():
        with add_errors_to_messages(request):
            _check_still_on_time(assignment, student, confirm_form)
            started_at, revision = timezone.now(), confirm_form.cleaned_data["revision"]
            submission = drafts.submit_upload(assignment, student, revision)
            return _redirect_to_confirmation(request, submission, started_at)
        return redirect("submissions:upload", assignment.course_id, assignment.pk)
    pending_upload = None if form.errors else drafts.get_pending_upload(assignment, student)
    word_count = count_body_words(pending_upload.text, assignment.prompt) if pending_upload else 0
    context = {
        "form": form,
        "confirm_form": confirm_form,
        "upload": pending_upload,
        "word_count": word_count,
    }
    return render(
        request,
        "submissions/upload.html",
        {**build_attempt_context(assignment, student), **context},
    )
