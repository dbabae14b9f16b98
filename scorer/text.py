"""Normalize an essay's text, and map normalized offsets back to the original."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import regex

from scorer.line_wrapping import split_paragraphs
from scorer.results import Part, PartKind

Span = tuple[int, int]

REPEAT_NGRAM_LENGTH = 12
"""An n-gram of this length that occurred earlier in the essay counts as repeated."""

_INVISIBLE_CLASSES = r"\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}"
_CHUNK = regex.compile(
    r"(?P<plain>[!-_a-~](?: ?[!-_a-~])*(?=[\x00-\x7f]|\Z))"
    rf"|(?P<gap>[\s{_INVISIBLE_CLASSES}]+)"
    r"|.\p{M}*"
)
_INVISIBLE_PATTERN = regex.compile(rf"[{_INVISIBLE_CLASSES}]")
_SPACE = regex.compile(r"\s")
_BREAK = regex.compile(r"[\n\r\v\f\x85\u2028\u2029]")
_TRAILING_HYPHEN_PATTERN = regex.compile(r"(?r)\w[-‐]{1,2}")
_SOFT_BREAK_PATTERN = regex.compile(r"(?<=[\p{L}\d,;])\n(?=\p{Ll})")
_PUNCTUATION = str.maketrans("‘’‚‛`´ʼ′‹›“”„‟″«»‐‑", "'" * 10 + '"' * 7 + "--")
_HOMOGLYPHS = "аеорсухіјѕԁһԛԝӏАВЕКМНОРСТХУІЈЅοναιΑΒΕΖΗΙΚΜΝΟΡΤΥΧɑɡ"
_HOMOGLYPH_TRANSLATION = str.maketrans(
    _HOMOGLYPHS, "aeopcyxijsdhqwlABEKMHOPCTXYIJSovaiABEZHIKMNOPTYXag"
)
_HOMOGLYPH_WORD = regex.compile(rf"\b[A-Za-z{_HOMOGLYPHS}]++\b")
_WORD = regex.compile(r"\w+(?:'\w+)*|\n|\S")
_SENTENCE_END = regex.compile(
    r"""(?<!\b(?:Mr|Mrs|Ms|Dr|St|vs|e\.g|i\.e|\p{Lu})|[.!?])[.!?]++["')]*+(?=[ \p{Lu}])|(?=\n)"""
)


def count_words(text: str) -> int:
    """Return the number of whitespace-separated words in `text`, as a word processor does."""
    return len(text.split())


def split_words(text: str) -> list[str]:
    """Split `text` into words, punctuation marks and line breaks."""
    return _WORD.findall(text)


@dataclass(frozen=True)
class NormalizedText:
    """A normalized essay. Every paragraph of `clean`, including the last, ends in one newline."""

    original: str
    clean: str
    _starts: list[int]
    _ends: list[int]
    parts: tuple[Part, ...] = ()
    """The essay's parts, in offsets of `original`. Only `parse_essay` sets them."""
    cited_spans: tuple[tuple[Span, PartKind], ...] = ()
    """The quotations, citations and URLs, in offsets of `clean`."""
    dialogue_spans: tuple[Span, ...] = ()

    def get_original_span(self, start: int, end: int) -> Span:
        """Return the span of `original` that corresponds to `clean[start:end]`."""
        if start == end:
            offset = self._ends[start - 1] if self.clean[start - 1] not in " \n" else None
            return (self._starts[start],) * 2 if offset is None else (offset, offset)
        return self._starts[start], self._ends[end - 1]

    @cached_property
    def spans(self) -> list[Span]:
        """The span in `clean` of each of `words`."""
        return [match.span() for match in _WORD.finditer(self.clean)]

    @cached_property
    def words(self) -> list[str]:
        return [self.clean[start:end] for start, end in self.spans]

    def flag_words(self, spans: Iterable[Span]) -> list[bool]:
        """Return, for each of `words`, whether it starts inside one of `spans` of `clean`."""
        flags = [False] * len(self.spans)
        for span in spans:
            start, stop = (bisect_left(self.spans, (offset, 0)) for offset in span)
            flags[start:stop] = [True] * (stop - start)
        return flags

    @cached_property
    def is_cited(self) -> list[bool]:
        """For each of `words`, whether it is in a quotation, a citation or a URL."""
        return self.flag_words(span for span, _ in self.cited_spans)

    @cached_property
    def sentences(self) -> list[Span]:
        spans, start = [], 0
        for match in _SENTENCE_END.finditer(self.clean):
            start += self.clean[start] in " \n"
            if match.end() > start:
                spans.append((start, match.end()))
                start = match.end()
        return spans

    @cached_property
    def is_repeated(self) -> list[bool]:
        """For each of `words`, whether it is in an n-gram that occurred earlier."""
        word_indices = [index for index, word in enumerate(self.words) if word[0].isalnum()]
        casefolded_words = [self.words[index].casefold() for index in word_indices]
        flags = [False] * len(self.words)
        seen_ngrams: set[tuple[str, ...]] = set()
        for start_index in range(len(word_indices) - REPEAT_NGRAM_LENGTH + 1):
            ngram = tuple(casefolded_words[start_index : start_index + REPEAT_NGRAM_LENGTH])
            if ngram in seen_ngrams:
                stop_index = start_index + REPEAT_NGRAM_LENGTH
                flag_start = word_indices[start_index]
                flag_stop = (
                    word_indices[stop_index] if stop_index < len(word_indices) else len(flags)
                )
                flags[flag_start:flag_stop] = [True] * (flag_stop - flag_start)
            seen_ngrams.add(ngram)
        return flags


def normalize_text(original: str) -> NormalizedText:
    """Unify Unicode forms, quotes and whitespace in `original`, and drop invisible characters."""
    segments: list[str] = []
    starts: list[int] = []
    ends: list[int] = []

    def append_segment(segment: str, start: int, end: int) -> None:
        segments.append(segment)
        starts.extend([start] * len(segment))
        ends.extend([end] * len(segment))

    paragraph_starts = [start for start, _ in split_paragraphs(original)]

    def get_separator(start: int, end: int) -> str:
        """Return the normalized separator for the whitespace at `original[start:end]`."""
        if not _BREAK.search(original, start, end):
            return " "
        if bisect_left(paragraph_starts, start) < bisect_left(paragraph_starts, end + 1):
            return "\n"
        return "" if _TRAILING_HYPHEN_PATTERN.match(original, max(start - 3, 0), start) else " "

    pending_separator: tuple[str, int, int] | None = None
    for match in _CHUNK.finditer(original):
        start, end = match.span()
        chunk = match.group()
        if match.lastgroup == "gap":
            if _SPACE.search(chunk) and starts:
                pending_separator = (get_separator(start, end), start, end)
            continue
        if pending_separator:
            append_segment(*pending_separator)
            pending_separator = None
        if match.lastgroup == "plain":
            segments.append(chunk)
            starts.extend(range(start, end))
            ends.extend(range(start + 1, end + 1))
        else:
            visible_text = _INVISIBLE_PATTERN.sub("", chunk).translate(_PUNCTUATION)
            append_segment(unicodedata.normalize("NFKC", visible_text).replace(" ", ""), start, end)
    if starts:
        append_segment("\n", ends[-1], ends[-1])

    # Both substitutions preserve length, so the offset map stays valid.
    normalized_text = "".join(segments)
    if not normalized_text.isascii():
        normalized_text = _HOMOGLYPH_WORD.sub(
            lambda word: word.group().translate(_HOMOGLYPH_TRANSLATION), normalized_text
        )
    return NormalizedText(original, _SOFT_BREAK_PATTERN.sub(" ", normalized_text), starts, ends)
