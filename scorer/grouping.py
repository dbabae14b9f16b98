"""Group items that share a key, directly or transitively."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from scorer.types import Integers


def group_by_shared_keys(keys_by_item: Sequence[Iterable[Hashable]]) -> Integers:
    """Return each item's group number. Groups are numbered in order of their first item."""
    first_item_by_key: dict[Hashable, int] = {}
    edges = [
        (index, first_item_by_key.setdefault(key, index))
        for index, keys in enumerate(keys_by_item)
        for key in keys
    ]
    row_indices, column_indices = np.array(edges, np.int64).reshape(-1, 2).T
    graph = coo_array(
        (np.ones(len(edges)), (row_indices, column_indices)), shape=(len(keys_by_item),) * 2
    )
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
