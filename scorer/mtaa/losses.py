"""The paper's two additions to multi-task training.

They are Orthogonality Constraints (OC) and Dynamic Learning Rate Decay (DLRD).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize


def compute_orthogonality_loss(shared_vectors: Tensor, private_vectors: Tensor) -> Tensor:
    """Compute Orthogonality Constraints, eq. 1: the sum over traits k of ||S^T P^k||_F^2.

    `shared_vectors` is S, of shape (essays, width). `private_vectors` holds each P^k, of shape
    (essays, traits, hidden). Columns are centered and rows L2-normalized first, so that shrinking
    the vectors cannot reduce the loss. The norm equals the sum of (S S^T) * (P P^T), which needs no
    width-by-hidden product.
    """
    normalized_shared_vectors = normalize(shared_vectors - shared_vectors.mean(0), dim=-1)
    normalized_private_vectors = normalize(private_vectors - private_vectors.mean(0), dim=-1)
    return (
        normalized_shared_vectors
        @ normalized_shared_vectors.T
        * torch.einsum("akh,bkh->kab", normalized_private_vectors, normalized_private_vectors)
    ).sum()


def compute_task_weights(losses: Sequence[Sequence[float]], alpha: float) -> list[float]:
    """Compute DLRD weights, eq. 2: w = r^alpha / mean(r^alpha), r = previous / latest loss.

    `losses` has one row per completed epoch. With fewer than two rows, every weight is 1. A
    positive `alpha` gives a larger rate to a trait whose loss falls fast, as in the equation. A
    negative `alpha` gives it a smaller rate, as in the paper's text, and 0 disables weighting.
    """
    if len(losses) < 2:
        return [1.0] * len(losses[0]) if losses else []
    previous_losses, latest_losses = np.maximum(losses[-2:], 1e-8)
    powers = (previous_losses / latest_losses) ** alpha
    return list(map(float, powers / powers.mean()))


def compute_base_learning_rate(
    initial_rate: float, gamma: float, epoch: int, step_size: int = 1
) -> float:
    """Return the encoder's step-decayed learning rate (eq. 3) at the zero-based `epoch`."""
    return initial_rate * gamma ** (epoch // step_size)
