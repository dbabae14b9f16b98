"""Deletions that a teacher may perform: misfiled submissions, and empty assignments or courses."""

from django.core.files.base import ContentFile
from django.db import transaction
from rapidfuzz import fuzz

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError, ServiceError
from grading.courses.models import Course
from grading.privacy.deletion import delete_scope, track_deletion
from grading.privacy.models import AuditLogEntry
from grading.privacy.scopes import DataScope
from grading.reviews.signals import grade_changed
from grading.submissions.locks import lock_submission
from grading.submissions.models import Draft, DraftVersion, PendingUpload, Submission
from grading.submissions.services import (
    BACKGROUND_PRIORITY,
    check_stays_anonymous,
    normalize_newlines,
    submit_essay,
)

MIN_COPY_SIMILARITY = 95


def remove_submission(submission: Submission, teacher: User) -> None:
    """Delete a teacher-submitted `submission` and its reviews, and clear any grade for it."""
    entry = _build_audit_entry(submission, teacher)
    with track_deletion(entry), transaction.atomic():
        _delete_submission(submission, entry)


def move_submission(submission: Submission, student: User, teacher: User) -> Submission:
    """Resubmit `submission` as `student`'s next attempt, and return the new submission.

    Its review is copied unreleased, and it is scored again.
    """
    entry = _build_audit_entry(submission, teacher)
    if student.pk == submission.student_id:
        raise ServiceError("It is that student's already.", code="invalid", field="student")
    check_stays_anonymous(submission.assignment, student)
    original_file = None
    if submission.original:
        with submission.original.open("rb") as file:
            original_file = ContentFile(file.read(), submission.filename)
    with track_deletion(entry), transaction.atomic():
        new_submission = submit_essay(
            submission.assignment,
            student,
            submission.text,
            submitted_by=teacher,
            original=original_file,
            priority=BACKGROUND_PRIORITY,
            reuse_latest=True,
        )
        if new_submission.submitted_by_id and submission.reported_late:
            Submission.objects.filter(pk=new_submission.pk).update(reported_late=True)
        if review := lock_submission(submission).review:
            review.pk, review._state.adding = None, True
            review.submission, review.result = new_submission, None
            review.save()
            new_submission.set_current(review=review)
        _delete_submission(submission, entry)
    return new_submission


def _build_audit_entry(submission: Submission, teacher: User) -> AuditLogEntry:
    if not submission.submitted_by_id:
        message = "The student submitted this essay, so it can't be moved or removed."
        raise ConflictError(message, code="own_work")
    return AuditLogEntry(
        action=AuditLogEntry.Action.SUBMISSION_REMOVAL, by=teacher.username, about=str(submission)
    )


def _delete_submission(submission: Submission, entry: AuditLogEntry) -> None:
    # The editor starts from the last attempt, so its student may have saved a copy of it.
    owner_filter = {"assignment": submission.assignment, "student": submission.student}
    for model in (Draft, DraftVersion):
        for draft in model.objects.filter(**owner_filter):
            if fuzz.ratio(
                draft.text, normalize_newlines(submission.text), score_cutoff=MIN_COPY_SIMILARITY
            ):
                draft.delete()
    delete_scope(DataScope([Submission.objects.filter(pk=submission.pk)]), entry)
    grade_changed.send(
        Assignment, assignment=submission.assignment, students=(submission.student_id,)
    )


def check_has_no_work(container: Course | Assignment) -> None:
    """Raise `ConflictError` if `container` holds any student's submission, draft or upload."""
    scope = DataScope([type(container).objects.filter(pk=container.pk)])
    if any(
        scope.get_queryset(model).exclude(text="").exists()
        for model in (Submission, Draft, DraftVersion, PendingUpload)
    ):
        hint = "Archive it instead." if isinstance(container, Assignment) else "Ask your admin."
        message = f"{container} holds students' essays or drafts, so it can't be deleted. {hint}"
        raise ConflictError(message, code="not_empty")


@transaction.atomic
def delete_empty_container(container: Course | Assignment) -> None:
    """Delete `container`, a course or assignment. Raises `ConflictError` if it has student work."""
    # New work waits for these locks, since its foreign key names an assignment.
    lookup = "course" if isinstance(container, Course) else "pk"
    assignments = Assignment.objects.filter(**{lookup: container.pk})
    list(assignments.select_for_update().order_by("pk").values_list("pk"))
    check_has_no_work(container)
    container.delete()
