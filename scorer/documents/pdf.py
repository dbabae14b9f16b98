"""Reads a PDF: checks its limits, rejects scans and runs the text through the layout stages."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import batched

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from scorer.documents.limits import MAX_PAGES, MAX_PDF_CHARACTERS
from scorer.documents.magic_bytes import CORRUPT_FILE_MESSAGE, ENCRYPTED_FILE_MESSAGE
from scorer.documents.pdf_footnotes import remove_notes
from scorer.documents.pdf_glyphs import extract_page
from scorer.documents.pdf_headers_footers import remove_headers_and_footers
from scorer.documents.pdf_layout import PdfPage, join_lines
from scorer.documents.pdf_ligatures import has_unmapped_glyphs, resolve_unmapped_glyphs
from scorer.errors import DocumentError

_EXPORT_HINT = "Submit the document that it was made from, or export a PDF from the word processor."
_MAX_SCANNER_STAMP_LENGTH = 60
"""The maximum character count of the watermark text that a scanning app adds to a page."""
_MIN_WORDS_PER_IMAGE_PAGE = 40


def read_pdf(data: bytes) -> str:
    """Return the text of PDF `data`.

    Not thread-safe, so `read_document` runs it in a subprocess.
    """
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            pages = list(_extract_pages(document))
            _reject_scans(document, pages)
            producer_metadata = document.get_metadata_value(
                "Producer"
            ) + document.get_metadata_value("Creator")
    except pdfium.PdfiumError as error:
        is_encrypted = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise DocumentError(
            ENCRYPTED_FILE_MESSAGE if is_encrypted else CORRUPT_FILE_MESSAGE
        ) from error
    pages = resolve_unmapped_glyphs(
        pages, is_tex="pdfTeX" in producer_metadata or "dvips" in producer_metadata
    )
    text = join_lines(remove_notes(remove_headers_and_footers(pages)))
    if not text:
        raise DocumentError(
            f"This PDF holds no text: it is blank, or a scan or drawing. {_EXPORT_HINT}"
        )
    if has_unmapped_glyphs(text):
        raise DocumentError(f"This PDF's fonts don't say which letters they draw. {_EXPORT_HINT}")
    return text


def _extract_pages(document: pdfium.PdfDocument) -> Iterator[PdfPage]:
    if len(document) > MAX_PAGES:
        raise DocumentError(
            f"This PDF has {len(document):,} pages, and the limit is {MAX_PAGES}. "
            "Export the essay's pages alone."
        )
    character_count = 0
    for index in range(len(document)):
        with closing(document[index]) as page, closing(page.get_textpage()) as text_page:
            character_count += text_page.count_chars()
            if character_count > MAX_PDF_CHARACTERS:
                raise DocumentError(
                    f"This PDF has more than the limit of {MAX_PDF_CHARACTERS:,} characters. "
                    "Export the essay's pages alone."
                )
            yield extract_page(page, text_page)


def _reject_scans(document: pdfium.PdfDocument, pages: list[PdfPage]) -> None:
    """Raise `DocumentError` if an image-only page is probably a scan, not an illustration."""
    image_coverages = {
        index: coverage
        for index, page in enumerate(pages)
        if sum(len(line.text) for line in page.lines) <= _MAX_SCANNER_STAMP_LENGTH
        and (coverage := _measure_image_coverage(document[index])) > 0.5
    }
    word_count = sum(
        len(line.text.split())
        for index, page in enumerate(pages)
        if index not in image_coverages
        for line in page.lines
    )
    is_mostly_images = word_count < _MIN_WORDS_PER_IMAGE_PAGE * len(image_coverages)
    for index, coverage in image_coverages.items():
        # A scanner fills the page, where a word processor leaves margins around a picture.
        if word_count < _MIN_WORDS_PER_IMAGE_PAGE or (
            (coverage > 0.9 or is_mostly_images) and _has_paper_colors(document[index])
        ):
            raise DocumentError(
                f"Page {index + 1} of this PDF is a scan or photo, with no text to read. "
                f"{_EXPORT_HINT}"
            )


def _measure_image_coverage(page: pdfium.PdfPage) -> float:
    boxes = [image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    image_area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return image_area / math.prod(page.get_size())


def _has_paper_colors(page: pdfium.PdfPage) -> bool:
    """Return whether most of a thumbnail of `page` is gray or pale."""
    bitmap = page.render(scale=32 / max(page.get_size()), prefer_bgrx=True)
    pixels = [pixel[:3] for pixel in batched(bytes(bitmap.buffer), 4)]
    paper_pixel_count = sum(max(pixel) - min(pixel) < 60 or sum(pixel) > 570 for pixel in pixels)
    return paper_pixel_count > 0.75 * len(pixels)
