"""Input validation for fitting, and grouping of the essays that are held out together."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scorer.errors import DataError
from scorer.evaluation.metrics import FloatArray
from scorer.grouping import group_by_shared_keys
from scorer.rubrics import Rubric, Trait
from scorer.types import Integers

MIN_ESSAYS = 10
MIN_GROUPS = 3
Vectors = NDArray[np.float16]


def stack(stored: Iterable[bytes | memoryview]) -> Vectors:
    """Stack `stored`, each essay's `Result.vector.data`, into an array of shape (essays, width)."""
    vectors = [np.frombuffer(data, "<f2") for data in stored]
    if len({len(vector) for vector in vectors}) > 1:
        raise DataError("The vectors differ in length, so they aren't all from one encoder.")
    return np.stack(vectors) if vectors else np.empty((0, 0), np.float16)


def validate_vectors(vectors: ArrayLike) -> Vectors:
    matrix = np.asarray(vectors, np.float16)
    if matrix.ndim != 2:
        raise DataError("Give the vectors as a table, with a row for each essay.")
    if len(invalid_indices := np.flatnonzero(~np.isfinite(matrix.sum(1, dtype=np.float32)))):
        raise DataError(f"The vector of essay {invalid_indices[0] + 1} is damaged.")
    return matrix


def validate_width(matrix: Vectors, width: int) -> None:
    if matrix.shape[1] != width:
        raise DataError(
            f"The vectors have {matrix.shape[1]:,} numbers each, where the encoder gives "
            f"{width:,}. They are from another encoder: read the essays again."
        )


def validate_scores(rubric: Rubric, scores: ArrayLike, essay_count: int) -> FloatArray:
    matrix = np.asarray(scores, float)
    if matrix.shape != (essay_count, len(rubric.traits)):
        raise DataError(
            f"Give the scores as {essay_count:,} rows, one for each essay, "
            f"of {len(rubric.traits)} cells, one for each trait."
        )
    for trait, column in zip(rubric.traits, matrix.T, strict=True):
        # float32 rounding can put a score just outside the scale.
        tolerance = float(np.spacing(np.float32(max(-trait.min, trait.max))))
        if len(
            invalid_indices := np.flatnonzero(
                (column < trait.min - tolerance) | (column > trait.max + tolerance)
            )
        ):
            raise DataError(
                f"Essay {invalid_indices[0] + 1}: {trait.name} is {column[invalid_indices[0]]:g}, "
                f"outside {trait.min:g} to {trait.max:g}."
            )
    return matrix


def assign_group_ids(vectors: Vectors, groups: Sequence[Hashable] | None) -> Integers:
    """Return a group id per essay, merging `groups` and duplicate vectors.

    None or "" is no group.
    """
    if groups is not None and len(groups) != len(vectors):
        raise DataError(f"There are {len(groups):,} groups for {len(vectors):,} essays.")
    keys: list[list[Hashable]] = [[hashlib.sha256(vector.tobytes()).digest()] for vector in vectors]
    for index, group in enumerate(() if groups is None else groups):
        if group not in (None, ""):
            keys[index].append((group,))
    return group_by_shared_keys(keys)


def get_unfittable_reason(trait: Trait, scores: FloatArray, groups: Integers) -> str:
    """Return the reason that `trait` cannot be fitted to `scores`, or "" if it can."""
    has_label = ~np.isnan(scores)
    labels = scores[has_label]
    if len(labels) < MIN_ESSAYS:
        return (
            f"Fitting needs at least {MIN_ESSAYS} scored essays, "
            f"and '{trait.label}' has {len(labels)}."
        )
    if labels.min() == labels.max():
        return f"Every essay has {labels[0]:g} for '{trait.label}': nothing to learn."
    if (group_count := len(set(groups[has_label]))) < MIN_GROUPS:
        return (
            f"Checking a fit needs essays from at least {MIN_GROUPS} groups, such as students, and "
            f"'{trait.label}' has {group_count}. Copies of one essay count as one group."
        )
    return ""
