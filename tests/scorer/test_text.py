from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorer.text import normalize_text

NORMALIZED_TEXT = 'She said "it\'s a fine café".\nWe left at once.\n'
EDGE_CASE_TEXT = st.text(st.sampled_from(list("ab C.!' \n\r\t\x00é\u0301\u200b\u00a0ﬁ…😀\ud800’´")))


@pytest.mark.parametrize(
    "raw_text",
    [
        'She said "it\'s a fine café".\r\n\r\nWe left at once.',
        "\ufeff  She said “it’s a ﬁne cafe\u0301”.\rWe left at once.\n\n\n",
        'She\u00a0said  "it´s a fi\u00adne café". \n \n\tWe left\u200b at once.',
        'She said "it\'s a\r\nfine café".\u2029We left at оnсе.\x00\ud800',
    ],
)
def test_normalize_typographic_variants_are_equal(raw_text):
    assert normalize_text(raw_text).clean == NORMALIZED_TEXT


def test_normalize_cyrillic_text_is_unchanged():
    assert normalize_text("Привет, мир").clean == "Привет, мир\n"


@given(EDGE_CASE_TEXT | st.text())
def test_locate_any_text_maps_words_to_original(original):
    text = normalize_text(original)
    original_spans = [text.get_original_span(*span) for span in text.spans]
    assert all(0 <= start <= end <= len(original) for start, end in original_spans)
    assert all(
        previous_span[0] <= next_span[0] for previous_span, next_span in pairwise(original_spans)
    )
    for word, (start, end) in zip(text.words, original_spans, strict=True):
        if word.isascii() and word.isalpha() and original.isascii():
            assert normalize_text(original[start:end]).clean == word + "\n"
    sentence_text = "".join(text.clean[start:end] for start, end in text.sentences)
    assert "".join(sentence_text.split()) == "".join(text.clean.split())


def test_locate_returns_code_point_offsets():
    original = "😀\r\n\r\ncafe\u0301  ﬁsh"
    text = normalize_text(original)
    actual = [original[slice(*text.get_original_span(*span))] for span in text.spans]
    assert actual == ["😀", "\r\n\r\n", "cafe\u0301", "ﬁsh", ""]


def test_sentences_do_not_split_at_honorifics_or_decimals():
    text = normalize_text('Dr. Who paid 3.5 dollars.Why? "Wait!" he said\nA title')
    actual = [text.clean[start:end] for start, end in text.sentences]
    assert actual == ["Dr. Who paid 3.5 dollars.", "Why?", '"Wait!"', "he said", "A title"]


def test_is_repeated_flags_only_second_occurrence():
    ngram = "one two three four five six seven eight nine ten eleven twelve."
    text = normalize_text(f"{ngram} Something new. {ngram.upper()} One two three.")
    unique_words = [
        word
        for word, is_repeated in zip(text.words, text.is_repeated, strict=True)
        if not is_repeated
    ]
    assert " ".join(unique_words).replace(" .", ".") == f"{ngram} Something new. One two three. \n"
