"""Select the essays to label first."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from scorer.bundles import get_base_encoder
from scorer.fitting.features import FeatureScaler
from scorer.fitting.validation import validate_vectors


def spread(vectors: ArrayLike, count: int, marked: Collection[int] = ()) -> list[int]:
    """Return the row indices of up to `count` essays to label, in addition to `marked`.

    Every prefix of the list covers the range of predicted quality evenly. Sampling is uniform by
    rank, because a fit reproduces the variance of its labels.
    """
    if not np.size(vectors):
        return []
    matrix = validate_vectors(vectors)
    order = np.argsort(
        FeatureScaler.from_vectors(matrix, get_base_encoder()).compute_quality(matrix),
        kind="stable",
    )
    quantiles = (np.argsort(order) + 0.5) / len(matrix)
    total_count = min(len(marked) + count, len(matrix))
    # Van der Corput's sequence, which halves the widest gap: 1/2, 1/4, 3/4, 1/8 and so on.
    targets = [
        int(f"{index:b}"[::-1], 2) / 2 ** index.bit_length() for index in range(1, total_count + 1)
    ]
    for labeled_index in marked:
        targets.pop(int(np.abs(np.array(targets) - quantiles[labeled_index]).argmin()))
    quantiles[list(marked)] = np.inf
    selected_indices = []
    for target in targets:
        selected_indices.append(int(np.abs(quantiles - target).argmin()))
        quantiles[selected_indices[-1]] = np.inf
    return selected_indices
