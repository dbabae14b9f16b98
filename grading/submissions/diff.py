"""Computes the word-level diff between two attempts."""

import re
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import TypedDict

from django.utils.safestring import SafeString, mark_safe
from rapidfuzz.distance import Indel

from grading.submissions.services import normalize_newlines

_WORD_PATTERN = re.compile(r"\S+\s*")
_MAX_COINCIDENTAL_MATCH_WORDS = 2
"""A match this short between two longer changes is coincidental, and is merged into them."""


class DiffChunk(TypedDict):
    kept: str
    removed: str
    added: str


@dataclass(frozen=True)
class TextDiff:
    """A diff whose chunks each start with `kept`.

    Concatenating `kept` and `added` gives the new text.
    """

    pieces: list[DiffChunk]
    words_added: int
    words_removed: int

    @property
    def prose(self) -> SafeString:
        fragments = []
        for chunk in self.pieces:
            fragments.append(escape(chunk["kept"]))
            if chunk["removed"]:
                fragments.append(f"<del>{escape(chunk['removed'].rstrip())}</del> ")
            if added_text := chunk["added"].rstrip():
                fragments.append(
                    f"<ins>{escape(added_text)}</ins>{chunk['added'].removeprefix(added_text)}"
                )
        return mark_safe("".join(fragments))


def compute_diff(old_text: str, new_text: str) -> TextDiff:
    """Return the word diff of `old_text` and `new_text`. Whitespace is taken from `new_text`."""
    old_words, new_words = (
        _WORD_PATTERN.findall(normalize_newlines(text)) for text in (old_text, new_text)
    )
    blocks = Indel.opcodes(
        [word.rstrip() for word in old_words], [word.rstrip() for word in new_words]
    )
    matches = [
        (block.src_start, block.dest_start, block.src_end - block.src_start)
        for block in blocks
        if block.tag == "equal"
    ]
    unchanged_count = sum(size for _, _, size in matches)
    matches = [(0, 0, 0), *matches, (len(old_words), len(new_words), 0)]
    change_lengths = [
        max(next_match[0] - previous_match[0], next_match[1] - previous_match[1])
        - previous_match[2]
        for previous_match, next_match in pairwise(matches)
    ]
    anchors = [
        match
        for index, match in enumerate(matches)
        if not 0 < match[2] <= _MAX_COINCIDENTAL_MATCH_WORDS
        or min(change_lengths[index - 1], change_lengths[index]) <= _MAX_COINCIDENTAL_MATCH_WORDS
    ]
    chunks = [
        DiffChunk(
            kept="".join(new_words[start : start + size]),
            removed="".join(old_words[old_start + size : next_match[0]]),
            added="".join(new_words[start + size : next_match[1]]),
        )
        for (old_start, start, size), next_match in pairwise(anchors)
    ]
    return TextDiff(
        [chunk for chunk in chunks if any(chunk.values())],
        len(new_words) - unchanged_count,
        len(old_words) - unchanged_count,
    )
