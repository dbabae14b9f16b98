"""File type detection by magic bytes, and error messages for unsupported types."""

import re
from pathlib import PurePosixPath

from scorer.errors import DocumentError

ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
"""The container format of legacy Office files, and of password-protected modern ones."""

CORRUPT_FILE_MESSAGE = "This file is damaged or incomplete. Save or download it again."
ENCRYPTED_FILE_MESSAGE = "This file is locked with a password. Save a copy without one."

_IMAGE_SIGNATURE_PATTERN = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|\0...ftyp(hei|mif|avi)", re.DOTALL
)
_UNSUPPORTED_TYPES = {
    ".pages": "an Apple Pages document",
    ".numbers": "an Apple Numbers spreadsheet",
    ".ods": "an OpenDocument spreadsheet",
    ".gdoc": "a shortcut to Google Docs, with no text in it",
    ".gsheet": "a shortcut to Google Sheets, with no table in it",
    ".url": "a link, with no text in it",
    ".webloc": "a link, with no text in it",
    ".lnk": "a Windows shortcut, with no text in it",
}


def reject_unsupported_file(data: bytes, filename: str, *, hint: str) -> None:
    """Raise `DocumentError` if `data` is empty, an image, encrypted or a known unsupported type."""
    if not data:
        raise DocumentError("This file is empty. Save or download it again.")
    if _IMAGE_SIGNATURE_PATTERN.match(data):
        raise DocumentError(f"This is an image, and text in pictures can't be read. {hint}")
    if data.startswith(OLE_SIGNATURE) and has_stream(data, "EncryptedPackage"):
        raise DocumentError(ENCRYPTED_FILE_MESSAGE)
    if description := _UNSUPPORTED_TYPES.get(PurePosixPath(filename).suffix.lower()):
        raise DocumentError(f"This is {description}. {hint}")


def has_stream(data: bytes, name: str) -> bool:
    """Return whether an OLE container's directory lists `name`."""
    return name.encode("utf-16-le") in data
