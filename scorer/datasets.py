"""Read and validate tables of scored essays and of corrected texts."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from scorer.data.ielts_criteria import add_criterion_columns
from scorer.data.score_columns import build_trait_roles, parse_score
from scorer.documents import Row, TableOptions, normalize_column_name
from scorer.documents.column_mapping import MappedTable, read_mapped_table
from scorer.documents.column_roles import ESSAY_ROLES, Role
from scorer.documents.table_layout import ChoiceRequiredError
from scorer.documents.tables import raise_row_problem
from scorer.errors import DataError
from scorer.marks.edit_tags import CorrectedText
from scorer.results import Advisory, Essay
from scorer.rubrics import Rubric, Trait, list_rubric_names, load_rubric
from scorer.types import Floats
from scorer.validation import validate_essay

MAX_LISTED_ERRORS = 10


@dataclass(frozen=True)
class Dataset:
    rubric: Rubric
    essays: list[Essay]
    scores: Floats
    """Shape (essays, traits), with NaN for an empty cell."""
    cells: list[dict[str, str]]
    """Each essay's full table row, for group and second-rater columns."""

    def __len__(self) -> int:
        return len(self.essays)

    def take(self, row_indices: Iterable[int]) -> Self:
        indexes = list(row_indices)
        essays = [self.essays[index] for index in indexes]
        cells = [self.cells[index] for index in indexes]
        return type(self)(self.rubric, essays, self.scores[indexes], cells)

    def get_column(self, name: str) -> list[str]:
        key = normalize_column_name(name)
        if not any(key in cells for cells in self.cells):
            raise DataError(f"The data has no column '{name}'.")
        return [cells.get(key, "").strip() for cells in self.cells]

    def parse_score_column(self, name: str, scale: Trait) -> Floats:
        """Parse the column `name` as scores on `scale`, with NaN for an empty cell."""
        values, error_messages = [], []
        for essay, cell in zip(self.essays, self.get_column(name), strict=True):
            try:
                values.append(parse_score(scale, cell))
            except ValueError as error:
                error_messages.append(f"Column '{name}', essay {essay.id}: {error}")
        _raise_errors(error_messages)
        return np.array(values, np.float32)


def open_table(
    path: Path, options: TableOptions | None = None, roles: Sequence[Role] = ()
) -> MappedTable:
    """Read the table at `path`, and map its columns to `roles` and `ESSAY_ROLES`."""
    try:
        table = read_mapped_table(
            path.read_bytes(),
            path.name,
            [*roles, *ESSAY_ROLES],
            options,
            transform=add_criterion_columns,
        )
    except OSError as error:
        raise DataError(f"{path} can't be read: {error.strerror}.") from error
    except ChoiceRequiredError as error:
        raise DataError(f"{path.name}: {error}") from error
    raise_row_problem(table)
    return table


def read_dataset(
    paths: Sequence[Path],
    rubric: Rubric | None = None,
    *,
    partial: bool = False,
    options: TableOptions | None = None,
) -> Dataset:
    """Read scored essays from `paths`. Raises `DataError` if any row is invalid.

    `rubric` defaults to the bundled rubric whose traits match the first table's columns. With
    `partial`, a trait without a column gets NaN scores instead of raising an error.
    """
    rubric = rubric or _find_rubric(paths[0], options or TableOptions())
    roles = build_trait_roles(rubric, is_required=not partial)
    essays, cells, scores, error_messages = [], [], [], []
    for path in paths:
        table = open_table(path, options, roles)
        for row in table.rows:
            values, pairs = table.get_values(row), zip(rubric.traits, roles, strict=True)
            try:
                scores.append(
                    [parse_score(trait, values.get(role.name, "")) for trait, role in pairs]
                )
            except ValueError as error:
                error_messages.append(f"{path.name}, row {row.number}: {error}")
            essays.append(table.get_essay(row))
            cells.append(row.cells)
    _raise_errors(error_messages)
    if not essays:
        raise DataError("The data has a header and no essays.")
    return Dataset(rubric, essays, np.array(scores, np.float32), cells)


def select_trainable(dataset: Dataset, min_count: int) -> Dataset:
    """Return the essays of `dataset` that are valid and have at least one score.

    Raises `DataError` if a trait has fewer than `min_count` scores, or only one distinct score.
    """
    trainable_dataset = dataset.take(
        index
        for index, essay in enumerate(dataset.essays)
        if not np.isnan(dataset.scores[index]).all()
        and not isinstance(validate_essay(essay.text), Advisory)
    )
    for trait, column in zip(dataset.rubric.traits, trainable_dataset.scores.T, strict=True):
        labels = column[~np.isnan(column)]
        if len(labels) < min_count:
            raise DataError(
                f"Training needs at least {min_count} scored essays of ten words or more, and "
                f"'{trait.name}' has {len(labels)}."
            )
        if labels.min() == labels.max():
            raise DataError(f"Every essay has {labels[0]:g} for '{trait.name}': nothing to learn.")
    return trainable_dataset


def read_corrected_texts(paths: Sequence[Path], encoding: str = "") -> list[CorrectedText]:
    """Read texts with an `edits` column: a JSON array of [start, end, replacement or null]."""
    corrected_texts, error_messages = [], []
    for path in paths:
        table = open_table(path, TableOptions(encoding=encoding))
        for row in table.rows:
            try:
                corrected_texts.append(_parse_corrected_text(table.get_essay(row).text, row))
            except KeyError, ValueError, TypeError:
                expected = "a text, and its `edits` as JSON rows of start, end and replacement"
                error_messages.append(f"{path.name}, row {row.number}: expected {expected}.")
    _raise_errors(error_messages)
    return corrected_texts


def _parse_corrected_text(text: str, row: Row) -> CorrectedText:
    edits = [
        (int(start), int(end), replacement)
        for start, end, replacement, *_ in json.loads(row.cells["edits"])
    ]
    if not text.strip() or not all(0 <= start <= end <= len(text) for start, end, _ in edits):
        raise ValueError
    return text, edits


def _find_rubric(path: Path, options: TableOptions) -> Rubric:
    essay_columns = {
        role.name: options.columns[role.name]
        for role in ESSAY_ROLES
        if role.name in options.columns
    }
    table = open_table(path, replace(options, columns=essay_columns))
    for rubric in map(load_rubric, list_rubric_names()):
        names = [trait.name for trait in rubric.traits]
        if all(
            normalize_column_name(name) in table.columns or name in options.columns
            for name in names
        ):
            return rubric
    raise DataError(f"The columns of {path.name} match no bundled rubric. Give a rubric file.")


def _raise_errors(error_messages: Sequence[str]) -> None:
    if error_messages:
        lines = list(error_messages[:MAX_LISTED_ERRORS])
        if len(error_messages) > len(lines):
            lines.append(f"... and {len(error_messages) - len(lines):,} more.")
        raise DataError("\n".join(lines))
