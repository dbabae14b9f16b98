"""Leave-one-out metrics of a fitted model, as stored in `FittedModel.findings`."""

from collections.abc import Iterable

from pydantic import BaseModel

from grading.core.strings import hash_text

MIN_LABEL_COUNT = 20
"""The number of labeled essays that a trait needs before its score is predicted."""
TARGET_LABEL_COUNT = 30
"""The number of essays to prioritize for labeling. More give diminishing returns."""


class AgreementCounts(BaseModel):
    """Counts of held-out predictions that match the teacher's scores."""

    scores: int = 0
    same: int = 0
    close: int = 0
    """The count within one step or a tenth of the scale's range, whichever is larger."""

    @classmethod
    def from_sum(cls, all_counts: Iterable[AgreementCounts]) -> AgreementCounts:
        count_tuples = [(counts.scores, counts.same, counts.close) for counts in all_counts]
        score_count, exact_count, close_count = map(sum, zip((0, 0, 0), *count_tuples, strict=True))
        return cls(scores=score_count, same=exact_count, close=close_count)

    @property
    def same_fraction(self) -> float:
        return self.same / self.scores

    @property
    def close_fraction(self) -> float:
        return self.close / self.scores


class TraitFitReport(BaseModel):
    name: str
    label: str
    essays: int
    obstacle: str = ""
    """The reason that the trait is never predicted, or an empty string."""
    qwk: float | None = None
    error: float | None = None
    """The mean absolute error against the teacher's scores, in scale points."""
    average_error: float | None = None
    model_error: float | None = None
    """The mean absolute error of the rubric's model on the same essays."""
    beats_model: bool = True
    by_kind: dict[str, AgreementCounts] = {}

    @property
    def agreement_counts(self) -> AgreementCounts:
        return AgreementCounts.from_sum(self.by_kind.values())

    def get_rejection_reason(self, has_model: bool) -> str:
        """Return the reason that this trait is not predicted, or an empty string if it is."""
        if self.obstacle or self.beats_model or not has_model:
            return self.obstacle
        return "It was no closer to the teacher's scores than the rubric's scoring model is."


class FitReport(BaseModel):
    version: str = ""
    kinds: dict[str, int]
    """Training essay counts by review kind."""
    assignments: dict[int, int]
    """Training essay counts by assignment id."""
    traits: list[TraitFitReport]

    @property
    def essays(self) -> int:
        return sum(self.kinds.values())

    def get_predicted_traits(self, has_model: bool) -> list[TraitFitReport]:
        return [trait for trait in self.traits if not trait.get_rejection_reason(has_model)]

    def compute_model_version(self, has_model: bool) -> str:
        """Return the predictions' `model_version`: a hash of `version` and the predicted traits."""
        return hash_text(
            " ".join(
                [self.version, *(trait.name for trait in self.get_predicted_traits(has_model))]
            )
        )[:12]
