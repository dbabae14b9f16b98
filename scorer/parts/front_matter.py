"""Find the heading block and the title above an essay's body."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from scorer.english.words import FUNCTION_WORDS, SUBJECTS, parse_word_set
from scorer.parts.patterns import WORD, YEAR, get_words, has_clause
from scorer.results import PartKind

MAX_LINES = 16
_MAX_TITLE_LINES = 3
_MAX_HEADING_WORDS = 16
_MAX_TITLE_WORDS = 25
_MAX_SENTENCE_CASE_TITLE_WORDS = 12

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_HEADING_LABEL = regex.compile(
    r"\W*(?:(?:student|candidate|teacher|course|class|full|first|last|due|submission)(?:'s)? )?"
    r"(?:name|student|author|id|number|no|code|date|due|class|course|module|unit|subject|period"
    r"|block|section|grade|year|form|group|teacher|tutor|instructor|professor|lecturer|school"
    r"|assignment|to|from|re|e-?mail|running head"
    r"|(?:submitted|written|prepared) (?:by|to|for|on))\W{0,2}:",
    regex.IGNORECASE,
)
_HEADING_FIELD = regex.compile(
    rf"\b(?:\d{{1,4}}[/.-]\d\d?[/.-]\d{{1,4}}|{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH}"
    rf"|(?:{_MONTH}|fall|spring|autumn),? {YEAR}|\d{{6,12}}"
    r"|(?:period|per|pd|block|hour|section|grade|year|class|form)\.? ?\d\d?[a-z]?"
    r"|\d\d?(?:st|nd|rd|th) (?:period|block|hour|grade)"
    r"|(?:english|engl?|ela|esl|history|writing|composition|lit(?:erature)?) ?(?:\d{1,4}|i+|iv))\b"
    r"|^\W*(?:mrs?|ms|mx|miss|dr|prof(?:essor)?)\b\.? ?\p{L}|^\W*\d\d?/\d\d?\W*$",
    regex.IGNORECASE,
)
_TITLE_LABEL = regex.compile(r"\W*(?:essay )?(?:title|topic)\W{0,2}:|#{1,3} ", regex.IGNORECASE)
_FRAGMENT_ENDS = parse_word_set(
    "a an the and but or because that of to is are my our your their i any"
)
"""A line that ends in one of these continues on the next line."""
_GREETING_PATTERN = regex.compile(
    r"\W*(?:de[ae]r|hi|hello|hey|greetings|good (?:morning|afternoon|evening|day)|to whom)\b",
    regex.IGNORECASE,
)
_QUESTION_WORDS = parse_word_set("why how what where who should can do does is are")
_SENTENCE_OPENING = regex.compile(
    r"(?:according to|(?:in|after reading) the (?:article|passage|story|text)|in my opinion"
    r"|my name is|(?-i:If \w+ \p{Ll}+|[Bb]ecause|and|but))\b",
    regex.IGNORECASE,
)
_INNER_SENTENCE_END = regex.compile(r"\p{Ll}{4}\. ")
_TERMINAL_PUNCTUATION = regex.compile(r"""(?r)[.!?,;:…]["'”’)\]*_]{0,3}""")
_ABBREVIATION_END = regex.compile(r"(?r)\b(?:\p{Lu}|[JS]r|Ph\.D)\.")


def classify_front_matter(lines: Sequence[str], uses_periods: bool) -> list[PartKind]:
    """Return the `PartKind` of each leading heading or title in `lines`, excluding the last line.

    `uses_periods` is whether the essay's paragraphs end in punctuation. If it is false, missing
    punctuation is not evidence of a title.
    """
    heading_count = 0
    for index, line in enumerate(lines[:-1]):
        if _is_heading_field(line):
            heading_count = index + 1
        elif not (_is_title(line, uses_periods=True) or _is_short_phrase(line)):
            break
    kinds: list[PartKind] = ["heading"] * heading_count
    for line, next_line in pairwise(lines[heading_count:]):
        if not _is_title(line, uses_periods) or (not kinds and _is_continued_by(line, next_line)):
            break
        kinds.append("title")
    # A longer run of short lines is a list or a poem.
    return kinds if len(kinds) - heading_count <= _MAX_TITLE_LINES else kinds[:heading_count]


def _is_heading_field(line: str) -> bool:
    word_count = len(line.split())
    if word_count > _MAX_HEADING_WORDS or _GREETING_PATTERN.match(line):
        return False
    if _HEADING_LABEL.match(line):
        return not has_clause(line) or not _TERMINAL_PUNCTUATION.match(line)
    if has_clause(line) or not _HEADING_FIELD.search(line):
        return False
    # "Mr. Vale opened the door." has an honorific too.
    return not _TERMINAL_PUNCTUATION.match(line) or word_count <= 2 or _is_title_case(line)


def _is_continued_by(line: str, next_line: str) -> bool:
    """Return whether `line` is the start of a sentence that `next_line` continues."""
    if next_line.startswith((",", ";", ")")):
        return True
    if line.isupper():
        return next_line.isupper() or (next_line[:1].islower() and " " not in line)
    is_continued = next_line[:1].islower() and not regex.match(r"i\b", next_line)
    return is_continued and not (_is_title_case(line) and len(regex.findall(r"\p{Lu}", line)) > 1)


def _is_short_phrase(line: str) -> bool:
    return len(line.split()) <= 6 and not (has_clause(line) or _GREETING_PATTERN.match(line))


def _is_title(line: str, uses_periods: bool) -> bool:
    words = get_words(line)
    if len(words) > _MAX_TITLE_WORDS or _GREETING_PATTERN.match(line):
        return False
    if not words or _TITLE_LABEL.match(line):
        return True
    if words[-1] in _FRAGMENT_ENDS or _SENTENCE_OPENING.match(line) or line.count('"') % 2:
        return False
    punctuation = None if _ABBREVIATION_END.match(line) else _TERMINAL_PUNCTUATION.match(line)
    if _is_title_case(line):
        return not punctuation or (punctuation[0][0] in "?!" and len(words) > 2)
    is_statement = words[0] not in _QUESTION_WORDS and not SUBJECTS.isdisjoint(words)
    if punctuation or is_statement or _INNER_SENTENCE_END.search(line):
        return False
    if len(words) <= 5 and not has_clause(line):
        return True
    is_lowercase_clause = line.islower() and has_clause(line) and words[0] not in _QUESTION_WORDS
    return uses_periods and not is_lowercase_clause and len(words) <= _MAX_SENTENCE_CASE_TITLE_WORDS


def _is_title_case(line: str) -> bool:
    """Return whether `line` is in title case. A long uppercase line is not."""
    words = [word for word in WORD.findall(line) if word.lower() not in FUNCTION_WORDS]
    if line.isupper() and len(line.split()) > _MAX_SENTENCE_CASE_TITLE_WORDS:
        return False
    lowercase_count = sum(word[0].islower() and len(word) > 2 for word in words)
    is_capitalized_clause = len(words) <= 2 and has_clause(line) and not line.istitle()
    return bool(words) and lowercase_count <= len(words) // 6 and not is_capitalized_clause
