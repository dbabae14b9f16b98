"""The patterns that more than one part finder uses."""

import regex

from scorer.english.words import AUXILIARIES, SUBJECTS

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*+(?:['’]\p{L}++)?")
YEAR = r"(?:1[5-9]|20)\d\d[a-z]?"
URL = regex.compile(
    r"(?<![\w.@/+-])(?:(?:https?://|www\.|doi: ?10\.)[^\s<>\"]++"
    r"|(?:[\w.+-]{1,64}+@)?(?:[a-z\d-]{1,63}+\.){1,5}(?:com|org|net|edu|gov|(?:ac|co|gov|org)\.\w\w)\b"
    r"(?:/[^\s<>\"]*+)?)",
    regex.IGNORECASE,
)

_CLAUSE_WORDS = SUBJECTS | AUXILIARIES | {"because", "dont", "im", "i'm", "it's", "think"}


def get_words(text: str) -> list[str]:
    """Return the words of `text`, casefolded and with straight apostrophes."""
    return WORD.findall(text.casefold().replace("’", "'"))


def has_clause(text: str) -> bool:
    """Return whether `text` has a subject pronoun or an auxiliary verb outside a name."""
    words = WORD.findall(text.replace("’", "'"))
    if words and words[0].lower() in SUBJECTS | {"i'm", "it's"}:
        return True
    return any(word in _CLAUSE_WORDS for word in words) or "I" in words[:-1]
