"""Add the vector, marks, advisories and comments to results that have their scores."""

from collections.abc import Sequence

from scorer.advisories.heuristics import HeuristicChecker
from scorer.advisories.relevance import RelevanceChecker
from scorer.bundles import get_base_encoder, is_bundled_weights_enabled
from scorer.comments import write_feedback
from scorer.encoder.pooling import EncoderOutput
from scorer.encoder.runtime import Encoder, open_encoder
from scorer.marks.detector import iter_scored_marks
from scorer.results import Advisory, Essay, Result, Vector
from scorer.rubrics import Rubric
from scorer.text import NormalizedText

OUTLIER_THRESHOLD = 1.2
"""The minimum outlier score for the advisory `unusual`."""


class FeedbackPipeline:
    """Adds feedback to results. Comments require a rubric, and marks require an error head."""

    def __init__(self, rubric: Rubric | None, scoring_encoder: Encoder) -> None:
        self._rubric = rubric
        self._encoder = open_encoder(get_base_encoder())
        self._needs_reencoding = self._encoder.fingerprint != scoring_encoder.fingerprint
        self._relevance = RelevanceChecker() if is_bundled_weights_enabled() else None

    def add_feedback(
        self,
        results: Sequence[Result],
        essays: Sequence[Essay],
        encoder_outputs: Sequence[EncoderOutput],
        outlier_scores: Sequence[float | None],
    ) -> None:
        """Add feedback to `results` in place, reusing their `encoder_outputs`."""
        texts = [encoder_output.text for encoder_output in encoder_outputs]
        if self._needs_reencoding:
            encoder_outputs = self._encoder.encode(texts)
        for index, (result, essay, text) in enumerate(zip(results, essays, texts, strict=True)):
            result.vector = Vector.from_array(
                self._encoder.fingerprint, encoder_outputs[index].vector
            )
            heuristics = HeuristicChecker(essay, text)
            model_advisories, result.advisories = result.advisories, heuristics.run_checks()
            can_detect_errors = self._encoder.spec.tagger and not heuristics.is_foreign
            scored_marks = (
                list(iter_scored_marks(encoder_outputs[index], essay)) if can_detect_errors else []
            )
            result.marks = [mark for mark, _ in scored_marks]
            if self._relevance and not heuristics.is_foreign:
                result.advisories += filter(None, [self._relevance.check_essay(essay, text)])
            # Any other advisory already explains why the essay is an outlier.
            if not result.advisories and (outlier_scores[index] or 0) >= OUTLIER_THRESHOLD:
                message = (
                    "It is unlike the essays that the scoring model learned from, "
                    "so check its scores."
                )
                result.advisories = [Advisory(code="unusual", message=message)]
            result.advisories += model_advisories
            if self._rubric:
                confidences = {mark.start: probability for mark, probability in scored_marks}
                _add_comments(self._rubric, result, essay, text, confidences)


def _add_comments(
    rubric: Rubric,
    result: Result,
    essay: Essay,
    text: NormalizedText,
    confidences: dict[int, float],
) -> None:
    scores = {name: trait.score for name, trait in result.traits.items()}
    codes = [advisory.code for advisory in result.advisories]
    feedback = write_feedback(
        rubric, scores, essay, result.marks, codes, text=text, certainty=confidences
    )
    result.next_steps = feedback.next_steps
    for name, trait in result.traits.items():
        trait.comment = feedback.comments[name]
