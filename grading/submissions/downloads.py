"""Serves a submission's original file or text as a download."""

import io
from pathlib import PurePosixPath

from django.http import FileResponse, Http404

from grading.accounts.models import Role
from grading.submissions.models import Submission
from scorer.documents import DOCUMENT_SUFFIXES


def get_visible_filename(submission: Submission) -> str:
    """Return the filename, or a neutral one for a teacher if the submission is anonymous."""
    if submission.filename and submission.role == Role.TEACHER and submission.is_anonymous:
        suffix = PurePosixPath(submission.filename).suffix.lower()
        return f"essay-{submission.pk}{suffix if suffix in DOCUMENT_SUFFIXES else ''}"
    return submission.filename


def build_download_response(submission: Submission) -> FileResponse:
    """Return the uploaded file, or the typed text, as an attachment that is never shown inline."""
    try:
        file = submission.original.open() if submission.original else None
    except FileNotFoundError as error:
        raise Http404 from error
    return FileResponse(
        file or io.BytesIO(submission.text.encode()),
        as_attachment=True,
        filename=get_visible_filename(submission) or f"essay-{submission.pk}.txt",
        content_type="application/octet-stream",
    )
