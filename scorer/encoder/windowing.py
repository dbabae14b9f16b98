"""Tokenize an essay, and split the tokens into windows that fit the encoder's context length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from tokenizers import Tokenizer

from scorer.text import NormalizedText
from scorer.types import Floats, Integers

_SIZE_STEP = 16


@dataclass(frozen=True)
class Window:
    ids: Integers
    """The token ids, including the start and end special tokens."""
    weights: Floats
    """Each token's weight in the essay's mean. It is 0 for repeated text and line breaks."""
    word_offsets: Integers
    """For each word that starts in this window, the index of its first token."""


class WindowSplitter:
    def __init__(self, tokenizer_json: str, window: int) -> None:
        self.tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # "<mask>" in an essay is text
        self._start_token_id, self._end_token_id = self.tokenizer.encode("").ids
        self._capacity = window - 2

    def split(self, text: NormalizedText) -> list[Window]:
        """Split all tokens of the non-empty `text` into windows of about equal size."""
        encoding = self.tokenizer.encode(text.clean, add_special_tokens=False)
        ids = np.array(encoding.ids, dtype=np.int64)
        token_ends = np.array([end for _, end in encoding.offsets])
        word_starts = np.array([start for start, _ in text.spans])
        word_offsets = np.searchsorted(token_ends, word_starts, side="right").clip(max=len(ids) - 1)

        is_counted = ~np.array(text.is_repeated) & np.array([word != "\n" for word in text.words])
        weights = is_counted[(np.searchsorted(word_starts, token_ends) - 1).clip(min=0)]
        token_weights = (weights / max(weights.sum(), 1)).astype(np.float32)

        sentence_starts = [start for start, _ in text.sentences]
        boundaries = self._find_boundaries(
            len(ids), np.searchsorted(token_ends, sentence_starts, side="right")
        )
        return [
            Window(
                ids=np.concatenate([[self._start_token_id], ids[start:end], [self._end_token_id]]),
                weights=np.pad(token_weights[start:end], 1),
                word_offsets=word_offsets[slice(*np.searchsorted(word_offsets, [start, end]))]
                - start
                + 1,
            )
            for start, end in pairwise(boundaries)
        ]

    def exceeds_tokens(self, text: NormalizedText, max_tokens: int) -> bool:
        """Return whether `text` has more than `max_tokens` tokens. A token is at least a byte."""
        if len(text.clean.encode()) <= max_tokens:
            return False
        return len(self.tokenizer.encode(text.clean, add_special_tokens=False)) > max_tokens

    def _find_boundaries(self, length: int, sentence_starts: Integers) -> list[int]:
        """Return window boundaries, preferring the sentence start nearest to an even split."""
        boundaries = [0]
        while (remaining_count := length - boundaries[-1]) > self._capacity:
            size = remaining_count // -(-remaining_count // self._capacity)
            even_boundary = boundaries[-1] + size
            search_range = np.searchsorted(
                sentence_starts, [even_boundary - size // 4, boundaries[-1] + self._capacity]
            )
            candidates = sentence_starts[slice(*search_range)]
            boundaries.append(
                int(candidates[np.abs(candidates - even_boundary).argmin()])
                if len(candidates)
                else even_boundary
            )
        return [*boundaries, length]


def pad_window(ids: Integers, max_length: int) -> list[Integers]:
    """Return `ids` and an attention mask as a batch of one, padded to a bucket size.

    OpenVINO caches megabytes of compiled code for each distinct input size.
    """
    size = min(-(-len(ids) // _SIZE_STEP) * _SIZE_STEP, max_length)
    mask = np.arange(size) < len(ids)
    return [np.pad(ids, (0, size - len(ids)), mode="edge")[None], mask.astype(np.int64)[None]]


def batch_by_length(
    windows: Sequence[Window], max_tokens: int, max_padding: float
) -> Iterator[list[int]]:
    """Yield batches of indices into `windows`, grouped by length, longest first.

    A padded batch has at most `max_tokens` tokens, and each window's padding fraction is at most
    `max_padding`.
    """
    group: list[int] = []
    for index in sorted(range(len(windows)), key=lambda index: -len(windows[index].ids)):
        if group:
            width = len(windows[group[0]].ids)
            if width * (len(group) + 1) > max_tokens or len(windows[index].ids) < width * (
                1 - max_padding
            ):
                yield group
                group = []
        group.append(index)
    if group:
        yield group
