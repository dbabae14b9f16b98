"""A bigram model that distinguishes written word order, even with errors, from shuffled words."""

from collections.abc import Mapping, Sequence

import numpy as np

from scorer.advisories.classifiers import load_bigram_vocabulary, load_classifier_weights
from scorer.types import Floats

UNKNOWN_TOKEN = "*"
_MAX_LOG_ODDS = 3.0
"""The clipping bound per bigram, so that one error can't outweigh a sentence."""


def get_row_indices(words: Sequence[str], vocabulary: Mapping[str, int]) -> list[int]:
    """Return the row index of each of the lowercase `words`, or of its suffix if it is unknown."""
    return [
        vocabulary.get(word) or vocabulary.get(get_suffix_token(word), vocabulary[UNKNOWN_TOKEN])
        for word in words
    ]


def get_suffix_token(word: str) -> str:
    return UNKNOWN_TOKEN + ("0" if word[0].isdigit() else word[-2:])


def score_bigrams(words: Sequence[str]) -> Floats:
    """Return each bigram's log odds of being in written, not shuffled, order."""
    row_indices, tables = (
        get_row_indices(words, load_bigram_vocabulary()),
        load_classifier_weights("pairs"),
    )
    left_embeddings, right_embeddings = (
        tables["before"][row_indices[:-1]],
        tables["after"][row_indices[1:]],
    )
    log_odds: Floats = np.einsum("pi,pi->p", left_embeddings, right_embeddings, dtype=np.float32)
    return log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
