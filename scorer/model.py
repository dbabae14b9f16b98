"""Load a model and score essays with it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, islice, tee
from pathlib import Path

from scorer.bundles import DEFAULT_MODEL, Bundle, get_base_encoder
from scorer.encoder.pooling import EncoderOutput
from scorer.encoder.runtime import Encoder, open_encoder
from scorer.predictors import open_predictor
from scorer.results import (
    MAX_TOKENS,
    Advisory,
    Essay,
    Result,
    Vector,
)
from scorer.text import NormalizedText
from scorer.validation import build_token_advisory, validate_essay
lazy from scorer.feedback_pipeline import FeedbackPipeline

BATCH_SIZE = 32
_POSTPROCESS_GROUP_SIZE = 4


class BaseScorer(ABC):
    """The batching, validation and feedback steps that `Reader` and `Model` share."""

    name: str

    def __init__(self, encoder: Encoder, version: str, pipeline: FeedbackPipeline | None) -> None:
        self.encoder = encoder
        self.version = version
        self._feedback_pipeline = pipeline

    def score(self, essays: Iterable[str | Essay]) -> list[Result]:
        """Return one result per essay, in order.

        An essay without an id gets its 1-based position.
        """
        return list(self.stream(essays))

    def stream(self, essays: Iterable[str | Essay]) -> Iterator[Result]:
        """Yield the results of `score`, with only one batch of `essays` in memory."""
        if isinstance(essays, str):
            raise TypeError("Give a list of essays, even for one: score([text]).")
        numbered_essays = (_to_essay(essay, position) for position, essay in enumerate(essays, 1))
        for batch in batched(numbered_essays, BATCH_SIZE):
            yield from self._score_batch(batch)

    def _score_batch(self, essays: Sequence[Essay]) -> Iterator[Result]:
        """Yield results for `essays`, post-processing earlier ones while later ones are encoded."""
        validation_results, encoder_inputs = tee(map(self._validate_essay, essays))
        encoder_outputs = self.encoder.stream(
            text for text in encoder_inputs if isinstance(text, NormalizedText)
        )
        outcomes = list(zip(essays, validation_results, strict=True))
        scorable_essays = [
            essay for essay, outcome in outcomes if isinstance(outcome, NormalizedText)
        ]
        group_size = _POSTPROCESS_GROUP_SIZE if self.encoder.runtime.is_asynchronous else BATCH_SIZE
        scored_results = (
            result
            for group in batched(scorable_essays, group_size)
            for result in self._build_results(group, list(islice(encoder_outputs, group_size)))
        )
        for essay, outcome in outcomes:
            if isinstance(outcome, Advisory):
                yield Result(id=essay.id, model=self.name, advisories=[outcome])
            else:
                yield next(scored_results)

    def _validate_essay(self, essay: Essay) -> NormalizedText | Advisory:
        """Apply `validate_essay`, then the token limit, which depends on the tokenizer."""
        text = validate_essay(essay.text, essay.prompt)
        if isinstance(text, NormalizedText) and self.encoder.splitter.exceeds_tokens(
            text, MAX_TOKENS
        ):
            return build_token_advisory()
        return text

    def _build_results(
        self, essays: Sequence[Essay], encoder_outputs: Sequence[EncoderOutput]
    ) -> list[Result]:
        results = self._predict_results(essays, encoder_outputs)
        for result, encoder_output in zip(results, encoder_outputs, strict=True):
            result.parts = list(encoder_output.text.parts)
        if self._feedback_pipeline:
            outlier_scores = [
                self._compute_outlier_score(encoder_output) for encoder_output in encoder_outputs
            ]
            self._feedback_pipeline.add_feedback(results, essays, encoder_outputs, outlier_scores)
        elif self.encoder.fingerprint == get_base_encoder().fingerprint:
            for result, encoder_output in zip(results, encoder_outputs, strict=True):
                result.vector = Vector.from_array(self.encoder.fingerprint, encoder_output.vector)
        return results

    @abstractmethod
    def _predict_results(
        self, essays: Sequence[Essay], encoder_outputs: Sequence[EncoderOutput]
    ) -> list[Result]:
        """Return one `Result` per essay, without feedback."""

    def _compute_outlier_score(self, encoder_output: EncoderOutput) -> float | None:
        return None


class Reader(BaseScorer):
    """A scorer without heads: each result has a vector, marks and advisories, but no scores.

    The result for an invalid essay has no vector, and an advisory that gives the reason.
    """

    name = "reader"

    def __init__(self) -> None:
        encoder = open_encoder(get_base_encoder())
        super().__init__(encoder, encoder.fingerprint[:12], FeedbackPipeline(None, encoder))

    def _predict_results(
        self, essays: Sequence[Essay], encoder_outputs: Sequence[EncoderOutput]
    ) -> list[Result]:
        return [Result(id=essay.id, model=self.name) for essay in essays]


class Model(BaseScorer):
    """A scorer for a trained bundle.

    With `feedback=False`, results have scores but no marks, comments or advisories about the text.
    `Result.vector` always comes from the base encoder, so a model with another encoder sets it only
    with `feedback=True`.
    """

    def __init__(self, bundle: Bundle, feedback: bool = True) -> None:
        self.manifest = bundle.manifest
        self.name = bundle.manifest.name
        self.rubric = bundle.manifest.rubric
        self.predictor = open_predictor(bundle)
        encoder = open_encoder(bundle.encoder)
        pipeline = FeedbackPipeline(self.rubric, encoder) if feedback else None
        super().__init__(encoder, bundle.version, pipeline)

    def _predict_results(
        self, essays: Sequence[Essay], encoder_outputs: Sequence[EncoderOutput]
    ) -> list[Result]:
        predictions = zip(essays, self.predictor.predict(essays, encoder_outputs), strict=True)
        return [
            self.manifest.build_result(essay.id, trait_predictions)
            for essay, trait_predictions in predictions
        ]

    def _compute_outlier_score(self, encoder_output: EncoderOutput) -> float | None:
        return self.predictor.compute_outlier_score(encoder_output)


def load(model: str | Path = DEFAULT_MODEL, feedback: bool = True) -> Model:
    """Load `model`, a bundled model's name or a bundle directory.

    The first load downloads the encoder.
    """
    return Model(Bundle.find(model), feedback)


def _to_essay(essay: str | Essay, position: int) -> Essay:
    if isinstance(essay, str):
        essay = Essay(essay)
    return essay if essay.id else replace(essay, id=str(position))
