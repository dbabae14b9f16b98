"""Services that submit essays and enqueue their scoring jobs."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import reduce
from operator import or_

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q

from grading.accounts.models import User
from grading.assignments.deadlines import check_can_submit
from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.rate_limits import RateLimitedAction, consume_rate_limit
from grading.core.strings import sanitize_text
from grading.jobs.services import enqueue_jobs
from grading.submissions import signals
from grading.submissions.locks import lock_membership, lock_submission
from grading.submissions.models import (
    Draft,
    ScoringJob,
    Submission,
    SubmissionStatus,
)
from grading.submissions.pending_files import delete_abandoned_files
from grading.submissions.uploads import read_essay_file
from grading.submissions.validators import check_essay
from scorer.parts import count_body_words

ANONYMITY_CONFLICT_MESSAGE = (
    "{student} has an essay here that is still anonymous, and this would show which. "
    "Release the essays first, or have them submit it."
)
LIVE_PRIORITY = 10
"""The job priority when a student may be waiting for the result."""
BACKGROUND_PRIORITY = 0

MAX_KEY_LENGTH = 255


def submit_essay(
    assignment: Assignment,
    student: User,
    text: str,
    *,
    submitted_by: User | None = None,
    key: str = "",
    original: ContentFile[bytes] | None = None,
    priority: int = LIVE_PRIORITY,
    reuse_latest: bool = False,
    last_seen_attempt: int | None = None,
) -> Submission:
    """Store a submission and its scoring job in one transaction.

    A repeated `key` returns the existing submission. `submitted_by` is a teacher who submits for
    `student`; the dates, attempt limit and word maximum do not apply to them. The returned
    submission has `status` set, so serializing it needs no query.

    With `reuse_latest`, text equal to the latest attempt returns that attempt. An attempt after
    `last_seen_attempt` raises `ConflictError`, so that a stale page can ask for confirmation.
    """
    text, field = sanitize_text(text), "text" if original is None else "file"
    check_essay(text, field)
    word_count = count_body_words(text, assignment.prompt)
    if len(key) > MAX_KEY_LENGTH or not key.isprintable():
        message = f"An idempotency key is at most {MAX_KEY_LENGTH} printable characters."
        raise ServiceError(message, code="bad_key")

    with transaction.atomic():
        lock_membership(assignment, student)
        attempts = assignment.submissions.filter(student=student)
        keys_by_attempt = dict(attempts.values_list("attempt", "idempotency_key"))
        if key and key in keys_by_attempt.values():
            existing_submission = attempts.with_status().get(idempotency_key=key)
            if existing_submission.text != text:
                raise ConflictError("This key was used for a different essay.", code="key_reused")
            return existing_submission
        if keys_by_attempt and (reuse_latest or last_seen_attempt is not None):
            latest_attempt = attempts.with_status().get(attempt=max(keys_by_attempt))
            if (
                reuse_latest
                and normalize_newlines(latest_attempt.text).strip()
                == normalize_newlines(text).strip()
            ):
                return latest_attempt
            if last_seen_attempt is not None and latest_attempt.attempt > last_seen_attempt:
                raise ConflictError(
                    f"Attempt {latest_attempt.attempt}, of {latest_attempt.word_count:,} words, "
                    f"was submitted after you opened this page. This text has {word_count:,} "
                    "words. To submit it as a new attempt, submit it again.",
                    code="stale",
                )
        submission = Submission(
            assignment=assignment,
            student=student,
            submitted_by=submitted_by,
            attempt=max(keys_by_attempt, default=0) + 1,
            text=text,
            word_count=word_count,
            original=original or "",
            filename=(original and original.name) or "",
            idempotency_key=key,
        )
        if submitted_by:
            check_not_archived(assignment)
        else:
            check_can_submit(assignment, submission.policy, len(keys_by_attempt))
            check_word_maximum(assignment, word_count, field)
            _consume_submission_quota(student)
        create_submissions([submission], priority)
    submission.status, submission.was_withdrawn = SubmissionStatus.QUEUED, False
    return submission


def create_submissions(submissions: Sequence[Submission], priority: int) -> None:
    """Insert `submissions` for one assignment, with their scoring jobs.

    The caller must have validated them and locked their students' memberships.
    """
    Submission.objects.bulk_create(submissions)
    # A draft with different text is unfinished work, and is retained.
    draft_filters = (
        Q(student=submission.student_id, text=normalize_newlines(submission.text))
        for submission in submissions
    )
    Draft.objects.filter(
        reduce(or_, draft_filters), assignment=submissions[0].assignment_id
    ).delete()
    _enqueue_scoring_jobs(submissions, priority)
    signals.submissions_created.send(Submission, submissions=submissions)
    if any(
        submission.original for submission in submissions
    ):  # The sweep may be on another machine.
        transaction.on_commit(delete_abandoned_files, robust=True)


def get_anonymous_student_ids(assignment: Assignment, student_ids: Iterable[int]) -> set[int]:
    """Return the `student_ids` that have an anonymous submission of their own.

    A submission that a teacher adds for such a student would reveal their pseudonym.
    """
    if not assignment.anonymous:
        return set()
    anonymous_submissions = assignment.submissions.filter(
        student__in=student_ids, submitted_by=None, release=None
    )
    return set(anonymous_submissions.values_list("student", flat=True))


def check_stays_anonymous(assignment: Assignment, student: User) -> None:
    if get_anonymous_student_ids(assignment, [student.pk]):
        raise ConflictError(ANONYMITY_CONFLICT_MESSAGE.format(student=student), code="anonymous")


def submit_file(
    assignment: Assignment,
    student: User,
    file: UploadedFile,
    *,
    submitted_by: User | None = None,
    key: str = "",
) -> Submission:
    """Submit the text extracted from `file`, and store `file` as the original."""
    text, original = read_upload(submitted_by or student, file)
    return submit_essay(
        assignment, student, text, submitted_by=submitted_by, key=key, original=original
    )


def read_upload(user: User, file: UploadedFile) -> tuple[str, ContentFile[bytes]]:
    """Return the text and content of `file`.

    Parsing is costly, so it counts toward the rate limit.
    """
    _consume_submission_quota(user)
    return read_essay_file(file)


def _consume_submission_quota(user: User) -> None:
    consume_rate_limit(
        RateLimitedAction.SUBMIT.build_key(user.pk),
        settings.SUBMISSIONS_PER_HOUR,
        timedelta(hours=1),
    )


def check_not_archived(assignment: Assignment) -> None:
    if assignment.archived:
        raise ConflictError("This assignment is archived. Restore it first.", code="archived")


def check_word_maximum(assignment: Assignment, word_count: int, field: str) -> None:
    """Raise `ServiceError` if `word_count` exceeds the maximum. The minimum is never enforced."""
    if assignment.max_words and word_count > assignment.max_words:
        message = (
            f"The essay has {word_count:,} words, and this assignment takes at most "
            f"{assignment.max_words:,}. Shorten it, then submit it again."
        )
        raise ServiceError(message, code="too_long", field=field)


def normalize_newlines(text: str) -> str:
    """Return `text` with LF line endings. Browsers submit line breaks as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


@transaction.atomic
def rescore_submission(submission: Submission, *, priority: int = BACKGROUND_PRIORITY) -> None:
    """Enqueue a scoring job unless one is unfinished. Reviews are not changed."""
    locked_submission = lock_submission(submission)
    if not (locked_submission.job and locked_submission.job.finished_at is None):
        _enqueue_scoring_jobs([locked_submission], priority)


def _enqueue_scoring_jobs(submissions: Sequence[Submission], priority: int) -> None:
    for job in enqueue_jobs(
        [ScoringJob(submission=submission, priority=priority) for submission in submissions]
    ):
        job.submission.job = job
    Submission.objects.bulk_update(submissions, ["job"])
