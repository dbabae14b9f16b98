"""Parsing of CSV and TSV files, plain or gzipped, into a grid of strings."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import islice

from scorer.documents.limits import (
    MAX_TABLE_BYTES,
    check_expansion,
    check_grid,
    check_size,
    get_expansion_limit,
)
from scorer.documents.magic_bytes import CORRUPT_FILE_MESSAGE
from scorer.documents.table_headers import (
    HEADER_SEARCH_ROW_COUNT,
    HeaderScorer,
    count_nonempty_cells,
    find_header,
)
from scorer.errors import DocumentError

DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 500_000
_SEP_DIRECTIVE_PATTERN = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_LINE_PATTERN = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_LF_TERMINATED_LINE_PATTERN = re.compile(r"[^\r\n]*+\r*+\n")
_UNPAIRED_CR_PATTERN = re.compile(r"(?<!\r)\r++(?=[^\n])")

# The default of 128 KB is less than a long essay, and there is no setting for a single reader.
csv.field_size_limit(max(csv.field_size_limit(), MAX_TABLE_BYTES))


def parse_grid(text: str, score_header: HeaderScorer | None) -> list[list[str]]:
    if "\0" in text:
        raise DocumentError(
            "This file holds NUL characters: it is damaged, not text, or UTF-16 without a "
            "byte-order mark. Save it again as UTF-8."
        )
    if _LF_TERMINATED_LINE_PATTERN.match(text):
        # Where rows end in LF, writers leave a CR inside a cell unquoted. It passes through the
        # parser as NUL.
        text = _UNPAIRED_CR_PATTERN.sub(lambda match: "\0" * len(match[0]), text)
    if declaration := _SEP_DIRECTIVE_PATTERN.match(text):
        # Excel hides this line, so it has no row number.
        text, delimiter = text[declaration.end() :], declaration[1]
    else:
        sample = text[:_SAMPLE_CHARACTERS]
        delimiter = max(DELIMITERS, key=lambda char: _score_delimiter(sample, char, score_header))
    # This check precedes parsing. Essays also contain commas, so the count is scaled down.
    check_grid(0, text.count(delimiter) // 4)
    grid: list[list[str]] = []
    try:
        _append_rows(csv.reader(_split_lines(text), delimiter=delimiter, strict=True), grid)
    except csv.Error as error:
        if delimiter == "\t" and (unquoted_grid := _parse_unquoted_tsv(text)):
            return unquoted_grid
        raise DocumentError(
            f"Row {len(grid) + 1} has a quotation mark that is not closed or not doubled, so the "
            "rows after it can't be told apart. Correct it, or save the table again as .xlsx."
        ) from error
    return grid


def decompress_if_gzipped(data: bytes) -> bytes:
    """Return `data` decompressed if it is gzipped, or else unchanged."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as file:
            content = file.read(min(MAX_TABLE_BYTES, get_expansion_limit(len(data))) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise DocumentError(CORRUPT_FILE_MESSAGE) from error
    check_size(len(content), MAX_TABLE_BYTES, is_unpacked=True)
    check_expansion(len(content), len(data))
    return content


def _split_lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE_PATTERN.finditer(text))


def _append_rows(rows: Iterator[list[str]], grid: list[list[str]]) -> None:
    cell_count = 0
    for row in rows:
        cell_count += len(row)
        check_grid(len(grid) + 1, cell_count)
        grid.append([cell.replace("\0", "\r") for cell in row])


def _score_delimiter(
    sample: str, delimiter: str, score_header: HeaderScorer | None
) -> tuple[bool, int, int]:
    """Return a sort key for `delimiter`: header recognized, rows of its width, header width.

    `csv.Sniffer` is not used, because it counts punctuation and essays contain many commas.
    """
    grid = list(
        islice(csv.reader(_split_lines(sample), delimiter=delimiter), 2 * HEADER_SEARCH_ROW_COUNT)
    )
    recognized_index = find_header(grid, score_header)
    is_recognized = recognized_index is not None
    index = recognized_index if is_recognized else find_header(grid, None)
    if index is None or (not is_recognized and len(grid[index]) == 1):
        return False, 0, 0
    header = grid[index]
    matching_row_count = (
        sum(len(row) == len(header) for row in grid[index:]) if len(header) > 1 else 0
    )
    return is_recognized, matching_row_count, count_nonempty_cells(header)


def _parse_unquoted_tsv(text: str) -> list[list[str]] | None:
    """Parse `text` as TSV without quoting; return `None` unless all rows have one width above 1.

    Some programs write no quoting, so a cell may start with a literal quotation mark.
    """
    grid: list[list[str]] = []
    _append_rows(csv.reader(_split_lines(text), delimiter="\t", quoting=csv.QUOTE_NONE), grid)
    widths = {len(row) for row in grid if row}
    return grid if len(widths) == 1 and widths != {1} else None
