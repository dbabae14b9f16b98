"""Parsing of column headers and numeric cells."""

import re
import unicodedata

MISSING_VALUES = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"}
)
_ZERO_WIDTH_CHARACTERS = "\ufeff\u200b"
_FULLWIDTH_TO_ASCII = str.maketrans("−－＋．，", "--+.,")
_NUMBER_PATTERN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?")
_AMBIGUOUS_COMMA_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def normalize_column_name(name: str) -> str:
    """Return the column key for header `name`: "Word Choice" becomes `word_choice`."""
    name = unicodedata.normalize("NFKC", name).casefold().strip().strip(_ZERO_WIDTH_CHARACTERS)
    return re.sub(r"[\s\-–]+", "_", name)


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING_VALUES


def parse_number(cell: str) -> float | None:
    """Parse `cell` as a number such as "3.5" or "3,5"; return `None` if it is empty or NA.

    Raises `ValueError` for any other text.
    """
    text = (
        cell.casefold()
        .strip()
        .strip(_ZERO_WIDTH_CHARACTERS)
        .removeprefix("'")
        .translate(_FULLWIDTH_TO_ASCII)
    )
    if text in MISSING_VALUES:
        return None
    if _AMBIGUOUS_COMMA_PATTERN.fullmatch(text):
        raise ValueError(
            f'"{text}" could be {text.replace(",", "")} or {text.replace(",", ".")}: '
            "write it without the comma"
        )
    if len(text) > 40 or not _NUMBER_PATTERN.fullmatch(text):
        raise ValueError(f'"{cell.strip()[:40]}" is not a number such as 3 or 3.5')
    return float(text.replace(",", "."))
