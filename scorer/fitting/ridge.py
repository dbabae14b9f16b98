"""Ridge regression with leave-one-group-out predictions from a single factorization.

The feature scaling encodes the prior, so the penalties are fixed rather than tuned.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular

from scorer.evaluation.metrics import FloatArray
from scorer.fitting.features import CHUNK_SIZE, FeatureScaler, iter_centered_chunks
from scorer.fitting.validation import Vectors
from scorer.types import Floats, Integers

MAX_RANK = 1536
"""The fit is exact up to this essay count. Beyond it, time and memory grow linearly."""
MINOR_VARIANCE_RATIO = 0.2
"""A principal component of the traits is minor below this fraction of the largest variance."""
MINOR_COMPONENT_PENALTY = 4


@dataclass(frozen=True)
class DesignMatrix:
    """The essays' features in a reduced basis."""

    rows: Floats
    """Shape (essays, columns). Column 0 is the intercept."""
    basis: Floats
    """Shape (width, columns - 1): projects a centered vector to the non-intercept columns."""

    @classmethod
    def from_vectors(cls, vectors: Vectors, features: FeatureScaler) -> Self:
        basis = np.hstack(
            [features.strong_projection, _compute_basis(vectors, features) * features.gain[:, None]]
        )
        rows = np.ones((len(vectors), basis.shape[1] + 1), np.float32)
        for index, chunk in enumerate(iter_centered_chunks(vectors, features.center)):
            rows[index * CHUNK_SIZE : (index + 1) * CHUNK_SIZE, 1:] = chunk @ basis
        return cls(rows, basis)

    def solve_traits(
        self, labeled_indices: Integers, scores: FloatArray, groups: Integers
    ) -> tuple[FloatArray, FloatArray]:
        """Return the weights, and the out-of-fold prediction for each of `labeled_indices`.

        Minor principal components of `scores` are mostly rater noise, so they get a higher penalty.
        Weakly correlated traits have no minor component.
        """
        minor_component = _extract_minor_components(scores)
        weights, y_out_of_fold = self.solve_ridge(
            labeled_indices, scores - minor_component, groups, penalty=1
        )
        if minor_component.any():
            minor_solution = self.solve_ridge(
                labeled_indices, minor_component, groups, MINOR_COMPONENT_PENALTY
            )
            weights, y_out_of_fold = weights + minor_solution[0], y_out_of_fold + minor_solution[1]
        return weights, y_out_of_fold

    def solve_ridge(
        self, labeled_indices: Integers, scores: FloatArray, groups: Integers, penalty: float
    ) -> tuple[FloatArray, FloatArray]:
        rows = self.rows[labeled_indices]
        gram = (rows.T @ rows).astype(float)
        penalized_indices = np.arange(1, len(gram))
        gram[penalized_indices, penalized_indices] += penalty
        cholesky_factor = cholesky(gram, lower=True, overwrite_a=True, check_finite=False).astype(
            np.float32
        )
        # In these coordinates the hat matrix is `whitened_rows @ whitened_rows.T`.
        whitened_rows = solve_triangular(
            cholesky_factor, rows.T, lower=True, overwrite_b=True, check_finite=False
        ).T
        mean = scores.mean(0)
        projected_scores = whitened_rows.T @ (scores - mean).astype(np.float32)
        weights = solve_triangular(cholesky_factor, projected_scores, lower=True, trans="T").astype(
            float
        )
        weights[0] += mean
        return weights, scores - _compute_out_of_fold_residuals(
            whitened_rows, scores - mean - whitened_rows @ projected_scores, groups
        )


def _extract_minor_components(scores: FloatArray) -> FloatArray:
    """Return the projection of `scores` on the minor principal components of the traits."""
    std = scores.std(0)
    standardized_scores = (scores - scores.mean(0)) / std
    variances, components = np.linalg.eigh(standardized_scores.T @ standardized_scores)
    minor_component = components[:, variances < MINOR_VARIANCE_RATIO * variances[-1]]
    return np.asarray(standardized_scores @ minor_component @ minor_component.T * std)


def _compute_basis(vectors: Vectors, features: FeatureScaler) -> Floats:
    """Return an orthonormal basis of the essays' weak features, or of sums of them.

    Above `MAX_RANK` essays, summing keeps the high-variance directions; ridge would shrink the
    rest.
    """
    rank = min(len(vectors), MAX_RANK)
    sums = np.zeros((rank, vectors.shape[1]), np.float32)
    for start in range(0, len(vectors), rank):
        chunk = vectors[start : start + rank]
        sums[: len(chunk)] += (chunk - features.center) * features.gain
    gram = (sums @ sums.T).astype(float)
    gram[np.diag_indices(rank)] += 1e-4 * gram.diagonal().mean() + 1e-9  # allows duplicates
    cholesky_factor = cholesky(gram, lower=True).astype(np.float32)
    return np.asarray(solve_triangular(cholesky_factor, sums, lower=True, check_finite=False).T)


def _compute_out_of_fold_residuals(
    whitened_rows: Floats, residuals: FloatArray, groups: Integers
) -> FloatArray:
    """Return (I - H)^-1 r per group, with r its residuals and H its block of the hat matrix."""
    errors = residuals / (1 - np.einsum("ec,ec->e", whitened_rows, whitened_rows))[:, None]
    order = np.argsort(groups, kind="stable")
    for member_indices in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(member_indices) > whitened_rows.shape[1]:
            group_rows = whitened_rows[member_indices]
            inner_matrix = np.eye(group_rows.shape[1]) - group_rows.T @ group_rows
            errors[member_indices] = residuals[member_indices] + group_rows @ solve(
                inner_matrix, group_rows.T @ residuals[member_indices]
            )
        elif len(member_indices) > 1:
            group_rows = whitened_rows[member_indices]
            errors[member_indices] = np.linalg.solve(
                np.eye(len(group_rows)) - group_rows @ group_rows.T, residuals[member_indices]
            )
    return np.asarray(errors)
