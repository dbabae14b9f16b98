"""Features for an essay's similarity to its prompt, and each segment's similarity to the remainder.

The classifiers take the features in dictionary order, so any change requires retraining them (see
`classifiers`).
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scorer.advisories.term_statistics import EssayTermStatistics, PromptFeatures
from scorer.advisories.word_embeddings import normalize_rows
from scorer.english.dictionary import is_known_word
from scorer.english.words import FUNCTION_WORDS
from scorer.text import Span
from scorer.types import Floats

MIN_SEGMENT_WORDS = 8
MIN_SEGMENT_FRACTION = 0.15
"""The minimum segment length, as a fraction of the essay's words."""

_MAX_SEGMENT_FRACTION = 0.67
_CANDIDATE_COUNTS = (2, 4, 4)
"""The number of most dissimilar segments to classify: at the start, middle and end."""
_INVERSE_TEMPERATURE = 10
_PROMPT_FEATURE_NAMES = (
    "text_cosine",
    "topic_cosine",
    "sqrt_stem_precision",
    "soft_recall",
    "log_shared_weight",
    "log_bigram_weight",
    "max_unit_cosine",
)
_CONCLUSION_PATTERN = re.compile(
    r"\b(?:in (?:the )?conclu|to conclude|to sum|in summary|all in all|sincerely|thank you for)",
    re.IGNORECASE,
)
_GREETING_PATTERN = re.compile(r"(?:.{0,60}\n){0,6}(?:dear|hi|hello)\b", re.IGNORECASE)


@dataclass(frozen=True)
class CandidateSegments:
    """The segments most likely to be off topic, with one feature row each."""

    spans: list[Span]
    features: Floats


def compute_answer_features(essay: EssayTermStatistics, prompt: PromptFeatures) -> Floats:
    """Return the similarity features of `essay` and `prompt`. `essay.stems` must be non-empty."""
    term_counts = essay.stem_counts.sum(axis=0)
    unit_cosines = normalize_rows(essay.unit_embeddings) @ prompt.text_embedding
    similarity = essay.normalized_embeddings @ prompt.stem_embeddings.T
    max_similarity = similarity.max(axis=0)
    is_shared = essay.match_stems(prompt)
    tf_idf = term_counts * essay.weights
    keyword_weights = tf_idf * term_counts
    prompt_weights = prompt.weights / prompt.weights.sum()
    bigram_weights, is_in_opening = (
        essay.weigh_shared_bigrams(prompt),
        essay.stem_counts[:3].any(axis=0),
    )
    rare_stem_weights = prompt.weights**3 / (prompt.weights**3).sum()
    features = {
        "log_word_count": np.log(min(int(essay.sizes.sum()), 600)),
        "log_prompt_stem_count": np.log(len(prompt.stems)),
        "mean_prompt_weight": prompt.weights.mean(),
        "text_cosine": normalize_rows(essay.unit_embeddings.sum(axis=0)) @ prompt.text_embedding,
        "damped_topic_cosine": normalize_rows(np.sqrt(term_counts) @ essay.stem_embeddings)
        @ prompt.topic_embedding,
        "topic_cosine": normalize_rows(term_counts @ essay.stem_embeddings)
        @ prompt.topic_embedding,
        "max_unit_cosine": unit_cosines.max(),
        "max_opening_unit_cosine": unit_cosines[:2].max(),
        "mean_unit_cosine": np.average(unit_cosines, weights=essay.sizes),
        "prompt_stem_recall": essay.weights @ is_shared / prompt.weights.sum(),
        "soft_prompt_recall": prompt_weights @ max_similarity,
        "sqrt_essay_stem_precision": np.sqrt(tf_idf @ is_shared / tf_idf.sum()),
        "soft_essay_precision": keyword_weights @ similarity.max(axis=1) / keyword_weights.sum(),
        "sqrt_matching_unit_fraction": np.sqrt(
            essay.stem_counts[:, is_shared].any(axis=1) @ essay.sizes / essay.sizes.sum()
        ),
        "log_shared_weight": np.log1p(essay.weights @ is_shared),
        "log_repeated_shared_weight": np.log1p(essay.weights @ (is_shared & (term_counts > 1))),
        "log_shared_tf_idf": np.log1p(essay.weights**2 @ (is_shared * np.log1p(term_counts))),
        "weighted_soft_prompt_recall": prompt_weights
        @ (max_similarity * prompt.weights)
        / (prompt_weights @ prompt.weights),
        "keyword_similarity": _compute_keyword_similarity(
            similarity, tf_idf * essay.weights, prompt.weights, 1
        ),
        "squared_keyword_similarity": _compute_keyword_similarity(
            similarity, tf_idf * essay.weights, prompt.weights, 2
        ),
        "weighted_stem_cosine": normalize_rows(tf_idf @ essay.normalized_embeddings)
        @ normalize_rows(prompt.weights @ prompt.stem_embeddings),
        "keyword_cosine": normalize_rows(keyword_weights @ essay.normalized_embeddings)
        @ normalize_rows(prompt.weights**2 @ prompt.stem_embeddings),
        "log_bigram_weight": np.log1p(bigram_weights.sum()),
        "log_opening_bigram_weight": np.log1p(bigram_weights[:3].sum()),
        "sqrt_bigram_recall": np.sqrt(bigram_weights.sum() / sum(prompt.bigram_weights.values())),
        "log_opening_shared_weight": np.log1p(essay.weights**2 @ (is_shared & is_in_opening)),
        "opening_topic_cosine": normalize_rows(essay.unit_embeddings[:3].sum(axis=0))
        @ prompt.topic_embedding,
        "max_shared_weight": (essay.weights * is_shared).max(),
        "rare_stem_recall": rare_stem_weights @ max_similarity**2,
        # High for an essay that repeats rare words that are unrelated to the prompt.
        "log_unshared_keyword_weight": np.log1p(
            np.sort(tf_idf * essay.weights * ~is_shared)[-3:].sum()
        ),
        "log_dissimilar_keyword_weight": np.log1p(
            np.sort(tf_idf * essay.weights * (1 - similarity.max(axis=1)) ** 2)[-3:].sum()
        ),
    }
    return np.array(list(features.values()), np.float32)


def _compute_keyword_similarity(
    similarity: Floats, essay_weights: Floats, prompt_weights: Floats, power: int
) -> float:
    """Return the weighted similarity of the essay's keywords to the nearest prompt keywords."""
    max_similarity = (similarity.clip(min=0) ** power * prompt_weights).max(axis=1)
    return float(np.sqrt(essay_weights**2 @ max_similarity / (essay_weights @ essay_weights)))


def find_candidate_segments(
    essay: EssayTermStatistics, prompt: PromptFeatures | None
) -> CandidateSegments | None:
    """Return the candidate segments of `essay`, or None if it is too short to split."""
    unit_count, length = len(essay.sizes), essay.boundaries[-1]
    starts, ends = np.triu_indices(unit_count + 1, 1)
    sizes = essay.boundaries[ends] - essay.boundaries[starts]
    max_size = min(_MAX_SEGMENT_FRACTION * length, length - MIN_SEGMENT_WORDS)
    is_candidate = (sizes >= max(MIN_SEGMENT_WORDS, MIN_SEGMENT_FRACTION * length)) & (
        sizes <= max_size
    )
    if not (is_candidate.any() and essay.stems):
        return None
    starts, ends, units = starts[is_candidate], ends[is_candidate], np.arange(unit_count)
    is_in_segment = (starts[:, None] <= units) & (units < ends[:, None])
    segment_masks = np.array([is_in_segment, ~is_in_segment], np.float32)
    embeddings = (
        normalize_rows(np.sqrt(essay.stem_counts) * essay.weights),
        normalize_rows(essay.unit_embeddings),
    )
    similarity_matrices = [
        matrix @ matrix.T * (1 - np.eye(unit_count, dtype=np.float32)) for matrix in embeddings
    ]

    dissimilarity = _compute_dissimilarity(essay, segment_masks, np.add(*similarity_matrices))
    order, positions = (
        np.argsort(-dissimilarity, kind="stable"),
        (starts > 0) * (1 + (ends == unit_count)),
    )
    selected_indices = np.concatenate(
        [
            order[positions[order] == position][:limit]
            for position, limit in enumerate(_CANDIDATE_COUNTS)
        ]
    )
    starts, ends, segment_masks = (
        starts[selected_indices],
        ends[selected_indices],
        segment_masks[:, selected_indices],
    )
    features = {
        **_build_side_features(
            "log_word_count", np.log((segment_masks @ essay.sizes).clip(max=500))
        ),
        **_build_side_features("log_unit_count", np.log(segment_masks.sum(axis=2).clip(max=12))),
        "is_first": starts == 0,
        "is_last": ends == unit_count,
        "dissimilarity": dissimilarity[selected_indices],
        "relative_dissimilarity": dissimilarity[selected_indices] - dissimilarity.max(),
        **_compute_topic_features(essay, segment_masks),
        **_compute_cohesion_features(essay, segment_masks, similarity_matrices[0], "stem"),
        **_compute_cohesion_features(essay, segment_masks, similarity_matrices[1], "embedding"),
        **_compute_style_features(essay, segment_masks),
        **_compute_structure_features(essay, starts, ends),
        **_compute_prompt_features(essay, segment_masks, prompt),
    }
    spans = [
        (essay.offsets[start], essay.offsets[end]) for start, end in zip(starts, ends, strict=True)
    ]
    return CandidateSegments(spans, np.array(list(features.values()), np.float32).T)


# `segment_masks` has shape (2, segments, units): each segment's units, then the remainder's.


def _compute_dissimilarity(
    essay: EssayTermStatistics, segment_masks: Floats, similarity: Floats
) -> Floats:
    """Return how far each segment's similarity to the remainder is below the essay's mean."""
    weights = np.sqrt(essay.sizes)
    mean_similarity = weights @ similarity @ weights / (weights.sum() ** 2 - weights @ weights)
    segment, remainder = segment_masks * weights
    pair_weights = segment.sum(axis=1) * remainder.sum(axis=1)
    dissimilarity: Floats = (
        (
            mean_similarity
            - _compute_row_dot_products(segment @ similarity, remainder) / pair_weights
        )
        * np.sqrt(pair_weights)
        / weights.sum()
    )
    return dissimilarity


def _compute_topic_features(essay: EssayTermStatistics, segment_masks: Floats) -> dict[str, Floats]:
    """Return the lexical and embedding overlap between each segment and its remainder."""
    term_counts = segment_masks @ essay.stem_counts
    damped_counts = np.sqrt(term_counts)
    tf_idf = damped_counts * essay.weights
    similarity = np.exp(
        _INVERSE_TEMPERATURE * (essay.normalized_embeddings @ essay.normalized_embeddings.T)
    )
    max_similarity = (
        np.log1p(segment_masks @ (essay.stem_counts @ similarity)).clip(max=_INVERSE_TEMPERATURE)
        / _INVERSE_TEMPERATURE
    )
    return {
        "sqrt_stem_cosine": np.sqrt(_compute_cosine(tf_idf)),
        "text_cosine": _compute_cosine(segment_masks @ essay.unit_embeddings),
        "topic_cosine": _compute_cosine(damped_counts @ essay.stem_embeddings),
        **_build_side_features(
            "soft_overlap", _compute_weighted_mean(max_similarity[::-1], tf_idf)
        ),
        **_build_side_features(
            "rare_soft_overlap",
            _compute_weighted_mean(max_similarity[::-1], tf_idf * essay.weights**2),
        ),
        **_build_side_features(
            "log_stem_weight", np.log1p(_compute_row_dot_products(term_counts, essay.weights**2))
        ),
        "log_shared_weight": np.log1p(term_counts.min(axis=0).clip(max=1) @ essay.weights**2),
        **_build_side_features(
            "overlap",
            _compute_weighted_mean(
                term_counts[::-1].clip(max=1), term_counts * term_counts * essay.weights
            ),
        ),
    }


def _compute_cohesion_features(
    essay: EssayTermStatistics, segment_masks: Floats, similarity: Floats, prefix: str
) -> dict[str, Floats]:
    """Return the mean unit similarity within the segment, within the remainder and across both."""
    weighted_masks = segment_masks * np.sqrt(essay.sizes)
    similarity_sums, pair_weights = (
        weighted_masks @ similarity,
        weighted_masks.sum(axis=2, keepdims=True) - weighted_masks,
    )
    internal_similarity = _compute_row_dot_products(
        similarity_sums, weighted_masks
    ) / _compute_row_dot_products(pair_weights, weighted_masks).clip(min=1e-3)
    max_cross_similarity = (
        similarity_sums / pair_weights.clip(min=1e-3) * segment_masks[::-1]
    ).max(axis=2)
    return {
        **_build_side_features(f"{prefix}_cohesion", internal_similarity),
        f"{prefix}_cross_similarity": _compute_row_dot_products(
            similarity_sums[0], weighted_masks[1]
        )
        / _compute_row_dot_products(pair_weights[0], weighted_masks[1]),
        # For each side, its similarity to the closest unit of the other side.
        **_build_side_features(f"{prefix}_max_cross_similarity", max_cross_similarity),
    }


def _compute_style_features(essay: EssayTermStatistics, segment_masks: Floats) -> dict[str, Floats]:
    """Return style differences between the sides, which are independent of writing quality."""
    is_function_word = [word in FUNCTION_WORDS for word in essay.words]
    word_features = np.array(
        [(not is_known_word(word), min(len(word), 12)) for word in essay.words], np.float32
    )
    sizes = segment_masks @ essay.sizes
    rates = np.sqrt(segment_masks @ (essay.counts @ word_features) / sizes[..., None])
    lengths = np.log(
        segment_masks @ essay.sizes / (segment_masks @ essay.sentence_counts).clip(min=1)
    )
    unknown_word_difference, word_length_difference = (rates[0] - rates[1]).T
    return {
        "function_word_cosine": _compute_cosine(
            np.sqrt(segment_masks @ essay.counts[:, is_function_word])
        ),
        "unknown_word_difference": unknown_word_difference,
        "word_length_difference": word_length_difference,
        "sentence_length_difference": lengths[0] - lengths[1],
    }


def _compute_structure_features(
    essay: EssayTermStatistics, starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> dict[str, NDArray[np.bool_]]:
    """Return each segment's position relative to the conclusion, and a flag for letters."""
    closing_offsets = [match.start() for match in _CONCLUSION_PATTERN.finditer(essay.text.clean)]
    conclusion_unit = (
        np.searchsorted(essay.offsets, closing_offsets[0], side="right") - 1
        if closing_offsets
        else np.inf
    )
    is_letter = np.full(len(starts), bool(_GREETING_PATTERN.match(essay.text.clean)))
    return {
        "follows_conclusion": conclusion_unit < starts,
        "contains_conclusion": (starts <= conclusion_unit) & (conclusion_unit < ends),
        "is_letter": is_letter,
    }


def _compute_prompt_features(
    essay: EssayTermStatistics, segment_masks: Floats, prompt: PromptFeatures | None
) -> dict[str, Floats]:
    if not prompt:
        return _build_prompt_features(
            np.zeros(segment_masks.shape[1], np.float32),
            [np.zeros(segment_masks.shape[:2], np.float32)] * len(_PROMPT_FEATURE_NAMES),
        )
    tf_idf = essay.stem_counts * essay.weights
    is_prompt_stem = essay.match_stems(prompt)
    shared_weights = tf_idf @ is_prompt_stem
    similarity = essay.stem_counts @ np.exp(
        _INVERSE_TEMPERATURE * (essay.normalized_embeddings @ prompt.stem_embeddings.T)
    )
    max_similarity = (
        np.log1p(segment_masks @ similarity).clip(max=_INVERSE_TEMPERATURE) / _INVERSE_TEMPERATURE
    )
    features = [
        normalize_rows(segment_masks @ essay.unit_embeddings) @ prompt.text_embedding,
        normalize_rows(segment_masks @ (essay.stem_counts @ essay.stem_embeddings))
        @ prompt.topic_embedding,
        np.sqrt(
            segment_masks @ shared_weights / (segment_masks @ tf_idf.sum(axis=1)).clip(min=1e-6)
        ),
        max_similarity @ prompt.weights / prompt.weights.sum(),
        np.log1p(
            (segment_masks @ essay.stem_counts).clip(max=1) @ (essay.weights**2 * is_prompt_stem)
        ),
        np.log1p(segment_masks @ essay.weigh_shared_bigrams(prompt)),
        (segment_masks * (normalize_rows(essay.unit_embeddings) @ prompt.text_embedding)).max(
            axis=2
        ),
    ]
    return _build_prompt_features(np.ones(segment_masks.shape[1], np.float32), features)


def _build_prompt_features(has_prompt: Floats, features: list[Floats]) -> dict[str, Floats]:
    named_features = {"has_prompt": has_prompt}
    for name, values in zip(_PROMPT_FEATURE_NAMES, features, strict=True):
        named_features |= _build_side_features(f"prompt_{name}", values)
    return named_features


def _build_side_features(name: str, values: Floats) -> dict[str, Floats]:
    """Split `values`, of shape (2, segments), into one feature for each side."""
    return {f"segment_{name}": values[0], f"remainder_{name}": values[1]}


def _compute_row_dot_products(left_matrix: Floats, right_matrix: Floats) -> Floats:
    products: Floats = np.einsum("...i,...i->...", left_matrix, right_matrix)
    return products


def _compute_cosine(pair: Floats) -> Floats:
    return _compute_row_dot_products(pair[0], pair[1]) / np.sqrt(
        _compute_row_dot_products(pair, pair).prod(axis=0)
    ).clip(min=1e-6)


def _compute_weighted_mean(values: Floats, weights: Floats) -> Floats:
    return _compute_row_dot_products(values, weights) / weights.sum(axis=-1).clip(min=1e-6)
