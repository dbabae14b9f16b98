"""Semantic similarity from a small sentence encoder. It is slow, so only uncertain cases use it."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from scorer.advisories.word_embeddings import normalize_rows
from scorer.encoder.config import EncoderCheckpoint
from scorer.encoder.pooling import get_feature_slices
from scorer.encoder.runtime import open_encoder
from scorer.english.ngrams import normalize_assignment_text
from scorer.text import count_words, normalize_text
from scorer.types import Floats

SENTENCE_ENCODER = EncoderCheckpoint(Path(__file__).with_name("minilm"))

_MAX_WORDS = 170
"""The truncation length of each text. A longer one is slower, with little effect."""
_MAX_CHARACTERS = 3000
_GENERIC_SENTENCES = (
    "Students should go to school and learn in class with their teachers.",
    "People can be successful in life if they try to do their best.",
    "Do you agree or disagree? Give reasons and examples to support your opinion.",
    "In modern society, many people in different countries face this problem.",
)
"""Content common to all essays and prompts, which is projected out of the embeddings."""


class SentenceSimilarity:
    def __init__(self) -> None:
        self._encoder = open_encoder(SENTENCE_ENCODER)
        self._embed = lru_cache(maxsize=256)(self._compute_embedding)

    def compute_features(self, essay: str, prompt: str, logit: float) -> Floats:
        """Return similarity features of the normalized `essay` and `prompt`, then `logit`."""
        pair = np.array([self._embed(essay), self._embed(normalize_assignment_text(prompt).clean)])
        residuals = normalize_rows(pair - pair @ self._generic_basis @ self._generic_basis.T)
        # Length is a feature, because longer texts are more similar by chance.
        lengths = np.log([min(count_words(text), _MAX_WORDS) for text in (essay, prompt)])
        return np.array(
            [residuals[0] @ residuals[1], pair[0] @ pair[1], *lengths, logit], np.float32
        )

    def _compute_embedding(self, text: str) -> Floats:
        truncated_text = " ".join(text[:_MAX_CHARACTERS].split()[:_MAX_WORDS])
        # The period ensures one token even if the tokenizer drops every other character.
        (encoder_output,) = self._encoder.encode(
            [normalize_text(truncated_text + "." * (not truncated_text.isascii()))]
        )
        means_slice = get_feature_slices(self._encoder.spec, len(encoder_output.vector))["means"]
        return normalize_rows(encoder_output.vector[means_slice].astype(np.float32))

    @cached_property
    def _generic_basis(self) -> Floats:
        return np.linalg.qr(
            np.array([self._compute_embedding(sentence) for sentence in _GENERIC_SENTENCES]).T
        )[0]
