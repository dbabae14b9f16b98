"""Tokenization and vocabulary for the LSTM."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray

from scorer.english.dictionary import is_known_word
from scorer.text import Span, normalize_text

PADDING_ID, UNKNOWN_ID = 0, 1
_RESERVED_ID_COUNT = 2
_SEPARATOR = " "
MIN_AUTHORS = 5
COMMON_WORD_FRACTION = 0.2

TokenIds = NDArray[np.int64]


@dataclass(frozen=True)
class TokenizedText:
    tokens: tuple[str, ...]
    spans: tuple[Span, ...]
    """Each token's offsets in the original text."""
    sentences: tuple[int, ...]
    """Each token's sentence number."""


@lru_cache(maxsize=32)  # A class shares one prompt and one model answer.
def tokenize_text(original_text: str, plain: bool) -> TokenizedText:
    """Tokenize `original_text`, skipping repeated passages.

    `plain` drops case, punctuation and paragraph breaks.
    """
    text = normalize_text(original_text)
    starts = [start for start, _ in text.sentences]
    token_spans = [
        (word.lower().replace("'", "") if plain else word, span)
        for word, span, is_repeated in zip(text.words, text.spans, text.is_repeated, strict=True)
        if not is_repeated and (word[0].isalnum() or not plain)
    ]
    return TokenizedText(
        tokens=tuple(word for word, _ in token_spans),
        spans=tuple(text.get_original_span(*span) for _, span in token_spans),
        sentences=tuple(bisect_right(starts, start) for _, (start, _) in token_spans),
    )


def remove_identifying_tokens(
    texts: Sequence[Sequence[str]], authors: Sequence[Hashable], names: Collection[str]
) -> list[tuple[str, ...]]:
    """Return `texts` without parts of `names` and words used by fewer than `MIN_AUTHORS` authors.

    A name that is also a common word, such as "will", is kept in lowercase.
    """

    def split_name_parts(text: str) -> list[str]:
        return regex.findall(r"\p{L}{2,}|\d{3,}", text.casefold())

    words_by_author: dict[Hashable, set[str]] = {}
    for author, tokens in zip(authors, texts, strict=True):
        words_by_author.setdefault(author, set()).update(tokens)
    author_counts = Counter(word for words in words_by_author.values() for word in words)

    def is_common_word(word: str) -> bool:
        return (
            word.islower()
            and author_counts[word] >= COMMON_WORD_FRACTION * len(words_by_author)
            and is_known_word(word)
        )

    name_parts = {name_part for name in names for name_part in split_name_parts(name)}
    allowed_words = {
        word
        for word, count in author_counts.items()
        if count >= MIN_AUTHORS
        and (name_parts.isdisjoint(split_name_parts(word)) or is_common_word(word))
    }
    return [tuple(token for token in tokens if token in allowed_words) for tokens in texts]


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: token_id for token_id, word in enumerate(words, _RESERVED_ID_COUNT)}

    def __len__(self) -> int:
        return len(self.words) + _RESERVED_ID_COUNT

    @classmethod
    def from_texts(cls, texts: Iterable[Sequence[str]], size: int, min_texts: int = 1) -> Self:
        """Build a vocabulary of the `size` most frequent words in at least `min_texts` texts."""
        term_counts, document_counts = Counter[str](), Counter[str]()
        for tokens in texts:
            term_counts.update(tokens)
            document_counts.update(set(tokens))
        candidates = (word for word in term_counts if document_counts[word] >= min_texts)
        return cls(sorted(candidates, key=lambda word: (-term_counts[word], word))[:size])

    def encode_tokens(self, tokens: Iterable[str]) -> TokenIds:
        return np.array([self._ids.get(token, UNKNOWN_ID) for token in tokens], np.int64)

    def to_array(self) -> NDArray[np.uint8]:
        """Return the words as UTF-8, to store with the weights under the version hash."""
        return np.frombuffer(_SEPARATOR.join(self.words).encode(), np.uint8)

    @classmethod
    def from_array(cls, array: NDArray[np.uint8]) -> Self:
        return cls(array.tobytes().decode().split(_SEPARATOR))
