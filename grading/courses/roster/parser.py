"""Converts a table, as schools export it, to one entry for each student."""

from dataclasses import dataclass, replace

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile

from grading.accounts.models import User
from grading.core.exceptions import ServiceError
from grading.core.strings import sanitize_text
from grading.core.validation import validate_fields
from grading.courses.models import Course, Section, StagedTable
from grading.courses.tables.staging import (
    build_staged_table,
    convert_document_errors,
    read_staged_table,
)
from scorer.documents import (
    EMAIL,
    FIRST_NAME,
    LAST_NAME,
    NAME,
    SECTION,
    USERNAME,
    MappedTable,
    Row,
    TableOptions,
    build_column_error,
    is_email,
    is_full_name,
    normalize_cell,
)

MAX_ROSTER_BYTES = 2 * 1024 * 1024
MAX_ROSTER_ROWS = 2_000

# Imports don't infer the name column from values alone: an error there could misassign an essay.
ROLES = (
    replace(NAME, value_detector=is_full_name),
    FIRST_NAME,
    LAST_NAME,
    USERNAME,
    EMAIL,
    SECTION,
)


@dataclass(frozen=True)
class RosterRow:
    row_number: str
    """The row number in the file."""
    name: str = ""
    username: str = ""
    email: str = ""
    section: str = ""
    problem: str = ""


@dataclass(frozen=True)
class RosterFile:
    entries: list[RosterRow]
    """Unusable rows are included, with a `problem`."""
    ignored_rows: list[RosterRow]
    """Labels, totals and test accounts, each with its first cell as `name`."""


def stage_roster(
    course: Course, file: UploadedFile, options: TableOptions | None = None
) -> StagedTable:
    """Return `file` as an unsaved `StagedTable`. Raises `ServiceError` above `MAX_ROSTER_BYTES`."""
    data = file.read(MAX_ROSTER_BYTES + 1)
    if len(data) > MAX_ROSTER_BYTES:
        message = f"A roster is at most {MAX_ROSTER_BYTES // 2**20} MB. Split this one."
        raise ServiceError(message, code="unreadable", field="file")
    return build_staged_table(StagedTable.Purpose.ROSTER, course, file.name or "", data, options)


def read_roster(staged_table: StagedTable) -> RosterFile:
    table = read_staged_table(staged_table, ROLES, max_rows=MAX_ROSTER_ROWS)
    with convert_document_errors(staged_table):
        _check_name_columns(table, TableOptions(**staged_table.options))
    entries = [_build_entry(table, row) for row in table.rows]
    entries += [RosterRow(str(row.row_number), problem=row.message) for row in table.problems]
    if not entries:
        message = "This table has a header, but no students below it."
        raise ServiceError(message, code="unreadable", field="file")
    ignored_rows = [
        RosterRow(str(row.number), sanitize_text(next(filter(None, cells), "")[:60]))
        for row in table.ignored_rows
        for cells in [map(normalize_cell, row.cells.values())]
    ]
    return RosterFile(sorted(entries, key=lambda entry: int(entry.row_number)), ignored_rows)


def _check_name_columns(table: MappedTable, options: TableOptions) -> None:
    """Raise `ChoiceRequiredError` if no identifying column is mapped, or an unmapped column may
    contain part of each name.
    """
    layout = table.layout
    roles = layout.columns.keys() - {SECTION.name}
    if not roles:
        message = "No column of names, usernames or email addresses was found. Choose one."
        raise build_column_error(message, layout)
    name_roles = {FIRST_NAME.name, LAST_NAME.name}
    is_complete = NAME.name in roles or name_roles <= roles
    is_explicit = name_roles <= options.columns.keys()
    if is_complete or is_explicit or (USERNAME.name in roles and name_roles.isdisjoint(roles)):
        return
    for key, header in layout.headers.items():
        names = {
            cell
            for row in table.rows
            if len(cell := row.cells[key].strip()) > 1
            and (is_full_name(cell) or (cell.isalpha() and not cell.islower()))
        }
        if key not in layout.columns.values() and 2 * len(names) > len(table.rows):
            message = f"“{header[:60]}” may hold part of each name. Choose the name columns."
            raise build_column_error(message, layout)


def _build_entry(table: MappedTable, row: Row) -> RosterRow:
    identity = table.get_person(row)
    username, email = User.normalize_username(identity.username), identity.email
    if not _is_valid_username(username):
        # An email address or login may contain an apostrophe, which is invalid in a username.
        if is_email(username) and not email:
            email = username
        if _is_valid_username(stripped_username := username.replace("'", "").replace("’", "")):
            username = stripped_username
    values = {
        "name": sanitize_text(identity.name),
        "username": sanitize_text(username),
        "email": sanitize_text(email),
        "section": sanitize_text(normalize_cell(table.get_values(row).get(SECTION.name, ""))),
    }
    truncated_values = {field: value[:254] for field, value in values.items()}
    return RosterRow(str(row.number), **truncated_values, problem=_describe_problem(**values))


def _is_valid_username(username: str) -> bool:
    try:
        User.username_validator(username)
    except ValidationError:
        return False
    return True


def _describe_problem(name: str, username: str, email: str, section: str) -> str:
    if not any(map(str.isalnum, name + username + email)):
        return "It has no name, username or email."
    try:
        validate_fields(User(name=name, username=username or "x", email=email), "password")
        validate_fields(Section(name=section or "x"), "course")
    except ServiceError as error:
        if error.field == "username":
            return "A username has up to 150 letters, digits and @ . + - _ and no spaces."
        column = "section" if len(section) > 100 else error.field
        return f"The {column} can't be used. {error}"
    return ""
