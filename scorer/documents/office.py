"""Extracts the body text of a docx or an odt, with tracked changes accepted."""

import re
import zipfile

from scorer.documents.limits import MAX_MARKUP_BYTES
from scorer.documents.magic_bytes import ENCRYPTED_FILE_MESSAGE
from scorer.documents.markup_parser import Attributes, TextExtractor, extract_xml_text
from scorer.documents.superscripts import delimit_superscript
from scorer.documents.zip_limits import open_zip, read_member
from scorer.errors import DocumentError

_DOCX_BODY_PATTERN = re.compile(r"word/document\d*\.xml")  # Word for the web numbers it.
_SUPERSCRIPT_POSITION_PATTERN = re.compile(r"super|[1-9]")  # Or a positive percentage.


def read_office(data: bytes, *, hint: str) -> str:
    with open_zip(data) as archive:
        names = archive.namelist()
        if body_member_name := next(filter(_DOCX_BODY_PATTERN.fullmatch, names), None):
            return extract_xml_text(_read_part(archive, body_member_name), _DocxExtractor())
        if "mimetype" in names and b"opendocument.text" in _read_part(archive, "mimetype"):
            if b"encryption-data" in _read_part(archive, "META-INF/manifest.xml"):
                raise DocumentError(ENCRYPTED_FILE_MESSAGE)
            return extract_xml_text(_read_part(archive, "content.xml"), _OdtExtractor())
    if "Index/Document.iwa" in names:
        raise DocumentError(f"This is an Apple Pages document. {hint}")
    raise DocumentError(f"This is a zip, a spreadsheet or slides rather than one essay. {hint}")


def _read_part(archive: zipfile.ZipFile, name: str) -> bytes:
    return read_member(archive, archive.getinfo(name), MAX_MARKUP_BYTES)


class _DocxExtractor(TextExtractor):
    # Fallback repeats a text box for older programs; the *Change elements hold former formatting.
    SKIPPED_TAGS = frozenset({"del", "moveFrom", "Fallback", "rt", "pPrChange", "rPrChange"})
    CHARACTERS_BY_TAG = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
    SUPERSCRIPT_VALUES = frozenset({"superscript", "FootnoteReference", "EndnoteReference"})

    def __init__(self) -> None:
        super().__init__()
        self.is_hidden = False
        self.is_superscript = False
        self.joins_next_paragraph = False

    def should_skip(self, name: str, attributes: Attributes) -> bool:
        if name in ("del", "moveFrom") and self.path[-2:] == ["pPr", "rPr"]:
            self.joins_next_paragraph = True
        return name in self.SKIPPED_TAGS

    def handle_start(self, name: str, attributes: Attributes) -> None:
        if name == "r":
            self.is_hidden = self.is_superscript = False
        elif name in ("footnoteReference", "endnoteReference"):
            # The rest of the run is the note's custom label.
            self.is_hidden |= attributes.get("customMarkFollows") in ("1", "true", "on")
        elif name in ("vertAlign", "rStyle") and self.path[-3:-1] == ["r", "rPr"]:
            self.is_superscript = attributes.get("val") in self.SUPERSCRIPT_VALUES
        elif name == "vanish" and self.path[-3:-1] == ["r", "rPr"]:
            self.is_hidden = attributes.get("val") not in ("0", "false", "off")
        elif name == "framePr" and attributes.get("dropCap") in ("drop", "margin"):
            # A drop cap is stored as a paragraph of its own, before the rest of its word.
            self.joins_next_paragraph = True
        elif name == "txbxContent":
            self.fragments.append("\n")
        elif name in self.CHARACTERS_BY_TAG and self.path[-2:-1] == ["r"] and not self.is_hidden:
            self.fragments.append(self.CHARACTERS_BY_TAG[name])

    def handle_end(self, name: str) -> None:
        if name == "p":
            self.fragments.append("" if self.joins_next_paragraph else "\n")
            self.joins_next_paragraph = False

    def handle_text(self, text: str) -> None:
        if self.path[-1] == "t" and not self.is_hidden:
            self.fragments.append(delimit_superscript(text) if self.is_superscript else text)


class _OdtExtractor(TextExtractor):
    # Deleted text is kept under tracked-changes, apart from the paragraphs it was cut from.
    SKIPPED_TAGS = frozenset(
        {"tracked-changes", "annotation", "note", "ruby-text", "number", "image", "desc"}
    )
    CHARACTERS_BY_TAG = {"p": "\n", "h": "\n", "line-break": "\n", "tab": "\t"}

    def __init__(self) -> None:
        super().__init__()
        self.style_name = ""
        """The style whose definition is being parsed."""
        self.superscript_styles: set[str] = set()
        self.span_styles: list[str] = []

    def should_skip(self, name: str, attributes: Attributes) -> bool:
        return name in self.SKIPPED_TAGS or (name == "title" and self.path[-1:] == ["frame"])

    def handle_start(self, name: str, attributes: Attributes) -> None:
        if name == "style":
            self.style_name = attributes.get("name", "")
        elif name == "text-properties" and _SUPERSCRIPT_POSITION_PATTERN.match(
            attributes.get("text-position", "")
        ):
            self.superscript_styles.add(self.style_name)
        elif name == "span":
            self.span_styles.append(attributes.get("style-name", ""))
        self.fragments.append(" " if name == "s" else self.CHARACTERS_BY_TAG.get(name, ""))

    def handle_end(self, name: str) -> None:
        if name in ("p", "h"):
            self.fragments.append("\n")
        elif name == "span":
            self.span_styles.pop()

    def handle_text(self, text: str) -> None:
        if "p" in self.path or "h" in self.path:
            text = re.sub(r"[ \t\r\n]+", " ", text)
            is_superscript = not self.superscript_styles.isdisjoint(self.span_styles)
            self.fragments.append(delimit_superscript(text) if is_superscript else text)
