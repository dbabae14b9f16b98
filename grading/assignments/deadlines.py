"""Per-student due dates and attempt limits, from the assignment, LMS dates and extensions."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from django.db import transaction
from django.utils import timezone

from grading.accounts.models import User
from grading.assignments.models import Assignment, Extension, LmsDates
from grading.assignments.signals import grading_policy_changed
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.timezones import format_local_datetime
from grading.core.validation import validate_fields
from grading.courses.selectors import get_student


def _truncate_to_minute(timestamp: datetime, zone: tzinfo = UTC) -> datetime:
    """Return `timestamp` as a naive time in `zone`, without seconds, so a 23:59 deadline includes
    that whole minute.
    """
    return timestamp.astimezone(zone).replace(second=0, microsecond=0, tzinfo=None)


def _add_calendar_days(start: datetime, day_count: int, zone: tzinfo) -> datetime:
    """Return the same local time `days` after `start`, as naive UTC.

    An ambiguous time resolves to the later instant.
    """
    local_time = _truncate_to_minute(start, zone) + timedelta(days=day_count)
    return max(_truncate_to_minute(local_time.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))


@dataclass(frozen=True)
class SubmissionPolicy:
    due_at: datetime | None
    lock_at: datetime | None
    max_attempts: int | None
    applies_penalty: bool

    def is_late(self, timestamp: datetime) -> bool:
        return self.due_at is not None and _truncate_to_minute(timestamp) > _truncate_to_minute(
            self.due_at
        )

    def is_locked(self, timestamp: datetime) -> bool:
        return self.lock_at is not None and _truncate_to_minute(timestamp) > _truncate_to_minute(
            self.lock_at
        )

    def count_days_late(self, timestamp: datetime, zone: tzinfo) -> int:
        """Return the number of days started between `due_at` and `timestamp`.

        A day in `zone` may have 23 or 25 hours.
        """
        if self.due_at is None or not self.is_late(timestamp):
            return 0
        day_count = max(1, (_truncate_to_minute(timestamp) - _truncate_to_minute(self.due_at)).days)
        while _truncate_to_minute(timestamp) > _add_calendar_days(self.due_at, day_count, zone):
            day_count += 1
        return day_count


def _build_policy(
    assignment: Assignment, lms_dates: LmsDates | None = None, extension: Extension | None = None
) -> SubmissionPolicy:
    due_at = (lms_dates and lms_dates.due_at) or assignment.due_at
    lock_at = (lms_dates and lms_dates.lock_at) or assignment.lock_at
    max_attempts = assignment.max_attempts
    if extension and extension.due_at:
        due_at = due_at and max(due_at, extension.due_at)
        lock_at = lock_at and max(lock_at, extension.due_at)
    if extension and max_attempts:
        max_attempts += extension.extra_attempts
    if due_at and assignment.late_policy == Assignment.LatePolicy.REFUSE:
        lock_at = due_at
    elif due_at and lock_at:
        lock_at = max(lock_at, due_at)
    applies_penalty = assignment.late_policy == Assignment.LatePolicy.PENALISE
    return SubmissionPolicy(
        due_at, lock_at, max_attempts, applies_penalty and not assignment.lms_applies_late_penalty
    )


def get_submission_policy(assignment: Assignment, student: User) -> SubmissionPolicy:
    return get_policies_by_assignment([assignment], student)[assignment.pk]


def get_policies_by_assignment(
    assignments: Iterable[Assignment], student: User
) -> dict[int, SubmissionPolicy]:
    """Return the `SubmissionPolicy` of `student` by assignment id, in two queries."""
    assignments_by_id = {assignment.pk: assignment for assignment in assignments}
    lms_dates = {
        student_dates.assignment_id: student_dates
        for student_dates in student.lms_dates.filter(assignment__in=assignments_by_id)
    }
    extensions = {
        extension.assignment_id: extension
        for extension in student.extensions.filter(assignment__in=assignments_by_id)
    }
    return {
        pk: _build_policy(assignment, lms_dates.get(pk), extensions.get(pk))
        for pk, assignment in assignments_by_id.items()
    }


def get_policies_by_student(assignment: Assignment) -> defaultdict[int, SubmissionPolicy]:
    """Return each `SubmissionPolicy` by student id, in two queries.

    A missing key gives the default policy.
    """
    lms_dates = {
        student_dates.student_id: student_dates for student_dates in assignment.lms_dates.all()
    }
    extensions = {extension.student_id: extension for extension in assignment.extensions.all()}
    default_policy = _build_policy(assignment)
    student_policies = {
        pk: _build_policy(assignment, lms_dates.get(pk), extensions.get(pk))
        for pk in lms_dates.keys() | extensions
    }
    return defaultdict(lambda: default_policy, student_policies)


def check_can_submit(assignment: Assignment, policy: SubmissionPolicy, attempts_used: int) -> None:
    if assignment.archived:
        raise ConflictError(
            "This assignment is archived, and takes no more essays.", code="archived"
        )
    if not assignment.is_open:
        message = "This assignment is closed, and takes no essays for now. Ask your teacher."
        raise ConflictError(message, code="closed")
    if policy.lock_at and policy.is_locked(timezone.now()):
        formatted_lock_at = format_local_datetime(policy.lock_at, assignment.zone)
        message = f"This assignment closed on {formatted_lock_at}. Ask your teacher for more time."
        raise ConflictError(message, code="locked")
    if policy.max_attempts is not None and attempts_used >= policy.max_attempts:
        message = "You have no attempts left. Ask your teacher for another."
        raise ConflictError(message, code="no_attempts")


@transaction.atomic
def set_lms_dates(
    assignment: Assignment, student: User, due_at: datetime | None, lock_at: datetime | None
) -> None:
    """Store the LMS's dates for `student`. A date that is `None` falls back to the assignment's."""
    previous_policy = get_submission_policy(assignment, student)
    LmsDates.objects.update_or_create(
        assignment=assignment, student=student, defaults={"due_at": due_at, "lock_at": lock_at}
    )
    _send_policy_changed(assignment, student, previous_policy)


@transaction.atomic
def grant_extension(
    assignment: Assignment,
    student: User,
    *,
    due_at: datetime | None = None,
    extra_attempts: int = 0,
) -> Extension:
    """Create or replace the extension of `student`.

    Raises `ServiceError` if it would have no effect.
    """
    get_student(assignment.course, student.pk)
    validate_fields(
        Extension(due_at=due_at, extra_attempts=extra_attempts), "assignment", "student"
    )
    default_policy = _build_policy(assignment, assignment.lms_dates.filter(student=student).first())
    deadline = default_policy.due_at or default_policy.lock_at
    if not due_at and not extra_attempts:
        raise ServiceError("Give a new due date, extra attempts, or both.", code="invalid")
    if due_at and not deadline:
        raise ServiceError("There is no due date to extend.", code="invalid", field="due_at")
    if due_at and deadline and due_at <= deadline:
        message = f"Choose a time after {format_local_datetime(deadline, assignment.zone)}."
        raise ServiceError(message, code="invalid", field="due_at")
    if extra_attempts and not default_policy.max_attempts:
        raise ServiceError("Attempts have no limit here.", code="invalid", field="extra_attempts")
    previous_policy = get_submission_policy(assignment, student)
    extension, _ = assignment.extensions.update_or_create(
        student=student, defaults={"due_at": due_at, "extra_attempts": extra_attempts}
    )
    _send_policy_changed(assignment, student, previous_policy)
    return extension


@transaction.atomic
def revoke_extension(extension: Extension) -> None:
    previous_policy = get_submission_policy(extension.assignment, extension.student)
    extension.delete()
    _send_policy_changed(extension.assignment, extension.student, previous_policy)


def _send_policy_changed(
    assignment: Assignment, student: User, previous_policy: SubmissionPolicy
) -> None:
    if (
        previous_policy.applies_penalty
        and get_submission_policy(assignment, student).due_at != previous_policy.due_at
    ):
        grading_policy_changed.send(Assignment, assignment=assignment, student=student)
