"""Selects a document's parser by file signature, since users rename files, and then by suffix."""

import re
from pathlib import PurePosixPath

from scorer.documents.isolation import parse_in_subprocess
from scorer.documents.limits import MAX_FILE_BYTES, check_size
from scorer.documents.magic_bytes import (
    CORRUPT_FILE_MESSAGE,
    OLE_SIGNATURE,
    ZIP_SIGNATURE,
    has_stream,
    reject_unsupported_file,
)
from scorer.documents.plain_text import decode_text, normalize_paragraphs
from scorer.documents.superscripts import resolve_superscripts
from scorer.errors import DocumentError
lazy from scorer.documents.html_markdown import read_html, read_markdown
lazy from scorer.documents.office import read_office
lazy from scorer.documents.pdf import read_pdf
lazy from scorer.documents.rtf import read_rtf

DOCUMENT_SUFFIXES = (".txt", ".md", ".docx", ".odt", ".rtf", ".pdf", ".html", ".htm")

_FORMAT_HINT = "Save or export the essay as .docx, .odt, .rtf, .pdf or .txt."
_HTML_SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?\s*+<(!doctype html|html)", re.IGNORECASE)
_FILE_TYPE_SUFFIX = re.compile(r"\.(?!v\d+$)([a-z][a-z0-9]{0,3}|[mx]html|ipynb|markdown)")
"""Excludes the endings of names such as "Essay v1.2 final", "essay.v2" and "maria.lopez"."""
_PDF_SIGNATURE, _RTF_SIGNATURE = b"%PDF-", b"{\\rtf"


def read_document(data: bytes, filename: str) -> str:
    """Return the text of file `data`: plain text unchanged, other formats as paragraphs."""
    check_size(len(data), MAX_FILE_BYTES)
    reject_unsupported_file(data, filename, hint=_FORMAT_HINT)
    suffix = PurePosixPath(filename).suffix.lower()
    if not _FILE_TYPE_SUFFIX.fullmatch(suffix):
        suffix = ""
    text = decode_text(data) if _is_plain_text(data, suffix) else parse_in_subprocess(data, suffix)
    if not text.strip():
        raise DocumentError("This file holds no text. Text in pictures can't be read.")
    return text


def parse_document(data: bytes, suffix: str) -> str:
    """Parse a formatted document in the current process, with no time or memory limit."""
    return normalize_paragraphs(resolve_superscripts(_extract_text(data, suffix)))


def _is_plain_text(data: bytes, suffix: str) -> bool:
    if data.startswith((ZIP_SIGNATURE, OLE_SIGNATURE, _PDF_SIGNATURE, _RTF_SIGNATURE)):
        return False
    return suffix in (".txt", ".text") or not (suffix or _HTML_SIGNATURE.match(data))


def _extract_text(data: bytes, suffix: str) -> str:
    if data.startswith(ZIP_SIGNATURE):
        return read_office(data, hint=_FORMAT_HINT)
    if data.startswith(_PDF_SIGNATURE) or (suffix == ".pdf" and _PDF_SIGNATURE in data[:1024]):
        return read_pdf(data)
    if data.startswith(_RTF_SIGNATURE):
        return read_rtf(data)
    if data.startswith(OLE_SIGNATURE) and (suffix == ".doc" or has_stream(data, "WordDocument")):
        raise DocumentError(f"This is an old Word document (.doc). {_FORMAT_HINT}")
    if suffix in (".docx", ".odt", ".rtf", ".pdf"):
        raise DocumentError(CORRUPT_FILE_MESSAGE)
    if suffix in (".html", ".htm") or (suffix in ("", ".doc") and _HTML_SIGNATURE.match(data)):
        return read_html(decode_text(data))
    if suffix == ".md":
        return read_markdown(data)
    file_type = f"A {suffix} file" if suffix else "This file"
    raise DocumentError(f"{file_type} can't be read as an essay. {_FORMAT_HINT}")
