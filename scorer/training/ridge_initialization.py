"""Ridge regression in closed form, for several traits at once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from scorer.types import Integers


def fit_ridge(
    vectors: Tensor, scores: Tensor, split: tuple[Integers, Integers], penalties: Sequence[float]
) -> tuple[Tensor, Tensor]:
    """Return weights, shape (width, traits), and intercepts fitted on the training rows of `split`.

    Traits are correlated, so each principal component of `scores` takes the penalty with the lowest
    validation error. The shared component is then regularized less than the minor ones. `penalties`
    are in units of the vectors' mean squared norm. `scores` may contain NaN.
    """
    weights = torch.zeros(vectors.shape[1], scores.shape[1])
    intercepts = torch.zeros(scores.shape[1])
    patterns, pattern_indices = np.unique(~scores.isnan().numpy().T, axis=0, return_inverse=True)
    for pattern_index, has_label in enumerate(patterns):
        trait_indices = np.flatnonzero(pattern_indices == pattern_index)
        training_indices, validation_indices = (
            split_indices[has_label[split_indices]] for split_indices in split
        )
        if not len(training_indices):
            continue
        x, y = vectors[training_indices], scores[training_indices][:, trait_indices]
        x_mean, y_mean = x.mean(0), y.mean(0)
        rotation = torch.linalg.svd(y - y_mean, full_matrices=False).Vh
        candidates = _solve_ridge(x - x_mean, (y - y_mean) @ rotation.T, penalties)
        y_validation = (scores[validation_indices][:, trait_indices] - y_mean) @ rotation.T
        errors = (
            ((vectors[validation_indices] - x_mean) @ candidates - y_validation).square().sum(1)
        )
        best_weights = candidates[errors.argmin(0), :, range(len(rotation))].T @ rotation
        weights[:, trait_indices], intercepts[trait_indices] = (
            best_weights,
            y_mean - x_mean @ best_weights,
        )
    return weights, intercepts


def _solve_ridge(x: Tensor, y: Tensor, penalties: Sequence[float]) -> Tensor:
    """Return the weights for each of `penalties`, using the smaller of the two Gram matrices."""
    use_dual = len(x) < x.shape[1]
    gram, target = (x @ x.T, y) if use_dual else (x.T @ x, x.T @ y)
    gram_diagonal = gram.diagonal().clone()
    penalty_scale = (gram_diagonal.sum() / len(x)).clamp(min=1e-6)
    solutions = []
    for penalty in penalties:
        gram.diagonal().copy_(gram_diagonal + penalty * penalty_scale)
        solution = torch.cholesky_solve(target, torch.linalg.cholesky(gram))
        solutions.append(x.T @ solution if use_dual else solution)
    return torch.stack(solutions)
