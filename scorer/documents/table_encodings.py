"""Decodes a CSV or TSV. The encoding of a file that is not Unicode is chosen by the user."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from scorer.documents.delimited import parse_grid
from scorer.documents.table_headers import Grid, HeaderScorer
from scorer.documents.table_layout import ChoiceRequiredError, Layout
from scorer.errors import DocumentError

ENCODINGS = {
    "windows-1252": "Western European (Windows)",
    "macintosh": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "windows-1250": "Central European (Windows)",
    "iso-8859-2": "Central European (ISO)",
    "windows-1254": "Turkish",
    "windows-1257": "Baltic",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1258": "Vietnamese",
    "cp874": "Thai",
    "gb18030": "Chinese (simplified)",
    "cp950": "Chinese (traditional)",
    "cp932": "Japanese",
    "cp949": "Korean",
}
"""The encodings that are offered, with their labels. Any other character set is accepted too."""

_CHARACTER_SET_PATTERN = re.compile(
    r"utf-(8|16|32)|cp\d|iso8859|mac-|koi8|gb|big5|shift_jis|euc_|tis-|ascii"
)
_UNDECODED_BYTE_PATTERN = re.compile("[\udc80-\udcff]")
_ACCENTED_WORD_PATTERN = re.compile("[A-Za-z][^\0-\x7f]|[^\0-\x7f][A-Za-z]")
_SAMPLE_COUNT = 4
_MAX_SAMPLE_LENGTH = 40
_CHECKED_CELL_COUNT = 500


def validate_encoding(name: str) -> str:
    """Return Python's name for a character set. Raise `DocumentError` for any other codec."""
    with suppress(LookupError, ValueError):
        if _CHARACTER_SET_PATTERN.match(codec_name := codecs.lookup(name).name):
            return codec_name
    raise DocumentError(f"{name[:40]!r} is not an encoding. Use one of: {', '.join(ENCODINGS)}.")


def decode_table(
    data: bytes, encoding: str, score_header: HeaderScorer | None
) -> tuple[str, Layout]:
    """Return the decoded text of `data`, and a `Layout` with its encoding fields set.

    A legacy `encoding` applies only if `data` is not Unicode, so one value can serve many files.
    """
    has_utf16_bom = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    unicode_encoding = "utf-16" if has_utf16_bom else "utf-8"
    if encoding and validate_encoding(encoding).startswith(("utf-16", "utf-32")):
        unicode_encoding = encoding
    try:
        return data.decode(unicode_encoding).removeprefix("\ufeff"), Layout()
    except UnicodeError as error:
        if unicode_encoding != "utf-8":
            message = f"This file is not valid {unicode_encoding}. Save it again as UTF-8."
            raise DocumentError(message) from error

    grid = parse_grid(data.decode("utf-8-sig", "surrogateescape"), score_header)
    undecoded_rows = _find_undecoded_rows(grid, has_bom=data.startswith(codecs.BOM_UTF8))
    cells = (
        cell
        for row in undecoded_rows.values()
        for cell in row
        if _UNDECODED_BYTE_PATTERN.search(cell)
    )
    layout = Layout(encoding_samples=_build_samples(islice(cells, _CHECKED_CELL_COUNT)))
    summary = (
        f"This table isn't saved as Unicode, so the letters in row {min(undecoded_rows)} can "
        "be read in several ways. Choose the encoding in which they look right."
    )
    if encoding:
        try:
            layout.encoding = encoding
            return data.decode(encoding), layout
        except UnicodeError:
            layout.encoding = ""
            summary = f"This table is not in {encoding}. Choose another encoding."
    sample_lines = (
        f"{name}: {', '.join(cells)}" for name, cells in layout.encoding_samples.items()
    )
    alternatives = "Set `encoding` (--encoding) to one of these, or save the table as UTF-8.\n"
    raise ChoiceRequiredError(summary, alternatives + "\n".join(sample_lines), "encoding", layout)


def _find_undecoded_rows(grid: Grid, *, has_bom: bool) -> dict[int, list[str]]:
    """Return the rows that are not UTF-8, by number. Raise if other non-ASCII text is UTF-8."""
    undecoded_rows, utf8_row_numbers, is_mixed = {}, [], has_bom
    for row_number, row in enumerate(grid, start=1):
        for cell in row:
            if cell.isascii():
                continue
            if _UNDECODED_BYTE_PATTERN.search(cell):
                undecoded_rows[row_number] = list(row)
            else:
                utf8_row_numbers.append(row_number)
                # A short cell in a double-byte encoding may be valid UTF-8 by accident.
                is_mixed = is_mixed or bool(_ACCENTED_WORD_PATTERN.search(cell))
    if not undecoded_rows:
        raise DocumentError("This file's separator is not valid UTF-8. Save it again as UTF-8.")
    if is_mixed or len(utf8_row_numbers) >= len(undecoded_rows):
        utf8_location = (
            f"row {utf8_row_numbers[0]}" if utf8_row_numbers else "the start of the file"
        )
        raise DocumentError(
            f"This table mixes encodings: {utf8_location} is in UTF-8, "
            f"but row {min(undecoded_rows)} is not. "
            "Retype the accents and quotation marks that look wrong, and save it as UTF-8."
        )
    return undecoded_rows


def _build_samples(cells: Iterable[str]) -> dict[str, list[str]]:
    """Return a sample of `cells` decoded in each valid encoding, with short cells first."""
    cells = sorted(cells, key=lambda cell: len(cell) > _MAX_SAMPLE_LENGTH)
    fragments: list[bytes] = []
    sampled_bytes: set[str] = set()
    for cell in cells:
        for fragment in [cell] if len(cell) <= _MAX_SAMPLE_LENGTH else cell[:5_000].split(" "):
            undecoded_bytes = set(_UNDECODED_BYTE_PATTERN.findall(fragment))
            if len(fragments) < _SAMPLE_COUNT and not undecoded_bytes <= sampled_bytes:
                fragments.append(fragment.encode("utf-8", "surrogateescape"))
                sampled_bytes |= undecoded_bytes
    content = "\n".join(cells).encode("utf-8", "surrogateescape")
    samples = {}
    for encoding in ENCODINGS:
        with suppress(UnicodeError):
            content.decode(encoding)
            samples[encoding] = [
                _format_sample(encoded_fragment.decode(encoding)) for encoded_fragment in fragments
            ]
    return samples


def _format_sample(text: str) -> str:
    text = " ".join(text.split())[:_MAX_SAMPLE_LENGTH]
    return "".join(char if char.isprintable() else "\ufffd" for char in text)
