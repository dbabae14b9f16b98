"""Reading of the visible sheets of an XLSX workbook into grids of strings."""

import io
import re
import zipfile

lazy import python_calamine as calamine

from scorer.documents.limits import MAX_UNPACKED_BYTES, check_expansion, check_grid, check_size
from scorer.documents.magic_bytes import CORRUPT_FILE_MESSAGE
from scorer.documents.zip_limits import open_zip, read_member
from scorer.errors import DocumentError

_NONEMPTY_CELL_PATTERN = re.compile(
    rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*+(?<!/)>"""
)
_BYTES_PER_CELL = 16
"""The size that each cell of a sheet's bounding range counts toward the expansion limit."""
_SHARED_STRING_PATTERN = re.compile(rb"<(?:\w+:)?si[\s/>]")
_STRING_REFERENCE_PATTERN = re.compile(
    rb"""\st\s*=\s*["']s["'](?:[^<>]{0,200}+>\s*<(?:\w+:)?v>(\d{1,9})<)?"""
)


def read_sheets(data: bytes, *, hint: str) -> dict[str, list[list[str]]]:
    """Return the grid of each visible worksheet that has content, by sheet name."""
    with open_zip(data) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise DocumentError(f"This file is not an Excel workbook. {hint}")
        _check_limits(archive, len(data))
    grids = {}
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        for metadata in workbook.sheets_metadata:
            is_visible = metadata.visible == calamine.SheetVisibleEnum.Visible
            if is_visible and metadata.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
                if grid := _build_grid(sheet, len(data)):
                    grids[metadata.name] = grid
    except calamine.CalamineError as error:
        raise DocumentError(CORRUPT_FILE_MESSAGE) from error
    return grids


def _check_limits(archive: zipfile.ZipFile, file_size: int) -> None:
    """Check sizes before loading: Calamine allocates every cell and copies each shared string."""
    members = archive.infolist()
    check_size(sum(member.file_size for member in members), MAX_UNPACKED_BYTES, is_unpacked=True)
    check_expansion(sum(member.file_size for member in members), file_size)
    string_sizes = [
        len(string)
        for member in members
        if member.filename.lower().endswith("sharedstrings.xml")
        for string in _SHARED_STRING_PATTERN.split(
            read_member(archive, member, MAX_UNPACKED_BYTES)
        )[1:]
    ]
    max_string_size = max(string_sizes, default=0)
    cell_count = text_size = 0
    for member in members:
        content = read_member(archive, member, MAX_UNPACKED_BYTES)
        for reference in _STRING_REFERENCE_PATTERN.finditer(content):
            index = int(reference[1] or len(string_sizes))
            text_size += string_sizes[index] if index < len(string_sizes) else max_string_size
        check_expansion(text_size, file_size)
        row_count, column_count = _measure_sheet(content)
        cell_count += row_count * column_count
        check_grid(row_count, cell_count)
        check_expansion(cell_count * _BYTES_PER_CELL, file_size)


def _measure_sheet(content: bytes) -> tuple[int, int]:
    """Return the row and column counts of the rectangle that holds every cell with content."""
    row_count, last_column = 0, b""
    for cell in _NONEMPTY_CELL_PATTERN.finditer(content):
        row_count = max(row_count, int(cell[2]))
        last_column = max(last_column, cell[1].upper().rjust(7))
    letters = last_column.strip()[::-1]
    return row_count, sum(26**power * (letter - 64) for power, letter in enumerate(letters))


def _build_grid(sheet: calamine.CalamineSheet, file_size: int) -> list[list[str]]:
    if sheet.end is None:
        return []
    check_grid(sheet.end[0] + 1, (sheet.end[0] + 1) * (sheet.end[1] + 1))
    grid = [
        [value if isinstance(value, str) else _format_value(value) for value in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    # A cell merged downwards, such as one prompt beside many essays, belongs to each of its rows.
    cell_count = text_size = 0
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        rows = grid[top + 1 : bottom + 1]
        if rows and left < len(grid[top]):
            cell_count += len(rows)
            text_size += len(rows) * len(grid[top][left])
            check_grid(0, cell_count)
            check_expansion(text_size, file_size)
            for row in filter(any, rows):
                row[left] = grid[top][left]
    return grid


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Spreadsheets show 15 digits, which hides the noise of binary fractions.
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return str(value)
