import pytest

from scorer.advisories.similarity import check_similarity, compute_signature, estimate_overlap
from scorer.results import Essay
from tests.scorer.comments.essays import OFF_TOPIC_ESSAY, STRONG_ESSAY, WEAK_ESSAY


def compute_overlap(first_text, second_text, **assignment):
    return estimate_overlap(
        compute_signature(Essay(first_text, **assignment)),
        compute_signature(Essay(second_text, **assignment)),
    )


def test_check_similarity_edited_copy_names_classmate():
    words = STRONG_ESSAY.split()
    copy = " ".join("thing" if index % 15 == 0 else word for index, word in enumerate(words))
    classmates = {
        "Ana": compute_signature(Essay(WEAK_ESSAY)),
        "Ben": compute_signature(Essay(STRONG_ESSAY)),
    }
    result = check_similarity(compute_signature(Essay(copy)), classmates)
    assert result.code == "similar_to_classmate"
    assert "Ben" in result.message


def test_check_similarity_different_essays_returns_none():
    assert (
        check_similarity(
            compute_signature(Essay(WEAK_ESSAY)), {"Ben": compute_signature(Essay(STRONG_ESSAY))}
        )
        is None
    )


def test_overlap_obfuscated_copy_is_high():
    assert (
        compute_overlap(STRONG_ESSAY, STRONG_ESSAY.upper().replace("E", "Е\u200b").replace(",", ""))
        > 0.9
    )


def test_overlap_embedded_copy_is_symmetric():
    longer_text = f"{OFF_TOPIC_ESSAY} {WEAK_ESSAY} {STRONG_ESSAY}"
    assert compute_overlap(WEAK_ESSAY, longer_text) == compute_overlap(longer_text, WEAK_ESSAY) == 1


@pytest.mark.parametrize("field", ["prompt", "source"])
def test_overlap_excludes_prompt_and_source(field):
    pair = f"{STRONG_ESSAY} {WEAK_ESSAY}", f"{STRONG_ESSAY} {OFF_TOPIC_ESSAY}"
    assert compute_overlap(*pair) > 0.5
    assert compute_overlap(*pair, **{field: STRONG_ESSAY}) < 0.1


def test_overlap_short_texts_is_zero():
    assert compute_overlap("I agree with this idea.", "I agree with this idea.") == 0


def test_signature_long_essay_is_512_bytes():
    assert len(compute_signature(Essay(" ".join(map(str, range(5000)))))) == 512
