"""Parse an essay into its body and parts, which are excluded from scoring or from marks."""

from collections.abc import Sequence
from dataclasses import replace

from scorer.parts.blocks import find_unscored_parts
from scorer.parts.inline import find_inline_spans
from scorer.results import Essay, Part
from scorer.text import NormalizedText, count_words, normalize_text

__all__ = ["count_body_words", "extract_body", "parse_essay"]


def parse_essay(essay: Essay) -> NormalizedText:
    """Return the normalized body of `essay`, with its parts and offsets into the whole text."""
    unscored_parts = find_unscored_parts(essay.text, essay.prompt)
    text = normalize_text(_mask_parts(essay.text, unscored_parts))
    cited_spans, dialogue_spans = find_inline_spans(text.clean, essay.prompt)
    parts = list(unscored_parts)
    for span, kind in cited_spans:
        start, end = text.get_original_span(*span)
        parts.append(Part(start=start, end=end, kind=kind))
    return replace(
        text,
        original=essay.text,
        parts=tuple(sorted(parts, key=lambda part: part.start)),
        cited_spans=tuple(cited_spans),
        dialogue_spans=tuple(dialogue_spans),
    )


def extract_body(essay: Essay) -> str:
    """Return `essay.text` with each unscored character replaced by a line break."""
    return _mask_parts(essay.text, find_unscored_parts(essay.text, essay.prompt))


def count_body_words(text: str, prompt: str) -> int:
    """Return the word count that an assignment's minimum and maximum apply to."""
    return count_words(extract_body(Essay(text, prompt=prompt)))


def _mask_parts(text: str, parts: Sequence[Part]) -> str:
    segments, offset = [], 0
    for part in parts:
        segments += [text[offset : part.start], "\n" * (part.end - part.start)]
        offset = part.end
    return "".join([*segments, text[offset:]])
