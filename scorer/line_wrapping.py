"""Distinguish paragraph breaks from the line breaks of hard-wrapped text."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import regex

type Span = tuple[int, int]

_BREAKS = r"\n\r\v\f\x85\u2028\u2029"
_LINE = regex.compile(rf"[^\s\p{{Cf}}][^{_BREAKS}]*+")
_LINE_BREAK = regex.compile(rf"\r\n|[{_BREAKS}]")
_SENTENCE_END = regex.compile(r"""(?r)[.!?:…]["'”’)\]]{0,3}\Z""")

_MIN_WRAPPED_LINES = 3
_MAX_WIDTH = 200
_FULL_LINE_RATIO = 0.75
"""The shortest wrapped line as a fraction of the width. Proportional fonts vary this much."""


@dataclass(frozen=True, slots=True)
class _Line:
    start: int
    text: str
    """The line's content, without leading and trailing whitespace."""
    indent: int
    preceding_breaks: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def ends_sentence(self) -> bool:
        return bool(_SENTENCE_END.match(self.text))


def split_paragraphs(text: str) -> list[Span]:
    """Return the span of each paragraph of `text`. Line breaks inside a span are soft."""
    lines = _split_lines(text)
    soft_breaks = _find_soft_breaks(lines)
    paragraphs: list[Span] = []
    for line in lines:
        start = paragraphs.pop()[0] if line.start in soft_breaks else line.start
        paragraphs.append((start, line.end))
    return paragraphs


def _split_lines(text: str) -> list[_Line]:
    lines, previous_end = [], 0
    for match in _LINE.finditer(text):
        *blank_lines, indent = _LINE_BREAK.split(text[previous_end : match.start()])
        lines.append(_Line(match.start(), match[0].rstrip(), len(indent), len(blank_lines)))
        previous_end = match.end()
    return lines


def _find_soft_breaks(lines: list[_Line]) -> set[int]:
    """Return the start offset of each line that continues the previous line's paragraph.

    The text is hard-wrapped if much of it is in lines of similar length that end mid-sentence.
    """
    unterminated_pairs = [
        (line, next_line)
        for line, next_line in pairwise(lines)
        if line.text.count(" ") >= 2 and not line.ends_sentence
    ]
    if len(unterminated_pairs) < _MIN_WRAPPED_LINES:
        return set()
    typical_length = median(len(line.text) for line, _ in unterminated_pairs)
    wrapped_pairs = [
        (line, next_line)
        for line, next_line in unterminated_pairs
        if _FULL_LINE_RATIO <= len(line.text) / typical_length <= 1 / _FULL_LINE_RATIO
    ]
    wrapped_lengths = [len(line.text) for line, _ in wrapped_pairs]
    if (
        typical_length > _MAX_WIDTH
        or len(wrapped_pairs) < max(_MIN_WRAPPED_LINES, 0.6 * len(unterminated_pairs))
        or sum(wrapped_lengths) < 0.35 * sum(len(line.text) for line in lines)
    ):
        return set()

    width = max(wrapped_lengths)
    line_spacing = Counter(line.preceding_breaks for _, line in wrapped_pairs).most_common(1)[0][0]
    has_blank_separators = any(
        next_line.preceding_breaks > line_spacing and line.ends_sentence
        for line, next_line in pairwise(lines)
    )

    def is_soft_break(line: _Line, next_line: _Line) -> bool:
        if next_line.preceding_breaks > line_spacing or len(line.text) > width / _FULL_LINE_RATIO:
            return False
        length_with_next_word = len(line.text) + 1 + len(next_line.text.split(maxsplit=1)[0])
        if line.ends_sentence and not has_blank_separators:
            return length_with_next_word > width and next_line.indent <= line.indent
        return length_with_next_word > _FULL_LINE_RATIO * width

    return {
        next_line.start for line, next_line in pairwise(lines) if is_soft_break(line, next_line)
    }
