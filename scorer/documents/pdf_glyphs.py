"""Extracts a PDF page's glyphs with PDFium and groups them into positioned lines."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile
from statistics import median, mode
from unicodedata import normalize

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from scorer.documents.pdf_layout import DASHES, PdfLine, PdfPage, load_english_words
from scorer.documents.pdf_ligatures import encode_unmapped_glyph
from scorer.documents.superscripts import delimit_superscript

# PDFium's three codes for a hyphen at a line's end, and Word's Symbol and Wingdings bullets.
_SUBSTITUTIONS = dict.fromkeys("\x02\xad\ufffe", "-") | dict.fromkeys("\uf0b7\uf0a7\uf0d8", "•")
_COMBINING_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304"
        "\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)


@dataclass(slots=True)
class _Glyph:
    text: str
    follows_space: bool
    character_index: int
    quarter_turns: int
    """The coordinates below are in points, with the glyph rotated upright."""
    left: float
    right: float
    baseline: float
    font_size: float


type _GlyphRow = list[_Glyph]


def extract_page(page: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> PdfPage:
    glyphs = list(_extract_glyphs(text_page))
    quarter_turns = mode(glyph.quarter_turns for glyph in glyphs) if glyphs else 0
    glyphs = _compose_accents([glyph for glyph in glyphs if glyph.quarter_turns == quarter_turns])
    left, bottom, right, top = page.get_bbox()
    left, bottom, right, top = _rotate_box(left, bottom, right, top, quarter_turns)
    lines = [_build_line(row, text_page, left, top) for row in _group_rows(glyphs)]
    return PdfPage(lines, width=right - left, height=top - bottom)


def _rotate_box(
    left: float, bottom: float, right: float, top: float, quarter_turns: int
) -> tuple[float, float, float, float]:
    for _ in range(quarter_turns):
        left, bottom, right, top = bottom, -right, top, -left
    return left, bottom, right, top


def _extract_glyphs(text_page: pdfium.PdfTextPage) -> Iterator[_Glyph]:
    handle = text_page.raw
    matrix, box, x, y = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    follows_space = False
    for index in range(text_page.count_chars()):
        character = _get_character(handle, index)
        if character.isspace():
            follows_space = True
            continue
        raw.FPDFText_GetMatrix(handle, index, matrix)
        angle = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        if not math.isfinite(angle) or abs(angle - round(angle)) > 0.15:
            continue  # Diagonal text is a watermark.
        quarter_turns = round(angle) % 4
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        left, _, right, _ = _rotate_box(box.left, box.bottom, box.right, box.top, quarter_turns)
        baseline = _rotate_box(x.value, y.value, x.value, y.value, quarter_turns)[1]
        size = abs(
            raw.FPDFText_GetFontSize(handle, index) * (matrix.c if quarter_turns % 2 else matrix.d)
        )
        yield _Glyph(
            character, follows_space, index, quarter_turns, left, right, baseline, size or 1
        )
        follows_space = False


def _get_character(handle: raw.FPDF_TEXTPAGE, index: int) -> str:
    code = raw.FPDFText_GetUnicode(handle, index)
    if (
        code in (0, 0xFFFD)
        or code > 0x10FFFF
        or raw.FPDFText_HasUnicodeMapError(handle, index) == 1
    ):
        return " " if code == 0x20 else encode_unmapped_glyph(code)
    character = chr(code)
    return _SUBSTITUTIONS.get(character, character)


def _compose_accents(glyphs: list[_Glyph]) -> list[_Glyph]:
    """Merge each accent that is drawn over a letter, as TeX draws them, into that letter."""
    for index, accent in enumerate(glyphs):
        if accent.text not in _COMBINING_ACCENTS:
            continue
        center = (accent.left + accent.right) / 2
        # PDFium may order a raised accent, or one drawn after its letter, some glyphs away.
        for letter in glyphs[max(0, index - 100) : index + 100]:
            if (
                letter.left < center < letter.right
                and abs(letter.baseline - accent.baseline) < 0.5 * letter.font_size
                and letter.text.isalpha()
                and letter.text not in _COMBINING_ACCENTS
            ):
                base_letter = "i" if letter.text == "ı" else letter.text
                letter.text = normalize("NFC", base_letter + _COMBINING_ACCENTS[accent.text])
                accent.text = ""
                break
    composed_glyphs: list[_Glyph] = []
    for previous_glyph, glyph in zip([None, *glyphs], glyphs, strict=False):
        if previous_glyph and not previous_glyph.text and composed_glyphs:
            # The spaces that PDFium inferred around the accent are unreliable.
            horizontal_gap = glyph.left - composed_glyphs[-1].right
            glyph.follows_space = abs(horizontal_gap) > 0.17 * glyph.font_size
        if glyph.text:
            composed_glyphs.append(glyph)
    return composed_glyphs


def _group_rows(glyphs: list[_Glyph]) -> list[_GlyphRow]:
    rows: list[_GlyphRow] = []
    for glyph in glyphs:
        if rows and _is_same_row(rows[-1][-1], glyph):
            rows[-1].append(glyph)
        else:
            rows.append([glyph])
    body_font_size = median(glyph.font_size for glyph in glyphs) if glyphs else 0
    for row in rows:
        if 0 < len(row) < 15 and row[0].font_size > 1.7 * body_font_size:
            _merge_drop_cap(row, rows)
    return [row for row in rows if row]


def _is_same_row(previous_glyph: _Glyph, glyph: _Glyph) -> bool:
    offset = abs(glyph.baseline - previous_glyph.baseline)
    return offset < 0.1 or offset < min(
        0.7 * max(glyph.font_size, previous_glyph.font_size),
        glyph.font_size,
        previous_glyph.font_size,
    )


def _merge_drop_cap(drop_cap: _GlyphRow, rows: list[_GlyphRow]) -> None:
    """Move `drop_cap` to the start of the top row beside it, if there is one."""
    first_glyph, last_glyph = drop_cap[0], drop_cap[-1]
    adjacent_rows = [
        row
        for row in rows
        if row
        and row[0].font_size < first_glyph.font_size / 1.7
        and -1 < (row[0].left - last_glyph.right) / row[0].font_size < 1.5
        and -0.2 < (row[0].baseline - first_glyph.baseline) / first_glyph.font_size < 0.75
    ]
    if not adjacent_rows:
        return
    top_row = max(adjacent_rows, key=lambda row: row[0].baseline)
    start_glyph = top_row[0]
    # After a one-letter word, a space pushes the top row to the right of the other rows.
    margin = min(
        (row[0].left for row in adjacent_rows if row is not top_row), default=last_glyph.right
    )
    start_glyph.follows_space = (
        start_glyph.left - margin > 0.15 * start_glyph.font_size
        or _is_separate_word("".join(glyph.text for glyph in drop_cap), top_row)
    )
    for row in adjacent_rows:
        row[0].left = first_glyph.left
    top_row[:0] = [
        replace(glyph, baseline=start_glyph.baseline, font_size=start_glyph.font_size)
        for glyph in drop_cap
    ]
    drop_cap.clear()


def _is_separate_word(drop_cap_text: str, row: _GlyphRow) -> bool:
    """Return whether `drop_cap_text` and the first word of `row` are English only as separate
    words.
    """
    letters = takewhile(lambda glyph: glyph.text.isalpha() and not glyph.follows_space, row[1:])
    word = (row[0].text + "".join(glyph.text for glyph in letters)).lower()
    if drop_cap_text not in ("A", "I") and len(drop_cap_text) == 1:
        return False
    english_words = load_english_words()
    return {
        drop_cap_text.lower(),
        word,
    } <= english_words and drop_cap_text.lower() + word not in english_words


def _build_line(
    row: _GlyphRow, text_page: pdfium.PdfTextPage, page_left: float, top: float
) -> PdfLine:
    # The upper quartile is body text even in a short line that ends with superscripts.
    body_glyph = sorted(row, key=lambda glyph: glyph.font_size)[3 * len(row) // 4]
    superscript_baseline = body_glyph.baseline + 0.2 * body_glyph.font_size
    text = ""
    for is_raised, run in groupby(row, key=lambda glyph: glyph.baseline > superscript_baseline):
        run_text = "".join(" " * glyph.follows_space + glyph.text for glyph in run)
        text += delimit_superscript(run_text) if is_raised else run_text
    first_word_right = next(
        (
            glyph_before.right
            for glyph_before, glyph_after in pairwise(row)
            if glyph_after.follows_space or glyph_before.text in DASHES
        ),
        row[-1].right,
    )
    return PdfLine(
        text=text.strip(),
        left=row[0].left - page_left,
        right=row[-1].right - page_left,
        y=top - body_glyph.baseline,
        font_size=body_glyph.font_size,
        first_word_width=first_word_right - row[0].left,
        is_artifact=_is_artifact(text_page, row[0].character_index),
        font_names=frozenset(
            _get_font_name(text_page, row[index].character_index)
            for index in (0, len(row) // 2, -1)
        ),
    )


def _get_font_name(text_page: pdfium.PdfTextPage, character_index: int) -> bytes:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(text_page, character_index, name, len(name), None)
    return name.value.rpartition(b"+")[2]  # Without the subset tag.


def _is_artifact(text_page: pdfium.PdfTextPage, character_index: int) -> bool:
    """Return whether the PDF tags a character as outside its logical content."""
    text_object = raw.FPDFText_GetTextObject(text_page, character_index)
    name, length = (raw.FPDF_WCHAR * 16)(), ctypes.c_ulong()
    for index in range(raw.FPDFPageObj_CountMarks(text_object)):
        content_mark = raw.FPDFPageObj_GetMark(text_object, index)
        raw.FPDFPageObjMark_GetName(content_mark, name, ctypes.sizeof(name), length)
        if bytes(name)[: length.value] == "Artifact\0".encode("utf-16-le"):
            return True
    return False
