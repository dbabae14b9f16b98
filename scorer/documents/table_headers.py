"""Locates a table's header row below any title rows."""

from collections.abc import Callable, Collection, Sequence

from scorer.documents.cell_parsing import normalize_column_name

HEADER_SEARCH_ROW_COUNT = 50
MAX_HEADER_LENGTH = 200

Grid = Sequence[Sequence[str]]
HeaderScorer = Callable[[Sequence[str]], int]
"""Scores a row as a header. Zero means that none of its cells is recognized."""


def count_nonempty_cells(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell and not cell.isspace())


def build_key_scorer(keys: Collection[str]) -> HeaderScorer | None:
    """Return a scorer that counts a row's cells among `keys`, or None if `keys` is empty."""

    def count_keys(row: Sequence[str]) -> int:
        return len(
            {normalize_column_name(cell) for cell in row if len(cell) < MAX_HEADER_LENGTH}
            & set(keys)
        )

    return count_keys if keys else None


def find_header(grid: Grid, score_header: HeaderScorer | None) -> int | None:
    """Return the index of the best-scoring row or, without a scorer, of the first wide row.

    A row of several cells outranks a row of one, since a title may be the word "Essay".
    """
    rows = grid[:HEADER_SEARCH_ROW_COUNT]
    widths = [count_nonempty_cells(row) for row in rows]
    if score_header is None:
        return next((index for index, width in enumerate(widths) if 2 * width > max(widths)), None)
    scores = [score_header(row) for row in rows]
    candidates = [index for index, score in enumerate(scores) if score]
    return max(candidates, key=lambda index: (widths[index] > 1, scores[index]), default=None)
