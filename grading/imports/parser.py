"""Converts uploaded files to items. A bad file or row becomes an item that names the cause."""

from collections.abc import Iterator, Sequence

from django.core.files.uploadedfile import UploadedFile

from grading.core.exceptions import ServiceError
from grading.core.strings import sanitize_text
from grading.courses.models import Course, StagedTable
from grading.courses.tables.staging import TableChoiceError, build_staged_table, read_staged_table
from grading.imports.document_items import (
    MAX_LABEL_LENGTH,
    DocumentReader,
    build_essay_item,
    build_unreadable_item,
)
from grading.imports.matcher import AuthorIdentifiers
from grading.imports.models import ImportItem
from grading.submissions.validators import check_essay
from scorer.documents import (
    ID,
    MAX_ARCHIVE_BYTES,
    PERSON_ROLES,
    STUDENT_ID,
    TEXT,
    ArchiveMember,
    MappedTable,
    Row,
    RowLimitError,
    TableOptions,
    format_row_location,
    is_archive,
    read_archive,
)
from scorer.errors import DocumentError

MAX_ITEMS = 5_000
ROLES = (TEXT, *PERSON_ROLES, STUDENT_ID, ID)
_MAX_LABEL_ROWS = 100
"""Rows above `MAX_ITEMS` that are parsed, since labels and totals don't become items."""


def read_items(
    files: Sequence[UploadedFile],
    course: Course,
    options: TableOptions | None = None,
    *,
    is_interactive: bool = False,
) -> list[ImportItem]:
    """Return unsaved items for `files`. Items from a table refer to an unsaved `StagedTable`.

    Raises `ServiceError` for a single unreadable file, unless `is_interactive` and a table option
    could resolve it.
    """
    import_items: list[ImportItem] = []
    for file in files:
        name = sanitize_text(file.name or "essay")
        try:
            upload = ArchiveMember(name, file.read(MAX_ARCHIVE_BYTES + 1))
            for import_item in _read_upload(upload, course, options):
                import_items.append(import_item)
                _check_item_count(len(import_items))
        except DocumentError as error:
            import_items.append(build_unreadable_item(name, str(error)))
    if (
        len(import_items) == 1
        and (import_item := import_items[0]).state == ImportItem.State.UNREADABLE
    ):
        if import_item.table and is_interactive:
            return import_items
        if import_item.table and import_item.table.error:
            read_staged_table(import_item.table, ROLES)  # Raises with the alternatives listed.
        raise ServiceError(
            f"{import_item.place}: {import_item.note}", code="unreadable", field="file"
        )
    return import_items


def read_table_items(staged_table: StagedTable) -> list[ImportItem]:
    """Return the items of `staged_table`, or a single unreadable item if a parsing option must be
    chosen.
    """
    try:
        table = read_staged_table(staged_table, ROLES, max_rows=MAX_ITEMS + _MAX_LABEL_ROWS)
    except TableChoiceError:
        import_items = [build_unreadable_item(staged_table.name, staged_table.error)]
    except ServiceError as error:
        if isinstance(error.__cause__, RowLimitError):
            _check_item_count(MAX_ITEMS + 1)
        raise
    else:
        _check_item_count(len(table.rows) + len(table.problems))
        if not table.rows and not table.problems:
            message = "This table has a header but no essays."
            raise ServiceError(message, code="unreadable", field="file")
        import_items = [build_unreadable_item(row.location, row.message) for row in table.problems]
        import_items += [_build_row_item(staged_table.name, table, row) for row in table.rows]
    for import_item in import_items:
        import_item.table = staged_table
    return import_items


def _read_upload(
    upload: ArchiveMember, course: Course, options: TableOptions | None
) -> Iterator[ImportItem]:
    members = read_archive(upload.data, upload.name) if is_archive(upload.name) else [upload]
    reader = DocumentReader(members)
    _check_item_count(len(reader.members))
    for member in reader.members:
        if not reader.is_essay_table(member):
            yield reader.read_item(member)
            continue
        purpose = StagedTable.Purpose.IMPORT
        staged_table = build_staged_table(purpose, course, member.name, member.data, options)
        try:
            yield from read_table_items(staged_table)
        except ServiceError as error:
            if error.code != "unreadable":
                raise
            yield build_unreadable_item(staged_table.name, str(error))


def _build_row_item(filename: str, table: MappedTable, row: Row) -> ImportItem:
    identifiers, text = (
        _extract_row_identifiers(table, row),
        sanitize_text(table.get_essay(row).text),
    )
    location = format_row_location(filename, row.number) + (
        f" ({identifiers})" if str(identifiers) else ""
    )
    try:
        check_essay(text)
    except ServiceError as error:
        return build_unreadable_item(location, str(error))
    return build_essay_item(location, text, identifiers)


def _extract_row_identifiers(table: MappedTable, row: Row) -> AuthorIdentifiers:
    identity = table.get_person(row)
    username = identity.username or identity.student_id
    email = identity.email or (username if "@" in username else "")
    # An id column often only numbers the essays, so it is used only without a name, username or
    # email.
    essay_id = "" if username or email else table.get_values(row).get(ID.name, "").strip()
    values = (identity.name or essay_id, username, email)
    name, username, email = (sanitize_text(value[:MAX_LABEL_LENGTH]) for value in values)
    return AuthorIdentifiers(name, username, email)


def _check_item_count(item_count: int) -> None:
    if item_count > MAX_ITEMS:
        message = f"An import takes at most {MAX_ITEMS:,} essays. Split it into smaller ones."
        raise ServiceError(message, code="too_many", field="file")
