"""Services for unsubmitted work: the editor's draft, and an upload that awaits confirmation."""

import uuid
from collections.abc import Collection

from django.core.files.base import ContentFile
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError
from grading.core.strings import sanitize_text
from grading.submissions.draft_versions import create_version, create_version_if_needed
from grading.submissions.locks import lock_membership
from grading.submissions.models import Draft, PendingUpload, Submission
from grading.submissions.services import normalize_newlines, read_upload, submit_essay
from grading.submissions.validators import check_size


def get_draft(assignment: Assignment, student: User) -> Draft | None:
    """Return the draft of `student`, or None. Only `student` may read it."""
    return Draft.objects.filter(assignment=assignment, student=student).first()


@transaction.atomic
def save_draft(
    assignment: Assignment,
    student: User,
    text: str,
    *,
    expected_revisions: Collection[str] | None = None,
    revision: str = "",
    from_api: bool = False,
) -> Draft:
    """Save `text` as the draft.

    Raises `ConflictError` if the stored revision is not in `expected_revisions`. The editor
    generates each `revision`, so it recognizes its own save even if the response was lost. An API
    client that omits `expected_revisions` cannot overwrite an editor's draft that it has not read.
    """
    text = normalize_newlines(sanitize_text(text))
    check_size(text)
    lock_membership(assignment, student)
    draft = get_draft(assignment, student) or Draft(assignment=assignment, student=student)
    if draft.pk and draft.text != text:
        is_unread = from_api and draft.is_unread_by_api
        if is_unread if expected_revisions is None else draft.revision not in expected_revisions:
            raise ConflictError(
                "A different draft was saved from another tab or device.", code="stale"
            )
        create_version_if_needed(draft, text)
    draft.is_unread_by_api = not from_api
    draft.text, draft.revision = text, revision or uuid.uuid4().hex
    draft.save()
    return draft


def record_api_read(draft: Draft) -> None:
    unread_drafts = Draft.objects.filter(
        pk=draft.pk, revision=draft.revision, is_unread_by_api=True
    )
    unread_drafts.update(is_unread_by_api=False)


@transaction.atomic
def archive_text(assignment: Assignment, student: User, text: str) -> None:
    """Store `text` as a draft version without changing the draft."""
    text = normalize_newlines(sanitize_text(text))
    check_size(text)
    lock_membership(assignment, student)
    create_version(assignment, student, text, timezone.now(), len(text))


@transaction.atomic
def restore_text(assignment: Assignment, student: User, text: str) -> None:
    """Set the draft to `text`, and store the replaced text as a version."""
    lock_membership(assignment, student)
    if (draft := get_draft(assignment, student)) and draft.text != normalize_newlines(text):
        create_version(assignment, student, draft.text, draft.saved_at, len(draft.text))
    save_draft(assignment, student, text)


def save_pending_upload(assignment: Assignment, student: User, file: UploadedFile) -> None:
    """Store `file` and its extracted text for confirmation, replacing any earlier upload."""
    text, original = read_upload(student, file)
    file_fields = {"filename": original.name, "data": original.read(), "revision": uuid.uuid4().hex}
    PendingUpload.objects.update_or_create(
        assignment=assignment, student=student, defaults={"text": text, **file_fields}
    )


def get_pending_upload(assignment: Assignment, student: User) -> PendingUpload | None:
    return (
        PendingUpload.objects.filter(assignment=assignment, student=student).defer("data").first()
    )


@transaction.atomic
def submit_upload(assignment: Assignment, student: User, revision: str) -> Submission:
    """Submit the pending upload if it has `revision`, else raise `ConflictError`. Idempotent."""
    lock_membership(assignment, student)
    key = f"upload-{revision}"
    if existing_submission := assignment.submissions.filter(
        student=student, idempotency_key=key
    ).first():
        return existing_submission
    upload = get_pending_upload(assignment, student)
    if upload is None or upload.revision != revision:
        raise ConflictError("That file has been replaced, so nothing was submitted.", code="stale")
    original = ContentFile(bytes(upload.data), upload.filename)
    submission = submit_essay(
        assignment, student, upload.text, key=key, original=original, reuse_latest=True
    )
    upload.delete()
    return submission
