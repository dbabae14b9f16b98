"""Converts the documents of one uploaded file, which may be a zip, to import items."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import PurePosixPath

from grading.core.exceptions import ServiceError
from grading.core.strings import sanitize_text
from grading.imports.author_identifiers import (
    MAX_LABEL_LENGTH,
    AuthorIdentifiers,
    extract_author_identifiers,
)
from grading.imports.blackboard import Receipt, parse_receipt
from grading.imports.models import ImportItem
from grading.submissions.uploads import extract_essay_text
from scorer.documents import ArchiveMember, is_receipt_path, is_table, parse_lms_path, read_document
from scorer.errors import DocumentError
from scorer.text import count_words

__all__ = ["MAX_LABEL_LENGTH", "DocumentReader", "build_essay_item", "build_unreadable_item"]

LINK_NOTE = "The student submitted a link. Ask them for the essay itself."
RECEIPT_NOTE = "This is Blackboard's receipt for an attempt. No typed essay was found in it."

_INDEX_FILENAMES = {"brightspace": "index.html", "openedx": "submissions.csv"}
_HTML_TAG = re.compile(r"<(?:p|div|br|span|pre|h\d)[\s/>]", re.IGNORECASE)


class DocumentReader:
    """Reads the members of one uploaded file."""

    def __init__(self, members: Sequence[ArchiveMember]) -> None:
        self._lms_paths = {
            member.name: lms_path for member in members if (lms_path := parse_lms_path(member.name))
        }
        self._receipts = {
            member.name: receipt for member in members if (receipt := _read_receipt(member))
        }
        lms_names = {lms_path.owner.lms for lms_path in self._lms_paths.values()}
        self._index_filenames = {_INDEX_FILENAMES.get(lms) for lms in lms_names}
        self._receipts_with_attachments = {
            f"{lms_path.prefix}.txt"
            for path, lms_path in self._lms_paths.items()
            if path not in self._receipts
        }
        self.members = [member for member in members if not self._is_metadata(member.name)]
        """The members that the import lists."""

    def is_essay_table(self, member: ArchiveMember) -> bool:
        """Return whether `member` is a table of essays.

        A table with an LMS file name is a student's attachment.
        """
        return is_table(member.name) and not extract_author_identifiers(member.name).from_lms

    def read_item(self, member: ArchiveMember) -> ImportItem:
        path, lms_path = sanitize_text(member.name), self._lms_paths.get(member.name)
        identifiers = extract_author_identifiers(path)
        receipt = lms_path and self._receipts.get(f"{lms_path.prefix}.txt")
        if lms_path and receipt and _describes_path(receipt, lms_path.owner.username):
            identifiers = replace(
                identifiers,
                name=sanitize_text(receipt.name),
                username=sanitize_text(receipt.username),
            )
        try:
            document = self._extract_document(member)
            import_item = build_essay_item(
                path, extract_essay_text(document.data, sanitize_text(document.name)), identifiers
            )
        except ServiceError as error:
            import_item = build_unreadable_item(path, str(error))
            import_item.clues = asdict(
                identifiers
            )  # Erasing a student finds their unreadable files by these.
            return import_item
        import_item.is_late = bool(lms_path and lms_path.owner.late)
        import_item.filename = sanitize_text(PurePosixPath(document.name).name[-MAX_LABEL_LENGTH:])
        import_item.data = document.data
        return import_item

    def _is_metadata(self, path: str) -> bool:
        """Return whether `path` is an LMS index file, or a receipt that only lists attachments."""
        if receipt := self._receipts.get(path):
            return not receipt.submission and path in self._receipts_with_attachments
        return path not in self._lms_paths and PurePosixPath(path).name in self._index_filenames

    def _extract_document(self, member: ArchiveMember) -> ArchiveMember:
        """Return `member`, or its inline submission if it is a receipt.

        Raises `ServiceError` for a link or an empty receipt.
        """
        lms_path = self._lms_paths.get(member.name)
        if lms_path and lms_path.owner.lms == "canvas" and lms_path.prefix.endswith("_link.html"):
            raise ServiceError(LINK_NOTE, code="unreadable")
        if (receipt := self._receipts.get(member.name)) is None:
            return member
        if not receipt.submission:
            raise ServiceError(RECEIPT_NOTE, code="unreadable")
        suffix = ".html" if _HTML_TAG.search(receipt.submission) else ".txt"
        return ArchiveMember(member.name.removesuffix(".txt") + suffix, receipt.submission.encode())


def build_essay_item(location: str, text: str, identifiers: AuthorIdentifiers) -> ImportItem:
    return ImportItem(
        place=location, text=text, word_count=count_words(text), clues=asdict(identifiers)
    )


def build_unreadable_item(location: str, note: str) -> ImportItem:
    return ImportItem(
        place=sanitize_text(location), state=ImportItem.State.UNREADABLE, note=sanitize_text(note)
    )


def _read_receipt(member: ArchiveMember) -> Receipt | None:
    if not is_receipt_path(member.name):
        return None
    try:
        return parse_receipt(read_document(member.data, member.name))
    except DocumentError:
        return None  # `read_item` reports the error.


def _describes_path(receipt: Receipt, path_username: str) -> bool:
    """Return whether `path_username`, which may start with part of a title, ends with
    `receipt.username`.
    """
    return bool(receipt.username) and f"_{path_username}".endswith(f"_{receipt.username}")
