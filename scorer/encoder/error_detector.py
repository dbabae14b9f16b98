"""A token-level binary error classifier over the tapped layers and neighboring tokens.

It is trained after the encoder and changes no vector, so the fingerprint excludes it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

INPUT_LAYER_COUNT = 3
"""The number of trailing tapped layers that are concatenated as input."""
HIDDEN_SIZE = 192
_DILATIONS = (1, 2)


class ErrorDetector(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(INPUT_LAYER_COUNT * width, HIDDEN_SIZE)
        self.mixers = nn.ModuleList(nn.Linear(3 * HIDDEN_SIZE, HIDDEN_SIZE) for _ in _DILATIONS)
        self.dropout = nn.Dropout(0.15)
        self.last = nn.Linear(HIDDEN_SIZE, 1)

    def forward(self, hidden_states: Sequence[Tensor], mask: Tensor) -> Tensor:
        """Return each token's error logit."""
        return self.last(
            self.compute_hidden_state(
                torch.cat(list(hidden_states[-INPUT_LAYER_COUNT:]), dim=-1), mask
            )
        )[..., 0]

    def compute_hidden_state(self, vectors: Tensor, mask: Tensor) -> Tensor:
        state = nn.functional.gelu(self.first(vectors))
        for dilation, mixer in zip(_DILATIONS, self.mixers, strict=True):
            padded_state = nn.functional.pad(state * mask[..., None], (0, 0, dilation, dilation))
            context = torch.cat(
                [padded_state[:, : -2 * dilation], state, padded_state[:, 2 * dilation :]], dim=-1
            )
            state = state + nn.functional.gelu(mixer(self.dropout(context)))
        return self.dropout(state)
