"""Builds the per-student gradebook rows that are visible to a teacher."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Count, QuerySet

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.courses.models import Course, Membership, Section
from grading.reviews.gradebook import (
    GradebookEntry,
    GradeStatus,
    compute_grade_status,
    get_gradebook_entries,
    get_status_overrides,
)


@dataclass(frozen=True)
class GradebookRow:
    student: User
    section: Section | None
    entry: GradebookEntry
    """Its `submission` is None if that would identify the student of an anonymous essay."""


def get_student_memberships(course: Course, section: int | None = None) -> QuerySet[Membership]:
    memberships = course.memberships.filter_active_students()
    memberships = memberships.select_related("user", "section").order_by(
        "user__name", "user__username"
    )
    return memberships.filter(section=section) if section else memberships


def get_grade_statuses(
    assignment: Assignment, section: int | None = None
) -> dict[int, GradeStatus]:
    """Return the status by user id, ordered by name. Cheaper than `get_gradebook_entries`."""
    status_overrides = get_status_overrides(assignment)
    release_counts = dict(
        assignment.submissions.order_by().values_list("student").annotate(Count("release"))
    )
    return {
        pk: compute_grade_status(
            status_overrides.get(pk, ""),
            is_submitted=pk in release_counts,
            is_released=bool(release_counts.get(pk)),
        )
        for pk in get_student_memberships(assignment.course, section).values_list("user", flat=True)
    }


def build_gradebook_rows(assignment: Assignment, students: Sequence[int]) -> list[GradebookRow]:
    entries = get_gradebook_entries(assignment, students)
    return [
        GradebookRow(
            member.user, member.section, _redact_anonymous_submission(entries[member.user_id])
        )
        for member in get_student_memberships(assignment.course).filter(user__in=students)
    ]


def _redact_anonymous_submission(entry: GradebookEntry) -> GradebookEntry:
    is_anonymous = entry.submission and entry.submission.is_anonymous
    return replace(entry, submission=None) if is_anonymous else entry
