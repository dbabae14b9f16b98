from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from grading.assignments.deadlines import SubmissionPolicy
from grading.assignments.grade_calculation import (
    Grade,
    calculate_grade,
    get_default_grade_table,
    get_default_points,
)
from grading.assignments.models import Assignment, Rubric
from scorer.rubrics import list_rubric_names, load_rubric

NEW_YORK = ZoneInfo("America/New_York")
DUE_AT = datetime(2030, 1, 10, 23, 59, tzinfo=NEW_YORK)


def build_assignment(rubric="ellipse", **settings):
    definition = load_rubric(rubric).model_dump(mode="json")
    return Assignment(rubric=Rubric(definition=definition), time_zone=NEW_YORK.key, **settings)


def compute_grade(assignment, score, submitted_at=DUE_AT, due_at=DUE_AT, **score_overrides):
    scores = {trait.name: score for trait in assignment.spec.traits} | score_overrides
    days = SubmissionPolicy(due_at, None, None, True).count_days_late(
        submitted_at.astimezone(UTC), assignment.zone
    )
    return calculate_grade(assignment, scores, days)


@pytest.mark.parametrize(("score", "points"), [(1, 50), (2, 62.5), (3, 75), (4.5, 93.75), (5, 100)])
def test_default_table_maps_scores_from_50_to_100_percent(score, points):
    assert compute_grade(build_assignment(), score) == Grade(points, 100, "", 0)


@pytest.mark.parametrize("rubric", list_rubric_names())
def test_default_table_increases_to_100_percent(rubric):
    percents = [row["percent"] for row in get_default_grade_table(build_assignment(rubric))]
    assert percents == sorted(set(percents)) and percents[-1] == 100


@pytest.mark.parametrize("band", [half_steps / 2 for half_steps in range(19)])
def test_grade_ielts_points_equal_band(band):
    assignment = build_assignment("ielts")
    assignment.points = get_default_points(assignment.rubric)
    assert compute_grade(assignment, band) == Grade(band, 9, f"Band {band:g}", 0)


def test_grade_applies_trait_weights():
    assert compute_grade(build_assignment(), 3, grammar=5).points == 81.25
    assert compute_grade(build_assignment(weights={"grammar": 5}), 3, grammar=5).points == 87.5
    assert compute_grade(build_assignment(weights={"grammar": 0}), 3, grammar=5).points == 75


@pytest.mark.parametrize(("score", "expected"), [(2.5, "D (8 / 20)"), (3, "B (17 / 20)")])
def test_grade_uses_highest_threshold_reached(score, expected):
    table = [{"score": 1, "percent": 40, "label": "D"}, {"score": 3, "percent": 85, "label": "B"}]
    assert str(compute_grade(build_assignment(points=20, grade_table=table), score)) == expected


@pytest.mark.parametrize(
    ("score", "pass_score", "label", "points"),
    [(3, None, "Complete", 10), (1.5, None, "Incomplete", 0), (3, 3.5, "Incomplete", 0)],
)
def test_grade_complete_mode_compares_with_pass_score(score, pass_score, label, points):
    assignment = build_assignment(grading="complete", points=10, pass_score=pass_score)
    assert compute_grade(assignment, score) == Grade(points, 10, label, 0)


@pytest.mark.parametrize(
    ("delay", "penalty"),
    [
        (timedelta(seconds=59), 0),
        (timedelta(minutes=1), 10),
        (timedelta(days=1, seconds=59), 10),
        (timedelta(days=1, minutes=1), 20),
        (timedelta(days=30), 50),
    ],
)
def test_late_penalty_accrues_daily_up_to_limit(delay, penalty):
    assert compute_grade(build_assignment(), 3, DUE_AT + delay) == Grade(
        75 - penalty, 100, "", penalty
    )


@pytest.mark.parametrize(("month", "day"), [(3, 9), (11, 2)], ids=["23 hours", "25 hours"])
def test_late_penalty_across_dst_uses_local_days(month, day):
    due_at = datetime(2030, month, day, 23, 59, tzinfo=NEW_YORK)
    next_day = due_at + timedelta(days=1)
    assert next_day.utcoffset() != due_at.utcoffset()
    assert compute_grade(build_assignment(), 3, next_day, due_at).penalty == 10
    assert (
        compute_grade(build_assignment(), 3, next_day + timedelta(minutes=1), due_at).penalty == 20
    )


def test_late_penalty_is_capped_at_earned_points():
    late_grade = compute_grade(
        build_assignment(late_percent=100, late_limit=100), 1, DUE_AT + timedelta(hours=1)
    )
    assert (late_grade.points, late_grade.penalty) == (0, 50)


def test_grade_points_round_half_up():
    assert compute_grade(build_assignment(points=1), 2).points == 0.63


@pytest.mark.parametrize(
    ("max_score", "score", "points"), [(10, 8, 80), (100, 83, 83), (100, 0, 0)]
)
def test_grade_scale_of_ten_or_more_is_proportional(max_score, score, points):
    definition = {"name": "marks", "traits": [{"name": "all", "min": 0, "max": max_score}]}
    assert compute_grade(Assignment(rubric=Rubric(definition=definition)), score).points == points


def test_weighted_spec_cache_invalidated_by_weight_change():
    assignment = build_assignment(weights={"grammar": 5})
    assert compute_grade(assignment, 3, grammar=5).points == 87.5
    assignment.weights["grammar"] = 0
    assert compute_grade(assignment, 3, grammar=5).points == 75


@pytest.mark.parametrize(
    ("maxima", "scores", "expected"),
    [
        ((10, 10, 5), (9, 9, 5), 92),
        ((10, 10, 5), (0, 0, 0), 0),
        ((1, 4, 1), (1, 1, 0), 33.33),
        ((40, 30, 20, 10), (39, 29, 20, 10), 98),
        ((40, 30, 20, 10), (36, 27, 18, 9), 90),
    ],
)
def test_grade_custom_rubric_is_fraction_of_total(maxima, scores, expected):
    traits = [
        {"name": f"t{index}", "min": 0, "max": max_score} for index, max_score in enumerate(maxima)
    ]
    rubric = Rubric(definition={"name": "own", "traits": traits}, owner_id=1)
    scores_by_name = {f"t{index}": score for index, score in enumerate(scores)}
    result = calculate_grade(Assignment(rubric=rubric), scores_by_name)
    assert result.points == expected
    assert f"add up to {sum(scores)} of {sum(maxima)}" in result.explanation


def test_days_late_at_dst_end_is_monotonic():
    due_at = datetime(2030, 11, 2, 1, 30, tzinfo=NEW_YORK)
    policy, start = (
        SubmissionPolicy(due_at, None, None, True),
        due_at.astimezone(UTC) + timedelta(hours=23),
    )
    timestamps = [start + timedelta(minutes=15 * index) for index in range(12)]
    assert [policy.count_days_late(timestamp, NEW_YORK) for timestamp in timestamps] == [1] * 9 + [
        2
    ] * 3
