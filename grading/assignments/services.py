"""Write operations on assignments. Callers check that the user teaches the course."""

import json
from typing import Any

from django.db import transaction

from grading.assignments.models import Assignment
from grading.assignments.signals import grading_policy_changed, settings_changed
from grading.assignments.validators import check_assignment
from grading.core.exceptions import ConflictError
from grading.core.strings import hash_text
from grading.courses.models import Course

GRADE_FIELDS = (
    *("rubric_id", "weights", "grading", "points", "grade_table", "pass_score", "counts"),
    *("due_at", "time_zone", "late_policy", "late_percent", "late_limit"),
    *("lms_applies_late_penalty", "conversion"),
)
"""A change to one of these may leave released grades out of date."""
_NON_SETTING_FIELDS = ("archived", "kept_bundle")


def _get_settings(assignment: Assignment) -> dict[str, Any]:
    names = (field.attname for field in Assignment._meta.fields)
    return {name: getattr(assignment, name) for name in names if name not in _NON_SETTING_FIELDS}


def compute_revision(assignment: Assignment) -> str:
    """Return a digest of the settings of `assignment`, for optimistic concurrency control."""
    return hash_text(json.dumps(_get_settings(assignment), sort_keys=True, default=str))


@transaction.atomic
def save_assignment(assignment: Assignment, *, revision: str = "") -> Assignment:
    """Validate and save `assignment`.

    Raises `ConflictError` if `revision` is stale and the settings differ.
    """
    # Waits for submissions that are being stored, since their foreign key locks this row.
    stored_assignment = Assignment.objects.select_for_update().filter(pk=assignment.pk).first()
    is_stale = stored_assignment and revision and revision != compute_revision(stored_assignment)
    if (
        stored_assignment
        and is_stale
        and _get_settings(stored_assignment) != _get_settings(assignment)
    ):
        raise ConflictError(
            "Someone changed this assignment after you opened it, so yours isn't saved. "
            "Save again to replace their settings with these, or cancel to keep theirs.",
            code="stale",
        )
    # A promotion may have changed `kept_bundle` since it was read. Copies use the active model.
    is_pinned = (
        stored_assignment
        and stored_assignment.kept_bundle is not None
        and stored_assignment.submissions.exists()
    )
    assignment.kept_bundle = (
        stored_assignment.kept_bundle if stored_assignment and is_pinned else None
    )
    check_assignment(assignment)
    assignment.save()
    if stored_assignment and any(
        getattr(stored_assignment, name) != getattr(assignment, name) for name in GRADE_FIELDS
    ):
        grading_policy_changed.send(Assignment, assignment=assignment, student=None)
    if stored_assignment:
        settings_changed.send(Assignment, assignment=assignment)
    return assignment


def duplicate_assignment(assignment: Assignment, course: Course, **changes: Any) -> Assignment:
    """Copy `assignment` to `course` without its dates, extensions or submissions, applying
    `changes`.
    """
    copy = Assignment.objects.get(pk=assignment.pk)
    copy._state.adding = True
    reset_values = {
        "pk": None,
        "course": course,
        "due_at": None,
        "lock_at": None,
        "archived": False,
    }
    for name, value in (reset_values | changes).items():
        setattr(copy, name, value)
    return save_assignment(copy)


def create_draft_copy(assignment: Assignment, course: Course) -> Assignment:
    """Return a closed copy of `assignment` in `course`, so that the teacher can set its dates
    first.
    """
    title = assignment.title
    if course.pk == assignment.course_id:
        title = f"{title[:193]} (copy)"
    return duplicate_assignment(
        assignment, course, title=title, is_open=False, lms_applies_late_penalty=False
    )


@transaction.atomic
def set_assignment_archived(assignment: Assignment, is_archived: bool) -> None:
    assignment.archived = is_archived
    assignment.save(update_fields=["archived"])
    settings_changed.send(Assignment, assignment=assignment)
