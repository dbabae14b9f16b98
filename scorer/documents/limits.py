"""Input size limits. Each is checked before the memory is allocated."""

from scorer.errors import DocumentError

MB = 1024 * 1024

MAX_FILE_BYTES = 10 * MB
MAX_MARKUP_BYTES = 20 * MB
"""The maximum uncompressed size of the markup of a docx or odt. Images are never extracted."""
MAX_MARKDOWN_BYTES = 1 * MB
MAX_PAGES = 100
MAX_PDF_CHARACTERS = 400_000
MAX_NESTING_DEPTH = 200
"""The maximum nesting depth of XML or HTML elements, or of RTF groups."""

MAX_TABLE_BYTES = 200 * MB
"""Applies to both the compressed and the decompressed size of a gzipped table."""
MAX_ARCHIVE_BYTES = 200 * MB
MAX_UNPACKED_BYTES = 300 * MB
"""The total uncompressed size of the files in a zip or a workbook."""
MAX_MEMBERS = 5_000
MAX_ZIP_DEPTH = 2
"""One level of nested zips is extracted."""
MAX_ROWS = 200_000
MAX_CELLS = 5_000_000
EXPANSION_ALLOWANCE_BYTES = 10 * MB
MAX_EXPANSION_RATIO = 30
"""A compressed table may expand to the allowance plus this multiple of its file size."""


def check_size(size: int, limit: int, *, is_unpacked: bool = False) -> None:
    if size > limit:
        verb = "unpacks to" if is_unpacked else "is"
        raise DocumentError(
            f"This file {verb} more than the limit of {limit // MB} MB. "
            "Remove its pictures, or split it into smaller files."
        )


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING_DEPTH:
        raise DocumentError(
            f"This file's contents are nested more than {MAX_NESTING_DEPTH} deep. "
            "Copy the text into a new document."
        )


def check_grid(row_count: int, cell_count: int) -> None:
    if row_count > MAX_ROWS or cell_count > MAX_CELLS:
        raise DocumentError(
            f"This table is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. "
            "Split it, or delete stray cells far below or beside the data."
        )


def get_expansion_limit(file_size: int) -> int:
    return EXPANSION_ALLOWANCE_BYTES + MAX_EXPANSION_RATIO * file_size


def check_expansion(expanded_size: int, file_size: int) -> None:
    if expanded_size > (limit := get_expansion_limit(file_size)):
        raise DocumentError(
            f"This table expands to more than {limit // MB} MB, the limit for a file of its size. "
            "Delete cells that were filled down below the data, or save it as an uncompressed .csv."
        )
