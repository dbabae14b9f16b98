"""Compares a candidate with the active model, and lists warnings about promoting it."""

import math
from collections.abc import Iterator
from enum import StrEnum

from pydantic import BaseModel

from grading.reviews.labels import format_kind_counts
from scorer.evaluation import (
    MAX_GROUP_SMD,
    MIN_AGREEMENT,
    MIN_GROUP,
    Evaluation,
    Measures,
    MetricEstimate,
    ThresholdCheck,
)

MIN_ESSAYS_FOR_OUTCOME = 20
"""With fewer essays, bootstrap intervals are too narrow."""


class ComparisonOutcome(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    TOO_CLOSE = "too close to tell"


class ModelComparison(BaseModel):
    trained_on: int
    students: int
    """The number of held-out authors. Each essay without an author counts as one."""
    kinds: dict[str, int]
    """Held-out essay counts by label source."""
    candidate: Evaluation
    active: Evaluation | None
    caveat: str = ""
    """The reason that the comparison is biased, or an empty string."""
    has_upload: bool = False
    """Whether either model was uploaded."""
    qwk_difference: MetricEstimate | None = None
    """The candidate's mean QWK minus the active model's. Release 0.2.0 didn't store it."""

    @property
    def outcome(self) -> ComparisonOutcome:
        """The outcome against the active model, or against `MIN_AGREEMENT` if there is none."""
        low, high = self._get_difference_interval()
        if self.candidate.compared < MIN_ESSAYS_FOR_OUTCOME or low <= 0 <= high:
            return ComparisonOutcome.TOO_CLOSE
        return ComparisonOutcome.BETTER if low > 0 else ComparisonOutcome.WORSE

    @property
    def outcome_text(self) -> str:
        baseline_name = (
            "the active model" if self.active else f"the usual bar of QWK {MIN_AGREEMENT:.2f}"
        )
        if self.outcome != ComparisonOutcome.TOO_CLOSE:
            return f"It is {self.outcome} than {baseline_name}."
        return (
            f"It is too close to tell: {self.candidate.compared:,} essays don't show whether it is "
            f"better or worse than {baseline_name}."
        )

    def _get_difference_interval(self) -> tuple[float, float]:
        """Return the 95% interval of the QWK difference. The unpaired fallback is wider."""
        if self.qwk_difference:
            return _get_interval(self.qwk_difference)
        low, high = _get_interval(self.measures.get("qwk"))
        if not self.active:
            return low - MIN_AGREEMENT, high - MIN_AGREEMENT
        active_low, active_high = _get_interval(_get_mean_measures(self.active).get("qwk"))
        return low - active_high, high - active_low

    @property
    def label_sources(self) -> str:
        return format_kind_counts(self.kinds)

    @property
    def measures(self) -> Measures:
        return _get_mean_measures(self.candidate)

    @property
    def metric_rows(self) -> Iterator[tuple[str, list[MetricEstimate | None]]]:
        """For each score: its label, the active and candidate QWK, then their RMSE."""
        active_measures = (
            {score_report.label: score_report.measures for score_report in self.active.rows}
            if self.active
            else {}
        )
        for score_report in self.candidate.rows:
            measure_pair = active_measures.get(score_report.label, {}), score_report.measures
            yield (
                score_report.label,
                [measures.get(name) for name in ("qwk", "rmse") for measures in measure_pair],
            )

    @property
    def bias_warnings(self) -> list[str]:
        """Warnings about possible bias in the metrics."""
        messages = [self.caveat] if self.caveat else []
        if self.kinds.get("edited") or self.kinds.get("accepted"):
            messages.append(
                "Teachers who edited or accepted scores saw a model's first. That flatters the "
                "model that they saw, so reviews with scores hidden give the fairer comparison."
            )
        if self.has_upload:
            messages.append(
                "What an uploaded model learnt from is unknown: it may have seen these."
            )
        return messages

    @property
    def fairness_summary(self) -> str:
        evaluated_count = sum(group.essays >= MIN_GROUP for group in self.candidate.groups)
        if not evaluated_count:
            return (
                f"Fairness wasn't judged: that needs a course or a group with {MIN_GROUP} "
                "held-out essays, and another to set beside it."
            )
        passed_count = evaluated_count - len(self.failed_fairness_checks)
        return (
            f"Fairness: {passed_count} of {evaluated_count} groups have an SMD within "
            f"{MAX_GROUP_SMD:.2f}."
        )

    @property
    def failed_fairness_checks(self) -> list[ThresholdCheck]:
        groups = {f"{group.column}: {group.value}" for group in self.candidate.groups}
        return [check for check in self.candidate.missed if check.subject in groups]

    @property
    def promotion_warnings(self) -> list[str]:
        messages = [self.caveat] if self.caveat else []
        qwk = self.measures.get("qwk")
        if not qwk or (qwk.value if qwk.low is None else qwk.low) <= 0:
            messages.append("It can't be told from chance: its QWK may well be 0.")
        candidate_rmse, active_rmse = (
            self.measures.get("rmse"),
            _get_mean_measures(self.active).get("rmse"),
        )
        if self.outcome != ComparisonOutcome.BETTER:
            messages.append(self.outcome_text)
        elif candidate_rmse and active_rmse and candidate_rmse.value > active_rmse.value:
            messages.append(
                f"Its RMSE is higher: {candidate_rmse.value:.3f} against {active_rmse.value:.3f}."
            )
        for check in self.failed_fairness_checks:
            formatted_value = "undefined" if check.value is None else f"{check.value:+.3f}"
            limit = f"its SMD is {formatted_value}, and should be {check.limit}"
            messages.append(f"It fails the fairness limit for {check.subject}: {limit}.")
        return messages

    @property
    def summary(self) -> str:
        """The agreement sentence for the rubric picker."""
        qwk = self.measures.get("qwk")
        formatted_value = f"{qwk.value:.2f} out of 1" if qwk else "too low to measure"
        return (
            f"On {self.candidate.compared:,} essays that it hadn't seen ({self.label_sources}), "
            f"its "
            f"agreement with people was {formatted_value}, where 0.70 is the usual bar."
        )


def _get_interval(measure: MetricEstimate | None) -> tuple[float, float]:
    if measure is None or measure.low is None or measure.high is None:
        return -math.inf, math.inf
    return measure.low, measure.high


def _get_mean_measures(evaluation: Evaluation | None) -> Measures:
    """Return the measures of `evaluation` averaged over its traits."""
    score_report = evaluation and (evaluation.mean or next(iter(evaluation.traits), None))
    return score_report.measures if score_report else {}
