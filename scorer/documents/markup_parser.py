"""Extracts text from XML or HTML during parsing, without building a tree."""

from collections.abc import Mapping

from lxml import etree

from scorer.documents.limits import check_nesting
from scorer.documents.magic_bytes import CORRUPT_FILE_MESSAGE
from scorer.errors import DocumentError

Attributes = Mapping[str, str]


class TextExtractor:
    """An lxml parser target.

    Its hooks receive names without namespaces, and omit skipped elements.
    """

    def __init__(self) -> None:
        self.fragments: list[str] = []
        self.path: list[str] = []
        """The names of the open elements, innermost last."""
        self._skipped_depth = 0

    def should_skip(self, name: str, attributes: Attributes) -> bool:
        return False

    def handle_start(self, name: str, attributes: Attributes) -> None:
        """Handle element `name` after it is pushed onto `path`."""

    def handle_end(self, name: str) -> None:
        """Handle element `name` after it is popped from `path`."""

    def handle_text(self, text: str) -> None:
        """Handle one chunk of the current element's text."""

    def start(self, tag: str, attributes: Attributes) -> None:
        check_nesting(len(self.path) + self._skipped_depth + 1)
        name = _strip_namespace(tag)
        attributes = {_strip_namespace(key): value for key, value in attributes.items()}
        if self._skipped_depth or self.should_skip(name, attributes):
            self._skipped_depth += 1
        else:
            self.path.append(name)
            self.handle_start(name, attributes)

    def end(self, tag: str) -> None:
        if self._skipped_depth:
            self._skipped_depth -= 1
        elif self.path:
            self.handle_end(self.path.pop())

    def data(self, text: str) -> None:
        if self.path and not self._skipped_depth:
            self.handle_text(text)

    def close(self) -> str:
        return "".join(self.fragments)


def _strip_namespace(name: str) -> str:
    return name.rpartition("}")[2]


def extract_xml_text(xml: bytes, extractor: TextExtractor) -> str:
    parser = etree.XMLParser(target=extractor, resolve_entities=False)
    try:
        etree.fromstring(xml, parser)
    except etree.XMLSyntaxError as error:
        raise DocumentError(CORRUPT_FILE_MESSAGE) from error
    return extractor.close()


def extract_html_text(html: str, extractor: TextExtractor) -> str:
    # `html` is already decoded, so the encoding that it declares no longer applies.
    parser = etree.HTMLParser(target=extractor, encoding="utf-8", huge_tree=True)
    if html.strip():
        etree.fromstring(html.encode(), parser)
    return extractor.close()
