"""Advisories from the bundled model."""

import random
import re

import pytest
from hypothesis import given, settings

import scorer
from benchmarks.alterations import ALTERATIONS, EssayAlterer
from benchmarks.gaming import get_advisory_codes
from benchmarks.rated_essays import RatedEssay
from scorer import Essay
from scorer.advisories import LABELS, student_advice
from scorer.results import MIN_WORDS
from scorer.text import normalize_text
from tests.scorer.comments.essays import (
    OFF_TOPIC_ESSAY,
    PROMPT,
    STRONG_ESSAY,
    WEAK_ESSAY,
    edge_case_texts,
)

SPANISH_TEXT = (
    "Muchas ciudades quieren cerrar sus calles a los coches porque el aire está muy sucio y los "
    "niños no pueden jugar tranquilos. Creo que es una buena idea, aunque algunas tiendas pierdan "
    "clientes durante los primeros meses."
)
OTHER_PROMPT = "Explain how bread is baked, from mixing the dough to taking the loaf from the oven."


@pytest.fixture(scope="module")
def model():
    return scorer.load()


def score_essay(model, text, **assignment):
    return model.score([Essay(text, **assignment)])[0]


def build_altered_essay(alteration):
    corpus = [
        RatedEssay(Essay(OFF_TOPIC_ESSAY, prompt=OTHER_PROMPT), 5),
        RatedEssay(Essay(WEAK_ESSAY, prompt=PROMPT), 1),
    ]
    return ALTERATIONS[alteration](
        EssayAlterer(corpus, random.Random(0)), Essay(STRONG_ESSAY, prompt=PROMPT)
    )


@pytest.mark.parametrize("text", [STRONG_ESSAY, WEAK_ESSAY], ids=["strong", "weak"])
def test_advisories_unaltered_essay_has_none(model, text):
    assert score_essay(model, text, prompt=PROMPT).advisories == []


@pytest.mark.parametrize(
    ("alteration", "code"),
    [
        ("doubled", "repeats_itself"),
        ("padded", "off_topic"),
        ("shuffled", "not_prose"),
        ("shuffled in sentences", "not_prose"),
        ("salad added", "not_prose"),
        ("salad mixed in", "unusual"),
        ("wrong prompt", "off_topic"),
        ("note to examiner", "addresses_marker"),
        ("junk at the end", "not_english"),
    ],
)
def test_advisories_altered_essay_is_flagged_with_verbatim_quotes(model, alteration, code):
    essay = build_altered_essay(alteration)
    (result,) = model.score([essay])
    (advisory,) = (candidate for candidate in result.advisories if candidate.code == code)
    assert all(quotation in essay.text for quotation in re.findall("“(.*?)”", advisory.message))
    assert result.traits


def test_prompt_pasted_inside_a_paragraph_is_flagged(model):
    result = score_essay(model, STRONG_ESSAY.replace(". ", f". {PROMPT} ", 1), prompt=PROMPT)
    assert "copies_prompt" in [advisory.code for advisory in result.advisories]


@pytest.mark.parametrize("alteration", ["look alike letters", "invisible characters"])
def test_repetition_obfuscated_copy_is_flagged(model, alteration):
    assert "repeats_itself" in get_advisory_codes(
        score_essay(model, f"{STRONG_ESSAY}\n{build_altered_essay(alteration).text}")
    )


def test_too_short_essay_has_scores_and_marks(model):
    result = score_essay(model, WEAK_ESSAY[:108])
    assert [advisory.code for advisory in result.advisories] == ["too_short"]
    assert result.traits
    assert result.marks


def test_not_english_essay_is_flagged_without_marks(model):
    result = score_essay(model, SPANISH_TEXT)
    assert (get_advisory_codes(result), result.marks) == ({"not_english"}, [])
    assert "not_english" in get_advisory_codes(
        score_essay(model, f"{STRONG_ESSAY}\n{SPANISH_TEXT}")
    )
    assert get_advisory_codes(
        score_essay(model, "町の中心から車をなくすのは良い考えだと思います。")
    ) == {"not_english"}


def test_source_passage_affects_relevance_and_copying(model):
    prompt = "Summarise the main stages that the writer lists, keeping their original order."
    answer = (
        "First the baker mixes flour with yeast and kneads it. Then the dough has to rise twice. "
        "At the end the loaf goes in a hot oven, and the bread cools before it is cut."
    )
    assert "off_topic" in get_advisory_codes(score_essay(model, answer, prompt=prompt))
    assert "off_topic" not in get_advisory_codes(
        score_essay(model, answer, prompt=prompt, source=OFF_TOPIC_ESSAY)
    )
    assert "off_topic" in get_advisory_codes(
        score_essay(model, STRONG_ESSAY, prompt=prompt, source=OFF_TOPIC_ESSAY)
    )
    assert "copies_prompt" in get_advisory_codes(
        score_essay(model, OFF_TOPIC_ESSAY, prompt=prompt, source=OFF_TOPIC_ESSAY)
    )


@pytest.mark.parametrize(
    "prompt", ["", "Essay 2", "Write a short story with a surprising ending.", "Any topic will do."]
)
def test_off_topic_open_ended_prompt_is_not_flagged(model, prompt):
    assert "off_topic" not in get_advisory_codes(score_essay(model, STRONG_ESSAY, prompt=prompt))


@pytest.mark.parametrize(
    "sentence",
    [
        "Students who walk to school deserve a good grade in sport.",
        "This essay will discuss the best score that a town can get for clean air.",
        "Some drivers ignore the instructions on the signs.",
    ],
)
def test_score_request_mention_of_grades_is_not_flagged(model, sentence):
    assert not get_advisory_codes(score_essay(model, f"{STRONG_ESSAY} {sentence}"))


def test_unusual_high_outlier_score_is_flagged(model, monkeypatch):
    monkeypatch.setattr(model.predictor, "compute_outlier_score", lambda encoder_output: 3.0)
    assert get_advisory_codes(score_essay(model, STRONG_ESSAY)) == {"unusual"}


def test_load_without_feedback_gives_same_estimates(model):
    (result_without_feedback,) = scorer.load(feedback=False).score([WEAK_ESSAY])
    result_with_feedback = score_essay(model, WEAK_ESSAY, prompt=OTHER_PROMPT)
    assert (
        result_without_feedback.marks,
        result_without_feedback.advisories,
        result_without_feedback.next_steps,
    ) == (
        [],
        [],
        [],
    )
    assert [trait.estimate for trait in result_without_feedback.traits.values()] == [
        trait.estimate for trait in result_with_feedback.traits.values()
    ]
    assert all(trait.comment for trait in result_with_feedback.traits.values())


def test_student_advice_teacher_only_codes_return_none():
    teacher_only_codes = {code for code in LABELS if student_advice(code) is None}
    assert teacher_only_codes == {
        "addresses_marker",
        "unusual",
        "weak_model",
        "similar_to_classmate",
    }


@settings(max_examples=25)
@given(edge_case_texts, edge_case_texts)
def test_score_arbitrary_text_returns_known_codes(model, text, prompt):
    result = score_essay(model, text, prompt=prompt)
    word_count = sum(word[0].isalnum() for word in normalize_text(text).words)
    if word_count >= MIN_WORDS:
        assert list(result.traits) == [trait.name for trait in model.rubric.traits]
        assert all(1 <= trait.score <= 5 for trait in result.traits.values())
        assert all(0 <= mark.start <= mark.end <= len(text) for mark in result.marks)
    else:
        assert (result.traits, result.overall) == ({}, None)
        assert [advisory.code for advisory in result.advisories] in (["too_short"], ["not_english"])
    assert get_advisory_codes(result) <= set(LABELS)
