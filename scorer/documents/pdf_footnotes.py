"""Removes a PDF's footnotes and endnotes, and the superscript references to them."""

import re
from collections import Counter
from dataclasses import replace
from statistics import median

from scorer.documents.pdf_layout import REFERENCES_HEADING, SENTENCE_END, PdfLine, PdfPage
from scorer.documents.superscripts import (
    NOTE_LABEL,
    SUPERSCRIPT_END,
    SUPERSCRIPT_START,
    find_reference_labels,
    resolve_superscripts,
)

_NOTE_START_PATTERN = re.compile(
    rf"{SUPERSCRIPT_START}\[?(?P<raised>{NOTE_LABEL.pattern})\]?{SUPERSCRIPT_END}"
    rf"|\[?(?P<plain>{NOTE_LABEL.pattern}|[ivxl]+(?=[A-Z]))"
)
_NOTES_HEADING_PATTERN = re.compile(r"(end ?|foot ?)?notes?:?", re.IGNORECASE)


def remove_notes(pages: list[PdfPage]) -> list[PdfPage]:
    parser = _NoteParser(pages)
    pages = [replace(page, lines=parser.extract_body_lines(page)) for page in pages]
    unreferenced_labels = parser.note_labels - Counter(
        label
        for page in pages
        for line in page.lines
        for label in find_reference_labels(line.text, include_powers=False)
    )
    cleaned_pages = []
    for page in pages:
        lines = [
            replace(line, text=text)
            for line in page.lines
            if (
                text := resolve_superscripts(
                    line.text, parser.note_labels, unreferenced_labels
                ).strip()
            )
        ]
        cleaned_pages.append(replace(page, lines=lines))
    return cleaned_pages


class _NoteParser:
    """Separates notes from body text.

    Requires the pages in order, since notes follow references.
    """

    def __init__(self, pages: list[PdfPage]) -> None:
        font_sizes = [line.font_size for page in pages for line in page.lines for _ in line.text]
        self.note_labels: Counter[str] = Counter()
        self.body_font_size = median(font_sizes) if font_sizes else 0
        self.font_size_by_reference: dict[str, float] = {}
        self.last_note_line: PdfLine | None = None
        self.section_heading = ""

    def extract_body_lines(self, page: PdfPage) -> list[PdfLine]:
        body_lines: list[PdfLine] = []
        small_print_index = self._find_small_print(page)
        is_in_note = False
        for index, line in enumerate(page.lines):
            if _NOTES_HEADING_PATTERN.fullmatch(line.text) or REFERENCES_HEADING.fullmatch(
                line.text
            ):
                self.section_heading = line.text
                is_in_note = False
            elif label := self._match_note_label(line, is_small_print=index >= small_print_index):
                self.note_labels[label] += 1
                is_in_note = True
                if body_lines and _NOTES_HEADING_PATTERN.fullmatch(body_lines[-1].text):
                    body_lines.pop()
            elif is_in_note:
                is_in_note = self._is_note_continuation(line, page)
            elif index in (0, small_print_index) and self.last_note_line:
                # A note may overflow from the previous page.
                is_in_note = (
                    self._is_small(line)
                    or bool(_NOTES_HEADING_PATTERN.fullmatch(self.section_heading))
                ) and (
                    not SENTENCE_END.search(self.last_note_line.text)
                    and self._is_note_continuation(line, page)
                )
            if is_in_note:
                self.last_note_line = line
            else:
                body_lines.append(line)
                for reference in find_reference_labels(line.text, include_powers=True):
                    self.font_size_by_reference[reference] = line.font_size
        if not is_in_note:
            self.last_note_line = None
        return body_lines

    def _is_small(self, line: PdfLine) -> bool:
        return line.font_size < 0.92 * self.body_font_size

    def _find_small_print(self, page: PdfPage) -> int:
        """Return the index from which all of the page's lines are small and in its lower half."""
        index = len(page.lines)
        while index > 1 and self._is_small(line := page.lines[index - 1]):
            if line.y < page.height / 2:
                break
            index -= 1
        return index

    def _match_note_label(self, line: PdfLine, *, is_small_print: bool) -> str | None:
        if not (match := _NOTE_START_PATTERN.match(line.text)):
            return None
        label = match["raised"] or match["plain"]
        reference_font_size = self.font_size_by_reference.get(label)
        if match["raised"] and reference_font_size:
            return label
        if REFERENCES_HEADING.fullmatch(self.section_heading):
            is_note = bool(reference_font_size) and not line.text[match.end() :].startswith(
                (".", "]", ")")
            )
            return label if is_note and self._is_small(line) else None
        if reference_font_size and (
            self.section_heading or line.font_size < 0.92 * reference_font_size
        ):
            return label
        return label if is_small_print and label.isdigit() else None

    def _is_note_continuation(self, line: PdfLine, page: PdfPage) -> bool:
        previous_line = self.last_note_line
        if (
            not previous_line
            or abs(line.font_size - previous_line.font_size) > 0.04 * line.font_size
        ):
            return False
        right_margin = max(page_line.right for page_line in page.lines)
        return self._is_small(line) or previous_line.right + line.first_word_width > (
            max(right_margin, 0.7 * page.width) - line.font_size
        )
