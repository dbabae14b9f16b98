"""Size-limited reading of zip containers: archives, docx, odt and xlsx."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from scorer.documents.limits import MAX_MEMBERS, MB, check_size
from scorer.documents.magic_bytes import CORRUPT_FILE_MESSAGE, ENCRYPTED_FILE_MESSAGE
from scorer.errors import DocumentError

MAX_DIRECTORY_BYTES = 8 * MB
"""The central directory's limit: enough for `MAX_MEMBERS` files with macOS metadata."""


@contextmanager
def open_zip(data: bytes | IO[bytes], *, counts_entries: bool = True) -> Iterator[zipfile.ZipFile]:
    """Open `data`. Corruption raises `DocumentError`, even if it shows only in the caller's block.

    A caller that passes `counts_entries=False` calls `check_members` for the entries that it reads.
    """
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    check_directory_size(get_directory_size(file))
    try:
        with zipfile.ZipFile(file) as archive:
            if counts_entries:
                check_members(len(archive.infolist()))
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        NotImplementedError,
        OverflowError,
        ValueError,
    ) as error:
        raise DocumentError(CORRUPT_FILE_MESSAGE) from error


def get_directory_size(file: IO[bytes]) -> int:
    """Return the size in bytes of the central directory that `ZipFile(file)` would parse."""
    # ZipFile parses every entry in its constructor, and has no public way to get this first.
    try:
        end_record = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    except (zipfile.BadZipFile, OSError, OverflowError, ValueError) as error:
        raise DocumentError(CORRUPT_FILE_MESSAGE) from error
    return end_record[zipfile._ECD_SIZE] if end_record else 0  # type: ignore[attr-defined]


def check_directory_size(size: int) -> None:
    if size > MAX_DIRECTORY_BYTES:
        raise DocumentError(
            f"This zip lists too many files and folders. The limit is {MAX_MEMBERS:,} files. "
            "Split it into parts."
        )


def check_members(count: int) -> None:
    if count > MAX_MEMBERS:
        raise DocumentError(
            f"This zip holds more than the limit of {MAX_MEMBERS:,} files. Split it into parts."
        )


def check_member(info: zipfile.ZipInfo) -> None:
    if info.flag_bits & 1:
        raise DocumentError(ENCRYPTED_FILE_MESSAGE)
    # zipfile bounds the output of these two methods only.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DocumentError(
            "This zip uses an unusual kind of compression. Zip it again with Deflate."
        )


def read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, limit: int) -> bytes:
    check_member(info)
    check_size(info.file_size, limit, is_unpacked=True)
    with archive.open(info) as member:
        return member.read(info.file_size + 1)
