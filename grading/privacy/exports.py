"""Streams one user's data as a zip archive.

Member names contain only ids and known suffixes. User-written text is stored as JSON, plain text or
escaped HTML, never in a format that a spreadsheet would open.
"""

import base64
import json
import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import batched
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.core.files.storage import default_storage
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import F, QuerySet
from django.db.models.fields.files import FieldFile
from django.http import StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils import timezone

from grading.accounts.models import User
from grading.privacy.scopes import COUNT_LABELS, DataScope
from grading.submissions import rendering, visibility
from grading.submissions.grades import get_released_grade
from grading.submissions.models import Draft, DraftVersion, PendingUpload, Submission
from scorer.documents import DOCUMENT_SUFFIXES

logger = logging.getLogger(__name__)

SECRET_FIELDS = {
    "accounts.user": "password",
    "accounts.resetlink": "digest",
    "authtoken.token": "key",
}
"""The credential field to omit from the export, by model label."""
CHUNK_SIZE = 5
"""Rows loaded per query. One row may hold a whole uploaded file."""

ZipMember = tuple[str, Iterable[bytes]]


@dataclass
class StudentDataExport:
    student: User
    """The user whose work is exported, with only the feedback that they may read."""
    records: DataScope | None = None
    """The rows to export as stored, whether released or not."""
    missing_files: list[str] = field(default_factory=list)
    """The files that storage failed to return. Filled during iteration."""

    @property
    def filename(self) -> str:
        return f"traitmark-{self.student.pk}-{'everything' if self.records else 'copy'}.zip"

    def build_response(self) -> StreamingHttpResponse:
        headers = {"Content-Disposition": f'attachment; filename="{self.filename}"'}
        return StreamingHttpResponse(self, content_type="application/zip", headers=headers)

    def count_records(self) -> dict[str, int]:
        if self.records:
            return self.records.count_records()
        model_classes = (Submission, Draft, PendingUpload)
        counts = {
            COUNT_LABELS[model_class]: model_class.objects.filter(student=self.student).count()
            for model_class in model_classes
        }
        return {label: count for label, count in counts.items() if count}

    def __iter__(self) -> Iterator[bytes]:
        buffer = _StreamBuffer()
        with ZipFile(buffer, "w") as archive:  # type: ignore[call-overload]
            for name, chunks in self._iter_members():
                member = ZipInfo(name, time.localtime()[:6])
                member.compress_type = ZIP_DEFLATED
                with archive.open(member, "w") as file:
                    for chunk in chunks:
                        file.write(chunk)
                        yield from buffer.drain_chunks()
        yield from buffer.drain_chunks()

    def _iter_members(self) -> Iterator[ZipMember]:
        yield from self._iter_work_members(self.student)
        if self.records:
            for model_class in self.records.model_classes:
                if (queryset := self.records.get_queryset(model_class)).exists():
                    # The table's name stays the same when its model is renamed.
                    name = model_class._meta.db_table.replace("_", ".", 1)
                    yield f"records/{name}.jsonl", map(_serialize_record, _iter_in_chunks(queryset))
        if self.missing_files:
            lines = [
                "These files couldn't be read from storage. Try again later.",
                *self.missing_files,
            ]
            yield "MISSING.txt", ["\n".join([*lines, ""]).encode()]

    def _iter_work_members(self, student: User) -> Iterator[ZipMember]:
        submissions = student.submissions.with_status().select_related(
            "assignment__course", "assignment__rubric", "job", "result", "release__review"
        )
        drafts = Draft.objects.filter(student=student)
        uploads = PendingUpload.objects.filter(student=student)
        account = _serialize_account(student)
        title_annotations = {
            "course": F("assignment__course__title"),
            "title": F("assignment__title"),
        }
        index_context = {
            "account": account,
            "essays": student.submissions.values(
                "pk", "attempt", "created_at", **title_annotations
            ),
            "drafts": drafts.values("pk", "saved_at", **title_annotations),
            "uploads": [
                {**upload, "suffix": _get_safe_suffix(upload["filename"])}
                for upload in uploads.values("pk", "saved_at", "filename", **title_annotations)
            ],
            "has_records": bool(self.records),
        }
        yield "index.html", [render_to_string("privacy/copy/index.html", index_context).encode()]
        yield "style.css", [render_to_string("privacy/copy/style.css").encode()]
        yield "account.json", [_encode_json(account)]
        for submission in _iter_in_chunks(submissions.prefetch_related("second_looks")):
            yield from self._iter_submission_members(submission)
        for draft in _iter_in_chunks(drafts):
            yield f"drafts/{draft.pk}.txt", [draft.text.encode()]
        for version in _iter_in_chunks(DraftVersion.objects.filter(student=student)):
            yield f"drafts/earlier/{version.pk}.txt", [version.text.encode()]
        for upload in _iter_in_chunks(uploads):
            yield f"uploads/{upload.pk}{_get_safe_suffix(upload.filename)}", [bytes(upload.data)]

    def _iter_submission_members(self, submission: Submission) -> Iterator[ZipMember]:
        assignment, directory = submission.assignment, f"essays/{submission.pk}"
        feedback = visibility.get_student_feedback(submission)
        grade = get_released_grade(submission)
        regrade_requests = [
            {name: getattr(regrade_request, name) for name in ("message", "created_at", "reply")}
            for regrade_request in submission.second_looks.all()
        ]
        metadata = {
            "course": assignment.course.title,
            "assignment": assignment.title,
            "attempt": submission.attempt,
            "submitted_at": submission.created_at,
            "filename": submission.filename,
            "grade": grade and grade.to_dict(),
            "feedback": feedback and asdict(feedback),
            "second_looks": regrade_requests,
        }
        context = metadata | {
            "grade": grade,
            "original": submission.original and f"original{_get_safe_suffix(submission.filename)}",
            "essay": rendering.annotate_essay(
                submission.text, feedback.marks if feedback else [], submission.parts
            ),
            "trait_rows": rendering.build_trait_rows(assignment.spec, feedback) if feedback else [],
        }
        yield f"{directory}/essay.txt", [submission.text.encode()]
        yield f"{directory}/feedback.json", [_encode_json(metadata)]
        yield (
            f"{directory}/index.html",
            [render_to_string("privacy/copy/essay.html", context).encode()],
        )
        if submission.original:
            name = f"{directory}/{context['original']}"
            try:
                with default_storage.open(submission.original.name) as file:
                    data = file.read()
            except Exception as error:  # Streaming has begun, so report it inside the zip.
                logger.warning(
                    "Cannot read the original file of %s for an export: %s", submission, error
                )
                self.missing_files.append(name)
            else:
                yield name, [data]


class _StreamBuffer:
    """An unseekable file object, which makes `ZipFile` write in one pass."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, data: bytes) -> int:
        self.chunks.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        pass

    def drain_chunks(self) -> Iterator[bytes]:
        data, self.chunks = b"".join(self.chunks), []
        if data:
            yield data


class _ExportJsonEncoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        if isinstance(value, bytes | memoryview):
            return base64.b64encode(value).decode()
        return value.name if isinstance(value, FieldFile) else super().default(value)


def _encode_json(value: Any, indent: int | None = 2) -> bytes:
    return (
        f"{json.dumps(value, cls=_ExportJsonEncoder, ensure_ascii=False, indent=indent)}\n".encode()
    )


def _iter_in_chunks(queryset: QuerySet[Any]) -> Iterator[Any]:
    """Yield the objects of `queryset` without holding a cursor open, as the client may be slow."""
    ids = list(queryset.order_by("pk").values_list("pk", flat=True))
    for chunk in batched(ids, CHUNK_SIZE):
        yield from queryset.filter(pk__in=chunk).order_by("pk")


def _serialize_record(instance: Any) -> bytes:
    secret_field = SECRET_FIELDS.get(instance._meta.label_lower)
    columns = (column for column in instance._meta.concrete_fields if column.name != secret_field)
    return _encode_json(
        {column.attname: getattr(instance, column.attname) for column in columns}, indent=None
    )


def _get_safe_suffix(filename: str) -> str:
    suffix = PurePosixPath(filename).suffix.lower()
    return suffix if suffix in DOCUMENT_SUFFIXES else ".bin"


def _serialize_account(student: User) -> dict[str, Any]:
    field_names = ("username", "name", "email", "recovery_email", "date_joined", "last_login")
    memberships = student.memberships.select_related("course", "section").order_by("pk")
    return {name: getattr(student, name) for name in field_names} | {
        "exported_at": timezone.now(),
        "courses": [
            {
                "title": membership.course.title,
                "role": membership.role,
                "section": membership.section and membership.section.name,
                "is_active": membership.is_active,
            }
            for membership in memberships
        ],
    }
