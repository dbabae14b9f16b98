"""Extracts a zip of essays."""

import io
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from scorer.documents.limits import (
    MAX_ARCHIVE_BYTES,
    MAX_UNPACKED_BYTES,
    MAX_ZIP_DEPTH,
    check_size,
)
from scorer.documents.lms_names import Owner, is_receipt_path, owner_hint
from scorer.documents.zip_limits import (
    check_directory_size,
    check_members,
    get_directory_size,
    open_zip,
    read_member,
)
from scorer.errors import DocumentError

__all__ = ["ArchiveMember", "Owner", "is_archive", "is_system_file", "owner_hint", "read_archive"]

_SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "icon\r"})
_UTF8_FLAG = 0x800


@dataclass(frozen=True)
class ArchiveMember:
    name: str
    """The path inside the zip, with forward slashes. Untrusted: never use it as a file path."""
    data: bytes = field(repr=False)


def is_system_file(name: str) -> bool:
    """Return whether path `name` is a hidden, lock or system file, or is in a hidden directory."""
    return any(
        component.lower() in _SYSTEM_NAMES
        or (component.startswith((".", "~$")) and component != "..")
        for component in PurePosixPath(name).parts
    )


def is_archive(filename: str) -> bool:
    return filename.lower().endswith(".zip")


def read_archive(data: bytes, filename: str) -> list[ArchiveMember]:
    """Return the files in zip `data`, including those of nested zips, sorted by name."""
    check_size(len(data), MAX_ARCHIVE_BYTES)
    members = list(_Extractor().extract_members(data, prefix="", depth=1))
    if not members:
        raise DocumentError(f"{PurePosixPath(filename).name} holds no files. Zip the essays again.")
    return sorted(members, key=lambda member: member.name)


class _Extractor:
    """Applies each limit to the total of a zip and its nested zips."""

    def __init__(self) -> None:
        self.directory_size = 0
        self.unpacked_size = 0
        self.file_count = 0

    def extract_members(self, data: bytes, prefix: str, depth: int) -> Iterator[ArchiveMember]:
        directory_size = self.directory_size + get_directory_size(io.BytesIO(data))
        check_directory_size(directory_size)
        self.directory_size = directory_size
        with open_zip(data, counts_entries=False) as archive:
            entries = ((_decode_name(info), info) for info in archive.infolist())
            files = [
                (name, info)
                for name, info in entries
                if not name.endswith("/") and not is_system_file(name)
            ]
            # Blackboard adds a receipt to each essay, so receipts are counted separately.
            check_members(len(files) // 2)
            receipt_count = sum(is_receipt_path(name) for name, _ in files)
            file_count = self.file_count + max(receipt_count, len(files) - receipt_count)
            unpacked_size = self.unpacked_size + sum(info.file_size for _, info in files)
            check_members(file_count)
            check_size(unpacked_size, MAX_UNPACKED_BYTES, is_unpacked=True)
            self.file_count, self.unpacked_size = file_count, unpacked_size
            for name, info in files:
                member = ArchiveMember(
                    prefix + name, read_member(archive, info, MAX_UNPACKED_BYTES)
                )
                yield from self._expand_member(member, depth)

    def _expand_member(self, member: ArchiveMember, depth: int) -> list[ArchiveMember]:
        # An invalid nested zip stays a member, so that it fails alone when it is read.
        if is_archive(member.name) and depth < MAX_ZIP_DEPTH:
            with suppress(DocumentError):
                return list(self.extract_members(member.data, member.name + "/", depth + 1))
        return [member]


def _decode_name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_FLAG:
        # macOS writes UTF-8 names without setting the flag that says so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name.replace("\\", "/"))
