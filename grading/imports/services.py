"""Reads, matches and submits imports. The caller has checked that the user teaches the course."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import batched

from django.core.files.base import ContentFile
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError
from grading.core.strings import sanitize_text
from grading.courses.models import StagedTable
from grading.courses.selectors import get_active_students, get_students
from grading.courses.tables.staging import EXPIRED_MESSAGE, get_staged_tables, save_options
from grading.imports.matcher import StudentIndex, match_items
from grading.imports.models import PENDING_STATES, ImportBatch, ImportItem
from grading.imports.parser import read_items, read_table_items
from grading.submissions.locks import lock_memberships
from grading.submissions.models import Submission
from grading.submissions.services import (
    ANONYMITY_CONFLICT_MESSAGE,
    BACKGROUND_PRIORITY,
    check_not_archived,
    create_submissions,
    get_anonymous_student_ids,
)
from scorer.documents import TableOptions
from scorer.parts import count_body_words

BATCH_SIZE = 100
ALREADY_SUBMITTED_WARNING = (
    "This student has an essay here already. A different text becomes their latest attempt."
)
MULTIPLE_ITEMS_WARNING = (
    "This student gets more than one essay here. The last becomes their latest attempt."
)
_DECISION_FIELDS = ["student", "state", "note", "chosen"]
_ROW_NUMBER = re.compile(r", row (\d+)")


def build_student_index(assignment: Assignment) -> StudentIndex:
    return StudentIndex(get_active_students(assignment.course).only("name", "username", "email"))


def start_import(
    assignment: Assignment,
    teacher: User,
    files: Sequence[UploadedFile],
    *,
    student: User | None = None,
    options: TableOptions | None = None,
    is_interactive: bool = False,
) -> ImportBatch:
    """Parse `files`, match the essays to students and return the saved batch. Nothing is submitted.

    A single essay is assigned to `student`, if given, regardless of its file name. `options`
    applies to every table. With `is_interactive`, a single table that needs a parsing option is
    saved for the preview.
    """
    check_not_archived(assignment)
    import_items = read_items(files, assignment.course, options, is_interactive=is_interactive)
    if student and len(import_items) == 1 and import_items[0].is_pending:
        import_items[0].assign_student(student.pk)
        import_items[0].chosen = True
    match_items(import_items, build_student_index(assignment))
    name = sanitize_text(files[0].name or "essay") if len(files) == 1 else f"{len(files)} files"
    with transaction.atomic():
        batch = ImportBatch.objects.create(assignment=assignment, author=teacher, name=name)
        for import_item in import_items:
            import_item.batch = batch
            if import_item.table and import_item.table.pk is None:
                import_item.table.save()
        ImportItem.objects.bulk_create(import_items, batch_size=10)  # Each may hold a whole file.
    return batch


def get_tables(batch: ImportBatch) -> QuerySet[StagedTable]:
    """Return the unexpired staged tables of `batch`."""
    tables = get_staged_tables(StagedTable.Purpose.IMPORT, batch.assignment.course)
    return tables.filter(pk__in=batch.items.values("table"))


def reread_table(batch: ImportBatch, staged_table: StagedTable) -> None:
    """Replace the items of `staged_table` using its `options`, preserving each row's manually
    assigned student.
    """
    import_items = read_table_items(staged_table)

    def get_row_number(import_item: ImportItem) -> str:
        row_match = _ROW_NUMBER.match(import_item.place.removeprefix(staged_table.name))
        return row_match[1] if row_match else ""

    with transaction.atomic():
        stored_table = get_tables(batch).filter(pk=staged_table.pk).select_for_update().first()
        old_items = batch.items.filter(table=staged_table)
        locked_items = list(old_items.select_for_update().defer("text", "data"))
        if not stored_table or any(
            import_item.state == ImportItem.State.SUBMITTED for import_item in locked_items
        ):
            raise ConflictError(EXPIRED_MESSAGE, code="not_pending")
        is_same_sheet = stored_table.layout.sheet == staged_table.layout.sheet
        assigned_items_by_row = {
            get_row_number(import_item): import_item
            for import_item in locked_items
            if import_item.chosen and is_same_sheet
        }
        for import_item in import_items:
            import_item.batch = batch
            if import_item.is_pending and (
                assigned_item := assigned_items_by_row.get(get_row_number(import_item))
            ):
                import_item.assign_student(assigned_item.student_id, assigned_item.note)
                import_item.chosen = True
        old_items.only("pk").delete()
        ImportItem.objects.bulk_create(import_items, batch_size=100)
        save_options(staged_table)
        rematch_import(batch)


@transaction.atomic
def assign_students(batch: ImportBatch, choices: Mapping[int, int | None]) -> None:
    """Apply `choices`, which maps item ids to student ids. `None` excludes an item."""
    get_students(batch.assignment.course, set(filter(None, choices.values())))
    pending_items = batch.items.filter(pk__in=choices, state__in=PENDING_STATES)
    import_items = list(pending_items.select_for_update().only("batch", *_DECISION_FIELDS))
    if len(import_items) < len(choices):
        message = "That essay is submitted already or can't be read, so nothing was changed."
        raise ConflictError(message, code="not_pending")
    for import_item in import_items:
        import_item.assign_student(
            choices[import_item.pk], "" if choices[import_item.pk] else "You left this one out."
        )
        import_item.chosen = True
    ImportItem.objects.bulk_update(import_items, _DECISION_FIELDS)


@transaction.atomic
def rematch_import(batch: ImportBatch) -> None:
    """Match the items of `batch` against the course's current students, preserving manual
    assignments.
    """
    import_items = list(batch.items.select_for_update().defer("text", "data"))
    ImportItem.objects.bulk_update(
        match_items(import_items, build_student_index(batch.assignment)),
        _DECISION_FIELDS,
        batch_size=100,
    )


def get_duplicate_warnings(batch: ImportBatch) -> dict[int, str]:
    """Return a warning, by item id, for each ready item whose student has another essay."""
    ready_items = batch.items.filter(state=ImportItem.State.READY)
    student_ids_by_item = dict(ready_items.values_list("pk", "student"))
    item_counts = Counter(student_ids_by_item.values())
    previous_submissions = batch.assignment.submissions.filter(
        student__in=ready_items.values("student")
    )
    submitter_ids = set(previous_submissions.values_list("student", flat=True))
    return {
        pk: ALREADY_SUBMITTED_WARNING if student_id in submitter_ids else MULTIPLE_ITEMS_WARNING
        for pk, student_id in student_ids_by_item.items()
        if student_id in submitter_ids or item_counts[student_id] > 1
    }


def submit_import(batch: ImportBatch, teacher: User) -> int:
    """Submit the ready items of `batch` at background priority and return the number of new
    submissions.

    Each transaction stores at most `BATCH_SIZE` items, so row locks are brief and an interrupted
    import can be retried.
    """
    check_not_archived(batch.assignment)
    ready_ids = list(batch.items.filter(state=ImportItem.State.READY).values_list("pk", flat=True))
    created_count = sum(
        _submit_items(batch, item_ids, teacher) for item_ids in batched(ready_ids, BATCH_SIZE)
    )
    _delete_tables(batch.items.filter(state=ImportItem.State.SUBMITTED))
    return created_count


def discard_import(batch: ImportBatch) -> None:
    """Delete `batch`, its items and its staged tables. Its submissions remain."""
    _delete_tables(batch.items.all())
    batch.items.only("pk").delete()
    batch.delete()


def _delete_tables(import_items: QuerySet[ImportItem]) -> None:
    table_ids = set(import_items.exclude(table=None).values_list("table", flat=True))
    StagedTable.objects.filter(pk__in=table_ids).only("pk").delete()


@transaction.atomic
def _submit_items(batch: ImportBatch, item_ids: Sequence[int], teacher: User) -> int:
    assignment = batch.assignment
    import_items = list(
        batch.items.filter(pk__in=item_ids, state=ImportItem.State.READY).select_for_update()
    )
    active_student_ids = lock_memberships(
        assignment,
        {import_item.student_id for import_item in import_items if import_item.student_id},
    )
    previous_submissions = assignment.submissions.filter(student__in=active_student_ids).order_by(
        "attempt"
    )
    submissions = previous_submissions.only("assignment", "student", "attempt", "text")
    attempts = {submission.student_id: submission.attempt for submission in submissions}
    submissions_by_text = {
        (submission.student_id, submission.text): submission for submission in submissions
    }
    anonymous_student_ids = get_anonymous_student_ids(assignment, active_student_ids)
    new_submissions, duplicate_item_ids = [], []
    for import_item in import_items:
        if import_item.student_id not in active_student_ids:
            import_item.assign_student(None, f"{import_item.student} has left the course.")
            import_item.save(update_fields=_DECISION_FIELDS)
            continue
        if duplicate_submission := submissions_by_text.get(
            key := (import_item.student_id, import_item.text)
        ):
            duplicate_item_ids.append(import_item.pk)
        elif import_item.student_id in anonymous_student_ids:
            import_item.assign_student(
                None, ANONYMITY_CONFLICT_MESSAGE.format(student=import_item.student)
            )
            import_item.save(update_fields=_DECISION_FIELDS)
            continue
        else:
            attempts[import_item.student_id] = attempts.get(import_item.student_id, 0) + 1
            submissions_by_text[key] = _build_submission(
                import_item, assignment, teacher, attempts[import_item.student_id]
            )
            new_submissions.append(submissions_by_text[key])
        import_item.submission = duplicate_submission or submissions_by_text[key]
    if new_submissions:
        create_submissions(new_submissions, BACKGROUND_PRIORITY)
    submitted_items = [import_item for import_item in import_items if import_item.submission]
    ImportItem.objects.bulk_update(submitted_items, ["submission"])
    cleared_values = {"state": ImportItem.State.SUBMITTED, "text": "", "data": b"", "note": ""}
    ImportItem.objects.filter(pk__in=[import_item.pk for import_item in submitted_items]).update(
        **cleared_values
    )
    note = "They had this essay already, so it wasn't added again."
    ImportItem.objects.filter(pk__in=duplicate_item_ids).update(note=note)
    return len(new_submissions)


def _build_submission(
    import_item: ImportItem, assignment: Assignment, teacher: User, attempt: int
) -> Submission:
    assert import_item.student_id
    return Submission(
        assignment=assignment,
        student_id=import_item.student_id,
        submitted_by=teacher,
        reported_late=import_item.is_late,
        attempt=attempt,
        text=import_item.text,
        word_count=count_body_words(import_item.text, assignment.prompt),
        original=ContentFile(bytes(import_item.data), import_item.filename)
        if import_item.filename
        else "",
        filename=import_item.filename,
    )
