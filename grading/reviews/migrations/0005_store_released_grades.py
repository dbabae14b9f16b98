"""Store each current release's grade, exactly as version 0.2.0 calculated it on every request.

The rules are repeated here, and not imported, so that no later change to them alters a grade.
"""

import math
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django.db import migrations

from scorer.rubrics import MAX_STEPS, Rubric, parse_rubric


def get_weighted_rubric(assignment: Any) -> Rubric:
    rubric = parse_rubric(assignment.rubric.definition)
    traits = [
        trait.model_copy(update={"weight": assignment.weights.get(trait.name, trait.weight)})
        for trait in rubric.traits
    ]
    return rubric.model_copy(update={"traits": traits})


def get_levels(rubric: Rubric) -> list[float]:
    low = rubric.compute_overall({trait.name: trait.min for trait in rubric.traits})
    high = rubric.compute_overall({trait.name: trait.max for trait in rubric.traits})
    step = min(trait.step for trait in rubric.traits)
    step_count = round((high - low) / step)
    stride = max(1, math.ceil(step_count / MAX_STEPS))
    return [round(low + index * step, 6) for index in range(0, step_count, stride)] + [high]


def build_default_table(rubric: Rubric) -> list[dict[str, Any]]:
    levels, has_bands = get_levels(rubric), rubric.name == "ielts"
    low, high = levels[0], levels[-1]

    def get_percent(level: float) -> float:
        if has_bands or high >= 10 or high == low:
            return 100 * level / high if level < high else 100
        return 50 + 50 * (level - low) / (high - low)

    return [
        {
            "score": level,
            "percent": round(get_percent(level), 2),
            "label": f"Band {level:g}" if has_bands else "",
        }
        for level in levels
    ]


def convert_score(assignment: Any, rubric: Rubric, overall: float) -> tuple[float, str, str]:
    """The percent, the label and the reason."""
    if assignment.grading == "complete":
        levels, pass_score = get_levels(rubric), assignment.pass_score
        if pass_score is None:
            pass_score = levels[math.ceil((len(levels) - 1) / 4)]
        reason = f"The overall score is {overall:g}, and {pass_score:g} or more is complete"
        return (100, "Complete", reason) if overall >= pass_score else (0, "Incomplete", reason)
    table = assignment.grade_table or build_default_table(rubric)
    row = next((row for row in reversed(table) if row["score"] <= overall), table[0])
    reason = f"An overall score of {overall:g} earns {row['percent']:g}%"
    return row["percent"], row["label"], reason


def get_clock_minute(moment: datetime, zone: tzinfo = UTC) -> datetime:
    return moment.astimezone(zone).replace(second=0, microsecond=0, tzinfo=None)


def count_penalized_days(assignment: Any, submission: Any, due_at: datetime | None) -> int:
    if assignment.late_policy != "penalise" or assignment.lms_applies_late_penalty:
        return 0
    if due_at is None or submission.submitted_by_id:
        return 0
    if get_clock_minute(submission.created_at) <= get_clock_minute(due_at):
        return 0
    zone = ZoneInfo(assignment.time_zone)
    remaining = get_clock_minute(due_at, zone) - get_clock_minute(submission.created_at, zone)
    return max(1, -(remaining // timedelta(days=1)))


def round_points(points: float, percent: float) -> Decimal:
    exact = Decimal(str(points)) * Decimal(str(percent)) / 100
    return exact.quantize(Decimal("0.01"), ROUND_HALF_UP)


def calculate_grade(
    assignment: Any, rubric: Rubric, scores: dict[str, float], days: int
) -> dict[str, Any]:
    percent, label, reason = convert_score(assignment, rubric, rubric.compute_overall(scores))
    earned = round_points(assignment.points, percent)
    penalty_percent = min(days * assignment.late_percent, assignment.late_limit)
    penalty = min(earned, round_points(assignment.points, penalty_percent))
    explanation = f"{reason}: {float(earned):g} of {assignment.points:g} points."
    if penalty:
        duration = "1 day" if days == 1 else f"{days} days"
        explanation += f" It was {duration} late, which takes off {float(penalty):g}."
    return {
        "points": float(earned - penalty),
        "out_of": assignment.points,
        "label": label,
        "penalty": float(penalty),
        "explanation": explanation,
    }


def differs_from_total(assignment: Any, rubric: Rubric, scores: dict[str, float]) -> bool:
    """Whether the assignment now converts by share of the total, and `scores` earn otherwise."""
    if assignment.grading != "points" or assignment.grade_table or not assignment.rubric.owner_id:
        return False
    total = sum(trait.weight * scores[trait.name] for trait in rubric.traits)
    maximum = sum(trait.weight * trait.max for trait in rubric.traits)
    by_table = calculate_grade(assignment, rubric, scores, 0)["points"]
    return bool(by_table != float(round_points(assignment.points, 100 * total / maximum)))


def store_grades(apps: Any, schema_editor: Any) -> None:
    assignments = apps.get_model("assignments", "Assignment").objects.select_related("rubric")
    for assignment in assignments.filter(submissions__release__isnull=False).distinct():
        rubric, releases, is_affected = get_weighted_rubric(assignment), [], False
        lms_dates = dict(assignment.lms_dates.values_list("student", "due_at"))
        extensions = dict(assignment.extensions.values_list("student", "due_at"))
        released = assignment.submissions.filter(release__isnull=False)
        for submission in released.select_related("release__review").defer("text"):
            due_at = lms_dates.get(submission.student_id) or assignment.due_at
            due_at = due_at and max(due_at, extensions.get(submission.student_id) or due_at)
            release, days = submission.release, count_penalized_days(assignment, submission, due_at)
            scores = {name: trait["score"] for name, trait in release.review.traits.items()}
            release.grade = calculate_grade(assignment, rubric, scores, days)
            release.counts = assignment.counts
            releases.append(release)
            is_affected |= differs_from_total(assignment, rubric, scores)
        apps.get_model("reviews", "Release").objects.bulk_update(releases, ["grade", "counts"], 200)
        if is_affected:
            checks = apps.get_model("reviews", "GradeCheck").objects
            checks.create(assignment_id=assignment.pk, is_from_upgrade=True)


class Migration(migrations.Migration):
    dependencies = [("reviews", "0004_stored_grades")]

    operations = [migrations.RunPython(store_grades, migrations.RunPython.noop)]
