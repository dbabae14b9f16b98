"""Decodes plain text, and normalizes the text extracted from formatted documents."""

import re

lazy from charset_normalizer import from_bytes

from scorer.errors import DocumentError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of preference. UTF-16 needs its byte-order mark."""

_TYPOGRAPHY_TRANSLATION_TABLE = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st", "\xad": ""}
)
_CONTROL_CHARACTER_PATTERN = re.compile("[\0-\x08\x0e-\x1f\ufeff]")


def decode_text(data: bytes) -> str:
    """Decode `data` in the first of `ENCODINGS` in which it is valid."""
    # The library's own ranking misdecodes some valid UTF-8 and Windows-1252 essays.
    matches = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False, threshold=100)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise DocumentError(
            "This file is not text in UTF-8, UTF-16 or Windows-1252. Save it again as UTF-8."
        )
    if "\0" in str(match):
        raise DocumentError(
            "This file holds NUL characters: it is damaged, not text, or UTF-16 without a "
            "byte-order mark. Save it again as UTF-8."
        )
    return str(match)


def normalize_paragraphs(text: str) -> str:
    """Return `text` without control characters, and with a blank line between paragraphs."""
    # RTF and PDF give characters beyond the basic plane as two surrogates.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    lines = _CONTROL_CHARACTER_PATTERN.sub(
        "", text.translate(_TYPOGRAPHY_TRANSLATION_TABLE)
    ).splitlines()
    return "\n\n".join(filter(None, map(str.strip, lines)))
