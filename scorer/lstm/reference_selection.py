"""Group essays by prompt, and select each training essay's reference essay."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from scorer.lstm.tokenizer import TokenIds
from scorer.types import Floats, Integers

MIN_PROMPT_SIMILARITY = 0.7
"""The TF-IDF cosine similarity at which two prompts are treated as the same."""
EXEMPLAR_FRACTION = 0.25
TOPIC_COUNT = 48


def group_prompts(prompts: Sequence[str]) -> Integers:
    """Return a group id per prompt. Near duplicates share an id; each empty prompt has its own."""
    unique_prompts, inverse_indices = np.unique(np.array(prompts, object), return_inverse=True)
    try:
        vectors = TfidfVectorizer(stop_words="english").fit_transform(unique_prompts)
        groups = connected_components(vectors @ vectors.T >= MIN_PROMPT_SIMILARITY)[1][
            inverse_indices
        ]
    except ValueError:  # The prompts contain only stop words.
        groups = inverse_indices
    is_missing = np.array([not prompt.strip() for prompt in prompts])
    return np.where(is_missing, len(prompts) + np.arange(len(prompts)), groups)


def select_best_references(
    groups: Integers, quality: Floats, training_indices: Integers
) -> list[int | None]:
    """Return each essay's highest-scoring other training essay on the same prompt, or `None`."""
    ranked_indices_by_group: dict[int, list[int]] = {}
    for essay_index in _sort_by_quality(quality, training_indices):
        ranked_indices_by_group.setdefault(groups[essay_index], []).append(essay_index)
    return [
        next(
            (
                other_index
                for other_index in ranked_indices_by_group.get(group, ())
                if other_index != essay_index
            ),
            None,
        )
        for essay_index, group in enumerate(groups)
    ]


def select_exemplars(quality: Floats, training_indices: Integers) -> list[int]:
    """Return the top `EXEMPLAR_FRACTION` of `training_indices` by `quality`, and at least two."""
    return _sort_by_quality(quality, training_indices)[
        : max(round(EXEMPLAR_FRACTION * len(training_indices)), 2)
    ]


def select_similar_references(keys: Floats, candidates: Sequence[int]) -> list[int | None]:
    """Return, for each row of `keys`, the most similar of `candidates` other than itself."""
    similarities = keys @ keys[candidates].T
    similarities[candidates, range(len(candidates))] = -np.inf
    return [candidates[index] for index in similarities.argmax(axis=1)]


def fit_topics(texts: Sequence[TokenIds], vocabulary_size: int) -> Floats:
    """Return IDF-weighted latent semantic analysis vectors, shape (`vocabulary_size`, topics)."""
    unique_ids = [np.unique(ids) for ids in texts]
    starts = np.cumsum([0, *map(len, unique_ids)])
    occurrences = csr_array(
        (np.ones(starts[-1]), np.concatenate(unique_ids), starts), (len(texts), vocabulary_size)
    )
    tfidf = TfidfTransformer().fit(occurrences)
    _, _, components = randomized_svd(tfidf.transform(occurrences), TOPIC_COUNT + 1, random_state=0)
    # Drop the first component, which is common to all essays.
    return (components[1:] * tfidf.idf_).T.astype(np.float32, order="C")


def _sort_by_quality(quality: Floats, essay_indices: Integers) -> list[int]:
    return essay_indices[np.argsort(-quality[essay_indices], kind="stable")].tolist()
