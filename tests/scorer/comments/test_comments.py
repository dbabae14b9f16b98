import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorer.comments import write_feedback
from scorer.marks import KINDS
from scorer.results import Essay, Mark
from scorer.rubrics import list_rubric_names, load_rubric, parse_rubric
from tests.scorer.comments.essays import PROMPT, STRONG_ESSAY, WEAK_ESSAY, edge_case_texts

ELLIPSE = load_rubric("ellipse")


def build_mark(text, error_text, kind, suggestion=None):
    start = text.index(error_text)
    return Mark(
        start=start,
        end=start + len(error_text.split()[0]),
        kind=kind,
        message="",
        suggestion=suggestion,
    )


WEAK_MARKS = [
    build_mark(WEAK_ESSAY, "is very", "agreement", "are"),
    build_mark(WEAK_ESSAY, "have a car", "agreement", "has"),
    build_mark(WEAK_ESSAY, "drive to", "agreement", "drives"),
    build_mark(WEAK_ESSAY, "becuase", "spelling", "because"),
]


def generate_feedback(text, score, marks=(), rubric=ELLIPSE, advisories=(), **assignment):
    scores = {trait.name: score for trait in rubric.traits}
    return write_feedback(rubric, scores, Essay(text, **assignment), marks, advisories)


def build_custom_rubric(name, **trait_fields):
    return parse_rubric(
        {"name": "own", "traits": [{"name": name, "min": 0, "max": 4, **trait_fields}]}
    )


@pytest.mark.parametrize("name", list_rubric_names())
@pytest.mark.parametrize(
    ("text", "marks"), [(STRONG_ESSAY, []), (WEAK_ESSAY, WEAK_MARKS)], ids=["strong", "weak"]
)
def test_feedback_each_trait_has_descriptor_and_distinct_step(name, text, marks):
    rubric = load_rubric(name)
    for score in rubric.traits[0].scale:
        result = generate_feedback(text, score, marks, rubric, prompt=PROMPT)
        steps = set()
        for trait in rubric.traits:
            assert result.comments[trait.name].startswith(trait.get_descriptor(score))
            steps.add(re.split("Next step: |To go further: ", result.comments[trait.name])[1])
        assert len(steps) == len(rubric.traits)
        assert len(set(result.next_steps)) == 3


def test_feedback_most_frequent_error_has_count_and_correction():
    result = generate_feedback(WEAK_ESSAY, 2, WEAK_MARKS)
    assert "You have 3 things to check for agreement." in result.comments["grammar"]
    assert "“the cars is very bad” (→ the cars are very bad)" in result.comments["grammar"]
    assert "“becuase” (→ because)" in result.comments["conventions"]
    assert "agreement" in result.next_steps[0]


def test_feedback_omits_dismissed_marks():
    result = generate_feedback(WEAK_ESSAY, 2, WEAK_MARKS[3:])
    assert "agreement" not in result.comments["grammar"].split("Next step")[1]
    assert not any("agreement" in step for step in result.next_steps)


def test_feedback_high_score_omits_error_counts():
    assert "3 things" not in generate_feedback(WEAK_ESSAY, 5, WEAK_MARKS).comments["grammar"]


def test_feedback_low_score_omits_praise():
    assert "Most of your sentences" in generate_feedback(STRONG_ESSAY, 5).comments["grammar"]
    assert "less common words" in generate_feedback(STRONG_ESSAY, 5).comments["vocabulary"]
    low_score_comments = generate_feedback(STRONG_ESSAY, 1).comments
    assert "Most of your sentences" not in low_score_comments["grammar"]
    assert "less common words" not in low_score_comments["vocabulary"]


def test_next_steps_start_with_weakest_trait():
    def get_first_step(weakest_trait):
        scores = {trait.name: 5 for trait in ELLIPSE.traits} | {weakest_trait: 1}
        return write_feedback(ELLIPSE, scores, Essay(WEAK_ESSAY), WEAK_MARKS).next_steps[0]

    assert "agreement" in get_first_step("grammar")
    assert get_first_step("syntax") == "Vary how your sentences open: 5 start with “I”."


def test_feedback_names_unanswered_prompt_requirement():
    ielts = load_rubric("ielts")
    prompt = f"{PROMPT} How should bicycles be stored?"
    one_sided_essay = STRONG_ESSAY.split("However")[0]
    assert (
        "asks for the disadvantages"
        in generate_feedback(one_sided_essay, 5, [], ielts, prompt=PROMPT).comments["task_response"]
    )
    assert (
        "How should bicycles be stored?"
        in generate_feedback(STRONG_ESSAY, 5, [], ielts, prompt=prompt).comments["task_response"]
    )
    assert (
        "prompt asks"
        not in generate_feedback(STRONG_ESSAY, 5, [], ielts, prompt=PROMPT).comments[
            "task_response"
        ]
    )


def test_feedback_single_block_suggests_paragraphs():
    assert "one block" in generate_feedback(" ".join(STRONG_ESSAY.split()), 2).comments["cohesion"]
    assert "one block" not in generate_feedback(STRONG_ESSAY, 2).comments["cohesion"]


@pytest.mark.parametrize(
    ("rubric", "trait"),
    [
        ("ielts", "task_response"),
        ("argumentative", "content"),
        ("source-dependent", "prompt_adherence"),
    ],
)
def test_feedback_off_topic_essay_omits_content_praise(rubric, trait):
    rubric = load_rubric(rubric)
    result = generate_feedback(STRONG_ESSAY, rubric.traits[0].max, [], rubric, ["off_topic"])
    assert result.comments[trait].startswith("All or part of this essay seems to be off topic")
    assert "You " not in result.comments[trait]
    assert result.next_steps[0].startswith("Read the prompt again")


def test_feedback_custom_trait_infers_aspect_from_name_or_descriptors():
    assert (
        "becuase"
        in generate_feedback(WEAK_ESSAY, 1, WEAK_MARKS, build_custom_rubric("Spelling")).comments[
            "Spelling"
        ]
    )
    rubric_with_descriptors = build_custom_rubric(
        "B", descriptors={1: "Grammar is weak", 4: "Grammar is secure"}
    )
    assert (
        "agreement"
        in generate_feedback(WEAK_ESSAY, 1, WEAK_MARKS, rubric_with_descriptors).comments["B"]
    )


@pytest.mark.parametrize("name", ["Voice", "Historical accuracy", "Molecular structure"])
def test_feedback_unmeasurable_trait_uses_only_descriptors(name):
    assert (
        generate_feedback(STRONG_ESSAY, 2, [], build_custom_rubric(name)).comments[name]
        == "You scored 2 out of 4."
    )
    rubric_with_descriptors = build_custom_rubric(
        name, descriptors={1: "Faint", 3: "Clear", 4: "Vivid"}
    )
    assert (
        generate_feedback(STRONG_ESSAY, 2, [], rubric_with_descriptors).comments[name]
        == "Faint. For a 3, aim for this: Clear."
    )
    zero_based_rubric = build_custom_rubric(name, descriptors={0: "Absent", 1: "Faint", 3: "Clear"})
    assert (
        generate_feedback(STRONG_ESSAY, 0, [], zero_based_rubric)
        .comments[name]
        .endswith("aim for this: Clear.")
    )


def test_feedback_omits_unscored_traits():
    assert list(write_feedback(ELLIPSE, {"grammar": 3}, Essay(WEAK_ESSAY), []).comments) == [
        "grammar"
    ]


@given(edge_case_texts, st.sampled_from(list_rubric_names()), st.randoms(use_true_random=False))
def test_feedback_quotations_are_verbatim(text, name, rng):
    rubric = load_rubric(name)
    starts = [rng.randint(0, len(text)) for _ in range(rng.randint(0, 8))]
    marks = [
        Mark(
            start=start,
            end=start + rng.choice([0, 1, 6, 300]),
            kind=rng.choice([*KINDS, "the teacher's own"]),
            message="",
            suggestion=rng.choice([None, "", "word"]),
        )
        for start in starts
    ]
    score = rng.choice(rubric.traits[0].scale)
    result = generate_feedback(text, score, marks, rubric, prompt=PROMPT, source=STRONG_ESSAY[:300])
    assert all(result.comments.values())
    for comment in (*result.comments.values(), *result.next_steps):
        assert all(quotation and quotation in text for quotation in re.findall("“(.*?)”", comment))


def test_feedback_imports_no_model_libraries():
    code = (
        "import sys, scorer.advisories.similarity, scorer.comments, scorer.marks;"
        "from scorer.rubrics import load_rubric;"
        f"scorer.comments.write_feedback(load_rubric('ellipse'), {{}}, "
        f"scorer.Essay({WEAK_ESSAY!r}), []);"
        "sys.exit(bool({'torch', 'openvino', 'lemminflect'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
