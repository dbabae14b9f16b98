"""Word n-grams, for finding text that was copied from a prompt or a source passage."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from scorer.results import MAX_CHARACTERS, Essay
from scorer.text import NormalizedText, normalize_text

COPIED_NGRAM_LENGTH = 5
"""An n-gram of this length that the prompt or source also contains counts as copied."""


def get_casefolded_words(text: NormalizedText) -> list[str]:
    """Return the words of `text`, casefolded and without punctuation."""
    return [word.casefold() for word in text.words if word[0].isalnum()]


@lru_cache(maxsize=64)
def normalize_assignment_text(assignment_text: str) -> NormalizedText:
    """Normalize a prompt or a source passage. The result is cached, because a class shares it."""
    return normalize_text(assignment_text[:MAX_CHARACTERS])


@lru_cache(maxsize=64)
def get_assignment_words(assignment_text: str) -> frozenset[str]:
    return frozenset(get_casefolded_words(normalize_assignment_text(assignment_text)))


def iter_ngrams(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[offset:] for offset in range(length)), strict=False)


def flag_copied_words(source: str, text: NormalizedText) -> list[bool]:
    """Return, for each of `text.words`, whether it is in an n-gram that `source` contains."""
    flags = [False] * len(text.words)
    if source_ngrams := _get_assignment_ngrams(source):
        word_indices = [index for index, word in enumerate(text.words) if word[0].isalnum()]
        for index, ngram in enumerate(iter_ngrams(get_casefolded_words(text), COPIED_NGRAM_LENGTH)):
            if ngram in source_ngrams:
                start, stop = word_indices[index], word_indices[index + COPIED_NGRAM_LENGTH - 1] + 1
                flags[start:stop] = [True] * (stop - start)
    return flags


def flag_borrowed_words(essay: Essay, text: NormalizedText) -> list[bool]:
    """Return, for each of `text.words`, whether it is cited or copied from the prompt or source."""
    flags = (
        flag_copied_words(essay.prompt, text),
        flag_copied_words(essay.source, text),
        text.is_cited,
    )
    return list(map(any, zip(*flags, strict=True)))


@lru_cache(maxsize=64)
def _get_assignment_ngrams(assignment_text: str) -> frozenset[tuple[str, ...]]:
    return frozenset(
        iter_ngrams(
            get_casefolded_words(normalize_assignment_text(assignment_text)), COPIED_NGRAM_LENGTH
        )
    )
