"""Write operations on courses, sections and memberships. Callers authorize the user."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db import transaction

from grading.accounts import one_time_links
from grading.accounts.models import ResetLink, Role, User
from grading.accounts.permissions import IS_FACULTY, is_teacher
from grading.accounts.services import create_account, find_account
from grading.core import rate_limits
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.rate_limits import RateLimitedAction
from grading.core.validation import validate_fields
from grading.courses.models import Course, Membership, Section
from grading.courses.selectors import get_active_students

MAX_SIGN_UPS_PER_DAY = 1_000


@transaction.atomic
def create_course(*, title: str, teacher: User | None = None) -> Course:
    course = save_course(Course(title=title))
    if teacher:
        enroll_user(course, teacher, Role.TEACHER)
    return course


def save_course(course: Course) -> Course:
    validate_fields(course)
    course.save(update_fields=["title"] if course.pk else None)
    return course


def enroll_user(course: Course, user: User, role: Role) -> Membership:
    """Create or reactivate the membership of `user` in `course`, and set its `role`."""
    membership, _ = Membership.objects.update_or_create(
        course=course, user=user, defaults={"role": role, "is_active": True}
    )
    return membership


def lock_course(course: Course) -> None:
    """Lock the row of `course` until the transaction ends, to serialize membership and section
    changes.
    """
    Course.objects.select_for_update(no_key=True).get(pk=course.pk)


def add_colleague(course: Course, username: str) -> Membership:
    """Enroll an existing teacher in `course`.

    Raises `ServiceError` if `username` is not an active teacher, since only admins create teachers.
    """
    user = find_account(username)
    if not (user and user.is_active and is_teacher(user)):
        message = "No teacher has this username. Your admin can invite a new one."
        raise ServiceError(message, code="invalid", field="username")
    return enroll_user(course, user, Role.TEACHER)


def check_membership(membership: Membership) -> None:
    if membership.section and membership.section.course_id != membership.course_id:
        raise ServiceError("This course has no such section.", code="invalid", field="section")
    teachers = membership.course.memberships.filter(role=Role.TEACHER, is_active=True)
    is_active_teacher = membership.is_active and membership.role == Role.TEACHER
    if not is_active_teacher and list(teachers) == [membership]:
        raise ConflictError("A course needs a teacher. Add another first.", code="last_teacher")


@transaction.atomic
def save_membership(membership: Membership) -> Membership:
    """Validate and save `membership` under the course lock.

    Deactivating it deletes no submissions.
    """
    lock_course(membership.course)
    check_membership(membership)
    membership.save()
    return membership


def can_rename_member(membership: Membership) -> bool:
    """Return whether the member is a student whose name is not supplied by an LMS or a partner."""
    local_students = User.objects.filter(~IS_FACULTY, lti_identity=None, outside_student=None)
    return local_students.filter(pk=membership.user_id).exists()


def rename_student(membership: Membership, name: str) -> None:
    if not can_rename_member(membership):
        message = "Only an admin can change a teacher's name. Change a name from an LMS there."
        raise ConflictError(message, code="not_renamable", field="name")
    membership.user.name = " ".join(name.split())
    membership.user.save(update_fields=["name"])


def move_students(course: Course, members: Collection[Membership], section: Section | None) -> int:
    memberships = course.memberships.filter(
        pk__in=[member.pk for member in members], role=Role.STUDENT
    )
    return memberships.update(section=section)


def check_section(section: Section) -> None:
    validate_fields(section, "course")
    if section.course.sections.filter(name__iexact=section.name).exclude(pk=section.pk).exists():
        raise ConflictError("This course has a section of that name.", code="taken", field="name")


@transaction.atomic
def save_section(section: Section) -> Section:
    lock_course(section.course)
    check_section(section)
    section.save()
    return section


def delete_section(section: Section) -> None:
    """Delete `section`. Its memberships remain, with `section` set to null."""
    section.delete()


def set_join_link(course: Course, *, is_enabled: bool) -> None:
    """Generate a new `join_code` if `is_enabled`, else clear it.

    The previous code becomes invalid.
    """
    course.join_code = one_time_links.generate_link_code() if is_enabled else ""
    course.save(update_fields=["join_code"])


def join_course(course: Course, user: User, section: Section | None = None) -> Membership:
    """Add `user` to `course` as a student, leaving an existing membership unchanged.

    Raises `ConflictError` if that membership is inactive.
    """
    membership, _ = course.memberships.get_or_create(
        user=user, defaults={"role": Role.STUDENT, "section": section}
    )
    if not membership.is_active:
        message = "You were taken out of this course. Ask your teacher to bring you back."
        raise ConflictError(message, code="removed")
    return membership


@transaction.atomic
def sign_up_student(course: Course, section: Section | None, **account: Any) -> User:
    """Create a user from the `account` arguments and add it to `course`.

    Rate-limited per course.
    """
    rate_limits.consume_rate_limit(
        RateLimitedAction.SIGN_UP.build_key(course.pk), MAX_SIGN_UPS_PER_DAY, timedelta(days=1)
    )
    return join_course(course, create_account(**account), section).user


def issue_welcome_links(course: Course, teacher: User, *, by_mail: bool = False) -> list[ResetLink]:
    """Issue and return reset links for the students of `course` who have not set a password."""
    pending_students = get_active_students(course).filter(awaits_password=True)
    return one_time_links.issue_reset_links(list(pending_students), teacher, by_mail=by_mail)
