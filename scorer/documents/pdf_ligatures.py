"""Resolves the glyphs for which a PDF's fonts give no Unicode value, which are mostly ligatures."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from scorer.documents.pdf_layout import PdfPage, load_english_words

_PLACEHOLDER_BASE = 0xF0000
"""An unmapped character code is held as this private-use code point plus the code."""
_PLACEHOLDER_RANGE = "\U000f0000-\U000fffff"
_PRIVATE_USE_RANGE = "\ue000-\uf8ff"
_PLACEHOLDER_PATTERN = re.compile(f"[{_PLACEHOLDER_RANGE}]")
_LIST_BULLET_PATTERN = re.compile(f"^[{_PLACEHOLDER_RANGE}](?= )")
# Some exporters map Calibri's ligatures to the letters whose code points equal their glyph ids.
_POSSIBLY_UNMAPPED_GLYPH_PATTERN = re.compile(f"[{_PLACEHOLDER_RANGE}{_PRIVATE_USE_RANGE}ŌƞƟƩƫ]")
_WORD_PATTERN = re.compile(f"(?:[^\\W\\d_]|[{_PLACEHOLDER_RANGE}{_PRIVATE_USE_RANGE}])+")
_LIGATURES = ("ff", "fi", "fl", "ffi", "ffl", "ft", "tf", "ti", "tt", "tti", "Th", "ct", "st")

_ASCII = {code: chr(code) for code in range(0x21, 0x7F)}
_TEX_T1 = {
    **_ASCII,
    **{code: chr(code) for code in range(0xC0, 0xFF)},
    **dict(enumerate("“”„«»–—", start=0x10)),
    **dict(enumerate(("ff", "fi", "fl", "ffi", "ffl"), start=0x1B)),
    **{0x27: "’", 0x60: "‘", 0x7F: "-", 0xD7: "Œ", 0xDF: "SS", 0xF7: "œ", 0xFF: "ß"},
}
"""The encoding of pdfLaTeX's bitmap fonts, without the codes that its symbol fonts also use."""
_TEX_TS1 = {0x27: "'", 0x88: "•", 0xA3: "£", 0xA7: "§", 0xA9: "©", 0xB0: "°", 0xBF: "€"}
"""The encoding of pdfLaTeX's bitmap symbol fonts."""


def encode_unmapped_glyph(code: int) -> str:
    return chr(_PLACEHOLDER_BASE + min(code, 0xFFFD))


def has_unmapped_glyphs(text: str) -> bool:
    """Return whether `text` has a placeholder, or more than 2% private-use characters."""
    private_use_count = len(re.findall(f"[{_PRIVATE_USE_RANGE}]", text))
    return bool(_PLACEHOLDER_PATTERN.search(text)) or private_use_count > len(text) / 50


def resolve_unmapped_glyphs(pages: list[PdfPage], *, is_tex: bool) -> list[PdfPage]:
    text = "\n".join(line.text for page in pages for line in page.lines)
    if not _POSSIBLY_UNMAPPED_GLYPH_PATTERN.search(text):
        return pages
    # Ligatures are rare: a frequent placeholder means that a whole font is unmapped.
    is_font_unmapped = len(_PLACEHOLDER_PATTERN.findall(text)) > len(text) / 10
    if is_font_unmapped:
        font_table = _build_translation_table(_TEX_T1 if is_tex else _ASCII)
    else:
        font_table = _build_translation_table(_TEX_TS1 if is_tex else {})
    corrections = _infer_ligatures(text.translate(font_table))
    ascii_table = _build_translation_table(_ASCII)

    def resolve_text(line_text: str) -> str:
        line_text = line_text.translate(font_table)
        line_text = _WORD_PATTERN.sub(lambda word: corrections.get(word[0], word[0]), line_text)
        return _LIST_BULLET_PATTERN.sub("•", line_text.translate(ascii_table))

    return [
        replace(page, lines=[replace(line, text=resolve_text(line.text)) for line in page.lines])
        for page in pages
    ]


def _build_translation_table(encoding: dict[int, str]) -> dict[int, str]:
    return {_PLACEHOLDER_BASE + code: text for code, text in encoding.items()}


def _infer_ligatures(text: str) -> dict[str, str]:
    """Map the words of `text` that contain possibly unmapped glyphs to their corrected spellings.

    Each glyph maps to the ligature that yields the most English words, if at least half are
    English.
    """
    words_by_glyph = defaultdict(set)
    for word in set(_WORD_PATTERN.findall(text)):
        for glyph in _POSSIBLY_UNMAPPED_GLYPH_PATTERN.findall(word):
            if len(word) > 1:
                words_by_glyph[glyph].add(word)
    table = {}
    for glyph, words in words_by_glyph.items():
        testable_words = [
            word for word in words if set(_POSSIBLY_UNMAPPED_GLYPH_PATTERN.findall(word)) == {glyph}
        ]
        match_counts = Counter(
            {
                ligature: sum(
                    word.replace(glyph, ligature).lower() in load_english_words()
                    for word in testable_words
                )
                for ligature in _LIGATURES
            }
        )
        (ligature, best_count), (_, second_count) = match_counts.most_common(2)
        if best_count > second_count and best_count >= len(testable_words) / 2:
            table[ord(glyph)] = ligature
    return {word: word.translate(table) for words in words_by_glyph.values() for word in words}
