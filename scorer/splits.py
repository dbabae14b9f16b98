"""Select a test set for comparing two models, grouped by student and unseen by both.

Each essay has keys: a digest of its text, and a digest of each of its author's identifiers. Essays
that share a key form one group. Groups are selected in key order, which is pseudorandom and
deterministic, so the same students stay held out as the data grows.
"""

import hashlib
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray
from safetensors.numpy import load_file

from scorer.grouping import group_by_shared_keys

TRAINING_DIGESTS_PATH = Path(__file__).with_name("training_digests.safetensors")

Keys = Sequence[int]
BoolArray = NDArray[np.bool_]


def hash_name(name: str) -> int:
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8], signed=True)


def hash_text(text: str) -> int:
    """Return a digest of `text` that ignores case, whitespace and punctuation."""
    casefolded_text = unicodedata.normalize("NFKC", text).casefold()
    return hash_name(regex.sub(r"[^\p{L}\p{N}]+", "", casefolded_text))


def load_training_digests(name: str | None = None) -> set[int]:
    """Return the training essays' text digests for the bundled model `name`, or for all of them."""
    digests_by_model = load_file(TRAINING_DIGESTS_PATH)
    return {
        key
        for model_name in ([name] if name else digests_by_model)
        for key in digests_by_model[model_name].tolist()
    }


def select_unseen_essays(
    essays: Sequence[Keys], training_digests: Collection[int], target_count: int
) -> BoolArray:
    """Return a mask of about `target_count` essays, from groups with no key in `training_digests`.

    Each essay's first key must be its author's, if it has one. A group that would take the
    selection past twice `target_count` is skipped.
    """
    indices_by_group: dict[int, list[int]] = {}
    for index, group in enumerate(group_by_shared_keys(essays).tolist()):
        indices_by_group.setdefault(group, []).append(index)
    is_selected, selected_count = np.zeros(len(essays), bool), 0
    for indices in sorted(indices_by_group.values(), key=lambda indices: essays[indices[0]][0]):
        is_seen = any(key in training_digests for index in indices for key in essays[index])
        if (
            not is_seen
            and selected_count < target_count
            and selected_count + len(indices) <= 2 * target_count
        ):
            is_selected[indices] = True
            selected_count += len(indices)
    return is_selected
