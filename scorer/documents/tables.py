"""Reading of tables with named columns from CSV, TSV and XLSX files."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from scorer.documents import delimited, workbooks
from scorer.documents.cell_parsing import normalize_column_name
from scorer.documents.limits import MAX_TABLE_BYTES, check_grid, check_size
from scorer.documents.magic_bytes import OLE_SIGNATURE, ZIP_SIGNATURE, reject_unsupported_file
from scorer.documents.table_encodings import decode_table
from scorer.documents.table_headers import (
    Grid,
    HeaderScorer,
    build_key_scorer,
    count_nonempty_cells,
    find_header,
)
from scorer.documents.table_layout import Layout
from scorer.errors import DocumentError

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".xlsm")
EMPTY_TABLE_MESSAGE = "This table is empty."
_FORMAT_HINT = "Save the table as .xlsx or .csv."


@dataclass(frozen=True)
class Problem:
    """A non-fatal error in one file or row."""

    location: str
    message: str
    row_number: int = field(default=0, compare=False)
    """Zero for a problem with a whole file."""

    def __str__(self) -> str:
        return f"{self.location}: {self.message}"


@dataclass(frozen=True)
class Row:
    number: int
    """The one-based row number in a spreadsheet, counting title, header and empty rows."""
    cells: dict[str, str]
    """Untrimmed text for every column of the table."""


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]
    problems: list[Problem] = field(default_factory=list)
    """The rows omitted under `skip_bad_rows`."""


def is_table(filename: str) -> bool:
    return filename.lower().endswith(TABLE_SUFFIXES)


def format_row_location(filename: str, row_number: int) -> str:
    return f"{filename}, row {row_number}"


def read_table(
    data: bytes,
    filename: str,
    *,
    expect: Collection[str] = (),
    skip_bad_rows: bool = False,
    encoding: str = "",
) -> Table:
    """Read a table whose header has at least one of the column keys in `expect`.

    A row that doesn't match the header raises `DocumentError`, or with `skip_bad_rows` is listed in
    `Table.problems`. `read_mapped_table` also maps the columns to roles.
    """
    score_header = build_key_scorer(expect)
    grids, _ = read_grids(data, filename, score_header, encoding)
    grid = _select_grid(grids, score_header)
    header_index = find_header(grid, score_header)
    if header_index is None:
        raise DocumentError(_describe_missing_header(grid, expect))
    keys = [normalize_column_name(header) for header in grid[header_index]]
    check_grid(len(grid), len(grid) * len(keys))
    table = Table(columns=list(dict.fromkeys(filter(None, keys))), rows=[])
    for row_number, cells in enumerate(grid[header_index + 1 :], start=header_index + 2):
        if count_nonempty_cells(cells) and cells != grid[header_index]:
            append_row(table, filename, row_number, keys, cells)
    if not skip_bad_rows:
        raise_row_problem(table)
    return table


def read_grids(
    data: bytes, filename: str, score_header: HeaderScorer | None, encoding: str
) -> tuple[Mapping[str, Grid], Layout]:
    """Return the grids by sheet name ("" for a CSV), and a `Layout` with the encoding fields."""
    check_size(len(data), MAX_TABLE_BYTES)
    reject_unsupported_file(data, filename, hint=_FORMAT_HINT)
    if data.startswith(ZIP_SIGNATURE):
        return workbooks.read_sheets(data, hint=_FORMAT_HINT), Layout()
    if data.startswith(OLE_SIGNATURE):
        raise DocumentError(f"This is an old Office file, such as an .xls. {_FORMAT_HINT}")
    if data.startswith((b"%PDF-", b"{\\rtf")):
        raise DocumentError(f"This is a document, not a table. {_FORMAT_HINT}")
    text, layout = decode_table(delimited.decompress_if_gzipped(data), encoding, score_header)
    return {"": delimited.parse_grid(text, score_header)}, layout


def append_row(
    table: Table, filename: str, row_number: int, keys: Sequence[str], cells: Sequence[str]
) -> None:
    """Append to `table.rows`, or to `table.problems` if `cells` doesn't fit `keys`."""
    try:
        cells_by_key = dict.fromkeys(table.columns, "") | _index_cells(keys, cells)
    except DocumentError as error:
        table.problems.append(
            Problem(format_row_location(filename, row_number), str(error), row_number)
        )
    else:
        table.rows.append(Row(row_number, cells_by_key))


def raise_row_problem(table: Table) -> None:
    if table.problems:
        raise DocumentError(f"Row {table.problems[0].row_number}: {table.problems[0].message}")


def _select_grid(grids: Mapping[str, Grid], score_header: HeaderScorer | None) -> Grid:
    """Return the only grid with a recognized header or, without `score_header`, the first with
    data.
    """
    header_indexes = {
        name: index
        for name, grid in grids.items()
        if (index := find_header(grid, score_header)) is not None
    }
    nonempty_sheet_names = [
        name for name, index in header_indexes.items() if any(map(any, grids[name][index + 1 :]))
    ]
    if score_header and len(nonempty_sheet_names) > 1:
        raise DocumentError(
            f"More than one sheet could be the table: {', '.join(nonempty_sheet_names)}. "
            "Combine them, or hide all but one."
        )
    return next((grids[name] for name in (*nonempty_sheet_names, *header_indexes, *grids)), [])


def _index_cells(keys: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    if count_nonempty_cells(cells[len(keys) :]):
        raise DocumentError(
            f"This row has {len(cells)} cells but the header has {len(keys)}. "
            "Put quotation marks around any cell that holds a comma or other separator."
        )
    cells_by_key: dict[str, str] = {}
    for key, cell in zip(keys, cells, strict=False):
        if not key:
            continue
        if key not in cells_by_key or not cells_by_key[key].strip():
            cells_by_key[key] = cell
        elif cell.strip() not in ("", cells_by_key[key].strip()):
            raise DocumentError(f'Two columns are named "{key}" and they differ. Rename one.')
    return cells_by_key


def _describe_missing_header(grid: Grid, expected_keys: Collection[str]) -> str:
    index = find_header(grid, None)
    if index is None:
        return EMPTY_TABLE_MESSAGE
    headers = ", ".join(cell.strip()[:30] for cell in grid[index][:12] if cell.strip())
    return (
        f"This table needs a header row with one of these columns: {', '.join(expected_keys)}. "
        f"Row {index + 1} has: {headers}."
    )
