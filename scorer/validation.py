"""Validate that an essay can be scored."""

import regex

from scorer.parts import parse_essay
from scorer.results import MAX_CHARACTERS, MAX_TOKENS, MAX_WORDS, MIN_WORDS, Advisory, Essay
from scorer.text import NormalizedText, count_words

_UNSPACED_SCRIPT = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)
"""Scripts without spaces between words, for which the word count is misleadingly low."""


def validate_essay(raw_text: str, prompt: str = "") -> NormalizedText | Advisory:
    """Return `raw_text` parsed for the encoder, or an `Advisory` if it can't be scored."""
    if len(raw_text) > MAX_CHARACTERS or count_words(raw_text) > MAX_WORDS:
        limit = f"{MAX_WORDS:,} words or {MAX_CHARACTERS:,} characters"
        return Advisory(code="too_long", message=f"Not scored: it is over the limit of {limit}.")
    text = parse_essay(Essay(raw_text, prompt=prompt))
    if len(text.clean) > 2 * MAX_CHARACTERS or len(text.spans) > MAX_TOKENS:
        return build_token_advisory()
    word_count = sum(word[0].isalnum() for word in text.words)
    if word_count < MIN_WORDS and len(_UNSPACED_SCRIPT.findall(text.clean)) >= MIN_WORDS:
        return Advisory(code="not_english", message="Not scored: it doesn't seem to be English.")
    if word_count < MIN_WORDS:
        message = (
            f"Not scored: scoring needs at least {MIN_WORDS} words, and this has {word_count}."
        )
        return Advisory(code="too_short", message=message)
    return text


def build_token_advisory() -> Advisory:
    limit = f"{MAX_TOKENS:,} tokens (words, parts of words, punctuation marks and symbols)"
    return Advisory(code="too_long", message=f"Not scored: it is over the limit of {limit}.")
