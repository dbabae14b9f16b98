"""Extracts the visible text of HTML or Markdown."""

import re

lazy from markdown_it import MarkdownIt

from scorer.documents.limits import MAX_MARKDOWN_BYTES, check_size
from scorer.documents.markup_parser import Attributes, TextExtractor, extract_html_text
from scorer.documents.plain_text import decode_text
from scorer.documents.superscripts import delimit_superscript
from scorer.errors import DocumentError

_BLOCK_TAG_PATTERN = re.compile(
    "address|article|aside|blockquote|br|caption|center|d[dlt]|div|figcaption|h[1-6r]|header|li"
    "|main|[ou]l|p|pre|section|table|t[dhr]"
)
_SKIPPED_TAG_PATTERN = re.compile(
    "button|del|footer|iframe|nav|noscript|rt|script|style|svg|template|title"
)
# How Word, LibreOffice and Google Docs export comments, footnotes, headers and footers.
_SKIPPED_ATTRIBUTES = {
    "style": re.compile(r"display:\s*none|mso-element:\s*(comment|footnote|endnote|header|footer)"),
    "class": re.compile("msocomanchor|mso(comment|footnote|endnote)reference|sd(foot|end)noteanc"),
    "id": re.compile(r"^sd(foot|end)note\d"),
    "title": re.compile("^(header|footer)$"),
    "href": re.compile(r"^#(cmnt|ftnt)\d"),
}
_GOOGLE_NOTE_PATTERN = re.compile(r"#(cmnt|ftnt)_ref\d")
_CANVAS_ENTRY_STYLE = "width: 600px; margin: 20px auto;"


def read_html(html: str) -> str:
    return extract_html_text(html, _HtmlExtractor())


def read_markdown(data: bytes) -> str:
    check_size(len(data), MAX_MARKDOWN_BYTES)
    # Students indent paragraphs, and separate them with a single line break.
    markdown = MarkdownIt("commonmark", {"breaks": True, "html": False}).disable("code")
    return read_html(markdown.render(decode_text(data)))


class _HtmlExtractor(TextExtractor):
    def __init__(self) -> None:
        super().__init__()
        self.has_reached_notes = False

    def should_skip(self, name: str, attributes: Attributes) -> bool:
        return bool(
            _SKIPPED_TAG_PATTERN.fullmatch(name)
            or "hidden" in attributes
            or any(
                _SKIPPED_ATTRIBUTES[attribute_name].search(attribute_value.lower())
                for attribute_name, attribute_value in attributes.items()
                if attribute_name in _SKIPPED_ATTRIBUTES
            )
        )

    def handle_start(self, name: str, attributes: Attributes) -> None:
        is_refresh = attributes.get("http-equiv", "").lower() == "refresh"
        if is_refresh and "url" in attributes.get("content", "").lower():
            raise DocumentError("This is a link to another page. Submit the essay's own file.")
        if attributes.get("style", "").startswith(_CANVAS_ENTRY_STYLE):
            # Canvas heads a text entry with the assignment's title and the student's name.
            self.fragments.clear()
        if _GOOGLE_NOTE_PATTERN.match(attributes.get("href", "")):
            self.has_reached_notes = True
        self.handle_end(name)

    def handle_end(self, name: str) -> None:
        if _BLOCK_TAG_PATTERN.fullmatch(name):
            self.fragments.append("\n")

    def handle_text(self, text: str) -> None:
        if not self.has_reached_notes:
            if "pre" not in self.path:
                text = re.sub(r"[ \t\r\n\f]+", " ", text)
            self.fragments.append(delimit_superscript(text) if "sup" in self.path else text)

    def close(self) -> str:
        return re.sub("  +", " ", super().close())
