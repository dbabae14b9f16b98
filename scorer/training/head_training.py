"""Train MTAA heads on a frozen encoder's vectors.

Each fold's heads use that fold for early stopping and calibration. The folds' hidden layers are
then concatenated into one head that outputs the ensemble mean.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.model_selection import GroupKFold, KFold
from torch import Tensor, nn

from scorer.mtaa.heads import run_heads
from scorer.mtaa.torch_heads import MultiTaskHeads
from scorer.progress import ProgressCallback, ignore_progress
from scorer.recipes import HeadTrainingConfig
from scorer.training.loop import run_training_loop, sample_batch_indices
from scorer.training.ridge_initialization import fit_ridge
from scorer.types import Floats, Integers


@dataclass(frozen=True)
class HeadTrainingResult:
    weights: dict[str, Floats]
    y_out_of_fold: Floats
    """Each essay's out-of-fold prediction."""


class _HeadTrainingTask:
    def __init__(
        self,
        name: str,
        heads: MultiTaskHeads,
        config: HeadTrainingConfig,
        seed: int,
        vectors: Tensor,
        scores: Tensor,
        split: tuple[Integers, Integers],
    ) -> None:
        self.name, self.heads, self.config, self.seed = name, heads, config, seed
        self.vectors, self.scores = vectors, scores
        self.training_indices, self.validation_indices = split
        self.steps = math.ceil(len(self.training_indices) / config.batch)
        # Sampling dropout masks would dominate the step time, so steps reuse a precomputed pool.
        self._masks = nn.functional.dropout(
            torch.ones(8 * config.batch, vectors.shape[1]), config.dropout
        )

    def get_parameter_groups(self) -> Iterable[tuple[Sequence[nn.Parameter], float]]:
        return ()

    def accumulate_gradients(self, step: int) -> Tensor:
        batch_indices = self.training_indices[
            sample_batch_indices(len(self.training_indices), self.config.batch, step, self.seed)
        ]
        start = step * 37 % (len(self._masks) - len(batch_indices))
        vectors = self.vectors[batch_indices] * self._masks[start : start + len(batch_indices)]
        losses, orthogonality_loss = self.heads.compute_losses(vectors, self.scores[batch_indices])
        (losses.mean() + self.config.oc * orthogonality_loss).backward()
        return losses.detach()

    def compute_validation_losses(self) -> dict[str, float]:
        losses, _ = self.heads.compute_losses(
            self.vectors[self.validation_indices], self.scores[self.validation_indices]
        )
        return {"validation": float(losses.mean())}


def train_heads(
    vectors: Floats,
    scores: Floats,
    blocks: Mapping[str, slice],
    config: HeadTrainingConfig,
    seed: int = 0,
    groups: Sequence[str] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> HeadTrainingResult:
    """Train a k-fold ensemble of heads. Essays with the same value in `groups` share a fold."""
    torch.manual_seed(seed)
    center, gain = _fit_scaling(vectors, blocks, config)
    standardized_vectors = torch.from_numpy((vectors - center) * gain)
    fold_count = min(config.folds, len(set(groups))) if groups else config.folds
    splitter = (GroupKFold if groups else KFold)(fold_count, shuffle=True, random_state=seed)
    fold_weights, y_out_of_fold = [], np.empty_like(scores)
    for fold, split in enumerate(splitter.split(vectors, groups=groups), 1):
        heads = MultiTaskHeads(vectors.shape[1], config.hidden, config.activation, scores)
        if config.ridge:
            targets = (torch.from_numpy(scores) - heads.score_mean) / heads.score_sd
            heads.initialize_from_linear(
                *fit_ridge(standardized_vectors, targets, split, config.ridge)
            )
        name = f"Training heads, fold {fold} of {fold_count}"
        task = _HeadTrainingTask(
            name, heads, config, seed, standardized_vectors, torch.from_numpy(scores), split
        )
        run_training_loop(task, config, config.rate, progress)
        fold_weights.append(heads.to_arrays() | {"centre": center, "gain": gain})
        y_out_of_fold[split[1]] = run_heads(fold_weights[-1], config.activation, vectors[split[1]])[
            2
        ]
    return HeadTrainingResult(_merge_fold_weights(fold_weights), y_out_of_fold)


def _fit_scaling(
    vectors: Floats, blocks: Mapping[str, slice], config: HeadTrainingConfig
) -> tuple[Floats, Floats]:
    """Return the center and gain that standardize `vectors` and scale each block to its norm.

    Without block scaling, the five count features would be negligible among thousands.
    """
    std = vectors.std(axis=0, dtype=np.float64)
    gain = np.zeros(len(std), np.float32)
    for name, norm in config.blocks.items():
        block_std = std[blocks[name]]
        is_variable = block_std > 1e-4
        if is_variable.any():
            # Floor the standard deviation so that near-constant features cannot dominate.
            floored_std = np.maximum(block_std, 0.25 * np.median(block_std[is_variable]))
            gain[blocks[name]] = is_variable * norm / floored_std / math.sqrt(is_variable.sum())
    return vectors.mean(axis=0, dtype=np.float64).astype(np.float32), gain


def _merge_fold_weights(fold_weights: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    trait_count, hidden_size = fold_weights[0]["output.weight"].shape

    def concatenate_parameter(name: str) -> Floats:
        fold_parameters = [
            weights[name].reshape(trait_count, hidden_size, -1) for weights in fold_weights
        ]
        return np.concatenate(fold_parameters, axis=1).reshape(
            trait_count * hidden_size * len(fold_weights), -1
        )

    return {
        **fold_weights[0],
        "hidden.weight": concatenate_parameter("hidden.weight"),
        "hidden.bias": concatenate_parameter("hidden.bias").ravel(),
        "output.weight": concatenate_parameter("output.weight").reshape(trait_count, -1)
        / np.float32(len(fold_weights)),
        "output.bias": np.mean([weights["output.bias"] for weights in fold_weights], axis=0),
    }
