"""Converting tags to marks, with stubbed error-head probabilities."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorer.bundles import get_bundled_encoder
from scorer.encoder.pooling import EncoderOutput
from scorer.english.words import parse_word_set
from scorer.marks import KINDS
from scorer.marks.detector import find_marks
from scorer.results import Essay
from scorer.text import normalize_text
from tests.scorer.comments.essays import edge_case_texts

TAGS = get_bundled_encoder().spec.tagger.tags
SPELLING_VARIANTS = parse_word_set(
    "colour color organise organize centre center travelled traveled programme defence grey "
    "favourite favorite neighbourhood neighborhood jewellery analyse"
)


def find_tagged_marks(original, tags_by_word, probability=0.95, **assignment):
    """Return the marks for `original`. `tags_by_word` is keyed by word or word index."""
    text = normalize_text(original)
    probabilities = np.zeros((len(text.words), len(TAGS)), np.float32)
    for index, word in enumerate(text.words):
        if tag := tags_by_word.get(word) or tags_by_word.get(index):
            probabilities[index, TAGS.index(tag)] = probability
    probabilities[:, 0] = 1 - probabilities.sum(axis=1)
    encoder_output = EncoderOutput(text, np.zeros(1, np.float16), probabilities, TAGS)
    return find_marks(encoder_output, Essay(original, **assignment))


@pytest.mark.parametrize(
    ("original", "tags_by_word", "kind", "expected"),
    [
        ("It is becuase of you.", {"becuase": "SPELL"}, "spelling", "It is because of you."),
        ("Their lifes are hard.", {"lifes": "SPELL"}, "spelling", "Their lives are hard."),
        ("We eat alot here.", {"alot": "SPLIT"}, "spelling", "We eat a lot here."),
        ("I did it my self.", {"my": "JOIN", "self": "JOIN"}, "spelling", "I did it myself."),
        ("It is there car.", {"there": "REPLACE:their"}, "spelling", "It is their car."),
        ("They is late.", {"is": "REPLACE:are"}, "agreement", "They are late."),
        ("She often walk home.", {"walk": "FORM:NNS"}, "agreement", "She often walks home."),
        ("We can walks home.", {"walks": "FORM:NN"}, "verb_form", "We can walk home."),
        ("Then I go home.", {"go": "FORM:VBD"}, "verb_form", "Then I went home."),
        ("I saw many child.", {"child": "FORM:NNS"}, "noun_number", "I saw many children."),
        ("It is good idea.", {"good": "INSERT:a"}, "article", "It is a good idea."),
        ("Town is small.", {"Town": "INSERT:the"}, "article", "The town is small."),
        ("The life is short.", {"The": "DELETE"}, "article", "Life is short."),
        ("I ate a egg.", {"a": "REPLACE:an"}, "article", "I ate an egg."),
        ("It depends of us.", {"of": "REPLACE:on"}, "preposition", "It depends on us."),
        ("However we won.", {"we": "INSERT:,"}, "punctuation", "However, we won."),
        ("We won,", {",": "REPLACE:."}, "punctuation", "We won."),
        ("We won, I left.", {",": "REPLACE:."}, "run_on", "We won. I left."),
        ("I ran.He sat", {".": "SPACE", "He": "RUN_ON"}, "punctuation", "I ran. He sat"),
        ("We won", {"\n": "INSERT:."}, "punctuation", "We won."),
        ("I dont know.", {"dont": "APOSTROPHE"}, "punctuation", "I don't know."),
        ("Yes ,we won.", {",": "SPACE"}, "punctuation", "Yes, we won."),
        ("Then i left.", {"i": "UPPER"}, "capitals", "Then I left."),
        ("I like Music.", {"Music": "LOWER"}, "capitals", "I like music."),
        ("Do a mistake.", {"Do": "REPLACE:make"}, "word_choice", "Make a mistake."),
        ("Yes,we won.", dict.fromkeys(range(3), "SPACE"), "punctuation", "Yes, we won."),
        ("Yes,we won.", {"we": "SPACE"}, "punctuation", "Yes, we won."),
        ("I think is late.", {"is": "INSERT:it"}, "missing_word", "I think it is late."),
        ("My dog he barks.", {"he": "DELETE"}, "extra_word", "My dog  barks."),
        ("I ran, he sat.", {",": "RUN_ON", "he": "RUN_ON"}, "run_on", "I ran. He sat."),
        ("I ran he sat.", {"he": "RUN_ON"}, "run_on", "I ran. He sat."),
        ("I ran. Because of it", {2: "FRAGMENT", 3: "FRAGMENT"}, "fragment", "I ran because of it"),
        ("IT IS REALY LATE.", {"REALY": "SPELL"}, "spelling", "IT IS REALLY LATE."),
        ("We payed for it.", {"payed": "FORM:VBD"}, "verb_form", "We paid for it."),
        ("THEY IS LATE.", {"IS": "REPLACE:are"}, "agreement", "THEY ARE LATE."),
    ],
)
def test_find_marks_tag_returns_kind_and_suggestion(original, tags_by_word, kind, expected):
    (mark,) = find_tagged_marks(original, tags_by_word)
    assert mark.kind == kind
    assert original[: mark.start] + mark.suggestion + original[mark.end :] == expected


def test_find_marks_insertion_has_empty_span():
    (mark,) = find_tagged_marks("It is good idea.", {"good": "INSERT:a"})
    assert (mark.start, mark.end) == (6, 6)


def test_find_marks_below_threshold_returns_none():
    assert not find_tagged_marks("They is late.", {"is": "REPLACE:are"}, probability=0.3)


@pytest.mark.parametrize(("tag", "kind"), [("PHRASE", "word_choice"), ("ORDER", "word_order")])
def test_find_marks_phrase_tag_returns_one_mark_without_suggestion(tag, kind):
    (mark,) = find_tagged_marks("I have joy big now.", {"joy": tag, "big": tag})
    assert (mark.start, mark.end, mark.kind, mark.suggestion) == (7, 14, kind, None)


@pytest.mark.parametrize("tag", ["SPELL", "DERIVE", "REPLACE"])
@pytest.mark.parametrize("word", sorted(SPELLING_VARIANTS))
def test_find_marks_accepts_spelling_variants(word, tag):
    assert not find_tagged_marks(f"We like {word} today.", {word: tag})


def test_find_marks_accepts_low_probability_technical_term():
    assert not find_tagged_marks(
        "Each microservice is tried.", {"microservice": "SPELL"}, probability=0.2
    )
    assert find_tagged_marks("Each patern is tried.", {"patern": "SPELL"}, probability=0.2)


def test_find_marks_accepts_past_tense_variant():
    assert not find_tagged_marks("We learnt a lot.", {"learnt": "FORM:VBD"})


def test_find_marks_skips_proper_nouns():
    assert not find_tagged_marks("Thandeka came, and I met Thandeka.", {"Thandeka": "SPELL"})


def test_find_marks_skips_prompt_and_source_words():
    original = "You ask if the datas is worth keeping, and I like zorbing."
    tags_by_word = {"datas": "SPELL", "is": "REPLACE:are", "zorbing": "SPELL"}
    assert len(find_tagged_marks(original, tags_by_word)) == 3
    assignment = {"prompt": "Say if the datas is worth keeping.", "source": "All about zorbing."}
    assert not find_tagged_marks(original, tags_by_word, **assignment)


@given(edge_case_texts.filter(lambda text: normalize_text(text).words), st.integers())
def test_find_marks_random_tags_returns_ordered_valid_spans(original, seed):
    rng = random.Random(seed)
    words = normalize_text(original).words
    base_tags = [tag for tag in TAGS[1:] if ":" not in tag or tag.startswith("FORM")]
    tags_by_word = {
        index: rng.choice(rng.choice([base_tags, TAGS[1:]])) for index in range(len(words))
    }
    previous_end = 0
    for mark in find_tagged_marks(
        original, {index: tag for index, tag in tags_by_word.items() if index % 5}
    ):
        assert previous_end <= mark.start <= mark.end <= len(original)
        assert mark.kind in KINDS
        assert mark.suggestion != original[mark.start : mark.end]
        previous_end = mark.end


@given(edge_case_texts, edge_case_texts)
def test_find_marks_arbitrary_context_keeps_span(prefix, suffix):
    original = f"{prefix} a goverment b{suffix}"
    (mark,) = find_tagged_marks(original, {"goverment": "SPELL"})
    assert (original[mark.start : mark.end], mark.suggestion) == ("goverment", "government")
