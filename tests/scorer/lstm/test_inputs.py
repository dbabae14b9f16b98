"""Tests of tokenization, reference selection and augmentation."""

import numpy as np

from scorer.lstm.predictor import compute_topic_vector
from scorer.lstm.reference_selection import (
    fit_topics,
    group_prompts,
    select_best_references,
    select_similar_references,
)
from scorer.lstm.tokenizer import UNKNOWN_ID, Vocabulary, tokenize_text
from scorer.training.lstm.augmentation import find_synonyms, replace_words, shuffle_sentences

TEXT = "It’s late,  Anna.\r\n\r\nGo home!"


def test_tokenize_text_plain_drops_case_and_punctuation():
    words = tokenize_text(TEXT, plain=True)
    assert words.tokens == ("its", "late", "anna", "go", "home")
    assert [TEXT[start:end] for start, end in words.spans] == ["It’s", "late", "Anna", "Go", "home"]
    assert words.sentences == (1, 1, 1, 2, 2)


def test_tokenize_text_not_plain_keeps_case_punctuation_and_paragraphs():
    assert " ".join(tokenize_text(TEXT, plain=False).tokens) == "It's late , Anna . \n Go home ! \n"


def test_vocabulary_keeps_most_frequent_words_and_round_trips():
    texts = [["é", "é", "é", "é", "b", "\n"], ["b", "b", "\n", "c"]]
    assert Vocabulary.from_texts(texts, size=2).words == ["é", "b"]
    assert Vocabulary.from_texts(texts, size=9, min_texts=2).words == ["b", "\n"]
    restored_vocabulary = Vocabulary.from_array(Vocabulary.from_texts(texts, size=3).to_array())
    assert restored_vocabulary.encode_tokens(["\n", "é", "c"]).tolist() == [4, 2, UNKNOWN_ID]


def test_group_prompts_merges_paraphrases_but_not_empty_prompts():
    prompt = "Some say that cars should be banned from city centres. Do you agree?"
    paraphrase = "SOME SAY CARS SHOULD BE BANNED FROM CITY CENTRES ,do you agree or not"
    groups = group_prompts([prompt, "Should museums be free? Do you agree?", paraphrase, "", ""])
    assert groups[0] == groups[2]
    assert len(set(groups)) == 4
    assert len(set(group_prompts(["", "", "?", "?"]))) == 3


def test_select_best_references_returns_best_other_training_essay():
    prompts, quality = np.array([0, 0, 0, 0, 1, 2]), np.array([5, 8, 6, 9, 7, 7])
    training_indices = np.array([0, 1, 2, 4])
    assert select_best_references(prompts, quality, training_indices) == [1, 2, 1, 1, None, None]


def test_select_similar_references_matches_topic():
    rng = np.random.default_rng(0)
    topic_ids = np.arange(90) % 3
    texts = [
        np.r_[range(10), 10 + 30 * topic_id + rng.integers(30, size=25)] for topic_id in topic_ids
    ]
    topics = fit_topics(texts, vocabulary_size=100)
    references = select_similar_references(
        np.array([compute_topic_vector(topics, ids) for ids in texts]), list(range(12))
    )
    assert topic_ids[references].tolist() == topic_ids.tolist()
    assert all(
        reference_index != essay_index for essay_index, reference_index in enumerate(references)
    )


def test_shuffle_sentences_keeps_word_order_within_sentences():
    rng, sentences = np.random.default_rng(0), [1, 1, 2, 3, 3, 3]
    orders = {"".join(map(str, shuffle_sentences(np.arange(6), sentences, rng))) for _ in "x" * 60}
    assert orders == {"012345", "013452", "201345", "234501", "345012", "345201"}


def test_replace_words_rate_matches_probability():
    replaced_ids = replace_words(
        np.tile([0, 2], 2000), np.array([1, 0, 2]), 0.2, np.random.default_rng(0)
    )
    assert set(replaced_ids[1::2]) == {2}
    assert 0.17 < replaced_ids[::2].mean() < 0.23


def test_find_synonyms_requires_similarity_and_same_inflection():
    angles = {"bought": 0, "buys": 5, "purchases": 20, "able": 120, "unable": 121}
    angles |= {"dogs": 200, "tables": 290}
    radians = np.radians(list(angles.values()))
    synonyms = find_synonyms(list(angles), np.c_[np.cos(radians), np.sin(radians)])
    assert synonyms == {"buys": "purchases", "purchases": "buys"}
