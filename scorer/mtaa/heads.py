"""The forward pass of the heads: two dense layers per trait, on the shared vector.

The functions accept torch tensors for training and NumPy arrays for scoring without torch.
"""

from collections.abc import Mapping
from typing import Any, Literal

Activation = Literal["none", "relu"]


def run_heads(weights: Mapping[str, Any], activation: Activation, vectors: Any) -> tuple[Any, ...]:
    """Return the shared vectors, each trait's hidden vectors and the predicted scores.

    Their shapes are (essays, width), (essays, traits, hidden) and (essays, traits). Columns of
    `vectors` beyond the width that the heads were trained on are ignored.
    """
    shared_vectors = _standardize_vectors(weights, vectors)
    hidden_vectors = shared_vectors @ weights["hidden.weight"].T + weights["hidden.bias"]
    hidden_vectors = hidden_vectors.reshape(len(vectors), *weights["output.weight"].shape)
    if activation == "relu":
        hidden_vectors = hidden_vectors.clip(min=0)
    standardized_scores = (hidden_vectors * weights["output.weight"]).sum(-1) + weights[
        "output.bias"
    ]
    return (
        shared_vectors,
        hidden_vectors,
        standardized_scores * weights["score.sd"] + weights["score.mean"],
    )


def compute_distance(weights: Mapping[str, Any], vectors: Any) -> Any:
    """Return the standardized RMS distance of each of `vectors` from the training mean."""
    return (_standardize_vectors(weights, vectors) ** 2).mean(-1) ** 0.5


def _standardize_vectors(weights: Mapping[str, Any], vectors: Any) -> Any:
    return (vectors[:, : len(weights["centre"])] - weights["centre"]) * weights["gain"]
