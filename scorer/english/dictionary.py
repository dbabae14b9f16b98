"""Word lookup and word frequencies, in British and American spelling."""

import math
import re
from functools import cache
from importlib.resources import files

from spellchecker import SpellChecker

_SPELLING_VARIANTS = (
    # Each entry is (lookbehind, British spelling, American spelling, lookahead).
    (r"\w\w", "our", "or", ""),
    (r"\w{3}[iy]", "s", "z", "e|ing|ation"),
    ("[btg]", "re", "er", "s?$"),
    ("[fct]en", "c", "s", "es?$"),
    (r"\w{3}[ae]", "ll", "l", "ed|ing|er|or|ous"),
    (r"\w", "ae", "e", r"\w\w"),
    ("", "logue", "log", "s?$"),
    ("", "gramme", "gram", "s?$"),
    ("", "judge", "judg", "ment"),
    ("", "ageing", "aging", "$"),
    ("", "grey", "gray", ""),
    ("", "mum", "mom", "s?$|my"),
    ("practi", "s", "c", "ed|ing"),
    ("", "jewellery", "jewelry", ""),
    ("", "maths", "math", "$"),
    ("", "tyre", "tire", "s?$"),
    ("nro|lfi|ski", "l", "ll", "s?$|ment|ful"),
)


@cache
def load_word_frequencies() -> dict[str, float]:
    """Return occurrences per billion words, from SymSpell (UK) and pyspellchecker (US)."""
    subtitle_frequency = SpellChecker().word_frequency
    # Subtitle counts overrate conversational words, so they only fill gaps in the written list.
    scale = 0.3e9 / subtitle_frequency.total_words
    frequencies = {word: count * scale for word, count in subtitle_frequency.dictionary.items()}
    frequency_file = files("symspellpy").joinpath("frequency_dictionary_en_82_765.txt")
    cells = frequency_file.read_text(encoding="utf-8-sig").split()
    written_counts = list(map(int, cells[1::2]))
    scale = 1e9 / sum(written_counts)
    # The written list's counts for contractions such as "don't" are placeholders.
    pairs = zip(cells[::2], written_counts, strict=True)
    frequencies.update((word, count * scale) for word, count in pairs if "'" not in word)
    return frequencies


def is_known_word(word: str) -> bool:
    lowercase_word = word.lower()
    return (
        lowercase_word in load_word_frequencies()
        or lowercase_word.removesuffix("'s") in load_word_frequencies()
    )


def get_zipf_frequency(word: str) -> float:
    """Return the Zipf frequency of `word`: about 7 for "the", 3 for "diligent", 0 if unknown."""
    return math.log10(1 + load_word_frequencies().get(word.lower(), 0))


def has_spelling_variant(word: str) -> bool:
    """Return whether `word` has a British or American variant, like "colour" and "color"."""
    lowercase_word = word.lower()
    if lowercase_word not in load_word_frequencies():
        return False
    variants = (
        re.sub(
            f"(?<={lookbehind}){source_spelling}(?={lookahead})", target_spelling, lowercase_word
        )
        for lookbehind, british_spelling, american_spelling, lookahead in _SPELLING_VARIANTS
        for source_spelling, target_spelling in (
            (british_spelling, american_spelling),
            (american_spelling, british_spelling),
        )
        if source_spelling in lowercase_word
    )
    return any(
        variant != lowercase_word and variant in load_word_frequencies() for variant in variants
    )
