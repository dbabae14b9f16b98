"""Converts a review's scores to a grade, without database queries."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any, TypedDict

from grading.assignments.models import DEFAULT_POINTS, Assignment, Rubric
from scorer import rubrics

MAX_TABLE_ROWS = rubrics.MAX_STEPS + 1
MIN_DEFAULT_PERCENT = 50
"""The default percentage for a scale's minimum score, so that its midpoint earns 75%."""
MIN_PROPORTIONAL_SCALE = 10
"""Scales with at least this maximum convert proportionally: 8 out of 10 is 80%."""


class GradeThreshold(TypedDict):
    """An overall score of `score` or more earns `percent` of the points."""

    score: float
    percent: float
    label: str


@dataclass(frozen=True)
class Grade:
    points: float
    """The points after the late penalty."""
    out_of: float
    label: str
    """Such as "B", "Band 6.5" or "Complete". The late penalty doesn't affect it."""
    penalty: float
    """The points taken off for lateness."""
    explanation: str = field(default="", compare=False)
    """A user-facing description of the conversion from scores to points."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that the API, webhooks and exports include."""
        return {name: getattr(self, name) for name in ("points", "out_of", "label", "penalty")}

    def __str__(self) -> str:
        points_text = f"{self.points:g} / {self.out_of:g}"
        return f"{self.label} ({points_text})" if self.label else points_text


def get_default_points(rubric: Rubric) -> float:
    """Return the top band if `rubric` has bands, so that points equal the band, else
    `DEFAULT_POINTS`.
    """
    return get_overall_levels(rubric.spec)[-1] if rubric.has_bands else DEFAULT_POINTS


def _get_overall_range(rubric: rubrics.Rubric) -> tuple[float, float, float]:
    """Return the minimum overall score, the maximum and the step of `spec`."""
    low = rubric.compute_overall({trait.name: trait.min for trait in rubric.traits})
    high = rubric.compute_overall({trait.name: trait.max for trait in rubric.traits})
    return low, high, min(trait.step for trait in rubric.traits)


def _build_levels(low: float, high: float, step: float) -> list[float]:
    step_count = round((high - low) / step)
    stride = max(1, math.ceil(step_count / (MAX_TABLE_ROWS - 1)))
    return [round(low + index * step, 6) for index in range(0, step_count, stride)] + [high]


def extract_scores(traits: Mapping[str, Mapping[str, Any]]) -> dict[str, float]:
    return {name: trait["score"] for name, trait in traits.items()}


def compute_overall_score(rubric: rubrics.Rubric, scores: Mapping[str, float]) -> float | None:
    """Return the weighted overall score, or `None` if `scores` lacks a trait of `rubric`."""
    is_complete = all(trait.name in scores for trait in rubric.traits)
    return rubric.compute_overall(scores) if is_complete else None


def get_overall_levels(rubric: rubrics.Rubric) -> list[float]:
    """Return the possible overall scores of `spec` in ascending order, subsampled to
    `MAX_TABLE_ROWS`.
    """
    return _build_levels(*_get_overall_range(rubric))


def get_default_grade_table(assignment: Assignment) -> tuple[GradeThreshold, ...]:
    """Return the default thresholds: proportional for bands and scales of 10 or more, else linear
    from 50% to 100%.
    """
    return _build_default_table(*_get_overall_range(assignment.spec), assignment.rubric.has_bands)


@lru_cache
def _build_default_table(
    low: float, high: float, step: float, has_bands: bool
) -> tuple[GradeThreshold, ...]:
    def compute_percent(level: float) -> float:
        if has_bands or high >= MIN_PROPORTIONAL_SCALE or high == low:
            return 100 * level / high if level < high else 100
        return MIN_DEFAULT_PERCENT + (100 - MIN_DEFAULT_PERCENT) * (level - low) / (high - low)

    return tuple(
        GradeThreshold(
            score=level,
            percent=round(compute_percent(level), 2),
            label=f"Band {level:g}" if has_bands else "",
        )
        for level in _build_levels(low, high, step)
    )


def get_grade_table(assignment: Assignment) -> list[GradeThreshold]:
    """Return `assignment.grade_table`, or the default table if it is empty, in ascending score
    order.
    """
    return assignment.grade_table or list(get_default_grade_table(assignment))


def get_pass_score(assignment: Assignment) -> float:
    """Return `assignment.pass_score`, or by default the first level at or above a quarter of the
    scale.
    """
    if assignment.pass_score is not None:
        return assignment.pass_score
    levels = get_overall_levels(assignment.spec)
    return levels[math.ceil((len(levels) - 1) / 4)]


def calculate_grade(
    assignment: Assignment, scores: Mapping[str, float], penalized_days: int = 0
) -> Grade:
    """Return the `Grade` for `scores`, keyed by trait name, under the current settings of
    `assignment`.
    """
    percent, label, reason = _convert_scores(assignment, scores)
    earned_points = _round_points(assignment.points, percent)
    explanation = f"{reason}: {float(earned_points):g} of {assignment.points:g} points."
    penalty_percent = min(penalized_days * assignment.late_percent, assignment.late_limit)
    penalty = min(earned_points, _round_points(assignment.points, penalty_percent))
    if penalty:
        days_text = "1 day" if penalized_days == 1 else f"{penalized_days} days"
        explanation += f" It was {days_text} late, which takes off {float(penalty):g}."
    return Grade(
        float(earned_points - penalty), assignment.points, label, float(penalty), explanation
    )


def build_manual_grade(assignment: Assignment, fraction: float) -> Grade:
    """Return a manually entered `Grade` worth `fraction` of the points, with no late penalty."""
    points = float(_round_points(assignment.points, round(100 * fraction, 10)))
    return Grade(points, assignment.points, "", 0.0, "The teacher entered this grade directly.")


def _convert_scores(
    assignment: Assignment, scores: Mapping[str, float]
) -> tuple[float | Decimal, str, str]:
    """Return `(percent, label, explanation)` for `scores`."""
    if assignment.is_graded_by_total:
        return _convert_total(assignment.spec, scores)
    overall_score = assignment.spec.compute_overall(scores)
    if assignment.grading == Assignment.Grading.COMPLETE:
        pass_score = get_pass_score(assignment)
        reason = f"The overall score is {overall_score:g}, and {pass_score:g} or more is complete"
        return (
            (100, "Complete", reason) if overall_score >= pass_score else (0, "Incomplete", reason)
        )
    table = get_grade_table(assignment)
    threshold = next(
        (threshold for threshold in reversed(table) if threshold["score"] <= overall_score),
        table[0],
    )
    reason = f"An overall score of {overall_score:g} earns {threshold['percent']:g}%"
    return threshold["percent"], threshold["label"], reason


def _convert_total(rubric: rubrics.Rubric, scores: Mapping[str, float]) -> tuple[Decimal, str, str]:
    total = maximum = Decimal()
    for trait in rubric.traits:
        weight = Decimal(str(trait.weight))
        total += weight * Decimal(str(scores[trait.name]))
        maximum += weight * Decimal(str(trait.max))
    percent = 100 * total / maximum
    scores_label = (
        "scores" if all(trait.weight == 1 for trait in rubric.traits) else "weighted scores"
    )
    reason = (
        f"The {scores_label} add up to {float(total):g} of {float(maximum):g}, "
        f"which is {round(float(percent), 2):g}%"
    )
    return percent, "", reason


def _round_points(points: float, percent: float | Decimal) -> Decimal:
    """Return `percent` percent of `points`, rounded half up to two decimal places."""
    unrounded_points = Decimal(str(points)) * Decimal(str(percent)) / 100
    # A repeating percent, such as 100/3, must not leave an exact half just below the boundary.
    return round(unrounded_points, 12).quantize(Decimal("0.01"), ROUND_HALF_UP)
