"""Finds, applies or dismisses differences between released grades and the current settings."""

from dataclasses import asdict, dataclass
from itertools import groupby
from operator import attrgetter

from django.db import transaction
from django.db.models import F

from grading.accounts.models import User
from grading.assignments.deadlines import get_policies_by_student
from grading.assignments.grade_calculation import Grade
from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError
from grading.core.strings import hash_text
from grading.reviews import signals
from grading.reviews.gradebook import build_gradebook_entry, get_attempts, select_counted_attempt
from grading.reviews.models import GradeCheck, Release
from grading.submissions.grades import calculate_review_grade
from grading.submissions.models import RegradeRequest, Submission


@dataclass(frozen=True)
class GradeChange:
    submission: Submission
    release: Release
    before: Grade
    after: Grade
    replaces_attempt: int | None = None
    """The number of the counted attempt that this one would replace. `before` is then its grade."""


def find_grade_changes(assignment: Assignment, student: User | None = None) -> list[GradeChange]:
    released_submissions = (
        get_attempts(assignment).filter(release__isnull=False).select_related("student")
    )
    released_submissions = (
        released_submissions.filter(student=student) if student else released_submissions
    )
    released_submissions = released_submissions.order_by("student__name", "student", "attempt")
    policies, changes = get_policies_by_student(assignment), []
    for student_id, group in groupby(released_submissions, attrgetter("student_id")):
        releases = {attempt: attempt.release for attempt in group if attempt.release}
        grades = {
            attempt: calculate_review_grade(attempt, release.review, policies[student_id])
            for attempt, release in releases.items()
        }
        entry = build_gradebook_entry(list(releases))
        counted_attempt = select_counted_attempt(grades, assignment.counts)
        for attempt, release in releases.items():
            old_grade, new_grade = release.get_grade(), grades[attempt]
            if entry.submission and entry.grade and attempt == counted_attempt != entry.submission:
                replaced_attempt_number = entry.submission.attempt
                changes.append(
                    GradeChange(attempt, release, entry.grade, new_grade, replaced_attempt_number)
                )
            elif old_grade != new_grade:
                changes.append(GradeChange(attempt, release, old_grade, new_grade))
    return changes


def get_revision(changes: list[GradeChange]) -> str:
    """Return a digest of `changes`, to detect that they differ from what the teacher viewed."""
    return hash_text(repr([(change.release.pk, change.after.to_dict()) for change in changes]))


def update_grade_check(assignment: Assignment, student: User | None = None) -> None:
    """Create the `GradeCheck` if any released grade is outdated, else delete it.

    No grade changes.
    """
    checks = GradeCheck.objects.filter(assignment=assignment)
    if find_grade_changes(assignment, student):
        GradeCheck.objects.get_or_create(assignment=assignment)
    elif checks.exists() and not (student and find_grade_changes(assignment)):
        checks.delete()


@transaction.atomic
def apply_grade_changes(assignment: Assignment, teacher: User, revision: str) -> list[GradeChange]:
    """Release the same reviews with their new grades. Unreleased edits stay unreleased."""
    changes = _lock_changes(assignment, revision)
    releases = Release.objects.bulk_create(
        Release(
            review_id=change.release.review_id,
            author=teacher,
            grade=asdict(change.after),
            counts=assignment.counts,
        )
        for change in changes
    )
    new_releases = {
        change.submission.pk: release for change, release in zip(changes, releases, strict=True)
    }
    open_requests = RegradeRequest.objects.filter(
        submission__assignment=assignment, answered_at=None, release=F("submission__release")
    )
    for request in open_requests:
        request.release = new_releases.get(request.submission_id, request.release)
        request.save(update_fields=["release"])
    submissions = [Submission(pk=pk, release=release) for pk, release in new_releases.items()]
    Submission.objects.bulk_update(submissions, ["release"], batch_size=500)
    GradeCheck.objects.filter(assignment=assignment).delete()
    if students := {change.submission.student_id for change in changes}:
        signals.grade_changed.send(Assignment, assignment=assignment, students=tuple(students))
    return changes


@transaction.atomic
def keep_released_grades(assignment: Assignment, revision: str) -> None:
    """Dismiss the `GradeCheck`. After an upgrade, also restore the grade table for consistency."""
    _lock_changes(assignment, revision)
    checks = GradeCheck.objects.filter(assignment=assignment)
    is_from_upgrade = checks.filter(is_from_upgrade=True).exists()
    checks.delete()
    default_conversion_assignments = Assignment.objects.filter(pk=assignment.pk, conversion="")
    if is_from_upgrade and default_conversion_assignments.update(
        conversion=Assignment.Conversion.TABLE
    ):
        assignment.conversion = Assignment.Conversion.TABLE
        update_grade_check(assignment)  # Releases since the upgrade were graded by the total.


def _lock_changes(assignment: Assignment, revision: str) -> list[GradeChange]:
    released_submissions = assignment.submissions.filter(release__isnull=False).order_by("pk")
    list(released_submissions.select_for_update(no_key=True, of=["self"]).values_list("pk"))
    changes = find_grade_changes(assignment)
    if get_revision(changes) != revision:
        message = "These grades have changed since you saw them, so nothing was done. Look again."
        raise ConflictError(message, code="stale")
    return changes
