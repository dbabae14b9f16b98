import pytest

from scorer.marks.edit_tags import KEEP, tag_words
from scorer.text import normalize_text


@pytest.mark.parametrize(
    ("prefix", "original", "replacement", "suffix", "expected"),
    [
        ("She ", "eat", "eats", " well.", {"eat": "FORM:VBZ"}),
        ("She ", "walk", "walks", " home.", {"walk": "FORM:NNS"}),
        ("We ", "", "the ", "dog", {"dog": "INSERT:the"}),
        ("However", "", ",", " we left", {"we": "INSERT:,"}),
        ("We left", "", ".", "", {"\n": "INSERT:."}),
        ("Go to", " the", "", " bed", {"the": "DELETE"}),
        ("😀\r\n\r\nIt is ", "in", "on", " Monday", {"in": "REPLACE:on"}),
        ("A ", "beutiful", "beautiful", " day", {"beutiful": "SPELL"}),
        ("Then ", "i", "I", " left", {"i": "UPPER"}),
        ("It rained", ", we", ". We", " left", {",": "RUN_ON", "we": "RUN_ON"}),
        ("I ", "go always", "always go", ".", {"go": "ORDER", "always": "ORDER"}),
        ("A ", "thing", None, ".", {"thing": "PHRASE"}),
        ("Two", "  ", " ", "spaces", {}),
    ],
)
def test_tag_words_tags_only_edited_words(prefix, original, replacement, suffix, expected):
    text = normalize_text(prefix + original + suffix)
    tags = tag_words(text, [(len(prefix), len(prefix + original), replacement)])
    assert {
        word: tag for word, tag in zip(text.words, tags, strict=True) if tag != KEEP
    } == expected
