"""Essay parts through the bundled models. The essays are model-written."""

import re
from pathlib import Path

import pytest

import scorer
from scorer import Essay

SAMPLES = Path(__file__).with_name("samples")
PROMPT = "Should your school start a garden? Give reasons for your view."
MACBETH = (
    "Macbeth show how ambition destroy a good man. At the start he hesitate, and he say "
    "\"If it were done when 'tis done, then 'twere well / It were done quickly\" (1.7.1-2). "
    "His wife is more stronger than him.\n"
    '"Hie thee hither, that I may pour my spirits in thine ear" (1.5.25) shows that she want to '
    "control him. The play is at https://plays.exmpl.example.org/macbeth/ful-text and it teach us "
    'that "blood will have blood, they say" (Shakespeare 3.4.121), because guilt never go away.'
)


@pytest.fixture(scope="module")
def model():
    return scorer.load("ellipse")


@pytest.mark.parametrize("name", ["ellipse", "ielts-lstm"])
def test_score_with_heading_prompt_or_references_is_unchanged(name):
    text_with_references = (SAMPLES / "works-cited.txt").read_text()
    body = text_with_references.partition("\n\nReferences")[0]
    texts = [body, text_with_references, (SAMPLES / "heading-block.txt").read_text()]
    texts.append(f"{PROMPT}\n{body}\nWord count: 236")
    expected, *results = scorer.load(name).score([Essay(text, prompt=PROMPT) for text in texts])
    for result in results:
        assert result.parts
        assert (result.traits, result.next_steps) == (expected.traits, expected.next_steps)
        assert (result.advisories, len(result.marks)) == (expected.advisories, len(expected.marks))


@pytest.mark.parametrize(("name", "offset"), [("url-marked", 316), ("bracketed-quote", 356)])
def test_marks_skip_urls_and_quotations(model, name, offset):
    [result] = model.score([(SAMPLES / f"{name}.txt").read_text()])
    assert result.traits
    assert [mark for mark in result.marks if mark.end > offset] == []


def test_feedback_on_literature_essay_uses_only_the_students_words(model):
    [result] = model.score([MACBETH])
    assert [part.kind for part in result.parts].count("quotation") == 3
    student_text = MACBETH
    for part in result.parts:
        assert not any(part.start < mark.end and mark.start < part.end for mark in result.marks)
        student_text = student_text.replace(MACBETH[part.start : part.end], "|")
    assert "destroy" in [MACBETH[mark.start : mark.end] for mark in result.marks]
    feedback_text = " ".join(
        [*result.next_steps, *(trait.comment for trait in result.traits.values())]
    )
    excerpts = re.findall("“(.*?)”", feedback_text)
    assert excerpts
    assert [excerpt for excerpt in excerpts if excerpt not in student_text] == []


def test_marks_cover_narrative_dialogue(model):
    narrative = (
        'The door creaked. Rui stopped.\n"We was looking for you becuse it is late," he said.'
    )
    [result] = model.score([narrative])
    assert {"was", "becuse"} <= {narrative[mark.start : mark.end] for mark in result.marks}


def test_score_of_pasted_prompt_alone_is_flagged(model):
    [result] = model.score([Essay(f"{PROMPT}\nYes it should.", prompt=PROMPT)])
    assert result.parts == []
    assert "copies_prompt" in [advisory.code for advisory in result.advisories]


@pytest.mark.parametrize(
    "filler",
    ["." * 199_000, "😀" * 199_000, "qzxj" * 49_000, "\ufdfa" * 199_000, "😀" * 30_000],
    ids=["periods", "emoji", "one_word", "expanding_ligature", "multi_token_symbols"],
)
def test_score_over_token_limit_returns_too_long(model, filler):
    [result] = model.score([f"{'word ' * 14}{filler}"])
    [advisory] = result.advisories
    assert (result.traits, advisory.code) == ({}, "too_long")
    assert "40,000 tokens" in advisory.message
