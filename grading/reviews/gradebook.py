"""Computes each student's grade status, counted attempt and grade for an assignment."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from django.db import models
from django.db.models import QuerySet

from grading.accounts.models import User
from grading.assignments.grade_calculation import Grade
from grading.assignments.models import Assignment
from grading.courses.selectors import get_active_students
from grading.reviews.models import GradeStatusOverride
from grading.submissions.models import Submission


class GradeStatus(models.TextChoices):
    GRADED = "graded", "Graded"
    SUBMITTED = "submitted", "Submitted"
    EXCUSED = "excused", "Excused"
    MISSING = "missing", "Missing"
    NONE = "none", "Not submitted"


@dataclass(frozen=True)
class GradebookEntry:
    """One student's grade status. `submission` is the counted attempt, else the latest.

    `grade` is set only if `state` is `GRADED`.
    """

    state: GradeStatus
    submission: Submission | None = None
    grade: Grade | None = None
    comment: str = ""


def get_gradebook_entry(assignment: Assignment, student: User) -> GradebookEntry:
    status_override = assignment.rulings.filter(student=student).order_by("pk").last()
    attempts = list(get_attempts(assignment).filter(student=student))
    return build_gradebook_entry(attempts, status_override.state if status_override else "")


def get_gradebook_entries(
    assignment: Assignment, student_ids: Sequence[int] | None = None
) -> dict[int, GradebookEntry]:
    """Return the entries by user id, for `student_ids` or else all active students."""
    students = get_active_students(assignment.course).values_list("pk", flat=True)
    selected_ids = students if student_ids is None else student_ids
    attempts = defaultdict(list)
    for submission in get_attempts(assignment).filter(student__in=selected_ids):
        attempts[submission.student_id].append(submission)
    status_overrides = get_status_overrides(assignment)
    return {
        pk: build_gradebook_entry(attempts[pk], status_overrides.get(pk, "")) for pk in selected_ids
    }


def get_status_overrides(assignment: Assignment) -> dict[int, str]:
    """Return the state of the newest `GradeStatusOverride` by user id."""
    return dict(assignment.rulings.order_by("pk").values_list("student", "state"))


def find_excused_students(assignments: Iterable[int]) -> set[tuple[int, int]]:
    """Return `(assignment_id, user_id)` for each student whose newest override is `EXCUSED`."""
    status_overrides = GradeStatusOverride.objects.filter(assignment__in=assignments).order_by("pk")
    latest_states = {
        (assignment_id, student_id): state
        for assignment_id, student_id, state in status_overrides.values_list(
            "assignment", "student", "state"
        )
    }
    return {
        key for key, state in latest_states.items() if state == GradeStatusOverride.State.EXCUSED
    }


def compute_grade_status(
    status_override: str, *, is_submitted: bool, is_released: bool
) -> GradeStatus:
    """Return the grade status.

    An `EXCUSED` override always applies; `MISSING` only until submission.
    """
    if status_override == GradeStatusOverride.State.EXCUSED:
        return GradeStatus.EXCUSED
    if is_submitted:
        return GradeStatus.GRADED if is_released else GradeStatus.SUBMITTED
    return (
        GradeStatus.MISSING
        if status_override == GradeStatusOverride.State.MISSING
        else GradeStatus.NONE
    )


def get_attempts(assignment: Assignment) -> QuerySet[Submission]:
    submissions = assignment.submissions.select_related("release__review")
    return submissions.defer(
        "text", "release__review__marks", "release__review__dismissed_marks"
    ).order_by("attempt")


def build_gradebook_entry(
    attempts: Sequence[Submission], status_override: str = ""
) -> GradebookEntry:
    """Build the entry from one student's `attempts`, oldest first.

    The newest release's `counts` selects the counted attempt.
    """
    releases = {attempt: attempt.release for attempt in attempts if attempt.release}
    status = compute_grade_status(
        status_override, is_submitted=bool(attempts), is_released=bool(releases)
    )
    if status != GradeStatus.GRADED:
        return GradebookEntry(status, attempts[-1] if attempts else None)
    grades = {attempt: release.get_grade() for attempt, release in releases.items()}
    counts = max(releases.values(), key=lambda release: release.pk).counts
    counted_attempt = select_counted_attempt(grades, counts)
    return GradebookEntry(
        status, counted_attempt, grades[counted_attempt], releases[counted_attempt].review.comment
    )


def select_counted_attempt[T](grades: Mapping[T, Grade], counts: str) -> T:
    """Return the counted key of `grades`, which is ordered oldest first.

    Of equal grades, the later attempt is selected.
    """
    newest_first = list(grades)[::-1]
    if counts == Assignment.Counts.LATEST:
        return newest_first[0]
    return max(newest_first, key=lambda attempt: grades[attempt].points / grades[attempt].out_of)
