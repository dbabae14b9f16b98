import random
import subprocess
import sys
from contextlib import suppress

import pytest

from scorer.documents import MAX_FILE_BYTES, read_document
from scorer.documents.limits import MAX_MARKUP_BYTES
from scorer.documents.magic_bytes import OLE_SIGNATURE
from scorer.errors import DocumentError

FORMATTED_FILES = ["tracked.docx", "tracked.odt", "tracked.rtf", "exported.html"]


@pytest.fixture
def docx_factory(zip_factory):
    def build_docx(body):
        xml = f'<document xmlns="urn:word"><body>{body}</body></document>'
        return zip_factory({"word/document.xml": xml})

    return build_docx


@pytest.mark.parametrize("name", FORMATTED_FILES)
def test_read_document_accepts_tracked_changes_and_omits_annotations(name, file_loader, essay_text):
    assert read_document(file_loader(name), name) == essay_text


@pytest.mark.parametrize("name", ["essay.doc", "ESSAY.PDF", "essay"])
def test_read_document_signature_overrides_suffix(name, file_loader, essay_text):
    assert read_document(file_loader("tracked.docx"), name) == essay_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["  It’s a café.\r\n\r\nNext\n", "“x” — y…", "I don´t know´s é"])
def test_read_document_plain_text_is_unchanged(text, encoding):
    assert read_document(text.encode(encoding), "essay.txt") == text


def test_read_document_markdown_strips_markup_and_keeps_indented_text():
    markdown = b"# Title\n\n    A **bold** [link](https://example.org).\nIs 1 <b 2?"
    assert read_document(markdown, "a.md") == "Title\n\nA bold link.\n\nIs 1 <b 2?"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p><moveFrom><r><t>x</t></r></moveFrom><moveTo><r><t>a</t></r></moveTo></p>", "a"),
        ("<p><r><rPr><vanish/></rPr><t>x</t></r><r><t>a</t></r></p>", "a"),
        ("<p><pPr><rPr><vanish/></rPr></pPr><r><t>a</t></r></p>", "a"),
        ("<p><r><t>a</t><noBreakHyphen/><t>b</t><br/><t>oﬃce</t></r></p>", "a-b\n\noffice"),
        ("<p><r><instrText>HYPERLINK</instrText><t>a</t></r></p>", "a"),
        ("<p><Choice><t>a</t></Choice><Fallback><t>a</t></Fallback></p>", "a"),
        ("<tbl><tr><tc><p><t>a</t></p></tc><tc><p><t>b</t></p></tc></tr></tbl>", "a\n\nb"),
    ],
)
def test_read_document_docx_markup_returns_visible_text(body, text, docx_factory):
    assert read_document(docx_factory(body), "a.docx") == text


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (rb"caf\'e9 \ldblquote a\rdblquote\par b", "café “a”\n\nb"),
        (rb"\u233?\uc0\u233 x\uc1\u-10179\'3f\u-8704\'3f", "ééx😀"),
        (rb"{\fonttbl{\f1\fcharset204 Arial;}}a {\f1\'e4\'e0}", "a да"),
        (rb"a\deleted x\deleted0 b{\v x}{\pict\bin2 }}}c", "abc"),
        (b"a\\\nb", "a\n\nb"),
    ],
)
def test_read_document_rtf_markup_returns_visible_text(body, text):
    assert read_document(rb"{\rtf1\ansi " + body + b"}", "a.rtf") == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>a <del>x</del>\n <ins>b</ins><p>c&amp;d<br>e", "a b\n\nc&d\n\ne"),
        ("<script>x</script><nav>x</nav><p hidden>x</p><p style='display: none'>x</p>a", "a"),
        ("<meta charset=windows-1252><p>café", "café"),
        ('<p>a<a href="#cmnt1">[a]</a></p><div><a href="#cmnt_ref1">[a]</a>x</div>', "a"),
        ('<h1>Task: Student</h1><div style="width: 600px; margin: 20px auto;"><p>a</div>', "a"),
    ],
)
def test_read_document_html_markup_returns_visible_text(html, text):
    assert read_document(html.encode(), "a.html") == text


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"", "a.docx", "empty"),
        (b" \n", "a.txt", "no text"),
        (b"\x89PNG\r\n", "a.pdf", "image"),
        (b"{}", "a.gdoc", "shortcut to Google Docs"),
        (b"PK\x03\x04", "a.pages", "Apple Pages"),
        (OLE_SIGNATURE + "EncryptedPackage".encode("utf-16-le"), "a.docx", "password"),
        (b"a\0b\0c\0", "a.txt", "UTF-8"),
        (b"words", "a.mp3", r"\.mp3"),
        (b'<meta http-equiv="Refresh" content="0; url=https://example.org">', "a.html", "link"),
        pytest.param(b"a" * (MAX_FILE_BYTES + 1), "a.txt", "10 MB", id="large"),
        pytest.param(b"{\\rtf1" + b"{" * 300, "a.rtf", "nested", id="deep-rtf"),
        pytest.param(b"<div>" * 300, "a.html", "nested", id="deep-html"),
    ],
)
def test_read_document_invalid_input_raises(data, name, message):
    with pytest.raises(DocumentError, match=message):
        read_document(data, name)


@pytest.mark.parametrize(
    ("name", "message"),
    [("old.doc", "old Word"), ("locked.pdf", "password"), ("marks.xlsx", "spreadsheet")],
)
def test_read_document_unsupported_fixture_raises(name, message, file_loader):
    with pytest.raises(DocumentError, match=message):
        read_document(file_loader(name), name)


def test_read_document_encrypted_odt_raises(file_editor):
    data = file_editor("tracked.odt", "META-INF/manifest.xml", b"</m", b"<encryption-data/></m")
    with pytest.raises(DocumentError, match="password"):
        read_document(data, "a.odt")


def test_read_document_oversized_markup_raises(docx_factory):
    with pytest.raises(DocumentError, match="unpacks to more"):
        read_document(docx_factory(" " * MAX_MARKUP_BYTES), "a.docx")


def test_read_document_external_entity_is_not_resolved(zip_factory, tmp_path):
    external_file = tmp_path / "other.txt"
    external_file.write_text("private")
    xml = f'<!DOCTYPE p [<!ENTITY e SYSTEM "{external_file.as_uri()}">]><p><t>a&e;</t></p>'
    assert read_document(zip_factory({"word/document.xml": xml}), "a.docx") == "a"


@pytest.mark.parametrize("name", ["tracked.docx", "tracked.odt", "tracked.rtf", "spaced.pdf"])
def test_read_document_truncated_file_raises(name, file_loader):
    data = file_loader(name)
    with pytest.raises(DocumentError, match="damaged"):
        read_document(data[: len(data) // 2], name)


@pytest.mark.parametrize("name", [*FORMATTED_FILES, "indented.pdf"])
def test_read_document_fuzzed_bytes_returns_text_or_document_error(name, file_loader):
    rng = random.Random(0)
    for _ in range(40):
        data = bytearray(file_loader(name))
        for _ in range(4):
            data[rng.randrange(len(data))] = rng.randrange(256)
        with suppress(DocumentError):
            assert read_document(bytes(data), name).encode().strip()


def test_documents_import_loads_no_format_library():
    code = "import sys, scorer.documents; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"lxml", "pypdfium2", "python_calamine", "torch", "django"} & set(modules)
