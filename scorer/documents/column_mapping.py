"""Table reading with a role assigned to each column. See docs/file-formats.md."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from scorer.documents.cell_parsing import is_missing, normalize_column_name
from scorer.documents.column_inference import Column, infer_columns
from scorer.documents.column_roles import (
    ID,
    NAME,
    PROMPT,
    SECTION,
    TEXT,
    Role,
    is_email,
    is_full_name,
    is_prose,
)
from scorer.documents.limits import MAX_ROWS, check_grid
from scorer.documents.person_rows import Person, find_label_rows, is_label_text, parse_person
from scorer.documents.table_headers import (
    MAX_HEADER_LENGTH,
    Grid,
    count_nonempty_cells,
    find_header,
)
from scorer.documents.table_layout import ChoiceRequiredError, Layout, TableOptions
from scorer.documents.tables import EMPTY_TABLE_MESSAGE, Row, Table, append_row, read_grids
from scorer.errors import DocumentError
from scorer.results import Essay

MAX_COLUMNS = 2_000
_SAMPLE_SIZE = 100
_SAMPLE_LENGTH = 40
_LISTED_COLUMN_COUNT = 30
_ANSWER_HEADER_PATTERN = re.compile(r"(answer|response|submission|body)[ _]?\d*", re.IGNORECASE)
_TWO_WORDS_PATTERN = re.compile(r"[^\W\d]\W*\s\W*[^\W\d]")


@dataclass(frozen=True)
class MappedTable(Table):
    layout: Layout = field(default_factory=Layout)
    ignored_rows: list[Row] = field(default_factory=list)
    """Labels, totals and test accounts. They are not in `rows`."""

    def get_values(self, row: Row) -> dict[str, str]:
        """Return the row's cells by role name, in column order."""
        return {role: row.cells[key] for role, key in self.layout.columns.items()}

    def get_person(self, row: Row) -> Person:
        return parse_person(self.get_values(row))

    def get_essay(self, row: Row) -> Essay:
        """Return the essay in `row`.

        Its text may be empty, and its id defaults to the row number.
        """
        values = self.get_values(row)
        return Essay(
            text=values[TEXT.name],
            id=values.get(ID.name, "").strip() or str(row.number),
            prompt=values.get(PROMPT.name, "").strip(),
        )


class RowLimitError(DocumentError):
    """A table has more than `max_rows` rows."""


def read_mapped_table(
    data: bytes,
    filename: str,
    roles: Sequence[Role],
    options: TableOptions | None = None,
    *,
    max_rows: int = MAX_ROWS,
    transform: Callable[[Table], Table] | None = None,
) -> MappedTable:
    """Read a table and map `roles` to its columns. Malformed rows go to `problems`.

    `transform` may derive columns before they are mapped. Raises `ChoiceRequiredError` if the
    encoding, the sheet or a column is ambiguous, or a required role has no column.
    """
    options = options or TableOptions()
    check_role_names(options.columns, roles)
    score_header = partial(_score_header, roles=roles, explicit_headers=options.columns)
    grids, layout = read_grids(data, filename, score_header, options.encoding)
    grids = {name: grid for name, grid in grids.items() if any(map(count_nonempty_cells, grid))}
    if not grids:
        raise DocumentError(EMPTY_TABLE_MESSAGE)
    layout.sheets = list(grids) if len(grids) > 1 else []
    layout.sheet = _select_sheet(grids, roles, options, layout)
    grid = grids[layout.sheet]
    layout.header_row = options.header_row
    if layout.header_row is None:
        index = find_header(grid, score_header)
        layout.header_row = _infer_header_row(grid) if index is None else index + 1

    table = _build_table(grid, filename, layout, max_rows)
    transformed_table = transform(table) if transform else table
    mapped_table = replace(table, columns=transformed_table.columns, rows=transformed_table.rows)
    layout.headers = {key: layout.headers.get(key, key) for key in mapped_table.columns}
    map_columns(mapped_table, roles, options.columns)
    if any(role.name == NAME.name for role in roles):
        mapped_table = _remove_label_rows(mapped_table)
    return mapped_table


def check_role_names(explicit_headers: Mapping[str, str], roles: Sequence[Role]) -> None:
    names = [role.name for role in roles]
    if unknown_roles := [name for name in explicit_headers if name not in names]:
        raise DocumentError(
            f"{unknown_roles[0][:40]!r} is not a column role. The roles are: {', '.join(names)}."
        )


def map_columns(
    table: MappedTable, roles: Sequence[Role], explicit_headers: Mapping[str, str]
) -> None:
    """Add `roles` to `table.layout.columns`. `explicit_headers` overrides the inference by role."""
    layout = table.layout
    columns = [_sample_column(table, key) for key in table.columns]
    layout.samples = {
        column.key: " ".join(column.values[0][:200].split())[:_SAMPLE_LENGTH]
        for column in columns
        if column.values
    }
    errors, keys = [], dict(layout.columns)
    for role in roles:
        if (header := explicit_headers.get(role.name)) is not None:
            keys[role.name] = normalize_column_name(header[:MAX_HEADER_LENGTH])
            if keys[role.name] and keys[role.name] not in table.columns:
                errors.append(f"There is no column '{header[:60]}'.")
                keys[role.name] = ""
    candidates = infer_columns(columns, roles, keys)
    for role in roles:
        matches = candidates.get(role.name, [])
        if len(matches) == 1:
            keys[role.name] = matches[0].key
        elif matches:
            headers = " or ".join(f"“{layout.headers[match.key][:60]}”" for match in matches[:5])
            errors.append(f"{role.label} could be the column {headers}. Choose which.")
        elif role.is_required and not keys.get(role.name):
            errors.append(f"This table has no column '{role.name}'. Choose which to use for it.")
    mapped_roles = sorted(filter(keys.get, keys), key=lambda role: table.columns.index(keys[role]))
    layout.columns = {role: keys[role] for role in mapped_roles}
    if errors:
        raise build_column_error(" ".join(errors), layout)


def build_column_error(summary: str, layout: Layout) -> ChoiceRequiredError:
    keys = ", ".join(key[:60] for key in islice(layout.headers, _LISTED_COLUMN_COUNT))
    alternatives = f"Set `columns` (--column ROLE=HEADER). The table has: {keys}."
    return ChoiceRequiredError(summary, alternatives, "columns", layout)


def _score_header(
    row: Sequence[str], roles: Sequence[Role], explicit_headers: Mapping[str, str]
) -> int:
    """Return a weighted count of the `roles` that the cells of `row` match as headers.

    Section, prompt and id weigh less, since "Class" or "Question" also occur in title rows.
    """
    cells = [cell for cell in row[:MAX_COLUMNS] if 0 < len(cell) < MAX_HEADER_LENGTH]
    score = sum(
        1 if role in (SECTION, PROMPT, ID) else 2
        for role in roles
        if any(role.rank_header(cell) is not None for cell in cells)
    )
    if TEXT in roles and any(map(_ANSWER_HEADER_PATTERN.fullmatch, cells)):
        score += 2
    if explicit_headers:
        score += 2 * len(
            set(map(normalize_column_name, cells))
            & set(map(normalize_column_name, explicit_headers.values()))
        )
    # A data row may match by accident, as the surname "Student" does.
    return 0 if any(map(is_email, cells)) else score


def _infer_header_row(grid: Grid) -> int:
    """Return the number of the first wide row of `grid`, or 0 if that row contains data."""
    index = find_header(grid, None) or 0
    cells = [cell.strip() for cell in grid[index]]
    if any(is_email(cell) or len(cell) >= MAX_HEADER_LENGTH for cell in cells):
        return 0
    has_values_below = any(
        (is_email(value) or is_prose(value) or any(map(str.isdigit, value)))
        and not any(map(str.isdigit, cell))
        for row in grid[index + 1 : index + 2]
        for cell, value in zip(cells, row, strict=False)
    )
    has_name = any(is_full_name(cell) and not is_label_text(cell) for cell in cells)
    return 0 if has_name and not has_values_below else index + 1


def _select_sheet(
    grids: Mapping[str, Grid], roles: Sequence[Role], options: TableOptions, layout: Layout
) -> str:
    if options.sheet in grids:
        return options.sheet
    if len(grids) == 1:
        return next(iter(grids))

    def rank_sheet(grid: Grid) -> tuple[bool, ...]:
        """Return whether `grid` has a header and data for a required role, and for any role."""
        indexes = (
            find_header(
                grid, partial(_score_header, roles=role_subset, explicit_headers=options.columns)
            )
            for role_subset in ([role for role in roles if role.is_required], roles)
        )
        return tuple(index is not None and any(map(any, grid[index + 1 :])) for index in indexes)

    ranks = {name: rank_sheet(grid) for name, grid in grids.items()}
    names = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(names) == 1 and not options.sheet:
        return names[0]
    summary = f"More than one sheet could be the table: {', '.join(names)}. Choose which."
    if options.sheet:
        summary = f"There is no sheet '{options.sheet[:60]}'. There are: {', '.join(grids)}."
    raise ChoiceRequiredError(summary, "Set `sheet` (--sheet).", "sheet", layout)


def _build_table(grid: Grid, filename: str, layout: Layout, max_rows: int) -> MappedTable:
    """Index the rows below `layout.header_row` by column key, and set `layout.headers`."""
    header_row = layout.header_row or 0
    if not 0 <= header_row <= len(grid):
        summary = f"The header can't be row {header_row}: the table has {len(grid):,} rows."
        raise ChoiceRequiredError(summary, "Set `header_row` (--header-row).", "header_row", layout)
    data_rows = {
        row_number: cells
        for row_number, cells in enumerate(grid[header_row:], start=header_row + 1)
        if count_nonempty_cells(cells)
    }
    if len(data_rows) > max_rows:
        raise RowLimitError(f"This has {len(data_rows):,} rows. The limit is {max_rows:,}.")
    header = grid[header_row - 1] if header_row else [""] * max(map(len, grid))
    if len(header) > MAX_COLUMNS:
        raise DocumentError(f"This table has over {MAX_COLUMNS:,} columns. Delete unused ones.")
    check_grid(len(data_rows), len(data_rows) * len(header))
    header_keys = [normalize_column_name(cell[:MAX_HEADER_LENGTH]) for cell in header]
    keys = _build_keys(header_keys, list(data_rows.values()))
    for index, (key, cell) in enumerate(zip(keys, header, strict=True)):
        if key:
            text = " ".join(cell[:MAX_HEADER_LENGTH].split())
            layout.headers.setdefault(key, text or f"Column {index + 1}")

    table = MappedTable(list(layout.headers), [], layout=layout)
    known_keys = set(header_keys) - {""}
    repeated_headers = {
        row_number: repeated_keys
        for row_number, cells in data_rows.items()
        if (repeated_keys := _match_keys(cells, known_keys))
    }
    block_keys = keys
    has_title = header_row > 1 and count_nonempty_cells(grid[header_row - 2]) == 1
    for row_number, cells in data_rows.items():
        if row_number in repeated_headers:
            repeated_keys = repeated_headers[row_number]
            # A later block may order its columns differently.
            is_reordered = (
                repeated_keys != header_keys[: len(repeated_keys)] and set(keys) >= known_keys
            )
            block_keys = repeated_keys if is_reordered else keys
        elif (
            row_number + 1 in repeated_headers
            and count_nonempty_cells(cells) == 1
            and (row_number - 1 not in data_rows or has_title)
        ):
            continue  # The title of the next block.
        else:
            append_row(table, filename, row_number, block_keys, cells)
    return table


def _match_keys(cells: Sequence[str], known_keys: set[str]) -> list[str]:
    """Return the column keys of `cells` if the row repeats the header, or else an empty list."""
    keys = []
    for cell in cells:
        keys.append(normalize_column_name(cell[:MAX_HEADER_LENGTH]) if cell else "")
        if keys[-1] and keys[-1] not in known_keys:
            return []
    return keys if len(set(keys) - {""}) >= min(2, len(known_keys)) else []


def _build_keys(header_keys: Sequence[str], rows: Grid) -> list[str]:
    """Return `header_keys`, with generated keys for unnamed and conflicting columns of `rows`."""
    keys = list(header_keys)
    for key, count in Counter(header_keys).items():
        if key and count == 1:
            continue
        indexes = [index for index, other_key in enumerate(header_keys) if other_key == key]
        values = ({cell.strip() for cell in _select_cells(row, indexes)} - {""} for row in rows)
        if not key:
            for index in indexes:
                if any(index < len(row) and row[index].strip() for row in rows):
                    keys[index] = f"column_{index + 1}"
        elif any(len(distinct_values) > 1 for distinct_values in values):
            for index in indexes:
                keys[index] = f"{key[: MAX_HEADER_LENGTH - 20]}_column_{index + 1}"
    return keys


def _select_cells(row: Sequence[str], indexes: Sequence[int]) -> list[str]:
    return [row[index] for index in indexes if index < len(row)]


def _sample_column(table: MappedTable, key: str) -> Column:
    cells = (row.cells[key] for row in table.rows)
    values = (cell.strip() for cell in cells if cell and not is_missing(cell))
    return Column(key, table.layout.headers[key], list(islice(values, _SAMPLE_SIZE)))


def _remove_label_rows(table: MappedTable) -> MappedTable:
    """Move label and total rows to `ignored_rows`, except rows that contain an essay."""
    values = [table.get_values(row) for row in table.rows]
    label_indexes = find_label_rows(values)
    rows: list[Row] = []
    ignored_rows: list[Row] = []
    for index, (row, cells) in enumerate(zip(table.rows, values, strict=True)):
        is_label = index in label_indexes or not count_nonempty_cells(list(cells.values()))
        is_ignored = (
            is_label
            and bool(cells)
            and not _TWO_WORDS_PATTERN.search(cells.get(TEXT.name, "")[:500])
        )
        (ignored_rows if is_ignored else rows).append(row)
    return replace(table, rows=rows, ignored_rows=ignored_rows)
