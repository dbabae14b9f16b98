"""Extracts and validates the essay in an uploaded document."""

from django.core.files.base import ContentFile
from django.core.files.uploadedfile import UploadedFile

from grading.core.exceptions import ServiceError
from grading.core.strings import sanitize_text
from grading.submissions.validators import check_essay
from scorer.documents import MAX_FILE_BYTES, read_document
from scorer.errors import DocumentError


def read_essay_file(file: UploadedFile) -> tuple[str, ContentFile[bytes]]:
    """Return the essay text extracted from `file`, and the file's content for storage."""
    name, data = sanitize_text(file.name or "essay"), file.read(MAX_FILE_BYTES + 1)
    return extract_essay_text(data, name), ContentFile(data, name)


def extract_essay_text(data: bytes, name: str) -> str:
    try:
        text = sanitize_text(read_document(data, name))
    except DocumentError as error:
        raise ServiceError(str(error), code="unreadable", field="file") from error
    check_essay(text, "file")
    return text
