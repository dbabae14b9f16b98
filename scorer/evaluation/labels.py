"""Human scores and subgroup labels, read from a dataset and validated before scoring."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scorer.documents import normalize_column_name
from scorer.errors import DataError
from scorer.evaluation.metrics import FloatArray, build_overall_scale
from scorer.rubrics import Rubric, Trait
lazy from scorer.datasets import Dataset

OVERALL_KEY = "overall"
OVERALL_COLUMNS = (OVERALL_KEY, "band", "score")
MIN_REPORTED_GROUP_SIZE = 10
EMPTY_GROUP = "(empty)"
POOLED_GROUP = f"(groups under {MIN_REPORTED_GROUP_SIZE})"


@dataclass(frozen=True)
class RaterScorePairs:
    trait: Trait | None
    """None for the overall score."""
    columns: tuple[str, str]
    scores: FloatArray
    """Shape (2, essays)."""


@dataclass(frozen=True)
class Labels:
    overall: FloatArray
    overall_column: str | None
    groups: dict[str, NDArray[np.str_]]
    raters: list[RaterScorePairs]

    @classmethod
    def from_dataset(
        cls,
        data: Dataset,
        groups: Sequence[str] = (),
        raters: Mapping[str, tuple[str, str]] | None = None,
        overall_column: str | None = None,
    ) -> Self:
        rater_pairs = [
            _read_rater_pairs(data, name, columns) for name, columns in (raters or {}).items()
        ]
        if not overall_column and np.isnan(data.scores).all():
            column_keys = {key for cells in data.cells for key in cells}
            overall_column = next((key for key in OVERALL_COLUMNS if key in column_keys), None)
        scores = (
            data.parse_score_column(overall_column, build_overall_scale(data.rubric))
            if overall_column
            else _derive_overall_scores(data)
        )
        if np.isnan(data.scores).all() and np.isnan(scores).all():
            names = ", ".join(trait.name for trait in data.rubric.traits)
            raise DataError(
                f"The data has no scores to compare with. It needs a column '{OVERALL_KEY}', or "
                f"one "
                f"for at least one of: {names}."
            )
        return cls(
            scores,
            overall_column,
            {name: _pool_small_groups(data.get_column(name)) for name in groups},
            rater_pairs,
        )


def _derive_overall_scores(data: Dataset) -> FloatArray:
    """Return each essay's overall score; NaN if a trait is missing or there is only one trait."""
    names = [trait.name for trait in data.rubric.traits]
    overall_scores = np.full(len(data), np.nan)
    if len(names) > 1:
        for essay_index in np.flatnonzero(~np.isnan(data.scores).any(axis=1)):
            scores = dict(zip(names, data.scores[essay_index].tolist(), strict=True))
            overall_scores[essay_index] = data.rubric.compute_overall(scores)
    return overall_scores


def _pool_small_groups(cells: Sequence[str]) -> NDArray[np.str_]:
    """Return a group label per cell.

    Small groups are pooled: their metrics are noisy and could identify a student.
    """
    sizes = Counter(cells)
    labels = (
        cell or EMPTY_GROUP if sizes[cell] >= MIN_REPORTED_GROUP_SIZE else POOLED_GROUP
        for cell in cells
    )
    return np.array(list(labels), dtype=object)


def _read_rater_pairs(data: Dataset, name: str, columns: tuple[str, str]) -> RaterScorePairs:
    if normalize_column_name(columns[0]) == normalize_column_name(columns[1]):
        raise DataError(f"Two raters need two different columns, not '{columns[0]}' twice.")
    trait = _find_trait(data.rubric, name)
    scale = trait or build_overall_scale(data.rubric)
    scores = np.array([data.parse_score_column(column, scale) for column in columns], float)
    if np.isnan(scores).any(axis=0).all():
        raise DataError(f"No essay has a score in both '{columns[0]}' and '{columns[1]}'.")
    return RaterScorePairs(trait, columns, scores)


def _find_trait(rubric: Rubric, name: str) -> Trait | None:
    for trait in rubric.traits:
        if normalize_column_name(name) in (
            normalize_column_name(trait.name),
            normalize_column_name(trait.label),
        ):
            return trait
    if normalize_column_name(name) != OVERALL_KEY:
        names = ", ".join(trait.name for trait in rubric.traits)
        raise DataError(f"The rubric has no trait '{name}'. It has: {names}.")
    return None
