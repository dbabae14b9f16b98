"""Quote an essay. In comments and advisories, text between “ and ” is always verbatim."""

import re

from scorer.text import NormalizedText

_MAX_QUOTE_LENGTH = 160
_UNQUOTABLE_PATTERN = re.compile(r'[\n\r\v\f\x85\u2028\u2029"“”]')


def quote_span(text: NormalizedText, start: int, end: int) -> str:
    """Quote the original text that corresponds to `text.clean[start:end]`."""
    return quote_excerpt(text.original[slice(*text.get_original_span(start, end))])


def quote_excerpt(excerpt: str) -> str:
    """Return `excerpt` in quotation marks, cut at a line break, a quote or the length limit."""
    return f"“{_UNQUOTABLE_PATTERN.split(excerpt[:_MAX_QUOTE_LENGTH], maxsplit=1)[0].strip()}”"


def is_quotable(excerpt: str) -> bool:
    """Return whether `quote_excerpt` keeps all of `excerpt`."""
    return 0 < len(excerpt.strip()) <= _MAX_QUOTE_LENGTH and not _UNQUOTABLE_PATTERN.search(excerpt)
