"""Suggest corrections for misspelled words."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cache, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from scorer.english.dictionary import get_zipf_frequency, load_word_frequencies
from scorer.english.words import FUNCTION_WORDS
from scorer.marks.explanations import get_inflections

MAX_WORD_LENGTH = 24
MIN_COST_MARGIN = 0.3
"""The minimum cost difference between the two best candidates for a suggestion."""

_MIN_FREQUENCY = 60
"""The minimum frequency of a suggested word, in occurrences per billion words."""
_REGULAR_ENDINGS = (("s", "NNS"), ("ed", "VBD"), ("d", "VBD"))
"""Suffixes that learners overregularize, as in "lifes" and "teached"."""
_PHONETIC_RULES = [
    (re.compile(letters), phonetic_key)
    for letters, phonetic_key in (
        ("ph", "f"),
        ("c(?=[eiy])|z", "s"),
        ("ck|c|q", "k"),
        ("(?<=.)[aeiouyh]", ""),
        (r"(.)\1+", r"\1"),
    )
]


def suggest_spelling(word: str, context_words: Container[str]) -> str | None:
    """Return the best correction of `word`, or None if it is ambiguous.

    Candidates in `context_words`, the essay's and the prompt's words, are preferred.
    """
    costs = sorted(
        (cost - 1.2 * (candidate in context_words), candidate)
        for cost, candidate in _rank_candidates(word.lower())
    )
    if not costs or (len(costs) > 1 and costs[1][0] - costs[0][0] < MIN_COST_MARGIN):
        return None
    return costs[0][1]


def split_compound(word: str) -> str | None:
    """Return `word` split into its most frequent word pair, like "a lot" for "alot", or None."""
    return max(_iter_splits(word.lower()), default=(0, None))[1]


def fix_apostrophe(word: str) -> str | None:
    """Return `word` with its apostrophe inserted, moved or removed, or None."""
    stripped_word = word.replace("'", "")
    candidates = (
        f"{stripped_word[:index]}'{stripped_word[index:]}"
        for index in range(max(len(stripped_word) - 2, 1), len(stripped_word))
    )
    dictionary_form = next(
        (
            candidate
            for candidate in candidates
            if candidate != word and get_zipf_frequency(candidate)
        ),
        None,
    )
    if stripped_word != word:
        return (
            stripped_word
            if get_zipf_frequency(stripped_word)
            and not (dictionary_form and "n't" in dictionary_form)
            else dictionary_form
        )
    return dictionary_form or (f"{word[:-1]}'s" if word.endswith("s") and len(word) > 2 else None)


@lru_cache(maxsize=20_000)
def _rank_candidates(word: str) -> tuple[tuple[float, str], ...]:
    """Return the best (cost, candidate) pairs, by edit distance, phonetic key and frequency."""
    if len(word) > MAX_WORD_LENGTH or not word.isalpha():
        return ()
    max_distance = 1 if len(word) < 4 else 2 if len(word) < 8 else 3
    neighbors: list[tuple[str, float]] = [
        match[:2]
        for length in range(len(word) - 2, len(word) + 3)
        for match in process.extract(
            word,
            _build_word_index()[word[0], length],
            scorer=OSA.distance,
            score_cutoff=max_distance,
            limit=8,
        )
    ]
    neighbors += [
        (variant, 1.3)
        for variant in _iter_first_letter_edits(word)
        if load_word_frequencies().get(variant, 0) > _MIN_FREQUENCY
    ]
    phonetic_key, letters = _compute_phonetic_key(word), set(word)
    candidates = {
        candidate: 2.0 * distance
        - 0.8 * get_zipf_frequency(candidate)
        - 1.2 * (_compute_phonetic_key(candidate) == phonetic_key)
        - 0.6 * (set(candidate) == letters)
        - 0.6 * (candidate[-1] == word[-1])
        - 2.0 * (candidate.replace("'", "") == word)
        for candidate, distance in neighbors
        if distance < 3 or _compute_phonetic_key(candidate) == phonetic_key
    }
    for suffix, form in _REGULAR_ENDINGS:
        base_form = word.removesuffix(suffix)
        for irregular_form in (
            get_inflections(base_form, form)[:1] if base_form != word and len(base_form) > 2 else ()
        ):
            candidates[irregular_form] = -0.2 - 0.8 * get_zipf_frequency(irregular_form)
    for min_frequency, pair in _iter_splits(word):
        if not FUNCTION_WORDS.isdisjoint(pair.split()):
            candidates[pair] = 2.2 - 0.8 * min_frequency
    return tuple(
        sorted((cost, candidate) for candidate, cost in candidates.items() if candidate != word)[:6]
    )


def _iter_splits(word: str) -> Iterator[tuple[float, str]]:
    for index in range(1, min(len(word), MAX_WORD_LENGTH)):
        substrings = word[:index], word[index:]
        are_words = all(
            len(substring) > 3 or substring in FUNCTION_WORDS or get_zipf_frequency(substring) > 5
            for substring in substrings
        )
        is_too_short = any(
            len(substring) < 3 and substring not in FUNCTION_WORDS for substring in substrings
        )
        if (
            are_words
            and not is_too_short
            and (min_frequency := min(map(get_zipf_frequency, substrings))) > 3
        ):
            yield min_frequency, " ".join(substrings)


def _iter_first_letter_edits(word: str) -> Iterator[str]:
    yield from (word[1:], word[1:2] + word[0] + word[2:])
    for letter in "abcdefghijklmnopqrstuvwxyz".replace(word[0], ""):
        yield from (letter + word, letter + word[1:])


@lru_cache(maxsize=50_000)
def _compute_phonetic_key(word: str) -> str:
    for letters, replacement in _PHONETIC_RULES:
        word = letters.sub(replacement, word)
    return word


@cache
def _build_word_index() -> defaultdict[tuple[str, int], list[str]]:
    """Return words by (first letter, length), in descending frequency."""
    words_by_key = defaultdict(list)
    common_words = [
        word for word, count in load_word_frequencies().items() if count > _MIN_FREQUENCY
    ]
    for word in sorted(common_words, key=load_word_frequencies().__getitem__, reverse=True):
        words_by_key[word[0], len(word)].append(word)
    return words_by_key
