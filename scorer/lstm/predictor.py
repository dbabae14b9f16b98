"""Predictions and attention weights from a bundle's LSTM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scorer.bundles import WEIGHTS_FILE, Bundle
from scorer.encoder.pooling import EncoderOutput
from scorer.errors import BundleError
from scorer.lstm.numpy_inference import NumpyLstm
from scorer.lstm.tokenizer import TokenIds, Vocabulary, tokenize_text
from scorer.parts import extract_body
from scorer.recipes import Lstm
from scorer.results import MAX_CHARACTERS, Essay
from scorer.rubrics import Rubric
from scorer.types import Floats


@dataclass(frozen=True)
class TokenAttention:
    """Each trait's attention weight on `text[start:end]`."""

    start: int
    end: int
    weights: dict[str, float]


class LstmPredictor:
    def __init__(self, rubric: Rubric, config: Lstm, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.rubric, self.config = rubric, config
        self._vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        self._weights = {name: value.astype(np.float32) for name, value in arrays.items()}
        self._network = NumpyLstm(config, self._weights)

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        manifest = bundle.manifest
        try:
            predictor = cls(manifest.rubric, Lstm(**manifest.recipe["lstm"]), bundle.weights)
            last_word = predictor._vocabulary.words[-1]
            [test_prediction] = predictor.predict([Essay(last_word, prompt=last_word)])
            if (
                test_prediction.shape != bundle.weights["output.bias"].shape
                or not np.isfinite(test_prediction).all()
            ):
                raise ValueError("they don't give a number for each trait")
        except (KeyError, IndexError, ValueError, TypeError) as error:
            raise BundleError(f"The weights in {WEIGHTS_FILE} are damaged: {error}.") from error
        return predictor

    def predict(
        self, essays: Sequence[Essay], encoder_outputs: Sequence[EncoderOutput] = ()
    ) -> Floats:
        """Return raw predictions, shape (essays, traits). `encoder_outputs` is ignored."""
        reference_cache: dict[str, Floats] = {}
        normalized_scores = []
        for essay in essays:
            ids = self._tokenize_text(extract_body(essay))
            normalized_scores.append(
                self._network.predict(ids, self._encode_reference(essay, ids, reference_cache))
            )
        low, high = get_scale_bounds(self.rubric)
        return low + np.array(normalized_scores, np.float32) * (high - low)

    def compute_outlier_score(self, encoder_output: EncoderOutput) -> None:
        """Return `None`: an LSTM bundle stores no statistics of its training distribution."""

    def attention(self, text: str) -> list[TokenAttention]:
        """Return the attention on each token of `text`, in order. Each trait's weights sum to 1."""
        if self.config.reader != "attention":
            raise BundleError("This model has no attention. The recipe lstm-attention gives it.")
        text = extract_body(Essay(text))
        windows = self._network.split_windows(self._tokenize_text(text))
        window_weights = [self._network.encode_window("essay", window)[1] for window in windows]
        columns = (
            column / len(window_weights)
            for weights in window_weights
            if weights is not None
            for column in weights.T
        )
        names = [trait.name for trait in self.rubric.traits]
        return [
            TokenAttention(start, end, dict(zip(names, column.tolist(), strict=True)))
            for (start, end), column in zip(
                tokenize_text(text, self.config.plain).spans, columns, strict=True
            )
        ]

    def _tokenize_text(self, text: str) -> TokenIds:
        return self._vocabulary.encode_tokens(tokenize_text(text, self.config.plain).tokens)

    def _encode_reference(
        self, essay: Essay, ids: TokenIds, cache: dict[str, Floats]
    ) -> Floats | None:
        """Encode the model answer, else the nearest stored exemplar, else the prompt."""
        if self.config.reference == "none":
            return None
        answer = essay.reference.strip()
        if not answer and self.config.reference == "similar":
            similarities = self._weights["exemplars.keys"] @ compute_topic_vector(
                self._weights["topics"], ids
            )
            return self._weights["exemplars.summaries"][similarities.argmax()]
        text = (answer or essay.prompt)[:MAX_CHARACTERS]
        if text not in cache:
            cache[text] = self._network.encode_text("reference", self._tokenize_text(text))
        return cache[text]


def compute_topic_vector(topics: Floats, ids: TokenIds) -> Floats:
    """Return the unit-norm topic vector of `ids`. `topics` has shape (vocabulary, topics)."""
    topic_sum = topics[np.unique(ids)].sum(axis=0)
    return topic_sum / max(float(np.linalg.norm(topic_sum)), 1e-9)


def get_scale_bounds(rubric: Rubric) -> Floats:
    """Return the traits' minimum and maximum scores, shape (2, traits)."""
    return np.array([(trait.min, trait.max) for trait in rubric.traits], np.float32).T
