"""Joins a PDF's lines into paragraphs."""

import gzip
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from unicodedata import normalize

DASHES = "-‐–—"
SENTENCE_END = re.compile(r"[.!?:][\"'”’)\]]*$")
REFERENCES_HEADING = re.compile(
    r"(works? (cited|consulted)|references?( list)?|(\w+ )?bibliography|sources( cited)?):?",
    re.IGNORECASE,
)
_BULLET_PATTERN = re.compile(r"[•◦▪●○■] ?")
_LIST_MARKER_PATTERN = re.compile(r"[•◦▪●○■–-]|[(\[]?\w{1,3}[.)\]] ")
_WORD_PATTERN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HYPHEN_PREFIX_PATTERN = re.compile(r"([^\W\d_]{1,40})[-‐]$")
_HYPHEN_SUFFIX_PATTERN = re.compile(r"[^\W\d_]+")
_PROSE_PATTERN = re.compile(
    r"[a-z]{3}[.!] |(,|\b(a|an|and|as|at|by|for|in|is|of|or|that|the|to|with))$"
)
"""Matches a sentence boundary within a line, or a line ending that does not occur in titles."""
_TRAILING_URL_PATTERN = re.compile(r"(https?:|www\.)\S*$")


@dataclass(frozen=True)
class PdfLine:
    """A line of text. Coordinates are in points, from the page's top left corner."""

    text: str
    left: float
    right: float
    y: float
    font_size: float
    first_word_width: float
    is_artifact: bool = False
    font_names: frozenset[bytes] = frozenset()


@dataclass(frozen=True)
class PdfPage:
    lines: list[PdfLine]
    width: float
    height: float


@dataclass(frozen=True)
class _ColumnLine:
    """A line with its measurements relative to its column."""

    line: PdfLine
    indent: float
    right_gap: float
    is_centered: bool
    leading: float | None
    """The distance from the previous baseline, in font sizes. None at the top of a column."""


def join_lines(pages: list[PdfPage]) -> str:
    """Return the text of `pages` with one paragraph per line."""
    lines = list(_measure_lines(pages))
    if not lines:
        return ""
    vocabulary = {
        word
        for column_line in lines
        for word in _WORD_PATTERN.findall(_fold_case(column_line.line.text))
    }
    paragraph_starts = _find_paragraph_starts(lines) | _find_reference_starts(lines)
    fragments = []
    for index, (previous_line, current_line) in enumerate(pairwise(lines), start=1):
        text = _remove_bullet(previous_line.line.text)
        if paragraph_starts[index]:
            fragments.append(text + "\n")
        else:
            fragments.append(_unwrap_line(text, current_line.line.text, vocabulary))
    return "".join(fragments) + _remove_bullet(lines[-1].line.text)


def _remove_bullet(text: str) -> str:
    return text[bullet.end() :] if (bullet := _BULLET_PATTERN.match(text)) else text


def _measure_lines(pages: list[PdfPage]) -> Iterator[_ColumnLine]:
    # A column is a run of descending lines. Its margins come from all the columns on the same side
    # of their pages, because the last column may have a single short line.
    columns: list[tuple[bool, PdfPage, list[PdfLine]]] = []
    for page in pages:
        runs: list[list[PdfLine]] = []
        for line in page.lines:
            if not runs or line.y <= runs[-1][-1].y:
                runs.append([])
            runs[-1].append(line)
        columns += [(min(line.left for line in run) > 0.4 * page.width, page, run) for run in runs]
    margins = {}
    for is_right in {is_right_column for is_right_column, _, _ in columns}:
        lines = [
            line
            for is_right_column, _, run in columns
            if is_right_column == is_right
            for line in run
        ]
        margins[is_right] = min(line.left for line in lines), max(line.right for line in lines)
    for is_right, page, run in columns:
        left, right = margins[is_right]
        for previous_line, line in zip([None, *run], run, strict=False):
            offset = min(
                abs(line.left + line.right - center_sum)
                for center_sum in (page.width, left + right)
            )
            yield _ColumnLine(
                line,
                indent=line.left - left,
                right_gap=right - line.right,
                is_centered=offset < 0.4 * line.font_size and line.left - left > 1,
                leading=(line.y - previous_line.y) / line.font_size if previous_line else None,
            )


def _find_paragraph_starts(lines: list[_ColumnLine]) -> dict[int, bool]:
    """Return, for each index after 0, whether that line starts a paragraph."""
    leadings = sorted(
        column_line.leading
        for column_line in lines
        if column_line.leading and column_line.leading > 0.9
    )
    body_leading = leadings[len(leadings) // 4] if leadings else 0
    indent_counts = Counter(round(column_line.indent) for column_line in lines)
    starts = {0: True}
    for index, (previous_line, current_line) in enumerate(pairwise(lines), start=1):
        next_line = lines[index + 1] if index + 1 < len(lines) else None
        is_previous_first = starts[index - 1] or lines[index - 2].is_centered
        has_unique_indent = indent_counts[round(previous_line.indent)] == 1
        starts[index] = (
            _is_paragraph_start(previous_line, current_line, body_leading)
            or _has_first_line_indent(previous_line, current_line, next_line)
            or (
                is_previous_first
                and _is_heading_end(previous_line, current_line, has_unique_indent)
            )
        )
    return starts


def _is_short_line(previous_line: _ColumnLine, current_line: _ColumnLine) -> bool:
    """Return whether the first word of `current_line` would fit on `previous_line`."""
    return (
        previous_line.right_gap
        > current_line.line.first_word_width + current_line.line.font_size / 2
    )


def _is_paragraph_start(
    previous_line: _ColumnLine, current_line: _ColumnLine, body_leading: float
) -> bool:
    font_size = current_line.line.font_size
    if _BULLET_PATTERN.match(current_line.line.text):
        return True
    if abs(previous_line.line.font_size - font_size) > 0.15 * font_size:
        return True
    ends_sentence = bool(SENTENCE_END.search(previous_line.line.text))
    if not ends_sentence and current_line.line.text[:1].islower():
        # Every line of a block quotation ends early, and a picture leaves a vertical gap.
        return (
            previous_line.right_gap
            > previous_line.indent + current_line.line.first_word_width + 2 * font_size
        )
    has_space_before = (
        current_line.leading is not None and current_line.leading > body_leading + 0.25
    )
    is_indented = current_line.indent > previous_line.indent + 0.8 * font_size
    return (
        has_space_before
        or _is_short_line(previous_line, current_line)
        or (is_indented and ends_sentence)
    )


def _has_first_line_indent(
    previous_line: _ColumnLine, current_line: _ColumnLine, next_line: _ColumnLine | None
) -> bool:
    """Return whether `current_line` is indented and `next_line` wraps back to the margin."""
    return (
        next_line is not None
        and current_line.indent
        > max(previous_line.indent, next_line.indent) + 0.8 * current_line.line.font_size
        and not current_line.line.text[:1].islower()
        and not _LIST_MARKER_PATTERN.match(previous_line.line.text)
        and not _is_short_line(current_line, next_line)
        and (next_line.line.text[:1].islower() or not SENTENCE_END.search(current_line.line.text))
    )


def _is_heading_end(
    previous_line: _ColumnLine, current_line: _ColumnLine, has_unique_indent: bool
) -> bool:
    """Return whether `previous_line` differs from `current_line` in alignment, font or case."""
    if current_line.line.text[:1].islower():
        return False
    if previous_line.right_gap < previous_line.indent / 10 and previous_line.indent > (
        previous_line.line.right - previous_line.line.left
    ):
        return True  # Right-aligned.
    # An indented first line may be centered by chance. Word's default indent is 36 points.
    may_be_prose = round(previous_line.indent) in (35, 36) or _PROSE_PATTERN.search(
        previous_line.line.text
    )
    if (
        previous_line.is_centered
        and not current_line.is_centered
        and has_unique_indent
        and not may_be_prose
    ):
        return True
    return _has_different_style(previous_line.line, current_line.line)


def _has_different_style(heading: PdfLine, line: PdfLine) -> bool:
    if heading.font_names and heading.font_names.isdisjoint(line.font_names):
        return True
    line_words = [word for word in _WORD_PATTERN.findall(line.text) if len(word) > 4]
    heading_words = [word for word in _WORD_PATTERN.findall(heading.text) if len(word) > 4]
    return (
        len(heading_words) > 3
        and all(word[0].isupper() for word in heading_words)
        and not heading.text.endswith((",", "."))
        and sum(word[0].islower() for word in line_words) > len(line_words) / 2
    )


def _find_reference_starts(lines: list[_ColumnLine]) -> dict[int, bool]:
    """Return, by index, whether each line of a hanging-indent reference list starts an entry."""
    starts = {}
    hanging_indent: float | None = None
    first_index: int | None = None
    for index, current_line in enumerate(lines):
        if REFERENCES_HEADING.fullmatch(current_line.line.text):
            first_index, hanging_indent = index + 1, None
        elif first_index is None:
            continue
        elif index == first_index:
            starts[index] = True
            if current_line.indent > 2:
                first_index = None
        elif current_line.indent > 2:
            previous_line = lines[index - 1]
            is_url_wrapped = bool(_TRAILING_URL_PATTERN.search(previous_line.line.text))
            if abs(current_line.indent - (hanging_indent or current_line.indent)) > 2 or (
                _is_short_line(previous_line, current_line) and not is_url_wrapped
            ):
                first_index = None
                continue
            if hanging_indent is None:
                starts |= dict.fromkeys(range(first_index, index), True)
            hanging_indent = current_line.indent
            starts[index] = False
        elif hanging_indent:
            starts[index] = True
    return starts


def _unwrap_line(text: str, next_text: str, vocabulary: set[str]) -> str:
    """Return `text` with the separator that belongs between it and `next_text`."""
    if _TRAILING_URL_PATTERN.search(text) and (
        text[-1:] in "-_=" or "/" in next_text.partition(" ")[0]
    ):
        return text
    if text[-1:] not in DASHES or text[-2:-1] in ("", " "):
        return text + " "
    prefix, suffix = (
        _HYPHEN_PREFIX_PATTERN.search(text[-41:]),
        _HYPHEN_SUFFIX_PATTERN.match(next_text),
    )
    if prefix and suffix and _is_soft_hyphen(prefix[1], suffix[0], vocabulary):
        return text[:-1]
    return text


def _is_soft_hyphen(prefix: str, suffix: str, vocabulary: set[str]) -> bool:
    """Return whether hyphenation inserted the hyphen ("gar-den") rather than the author
    ("well-read").
    """
    if suffix[0].isupper() and not prefix.isupper():
        return False
    prefix, suffix = _fold_case(prefix), _fold_case(suffix)
    if f"{prefix}-{suffix}" in vocabulary:
        return False
    if prefix + suffix in vocabulary or prefix + suffix in load_english_words():
        return True
    return not {prefix, suffix} <= load_english_words()


def _fold_case(text: str) -> str:
    return normalize("NFKC", text).lower()


@cache
def load_english_words() -> frozenset[str]:
    # The keys of pyspellchecker's frequency table, without the cost of building a `SpellChecker`.
    frequency_json = gzip.decompress((files("spellchecker") / "resources/en.json.gz").read_bytes())
    return frozenset(frequency_json.decode().split('"')[1::2])
