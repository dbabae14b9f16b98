"""The paper's two augmentations: synonym replacement and sentence shuffling."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from lemminflect import getAllInflections, getAllLemmas
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from scorer.lstm.tokenizer import TokenIds, Vocabulary
from scorer.recipes import EmbeddingSourceConfig
from scorer.training.lstm.pretrained_embeddings import compute_word_vectors
from scorer.types import Floats

MIN_SYNONYM_SIMILARITY = 0.5
"""The minimum cosine similarity between the vectors of two synonyms."""
_STEM_LENGTH = 4
"""Words that share a prefix of this length are treated as forms of one word."""


def shuffle_sentences(
    ids: TokenIds, sentences: Sequence[int], rng: np.random.Generator
) -> TokenIds:
    """Shuffle the sentences of `ids`. `sentences` holds each token's sentence number."""
    sort_keys = rng.permutation(max(sentences, default=0) + 1)[list(sentences)]
    return ids[np.argsort(sort_keys, kind="stable")]


def replace_words(
    ids: TokenIds, synonyms: TokenIds, probability: float, rng: np.random.Generator
) -> TokenIds:
    return np.where(rng.random(len(ids)) < probability, synonyms[ids], ids)


def build_synonym_table(vocabulary: Vocabulary, source: EmbeddingSourceConfig) -> TokenIds:
    """Return an array that maps each token id to its synonym's id, or to itself."""
    vectors, is_single_token = compute_word_vectors(source, vocabulary.words)
    candidate_indices = [
        index
        for index, word in enumerate(vocabulary.words)
        if is_single_token[index]
        and word.isalpha()
        and word.islower()
        and word not in ENGLISH_STOP_WORDS
    ]
    pairs = find_synonyms(
        [vocabulary.words[index] for index in candidate_indices], vectors[candidate_indices]
    )
    synonyms = np.arange(len(vocabulary))
    synonyms[vocabulary.encode_tokens(pairs)] = vocabulary.encode_tokens(pairs.values())
    return synonyms


def find_synonyms(words: Sequence[str], vectors: Floats) -> dict[str, str]:
    """Return mutual nearest neighbors in `words` with the same part of speech and inflection.

    "buys" can match "purchases" but not "bought", and "unable" cannot match "able". Other antonyms,
    such as "increase" and "decrease", are not filtered out.
    """
    if not words:
        return {}
    unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    similarities = unit_vectors @ unit_vectors.T
    forms = [_get_lemmas_and_tags(word) for word in words]

    def find_nearest_synonym(index: int) -> int | None:
        neighbors = np.flatnonzero(similarities[index] >= MIN_SYNONYM_SIMILARITY)
        for other_index in neighbors[np.argsort(-similarities[index, neighbors])]:
            (lemmas, tags), (other_lemmas, other_tags) = forms[index], forms[other_index]
            shorter_word, longer_word = sorted((words[index], words[other_index]), key=len)
            is_related = (
                longer_word.startswith(shorter_word[:_STEM_LENGTH])
                or longer_word.endswith(shorter_word)
                or lemmas & other_lemmas
            )
            if tags and tags == other_tags and not is_related:
                return int(other_index)
        return None

    nearest_indices = [find_nearest_synonym(index) for index in range(len(words))]
    return {
        words[index]: words[other_index]
        for index, other_index in enumerate(nearest_indices)
        if other_index is not None and nearest_indices[other_index] == index
    }


@lru_cache(maxsize=20_000)
def _get_lemmas_and_tags(word: str) -> tuple[set[str], set[str]]:
    """Return the possible lemmas of `word` and the Penn tags of its matching inflections."""
    lemmas = {lemma for candidates in getAllLemmas(word).values() for lemma in candidates}
    inflections = (
        inflection for lemma in lemmas for inflection in getAllInflections(lemma).items()
    )
    return lemmas, {tag for tag, spellings in inflections if word in spellings}
