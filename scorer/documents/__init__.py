"""Readers for documents, tables and zip archives. See docs/file-formats.md."""

from scorer.documents.archives import ArchiveMember, Owner, is_archive, owner_hint, read_archive
from scorer.documents.cell_parsing import MISSING_VALUES, normalize_column_name, parse_number
from scorer.documents.column_mapping import (
    MappedTable,
    RowLimitError,
    build_column_error,
    read_mapped_table,
)
from scorer.documents.column_roles import (
    EMAIL,
    FIRST_NAME,
    ID,
    LAST_NAME,
    NAME,
    NAME_ROLES,
    PERSON_ROLES,
    PROMPT,
    SECTION,
    STUDENT_ID,
    TEXT,
    USERNAME,
    Role,
    is_email,
    is_full_name,
)
from scorer.documents.csv_escaping import escape_csv_formula
from scorer.documents.essays import TEXT_COLUMNS, essay_from_row, read_essays
from scorer.documents.formats import DOCUMENT_SUFFIXES, read_document
from scorer.documents.limits import MAX_ARCHIVE_BYTES, MAX_FILE_BYTES, MAX_ROWS, MAX_TABLE_BYTES
from scorer.documents.lms_names import is_receipt_path, parse_lms_path
from scorer.documents.person_rows import normalize_cell
from scorer.documents.table_encodings import ENCODINGS, validate_encoding
from scorer.documents.table_layout import ChoiceRequiredError, Layout, TableOptions
from scorer.documents.tables import (
    TABLE_SUFFIXES,
    Problem,
    Row,
    Table,
    format_row_location,
    is_table,
    read_table,
)

__all__ = [
    "DOCUMENT_SUFFIXES",
    "EMAIL",
    "ENCODINGS",
    "FIRST_NAME",
    "ID",
    "LAST_NAME",
    "MAX_ARCHIVE_BYTES",
    "MAX_FILE_BYTES",
    "MAX_ROWS",
    "MAX_TABLE_BYTES",
    "MISSING_VALUES",
    "NAME",
    "NAME_ROLES",
    "PERSON_ROLES",
    "PROMPT",
    "SECTION",
    "STUDENT_ID",
    "TABLE_SUFFIXES",
    "TEXT",
    "TEXT_COLUMNS",
    "USERNAME",
    "ArchiveMember",
    "ChoiceRequiredError",
    "Layout",
    "MappedTable",
    "Owner",
    "Problem",
    "Role",
    "Row",
    "RowLimitError",
    "Table",
    "TableOptions",
    "build_column_error",
    "escape_csv_formula",
    "essay_from_row",
    "format_row_location",
    "is_archive",
    "is_email",
    "is_full_name",
    "is_receipt_path",
    "is_table",
    "normalize_cell",
    "normalize_column_name",
    "owner_hint",
    "parse_lms_path",
    "parse_number",
    "read_archive",
    "read_document",
    "read_essays",
    "read_mapped_table",
    "read_table",
    "validate_encoding",
]
