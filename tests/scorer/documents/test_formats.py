import pytest

from scorer.documents import read_document
from scorer.errors import DocumentError


@pytest.mark.parametrize(
    "filename",
    ["Essay v1.2 final", "Essay v1.2", "essay.v2", "J. Smith essay", "maria.lopez", "5.1.2027"],
)
def test_read_document_dot_without_file_type_reads_text(filename):
    assert read_document(b"An essay.", filename) == "An essay."


@pytest.mark.parametrize("filename", ["essay v1.2.py", "notes.json", "essay.mhtml"])
def test_read_document_unsupported_file_type_is_refused(filename):
    with pytest.raises(DocumentError, match="can't be read as an essay"):
        read_document(b"An essay.", filename)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("in 1962<sup>1</sup> it", "in 1962 it"),
        ("so.<sup>1</sup><sup>2, 3 </sup>It", "so. It"),
        ("10<sup>4</sup> and 10<sup>-3</sup>", "10⁴ and 10⁻³"),
        ("the 20<sup>th</sup> m<sup>2</sup>", "the 20th m2"),
        ("with <sup>14</sup>C and <sup>1</sup>/2", "with 14C and 1/2"),
        ("<p>a<p><sup>1</sup> A typed note", "a\n\n1 A typed note"),
    ],
)
def test_read_document_superscript_leaves_its_base_unchanged(html, expected):
    assert read_document(html.encode(), "essay.html") == expected


def test_read_document_docx_custom_note_label_is_removed(zip_factory):
    note = '<r><footnoteReference customMarkFollows="1"/><t>7</t></r>'
    xml = f"<document><p><r><t>40</t></r>{note}<r><t> chairs</t></r></p></document>"
    assert read_document(zip_factory({"word/document.xml": xml}), "essay.docx") == "40 chairs"


def test_read_document_rtf_drop_cap_joins_its_word():
    rtf = rb"{\rtf1\pard\dropcapli3\dropcapt1{O\par}\pard ur town.\par Next.}"
    assert read_document(rtf, "essay.rtf") == "Our town.\n\nNext."
