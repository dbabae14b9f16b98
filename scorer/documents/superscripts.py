"""Classifies superscripts as note references, which are removed, or exponents, which are kept."""

import re
from collections.abc import Container, Iterator

SUPERSCRIPT_START, SUPERSCRIPT_END = "\ufdd0", "\ufdd1"
"""Noncharacters that delimit raised text until `resolve_superscripts` has run."""
NOTE_LABEL = re.compile(r"\d{1,3}(?!\d)|\b(?:[ivxl]+|[IVXL]+|[a-z])\b|[*∗†‡§]+")

_SUPERSCRIPT_PATTERN = re.compile(
    f"( ?){SUPERSCRIPT_START}([^{SUPERSCRIPT_END}]*?)( *){SUPERSCRIPT_END}"
)
_NUMBER_LIST_PATTERN = re.compile(r"\d{1,3}([,–-] ?\d{1,3})*")
_EXPONENT_BASE_PATTERN = re.compile(r"(\d|(\b|\d)([ckm]?m|mc|ft|[b-hj-z]))$")
_YEAR_PATTERN = re.compile(r"\b[12]\d{3}$")
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")


def delimit_superscript(text: str) -> str:
    space = " " * text.startswith(" ")
    return f"{space}{SUPERSCRIPT_START}{text.lstrip(' ')}{SUPERSCRIPT_END}"


def find_reference_labels(text: str, *, include_powers: bool) -> Iterator[str]:
    """Yield the note labels in the superscripts of `text`, except one that starts it."""
    for match in _SUPERSCRIPT_PATTERN.finditer(text):
        if match.start() and (include_powers or not _is_possible_exponent(match)):
            yield from _parse_labels(match[2])


def resolve_superscripts(
    text: str, note_labels: Container[str] = (), unreferenced_labels: Container[str] = ()
) -> str:
    """Remove note references from `text`, and keep powers apart from the digits of their bases.

    `note_labels` are the labels of the document's notes. A superscript on a number is a reference
    only if its label is in `unreferenced_labels`: the notes with no unambiguous reference.
    """

    def replace_superscript(match: re.Match[str]) -> str:
        leading_space, superscript_text, trailing_space = match.groups()
        prefix = _get_prefix(match)
        suffix = match.string[match.end() : match.end() + 1]
        labels = _parse_labels(superscript_text)
        follows_digit = prefix[-1:].isdigit()
        if _is_possible_exponent(match):
            is_unit_power = not follows_digit and superscript_text in ("2", "3")
            is_reference = not is_unit_power and any(
                note_label in unreferenced_labels for note_label in labels
            )
        else:
            # A superscript may also start a word: an isotope, a fraction or a typed note.
            starts_word = not prefix[-1:].strip() or (
                leading_space and not trailing_space and (suffix.isalnum() or suffix in ("/", "⁄"))
            )
            is_reference = any(label in note_labels for label in labels) or bool(
                not starts_word and _NUMBER_LIST_PATTERN.fullmatch(superscript_text)
            )
        if is_reference:
            return trailing_space
        if follows_digit and not leading_space:
            superscript_text = superscript_text.translate(_SUPERSCRIPT_DIGITS)
        return leading_space + superscript_text + trailing_space

    text = _SUPERSCRIPT_PATTERN.sub(
        replace_superscript, text.replace(SUPERSCRIPT_END + SUPERSCRIPT_START, "")
    )
    return text.replace(SUPERSCRIPT_START, "").replace(SUPERSCRIPT_END, "")


def _parse_labels(superscript_text: str) -> list[str]:
    """Return the note labels in `superscript_text`, or `[]` if it contains any other text."""
    if NOTE_LABEL.sub("", superscript_text).strip(" ,–-[]"):
        return []
    return NOTE_LABEL.findall(superscript_text)


def _get_prefix(superscript_match: re.Match[str]) -> str:
    return superscript_match.string[
        max(0, superscript_match.start() - 6) : superscript_match.start()
    ]


def _is_possible_exponent(superscript_match: re.Match[str]) -> bool:
    prefix = _get_prefix(superscript_match)
    is_possessive = prefix.endswith(("'s", "’s", "'t", "’t"))
    return bool(_EXPONENT_BASE_PATTERN.search(prefix)) and not (
        _YEAR_PATTERN.search(prefix) or is_possessive
    )
