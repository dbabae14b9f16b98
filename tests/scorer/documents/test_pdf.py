"""The documents in files/layouts are model-written, and saved by LibreOffice, Chromium and TeX."""

import io
import json
from pathlib import Path

import pypdfium2 as pdfium
import pytest

from scorer.documents import read_document
from scorer.documents.limits import MAX_PAGES
from scorer.documents.pdf_layout import PdfLine, PdfPage, join_lines
from scorer.documents.pdf_ligatures import (
    encode_unmapped_glyph,
    has_unmapped_glyphs,
    resolve_unmapped_glyphs,
)
from scorer.errors import DocumentError

LAYOUT_DIRECTORY = Path(__file__).parent / "files" / "layouts"
EXPECTED_TEXTS = json.loads((LAYOUT_DIRECTORY / "expected.json").read_text())
BLACK, WHITE, BLUE = (0, 0, 0, 255), (250, 250, 250, 255), (30, 110, 200, 255)
FULL_PAGE, WITHIN_MARGINS = 0, 72
UNMAPPED_GLYPH = encode_unmapped_glyph(0x19F)


def read_pdf_document(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return read_document(buffer.getvalue(), "essay.pdf")


def append_image_page(document, color, margin):
    bitmap = pdfium.PdfBitmap.new_native(8, 8, pdfium.raw.FPDFBitmap_BGR)
    bitmap.fill_rect(color, 0, 0, 8, 8)
    image = pdfium.PdfImage.new(document)
    image.set_bitmap(bitmap)
    matrix = pdfium.PdfMatrix().scale(612 - 2 * margin, 792 - 2 * margin)
    image.set_matrix(matrix.translate(margin, margin))
    page = document.new_page(612, 792)
    page.insert_obj(image)
    page.gen_content()


def build_page(*texts):
    lines = [PdfLine(text, 72, 540, 90 + 14 * index, 12, 30) for index, text in enumerate(texts)]
    return PdfPage(lines, 612, 792)


@pytest.mark.parametrize(
    "layout", ["spaced", "indented", "flush", "columns", "one-page", "footnote", "browser"]
)
def test_read_document_any_pdf_layout_returns_typed_paragraphs(layout, file_loader, essay_text):
    assert read_document(file_loader(f"{layout}.pdf"), "essay.pdf") == essay_text


@pytest.mark.parametrize("filename", EXPECTED_TEXTS)
def test_read_document_typeset_feature_returns_typed_paragraphs(filename):
    assert (
        read_document((LAYOUT_DIRECTORY / filename).read_bytes(), filename)
        == EXPECTED_TEXTS[filename]
    )


def test_read_document_rotated_page_returns_typed_paragraphs(file_loader, essay_text):
    document = pdfium.PdfDocument.new()
    page_object = (
        pdfium.PdfDocument(file_loader("one-page.pdf")).page_as_xobject(0, document).as_pageobject()
    )
    page_object.transform(pdfium.PdfMatrix(0, 1, -1, 0, 842, 0))
    page = document.new_page(842, 595)
    page.insert_obj(page_object)
    page.gen_content()
    assert read_pdf_document(document) == essay_text


@pytest.mark.parametrize(
    ("first_line", "second_line", "expected"),
    [
        ("a gar-", "den", "a garden"),
        ("with-", "out", "without"),
        ("a well-", "written", "a well-written"),
        ("neccess-", "arry", "neccessarry"),
        ("non-", "English", "non-English"),
        ("a 12-", "year", "a 12-year"),
        ("so—", "then", "so—then"),
        ("so -", "then", "so - then"),
        ("e-mail, e-", "mail", "e-mail, e-mail"),
        ("https://example.org/in-", "to", "https://example.org/in-to"),
        ("https://example.org/", "news/today", "https://example.org/news/today"),
        ("https://example.org/", "says so", "https://example.org/ says so"),
    ],
)
def test_join_lines_wrapped_line_keeps_only_typed_separators(first_line, second_line, expected):
    assert join_lines([build_page(first_line, second_line)]) == expected


@pytest.mark.parametrize("glyph", [UNMAPPED_GLYPH, encode_unmapped_glyph(ord("=")), "\ue001", "Ɵ"])
def test_resolve_unmapped_glyphs_ligature_in_english_words_is_spelled_out(glyph):
    expected = "The nation needs education, said Mr. Martinelli."
    pages = resolve_unmapped_glyphs([build_page(expected.replace("ti", glyph))], is_tex=False)
    assert join_lines(pages) == expected


@pytest.mark.parametrize(
    "text", [f"We met in a caf{UNMAPPED_GLYPH}.", f"They paid a {UNMAPPED_GLYPH}at fee."]
)
def test_resolve_unmapped_glyphs_no_unique_ligature_stays_unmapped(text):
    pages = resolve_unmapped_glyphs([build_page(text)], is_tex=False)
    assert has_unmapped_glyphs(join_lines(pages))


def test_read_document_ambiguous_unmapped_glyph_names_the_fonts(file_loader):
    with pytest.raises(DocumentError, match="fonts don't say"):
        read_document(file_loader("unmapped-currency.pdf"), "essay.pdf")


@pytest.mark.parametrize(
    ("color", "margin"), [(WHITE, WITHIN_MARGINS), (BLUE, WITHIN_MARGINS), (BLUE, FULL_PAGE)]
)
def test_read_document_illustration_page_returns_typed_text(color, margin, file_loader, essay_text):
    document = pdfium.PdfDocument(file_loader("one-page.pdf"))
    append_image_page(document, color, margin)
    assert read_pdf_document(document) == essay_text


@pytest.mark.parametrize(
    ("color", "margin", "page_count"),
    [(BLACK, FULL_PAGE, 1), (WHITE, FULL_PAGE, 1), (WHITE, WITHIN_MARGINS, 6)],
)
def test_read_document_scan_after_typed_page_names_the_page(color, margin, page_count, file_loader):
    document = pdfium.PdfDocument(file_loader("one-page.pdf"))
    for _ in range(page_count):
        append_image_page(document, color, margin)
    with pytest.raises(DocumentError, match="Page 2 of this PDF is a scan"):
        read_pdf_document(document)


def test_read_document_only_image_pages_names_the_page():
    document = pdfium.PdfDocument.new()
    append_image_page(document, BLUE, WITHIN_MARGINS)
    with pytest.raises(DocumentError, match="Page 1 of this PDF is a scan"):
        read_pdf_document(document)


@pytest.mark.parametrize(("page_count", "message"), [(1, "no text"), (MAX_PAGES + 1, "101 pages")])
def test_read_document_blank_pages_names_the_cause(page_count, message):
    document = pdfium.PdfDocument.new()
    for _ in range(page_count):
        document.new_page(612, 792)
    with pytest.raises(DocumentError, match=message):
        read_pdf_document(document)
