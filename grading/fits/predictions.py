"""Builds fitted `Result` objects from the source results that hold essays' vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from grading.assignments.grade_calculation import compute_overall_score, extract_scores
from grading.assignments.models import Assignment
from grading.fits.models import FittedModel, compute_config_fingerprint
from grading.submissions.models import Result, compute_uncertainty
from scorer import fitting
from scorer.comments import write_feedback
from scorer.results import Mark

Traits = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class FittedPredictor:
    assignment: Assignment
    fit: FittedModel
    traits: list[str]
    """The predicted traits' names. Other traits keep the score of the rubric's model, if any."""

    @classmethod
    def from_fit(cls, assignment: Assignment, fit: FittedModel | None) -> Self | None:
        if fit is None or fit.footing != compute_config_fingerprint(assignment.rubric):
            return None
        trait_names = [
            trait.name for trait in fit.report.get_predicted_traits(assignment.has_model)
        ]
        return cls(assignment, fit, trait_names) if trait_names else None

    @property
    def name(self) -> str:
        return f"{self.assignment.rubric.name[:93]}-fitted"

    @property
    def version(self) -> str:
        return self.fit.report.compute_model_version(self.assignment.has_model)

    @cached_property
    def model(self) -> fitting.Fit:
        return fitting.Fit.from_bytes(self.fit.data)

    def predict_results(
        self, source_results: Sequence[Result], previous_results: Mapping[int, Result]
    ) -> list[Result]:
        """Return an unsaved fitted result for each of `source_results` with a compatible vector.

        `previous_results` maps submission ids to results whose comments may be reused.
        """
        compatible_results = [
            source_result
            for source_result in source_results
            if source_result.vector_encoder == self.model.encoder
        ]
        predictions = self.model.predict(
            fitting.stack(source_result.vector for source_result in compatible_results)
        )
        return [
            self._build_result(
                source_result,
                {name: prediction.traits[name].model_dump() for name in self.traits},
                previous_results.get(source_result.submission_id),
            )
            for source_result, prediction in zip(compatible_results, predictions, strict=True)
        ]

    def _build_result(
        self, source_result: Result, fitted_traits: Traits, previous_result: Result | None
    ) -> Result:
        rubric = self.assignment.spec
        merged_traits = (source_result.traits if self.assignment.has_model else {}) | fitted_traits
        scores = extract_scores(merged_traits)
        comments, next_steps = self._get_or_generate_feedback(
            source_result, scores, previous_result
        )
        traits = {
            name: {**trait, "comment": comments[name]} for name, trait in merged_traits.items()
        }
        return Result(
            kind=Result.Kind.FITTED,
            submission=source_result.submission,
            model=self.name,
            model_version=self.version,
            overall=compute_overall_score(rubric, scores),
            traits=traits,
            marks=source_result.marks,
            parts=source_result.parts,
            advisories=source_result.advisories,
            next_steps=next_steps,
            flagged=source_result.flagged,
            uncertainty=compute_uncertainty(rubric, traits),
        )

    def _get_or_generate_feedback(
        self, source_result: Result, scores: Mapping[str, float], previous_result: Result | None
    ) -> tuple[dict[str, str], list[str]]:
        """Return the trait comments and next steps, reusing stored ones if `scores` are unchanged.

        Generating feedback dominates a refit's run time, and most scores don't change.
        """
        is_reusable = (
            previous_result
            and previous_result.pk > source_result.pk
            and previous_result.model == self.name
        )
        for candidate in (source_result, previous_result if is_reusable else None):
            if candidate and extract_scores(candidate.traits) == scores:
                comments = {name: trait["comment"] for name, trait in candidate.traits.items()}
                return comments, candidate.next_steps
        source_result.submission.assignment = self.assignment
        feedback = write_feedback(
            self.assignment.spec,
            scores,
            source_result.submission.to_essay(),
            [Mark(**mark) for mark in source_result.marks],
            [advisory["code"] for advisory in source_result.advisories],
        )
        return feedback.comments, feedback.next_steps
