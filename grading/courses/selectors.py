"""Authorized queries for courses, and the helpers that other apps' selectors build on.

A selector fetches and authorizes in one step. An object that the user can't view raises `Http404`,
as a missing one does. A forbidden action on a visible object raises `PermissionDenied`. Superusers
get no extra access.
"""

from collections.abc import Collection
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Model, OuterRef, QuerySet, Subquery
from django.http import Http404
from django.shortcuts import get_object_or_404

from grading.accounts.models import Role, User
from grading.core.exceptions import ServiceError
from grading.courses.models import Course, Membership, Section


def filter_by_membership[M: Model](
    queryset: QuerySet[M], user: User, course_field: str
) -> QuerySet[M]:
    """Filter `queryset` to the courses of `user` through `course_field`, and annotate the user's
    `role`.
    """
    memberships = user.get_active_memberships()
    role = Subquery(memberships.filter(course=OuterRef(course_field)).values("role"))
    annotated_queryset: Any = queryset.filter(
        **{f"{course_field}__in": memberships.values("course")}
    ).annotate(role=role)
    return annotated_queryset


def get_authorized_or_404[M: Model](
    queryset: QuerySet[M], role: Role | None, **lookup: int | None
) -> M:
    """Return the object in `queryset` that matches `lookup`, ignoring `None` values.

    Raises `Http404` if there is none, and `PermissionDenied` if `role` is given and differs from
    the annotated role.
    """
    instance: Any = queryset.filter(
        **{field: value for field, value in lookup.items() if value is not None}
    ).first()
    if instance is None:
        raise Http404
    if role and instance.role != role:
        raise PermissionDenied(f"Only a {role} in this course can do that.")
    return instance


def get_user_courses(user: User) -> QuerySet[Course]:
    return filter_by_membership(Course.objects.all(), user, "pk")


def get_course(user: User, pk: int, *, role: Role | None = None) -> Course:
    return get_authorized_or_404(get_user_courses(user), role, pk=pk)


def get_active_students(course: Course) -> QuerySet[User]:
    """Return the active students of `course`, ordered by name. The caller authorizes `course`."""
    members = course.memberships.filter_active_students()
    return User.objects.filter(pk__in=members.values("user")).order_by("name", "username")


def get_students(course: Course, student_ids: Collection[int]) -> list[User]:
    """Return the users with `student_ids`.

    Raises `ServiceError` unless all are active students of `course`.
    """
    students = list(get_active_students(course).filter(pk__in=student_ids))
    if len(students) < len(set(student_ids)):
        raise ServiceError("That isn't a student in this course.", code="invalid", field="student")
    return students


def get_student(course: Course, student_id: int) -> User:
    return get_students(course, [student_id])[0]


def get_teacher_courses(user: User) -> QuerySet[Course]:
    memberships = user.get_active_memberships().filter(role=Role.TEACHER)
    return Course.objects.filter(pk__in=memberships.values("course"))


def get_course_memberships(course: Course) -> QuerySet[Membership]:
    """Return the active and inactive memberships of `course`, ordered by name.

    The caller authorizes `course`.
    """
    members = course.memberships.select_related("user", "section")
    return members.order_by("user__name", "user__username")


def get_membership(teacher: User, pk: int, *, course_id: int) -> Membership:
    return get_authorized_or_404(
        get_course_memberships(get_course(teacher, course_id, role=Role.TEACHER)), None, pk=pk
    )


def get_section(teacher: User, pk: int, *, course_id: int) -> Section:
    return get_authorized_or_404(
        get_course(teacher, course_id, role=Role.TEACHER).sections.all(), None, pk=pk
    )


def get_course_by_join_code(code: str) -> Course:
    """Return the course whose `join_code` is `code`, ignoring case, or raise `Http404`."""
    return get_object_or_404(Course.objects.exclude(join_code=""), join_code=code.lower())
