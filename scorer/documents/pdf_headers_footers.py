"""Removes the running headers, footers and page numbers from a PDF's pages."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

from scorer.documents.pdf_layout import SENTENCE_END, PdfLine, PdfPage

_POINTS_PER_INCH = 72
_MAX_EDGE_LINES = 18
_EDGE_FRACTION = 0.2
"""The fraction of a page's height, at the top and at the bottom, that holds its edge lines."""
_PAGE_NUMBER_PATTERN = re.compile(
    r"[-–—\[( ]*(p(age|g?\.) ?)?\d{1,3}( ?(of|/) ?\d{1,3})?[-–—\]) ]*|\d{1,3} ?\| ?p ?a ?g ?e",
    re.IGNORECASE,
)
_NAME_AND_NUMBER_PATTERN = re.compile(r"(\S+ ){1,3}\d{1,3}")


def remove_headers_and_footers(pages: list[PdfPage]) -> list[PdfPage]:
    pages = [page for page in pages if page.lines]
    page_counts = Counter(key for page in pages for key in _expand_repeat_keys(page))
    # A first page often has no header, and odd and even pages may differ.
    repeated_keys = {key for key, count in page_counts.items() if count >= max(2, len(pages) / 3)}
    cleaned_pages: list[PdfPage] = []
    for page in pages:
        removed_lines = {
            line
            for line in _select_edge_lines(page)
            if _get_repeat_key(line) in repeated_keys or _is_page_label(line, page)
        }
        lines_by_y = sorted(page.lines, key=lambda line: line.y)
        for ordered_lines in (lines_by_y, lines_by_y[::-1]):
            # A header or footer of any height is a run of repeated lines from the page's edge.
            for line in ordered_lines:
                if line not in removed_lines and not (
                    _get_repeat_key(line) in repeated_keys
                    and abs(line.y - ordered_lines[0].y) < page.height / 4
                    and _is_near_edge(ordered_lines[0], page)
                ):
                    break
                removed_lines.add(line)
        if cleaned_pages and cleaned_pages[0].lines:
            text_top = min(line.y for line in cleaned_pages[0].lines)
            removed_lines.update(_find_unrepeated_header(lines_by_y, page, text_top))
        lines = [line for line in page.lines if line not in removed_lines]
        cleaned_pages.append(replace(page, lines=lines))
    return cleaned_pages


def _get_repeat_key(line: PdfLine) -> tuple[str, int]:
    return re.sub(r"\d+", "0", line.text), round(line.y)


def _expand_repeat_keys(page: PdfPage) -> set[tuple[str, int]]:
    """Return the keys that match the page's lines, with a tolerance of 2 points."""
    keys = map(_get_repeat_key, page.lines)
    return {(text, y + offset) for text, y in keys for offset in range(-2, 3)}


def _is_near_edge(line: PdfLine, page: PdfPage) -> bool:
    return min(line.y, page.height - line.y) <= _EDGE_FRACTION * page.height


def _select_edge_lines(page: PdfPage) -> list[PdfLine]:
    """Return the lines on the three highest and three lowest baselines that are near an edge."""
    baselines = sorted({round(line.y) for line in page.lines})
    outer_baselines = baselines[:3] + baselines[-3:]
    return [
        line
        for line in page.lines
        if round(line.y) in outer_baselines and _is_near_edge(line, page)
    ][:_MAX_EDGE_LINES]


def _is_page_label(line: PdfLine, page: PdfPage) -> bool:
    """Return whether `line` is a header or footer, using only the evidence on `page`."""
    is_top_right = line.left > 0.6 * page.width and (
        line.y < 0.9 * _POINTS_PER_INCH or all(page_line.y > line.y - 1 for page_line in page.lines)
    )
    return bool(
        line.is_artifact
        or _PAGE_NUMBER_PATTERN.fullmatch(line.text)
        or (is_top_right and _NAME_AND_NUMBER_PATTERN.fullmatch(line.text))
        or _is_isolated_in_margin(line, page)
    )


def _is_isolated_in_margin(line: PdfLine, page: PdfPage) -> bool:
    """Return whether `line` is alone in the top or bottom margin of a page with a 1-inch side
    margin.
    """
    return (
        min(line.y, page.height - line.y) < 0.75 * _POINTS_PER_INCH
        and min(page_line.left for page_line in page.lines) > 0.9 * _POINTS_PER_INCH
        and line.right - line.left < page.width / 2
        and not any(
            1 < abs(page_line.y - line.y) < 1.7 * line.font_size for page_line in page.lines
        )
        and not SENTENCE_END.search(line.text)
    )


def _find_unrepeated_header(
    lines_by_y: list[PdfLine], page: PdfPage, text_top: float
) -> list[PdfLine]:
    """Return the block of short lines starting above `text_top`, the first page's top line."""
    if lines_by_y[0].y > min(0.75 * _POINTS_PER_INCH, text_top - 1.5 * lines_by_y[0].font_size):
        return []
    block = list(
        takewhile(
            lambda line: line.right - line.left < page.width / 2 and _is_near_edge(line, page),
            lines_by_y,
        )
    )
    for index in range(1, len(block)):
        if block[index].y - block[index - 1].y > 1.45 * block[index].font_size:
            block = block[:index]
            break
    is_header = len(block) > 1 and not any(SENTENCE_END.search(line.text) for line in block)
    return block if is_header else []
