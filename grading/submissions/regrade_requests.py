"""A student's regrade requests, and the teacher's replies."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from grading.accounts.models import User
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.strings import sanitize_text
from grading.submissions.locks import lock_submission
from grading.submissions.models import MAX_MESSAGE_LENGTH, RegradeRequest, Submission
from grading.submissions.services import normalize_newlines

MAX_REGRADE_REQUESTS = 3


@transaction.atomic
def create_regrade_request(submission: Submission, student: User, message: str) -> RegradeRequest:
    """Create a regrade request for the current release. Raise `ConflictError` if it is blocked."""
    if student.pk != submission.student_id:
        raise PermissionDenied("Only the essay's student can ask for another look.")
    message, locked_submission = _clean_message(message, "message"), lock_submission(submission)
    if reason := get_regrade_blocking_reason(locked_submission):
        raise ConflictError(reason, code="no_second_look")
    assert locked_submission.release
    return locked_submission.second_looks.create(release=locked_submission.release, message=message)


def get_regrade_blocking_reason(submission: Submission) -> str:
    """Return the message that says why no regrade request is allowed, or "" if one is."""
    if submission.release_id is None:
        return "You can ask for another look once your teacher has returned your essay."
    if submission.assignment.archived:
        return "This assignment is archived. Talk to your teacher."
    requests = submission.second_looks.all()
    if any(request.open for request in requests):
        return "You have asked already, and your teacher hasn't answered yet."
    if len(requests) >= MAX_REGRADE_REQUESTS:
        return (
            f"You have asked {MAX_REGRADE_REQUESTS} times about this essay. Talk to your teacher."
        )
    return ""


def answer_regrade_request(request: RegradeRequest, teacher: User, reply: str) -> RegradeRequest:
    """Store `reply` without changing the review.

    Raise `ConflictError` if it is already answered.
    """
    reply = _clean_message(reply, "reply")
    unanswered_requests = RegradeRequest.objects.filter(pk=request.pk, answered_at=None)
    updated_count = unanswered_requests.update(
        reply=reply, answered_by=teacher, answered_at=timezone.now()
    )
    request.refresh_from_db()
    if not updated_count:
        raise ConflictError(f"{request.answered_by} has answered this already.", code="answered")
    return request


def _clean_message(text: str, field: str) -> str:
    text = normalize_newlines(sanitize_text(text)).strip()
    if not text:
        raise ServiceError("Write a few words first.", code="empty", field=field)
    if len(text) > MAX_MESSAGE_LENGTH:
        message = f"This has {len(text):,} characters. The limit is {MAX_MESSAGE_LENGTH:,}."
        raise ServiceError(message, code="too_long", field=field)
    return text
