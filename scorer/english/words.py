"""Closed-class word lists, and stemming for content words."""

import threading
from collections.abc import Iterable
from functools import lru_cache

from Stemmer import Stemmer


def parse_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ARTICLES = parse_word_set("a an the")
POSSESSIVES = parse_word_set("my your his her its our their")
DETERMINERS = (
    ARTICLES
    | POSSESSIVES
    | parse_word_set(
        "this that these those some any no every each all both many much more most few several "
        "another other such"
    )
)
PREPOSITIONS = parse_word_set(
    "about above across after against along among around as at before behind below between by "
    "down during for from in inside into near of off on onto out outside over since through to "
    "toward towards under until up upon via with within without"
)
SUBJECTS = parse_word_set("i you he she it we they")
PRONOUNS = SUBJECTS | parse_word_set(
    "me him us them mine yours myself yourself himself herself itself ourselves themselves who "
    "whom whose which what everyone everybody everything someone somebody something anyone "
    "anybody anything nobody nothing one others"
)
MODALS = parse_word_set(
    "can could will would shall should may might must cannot can't couldn't won't wouldn't "
    "shouldn't"
)
AUXILIARIES = MODALS | parse_word_set(
    "am is are was were be been being have has had having do does did done doing isn't aren't "
    "wasn't weren't haven't hasn't hadn't don't doesn't didn't"
)
CONJUNCTIONS = parse_word_set(
    "and but or nor so because if when whenever while where why how although though unless "
    "whether than"
)
ADVERBS = parse_word_set(
    "not also just only even still very really too always never often sometimes usually then "
    "there here now again ever yet"
)
FUNCTION_WORDS = (
    DETERMINERS | PREPOSITIONS | PRONOUNS | AUXILIARIES | CONJUNCTIONS | ADVERBS
) | parse_word_set("dont cant wont doesnt didnt im thats")

_stemmer, _lock = Stemmer("english", 0), threading.Lock()


def is_content_word(word: str) -> bool:
    """Return whether the lowercase `word` is a content word and not a function word."""
    return len(word) > 2 and word.isalpha() and word not in FUNCTION_WORDS


@lru_cache(maxsize=50_000)
def stem_word(word: str) -> str:
    with _lock:
        return str(_stemmer.stemWord(word))


def get_content_stems(words: Iterable[str]) -> list[str]:
    return [stem_word(word) for word in words if is_content_word(word)]
