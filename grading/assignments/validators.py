"""Validation of assignments, including which changes are allowed after the first submission."""

import math
from itertools import pairwise
from typing import Any, NoReturn

from grading.assignments.grade_calculation import MAX_TABLE_ROWS, get_overall_levels
from grading.assignments.models import Assignment, Rubric
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.strings import sanitize_text
from grading.core.validation import validate_fields

MAX_WEIGHT = 1_000
MAX_LABEL_LENGTH = 40
RUBRIC_IN_USE_MESSAGE = (
    "Students have submitted already, so the criteria and their scales can't change."
)


def check_assignment(assignment: Assignment) -> None:
    validate_fields(assignment, "course", "rubric")
    # The admin form gives `None` for an empty JSON field.
    assignment.weights = assignment.weights or {}
    assignment.grade_table = assignment.grade_table or []
    _check_rubric(assignment)
    _check_weights(assignment)
    _check_table(assignment)
    if assignment.pass_score is not None:
        _check_score_range(assignment, assignment.pass_score, "pass_score")
    due_at, lock_at = assignment.due_at, assignment.lock_at
    if due_at and lock_at and lock_at < due_at:
        _raise_field_error("lock_at", "The cut-off date can't be before the due date.")
    min_words, max_words = assignment.min_words, assignment.max_words
    if min_words and max_words and max_words < min_words:
        _raise_field_error("max_words", f"This can't be below the minimum words, {min_words:,}.")
    if assignment.gives_practice_feedback and not assignment.has_model:
        _raise_field_error(
            "feedback", "This rubric has no scoring model, so feedback follows your review."
        )


def _raise_field_error(field: str, message: str) -> NoReturn:
    raise ServiceError(message, code="invalid", field=field)


def _is_number(value: Any, low: float = -math.inf, high: float = math.inf) -> bool:
    return type(value) in (int, float) and low <= value <= high


def can_switch_rubric(old_rubric: Rubric, new_rubric: Rubric) -> bool:
    """Return whether the rubrics have equal scales and models, so scores remain valid."""
    return old_rubric == new_rubric or (
        old_rubric.scales == new_rubric.scales and old_rubric.bundle == new_rubric.bundle
    )


def _check_rubric(assignment: Assignment) -> None:
    assignments_with_submissions = Assignment.objects.filter(
        pk=assignment.pk, submissions__isnull=False
    )
    stored_assignment = (
        assignments_with_submissions.exclude(rubric=assignment.rubric)
        .select_related("rubric")
        .first()
    )
    if stored_assignment and not can_switch_rubric(stored_assignment.rubric, assignment.rubric):
        raise ConflictError(RUBRIC_IN_USE_MESSAGE, code="rubric_in_use", field="rubric")


def _check_weights(assignment: Assignment) -> None:
    weights, names = assignment.weights, assignment.rubric.scales.keys()
    if not isinstance(weights, dict) or not weights.keys() <= names:
        _raise_field_error(
            "weights", f"Give weights by criterion name. The rubric has: {', '.join(names)}."
        )
    if not all(_is_number(weight, 0, MAX_WEIGHT) for weight in weights.values()):
        _raise_field_error("weights", f"A weight is a number from 0 to {MAX_WEIGHT:,}.")
    if not any(trait.weight for trait in assignment.spec.traits):
        _raise_field_error("weights", "At least one criterion needs a weight above 0.")


def _check_score_range(assignment: Assignment, score: Any, field: str) -> None:
    max_score = max(trait.max for trait in assignment.spec.traits)
    if not _is_number(score, 0, max_score):
        _raise_field_error(
            field, f"An overall score on this rubric is a number from 0 to {max_score:g}."
        )


def _check_table(assignment: Assignment) -> None:
    table = assignment.grade_table
    if not isinstance(table, list) or len(table) > MAX_TABLE_ROWS:
        _raise_field_error(
            "grade_table", f"The grade table is a list of at most {MAX_TABLE_ROWS} rows."
        )
    for row in table:
        if not isinstance(row, dict) or row.keys() != {"score", "percent", "label"}:
            _raise_field_error(
                "grade_table", "Each row of the grade table has a score, percent and label."
            )
        _check_score_range(assignment, row["score"], "grade_table")
        if not _is_number(row["percent"], 0, 100):
            _raise_field_error(
                "grade_table", "A percent in the grade table is a number from 0 to 100."
            )
        label = row["label"]
        if (
            not isinstance(label, str)
            or len(label) > MAX_LABEL_LENGTH
            or sanitize_text(label) != label
        ):
            _raise_field_error(
                "grade_table", f"A label is text of up to {MAX_LABEL_LENGTH} characters."
            )
    table.sort(key=lambda row: row["score"])
    for lower_threshold, upper_threshold in pairwise(table):
        if lower_threshold["score"] == upper_threshold["score"]:
            _raise_field_error(
                "grade_table", f"The grade table has two rows for {lower_threshold['score']:g}."
            )
        if lower_threshold["percent"] > upper_threshold["percent"]:
            message = (
                f"A score of {upper_threshold['score']:g} can't earn less than "
                f"{lower_threshold['score']:g} does."
            )
            _raise_field_error("grade_table", message)
    min_score = get_overall_levels(assignment.spec)[0]
    if table and table[0]["score"] > min_score:
        _raise_field_error(
            "grade_table", f"The grade table needs a row for the lowest score, {min_score:g}."
        )
