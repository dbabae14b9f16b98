"""Extract a prompt's topic, ignoring its instruction words."""

import re
from functools import lru_cache

from scorer.english.ngrams import get_casefolded_words, normalize_assignment_text
from scorer.english.words import get_content_stems, is_content_word, parse_word_set, stem_word

_INSTRUCTION_WORDS = parse_word_set(
    "write essay letter paragraph story response answer question prompt task topic subject "
    "assignment homework practice draft piece free anything choice choose words least minutes "
    "explain describe discuss give state tell take support include use provide develop compare "
    "analyse analyze argue argument persuade persuasive agree disagree extent opinion view "
    "position reason example detail evidence specific relevant information knowledge experience "
    "think believe say said sure following statement people idea well like make read passage "
    "text article author source exam test final week unit lesson given advantage disadvantage "
    "outweigh"
)
_INSTRUCTION_STEMS = frozenset(get_content_stems(_INSTRUCTION_WORDS))
_OPEN_ENDED_PATTERN = re.compile(
    r"\b(?:(?:topic|subject|theme) of your (?:own )?(?:choice|choosing)|any (?:topic|subject)"
    r"|about anything|free writ|(?:write|tell) an? (?:\w+ ){0,2}(?:story|narrative|poem)"
    r"|(?:about|describe|of) an? (?:time|moment|memorable|experience|event|occasion))",
    re.IGNORECASE,
)


@lru_cache(maxsize=256)
def is_open_ended(prompt: str) -> bool:
    """Return whether `prompt` lets the student choose the topic, as a story prompt does."""
    return bool(_OPEN_ENDED_PATTERN.search(normalize_assignment_text(prompt).clean))


@lru_cache(maxsize=256)
def get_topic_words(prompt: str) -> tuple[str, ...]:
    """Return one content word per stem of `prompt`, in order, excluding instruction words."""
    words_by_stem: dict[str, str] = {}
    for word in get_casefolded_words(normalize_assignment_text(prompt)):
        if is_content_word(word) and stem_word(word) not in _INSTRUCTION_STEMS:
            words_by_stem.setdefault(stem_word(word), word)
    return tuple(words_by_stem.values())
