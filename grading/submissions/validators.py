"""Validates essay text, whether typed or extracted from a file."""

from grading.core.exceptions import ServiceError
from scorer.results import MAX_CHARACTERS, MAX_WORDS
from scorer.text import count_words


def check_essay(text: str, field: str = "text") -> None:
    """Raise `ServiceError` on `field` if `text` has no words or exceeds the size limits."""
    check_size(text, field)
    if not any(character.isalnum() for character in text):
        raise ServiceError("The essay is empty: it has no words.", code="empty", field=field)
    word_count = count_words(text)
    if word_count > MAX_WORDS:
        message = f"The essay has {word_count:,} words. The limit is {MAX_WORDS:,} words."
        raise ServiceError(message, code="too_long", field=field)


def check_size(text: str, field: str = "text") -> None:
    if len(text) > MAX_CHARACTERS:
        message = (
            f"The essay has {len(text):,} characters. "
            f"The limit is {MAX_WORDS:,} words and {MAX_CHARACTERS:,} characters."
        )
        raise ServiceError(message, code="too_long", field=field)
