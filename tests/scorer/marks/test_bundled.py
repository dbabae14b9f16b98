"""Marks from the bundled error head."""

import pytest

import scorer
from benchmarks import marks as benchmark
from tests.scorer.comments.essays import OFF_TOPIC_ESSAY, STRONG_ESSAY, WEAK_ESSAY


@pytest.fixture(scope="module")
def model():
    return scorer.load()


def get_corrections(model, text):
    (result,) = model.score([text])
    return [(text[mark.start : mark.end], mark.suggestion) for mark in result.marks]


def test_marks_detect_learner_errors_with_few_false_positives(model):
    assert {("becuase", "because"), ("is", "are"), ("my", "My")} <= set(
        get_corrections(model, WEAK_ESSAY)
    )
    assert len(get_corrections(model, STRONG_ESSAY)) <= 2


def test_marks_are_independent_of_typography(model):
    plain_text = f"{STRONG_ESSAY}\n\n{WEAK_ESSAY}"
    variant_text = "\ufeff" + plain_text.replace("\n", "\r\n").replace("é", "e\u0301").replace(
        ". ", ".\u00a0 "
    )
    assert get_corrections(model, variant_text) == get_corrections(model, plain_text)


def test_marks_multi_window_essay_have_correct_offsets(model):
    text = "\r\n".join(
        f"{essay} 😀 I recieved it." for essay in [STRONG_ESSAY, OFF_TOPIC_ESSAY] * 5
    )
    assert get_corrections(model, text).count(("recieved", "received")) == 10


def test_benchmark_insertion_aligns_to_next_word():
    corpus = [("It is good idea to they.", [(5, 5, " a"), (19, 23, "them")])]
    metrics = benchmark.compute_mark_metrics(
        corpus, [[(6, 6, "a "), (0, 2, "This"), (11, 15, None)]]
    )
    assert (metrics.precision, metrics.recall) == (1 / 3, 1 / 2)
    assert (metrics.suggesting, metrics.exact) == (2 / 3, 1 / 2)
