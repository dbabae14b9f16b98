"""Term counts and word embeddings of an essay, a prompt or a source passage."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scorer.advisories.classifiers import load_stem_rates
from scorer.advisories.word_embeddings import embed_word, normalize_rows
from scorer.english.dictionary import is_known_word
from scorer.english.ngrams import get_casefolded_words, normalize_assignment_text
from scorer.english.prompts import get_topic_words
from scorer.english.words import is_content_word, stem_word
from scorer.text import NormalizedText
from scorer.types import Floats

_MAX_UNITS = 36
_MAX_UNIT_WORDS = 60
_MAX_STEMS = 500
_MAX_KEYWORDS = 40
_RATE_SMOOTHING = 0.003


@dataclass(frozen=True)
class PromptFeatures:
    """The keywords and embeddings of a prompt or a source passage."""

    stems: list[str]
    weights: Floats
    stem_embeddings: Floats
    """The L2-normalized embedding of each stem."""
    text_embedding: Floats
    topic_embedding: Floats
    """Like `text_embedding`, but without instruction words and function words."""
    bigram_weights: dict[tuple[str, str], float]
    """The weight of each stem bigram that contains a topic word."""


@lru_cache(maxsize=256)
def extract_prompt_features(prompt: str) -> PromptFeatures | None:
    """Return the features of `prompt`, or None if it has fewer than two topic words."""
    words = get_casefolded_words(normalize_assignment_text(prompt))
    term_counts = Counter(stem_word(word) for word in words)
    keywords = sorted(
        get_topic_words(prompt), key=lambda word: -term_counts[stem_word(word)] * _compute_idf(word)
    )
    if len(keywords := keywords[:_MAX_KEYWORDS]) < 2:
        return None
    embeddings = np.array([embed_word(word) for word in keywords])
    weights = {stem_word(word): _compute_idf(word) for word in keywords}
    pairs = {
        pair: sum(weights.get(word_stem, 0) for word_stem in pair)
        for pair in pairwise(map(stem_word, words))
    }
    return PromptFeatures(
        list(weights),
        np.array(list(weights.values()), np.float32),
        normalize_rows(embeddings),
        normalize_rows(
            np.sum([count * embed_word(word) for word, count in Counter(words).items()], axis=0)
        ),
        normalize_rows(embeddings.sum(axis=0)),
        {pair: weight for pair, weight in pairs.items() if weight},
    )


class EssayTermStatistics:
    """An essay's term counts by unit: a sentence, or several sentences in a long essay.

    Each matrix has one row per unit. Repeated text is counted once.
    """

    def __init__(self, text: NormalizedText) -> None:
        self.text = text
        unique_indices = [
            index
            for index, (word, is_repeated) in enumerate(
                zip(text.words, text.is_repeated, strict=True)
            )
            if word[0].isalnum() and not is_repeated
        ]
        self._spans = [text.spans[index] for index in unique_indices]
        columns: dict[str, int] = {}
        self._columns = [
            columns.setdefault(text.words[index].lower(), len(columns)) for index in unique_indices
        ]
        self.words = list(columns)
        self.boundaries = self._split_units()
        """The index of each unit's first word, followed by the word count."""
        self.sizes = np.diff(self.boundaries).astype(np.float32)
        self.counts = np.zeros((len(self.sizes), len(columns)), np.float32)
        row_indices = np.repeat(np.arange(len(self.sizes)), np.diff(self.boundaries))
        np.add.at(self.counts, (row_indices, np.array(self._columns)), 1)
        embeddings = np.array([embed_word(word) for word in self.words])
        self.unit_embeddings: Floats = self.counts @ embeddings

        term_counts = self.counts.sum(axis=0)
        columns_by_stem: dict[str, list[int]] = {}
        for column in np.argsort(-term_counts, kind="stable").tolist():
            if _compute_idf(self.words[column]):
                columns_by_stem.setdefault(stem_word(self.words[column]), []).append(column)
        self.stems = list(columns_by_stem)[:_MAX_STEMS]
        self._stem_columns = [columns_by_stem[word_stem][0] for word_stem in self.stems]
        self.stem_counts = self.counts[:, self._stem_columns]
        for index, word_stem in enumerate(self.stems):
            for column in columns_by_stem[word_stem][1:]:
                self.stem_counts[:, index] += self.counts[:, column]
        self.weights = np.array(
            [_compute_idf(self.words[index]) for index in self._stem_columns], np.float32
        )
        self.stem_embeddings: Floats = embeddings[self._stem_columns]

    @cached_property
    def normalized_embeddings(self) -> Floats:
        return normalize_rows(self.stem_embeddings)

    @cached_property
    def offsets(self) -> list[int]:
        """Each unit's start offset in the normalized text, followed by the text's length."""
        return [self._spans[word_index][0] for word_index in self.boundaries[:-1]] + [
            len(self.text.clean)
        ]

    @cached_property
    def sentence_counts(self) -> Floats:
        """The number of sentences that start in each unit."""
        starts = [start for start, _ in self.text.sentences]
        return np.diff(np.searchsorted(starts, self.offsets)).astype(np.float32)

    def match_stems(self, prompt: PromptFeatures) -> NDArray[np.bool_]:
        """Return a mask of the `stems` that also occur in `prompt`."""
        prompt_stems = set(prompt.stems)
        return np.array([word_stem in prompt_stems for word_stem in self.stems])

    def weigh_shared_bigrams(self, prompt: PromptFeatures) -> Floats:
        """Return, per unit, the total weight of the `prompt` bigrams that first occur in it."""
        stems = list(map(stem_word, self.words))
        weights, unmatched_bigrams = (
            np.zeros(len(self._columns), np.float32),
            dict(prompt.bigram_weights),
        )
        for index, pair in enumerate(pairwise(map(stems.__getitem__, self._columns))):
            if pair in unmatched_bigrams:
                weights[index] = unmatched_bigrams.pop(pair)
        return np.add.reduceat(weights, self.boundaries[:-1])

    def get_keywords(self, count: int) -> list[str]:
        """Return the `count` words with the highest TF-IDF, as they are first written."""
        top_indices = np.argsort(-self.stem_counts.sum(axis=0) * self.weights, kind="stable")[
            :count
        ]
        spans = (
            self._spans[self._columns.index(self._stem_columns[index])] for index in top_indices
        )
        return [self.text.clean[start:end][:30] for start, end in spans]

    def _split_units(self) -> NDArray[np.int64]:
        length = len(self._spans)
        starts = [start for start, _ in self.text.sentences]
        sentence_starts = np.searchsorted([start for start, _ in self._spans], starts).tolist()
        boundaries = [
            word_index
            for start, end in pairwise(sorted({0, *sentence_starts, length}))
            for word_index in range(
                start, end, -((start - end) // -((start - end) // _MAX_UNIT_WORDS))
            )
        ]
        selected_indices = (
            np.linspace(0, len(boundaries), min(len(boundaries), _MAX_UNITS) + 1)
            .round()
            .astype(int)
        )
        return np.array([*boundaries, length])[selected_indices]


@lru_cache(maxsize=50_000)
def _compute_idf(word: str) -> float:
    """Return the inverse document frequency of `word` in essays on other topics."""
    if not is_content_word(word):
        return 0.0
    rate = load_stem_rates().get(stem_word(word), 0)
    # An unknown word is more often a misspelling than a name.
    return -math.log10(min(rate + _RATE_SMOOTHING, 0.7)) if rate or is_known_word(word) else 1.5
