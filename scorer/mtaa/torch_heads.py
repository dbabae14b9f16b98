"""The heads as trainable parameters, and their loss."""

import numpy as np
import torch
from torch import Tensor, nn

from scorer.mtaa.heads import Activation, run_heads
from scorer.mtaa.losses import compute_orthogonality_loss
from scorer.types import Floats


class TraitHead(nn.Module):
    """One trait's layers, in a separate module so that DLRD can set their learning rate."""

    def __init__(self, width: int, hidden_size: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, hidden_size)
        self.output = nn.Linear(hidden_size, 1)


class MultiTaskHeads(nn.Module):
    centre: Tensor
    gain: Tensor
    score_mean: Tensor
    score_sd: Tensor

    def __init__(
        self, width: int, hidden_size: int, activation: Activation, scores: Floats
    ) -> None:
        """`scores` are the training labels, (essays, traits), with NaN where one is missing."""
        super().__init__()
        self.activation = activation
        self.branches = [TraitHead(width, hidden_size) for _ in range(scores.shape[1])]
        self._registered = nn.ModuleList(self.branches)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("gain", torch.ones(width))
        self.register_buffer("score_mean", torch.from_numpy(np.nanmean(scores, axis=0)))
        self.register_buffer("score_sd", torch.from_numpy(np.nanstd(scores, axis=0)))

    @torch.no_grad()
    def initialize_from_linear(self, weights: Tensor, intercepts: Tensor) -> None:
        """Initialize the heads to a linear model of the standardized scores.

        Two hidden units per trait carry its positive and negative parts. The other units start with
        zero output weight.
        """
        signs = torch.tensor([1.0, -1.0])
        for branch, column, intercept in zip(self.branches, weights.T, intercepts, strict=True):
            branch.hidden.weight[:2], branch.hidden.bias[:2] = signs.outer(column), 0
            branch.output.weight.zero_()
            branch.output.weight[0, :2] = signs if self.activation == "relu" else signs / 2
            branch.output.bias.fill_(intercept)

    def get_weights(self) -> dict[str, Tensor]:
        """Return the concatenated parameters, in the layout of `run_heads` and bundles."""
        concatenated_weights = {
            name: torch.cat([branch.get_parameter(name) for branch in self.branches])
            for name, _ in self.branches[0].named_parameters()
        }
        scales = {"score.mean": self.score_mean, "score.sd": self.score_sd}
        return {"centre": self.centre, "gain": self.gain, **scales, **concatenated_weights}

    def to_arrays(self) -> dict[str, Floats]:
        return {name: value.detach().cpu().numpy() for name, value in self.get_weights().items()}

    def compute_losses(self, vectors: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Return each trait's variance-normalized MSE, and the OC loss per essay and trait."""
        shared_vectors, hidden_vectors, predictions = run_heads(
            self.get_weights(), self.activation, vectors
        )
        has_label = ~scores.isnan()
        errors = (predictions - scores.nan_to_num()) / self.score_sd * has_label
        mse = errors.square().sum(0) / has_label.sum(0).clamp(min=1)
        return mse, compute_orthogonality_loss(shared_vectors, hidden_vectors) / scores.numel()
