"""Export, erasure and course deletion. Callers authorize the request; `actor` is logged."""

from datetime import timedelta

from grading.accounts.models import Role, User
from grading.core import rate_limits
from grading.core.rate_limits import RateLimitedAction
from grading.courses.models import Course, Membership
from grading.privacy import scopes
from grading.privacy.deletion import BATCH_SIZE, delete_scope, track_deletion
from grading.privacy.exports import StudentDataExport
from grading.privacy.models import AuditLogEntry

MAX_DOWNLOADS_PER_HOUR = 10


def export_account_data(student: User) -> StudentDataExport:
    rate_limits.consume_rate_limit(
        RateLimitedAction.EXPORT.build_key(student.pk), MAX_DOWNLOADS_PER_HOUR, timedelta(hours=1)
    )
    return export_student(student, "The account's owner", include_all_records=False)


def export_student(student: User, actor: str, *, include_all_records: bool) -> StudentDataExport:
    """Return an export of `student`'s data, with unreleased data only if `include_all_records`.

    The export is logged before streaming, since an interrupted download still discloses data.
    """
    export = StudentDataExport(
        student, scopes.build_student_scope([student]) if include_all_records else None
    )
    action = AuditLogEntry.Action.EXPORT if include_all_records else AuditLogEntry.Action.COPY
    account_label, counts = _format_account_label(student), export.count_records()
    AuditLogEntry.objects.create(
        action=action, by=actor, about=account_label, counts=counts
    ).write_to_log()
    return export


def build_erasure_scope(student: User) -> scopes.DataScope:
    """Return the scope to erase. A user who teaches or ever graded keeps their account."""
    return scopes.build_student_scope(
        [student], include_accounts=not scopes.must_keep_account(student)
    )


def erase_student(student: User, actor: str) -> AuditLogEntry:
    entry = AuditLogEntry(
        action=AuditLogEntry.Action.ERASURE, by=actor, about=_format_account_label(student)
    )
    with track_deletion(entry):
        delete_scope(build_erasure_scope(student), entry)
    return entry


def delete_course(course: Course, actor: str, *, erase_accounts: bool = False) -> AuditLogEntry:
    """Delete `course`. With `erase_accounts`, also erase the students who have no other course.

    Students are deleted in batches and the course last, so an interrupted call can be repeated.
    """
    entry = AuditLogEntry(action=AuditLogEntry.Action.COURSE, by=actor, about=f"Course {course.pk}")
    memberships = Membership.objects.filter(course=course, role=Role.STUDENT)
    with track_deletion(entry):
        while erase_accounts and (
            users := list(scopes.get_exclusive_students(course)[:BATCH_SIZE])
        ):
            delete_scope(scopes.build_student_scope(users), entry)
        while ids := list(memberships.values_list("pk", flat=True)[:BATCH_SIZE]):
            delete_scope(scopes.build_work_scope(Membership.objects.filter(pk__in=ids)), entry)
        delete_scope(scopes.build_course_scope(course), entry)
    return entry


def _format_account_label(user: User) -> str:
    return f"Account {user.pk}"
