"""Authorized queries for assignments and rubrics."""

from django.core.exceptions import PermissionDenied
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When

from grading.accounts.models import Role, User
from grading.assignments.models import Assignment, Extension, Rubric
from grading.courses.selectors import (
    filter_by_membership,
    get_authorized_or_404,
    get_teacher_courses,
)
from scorer.bundles import DEFAULT_MODEL


def get_visible_rubrics(user: User) -> QuerySet[Rubric]:
    """Return the bundled rubrics, those that `user` owns, and those used in courses that `user`
    teaches.
    """
    used_rubric_ids = Assignment.objects.filter(course__in=get_teacher_courses(user)).values(
        "rubric"
    )
    rubrics = Rubric.objects.filter(Q(owner=None) | Q(owner=user) | Q(pk__in=used_rubric_ids))
    sort_order = Case(When(name=DEFAULT_MODEL, then=0), When(owner=None, then=1), default=2)
    return rubrics.order_by(sort_order, "name")


def get_selectable_rubrics(user: User, current_id: int | None = None) -> QuerySet[Rubric]:
    """Return the rubrics visible to `user` that are not retired, plus the one with `current_id`."""
    return get_visible_rubrics(user).filter(Q(retired=False) | Q(pk=current_id))


def get_rubric(user: User, pk: int, *, require_owner: bool = False) -> Rubric:
    rubric = get_authorized_or_404(get_visible_rubrics(user), None, pk=pk)
    if require_owner and rubric.owner_id != user.pk:
        raise PermissionDenied("Only its author can change a rubric. You can make a copy.")
    return rubric


def get_user_assignments(user: User) -> QuerySet[Assignment]:
    """Return the assignments visible to `user`, annotated with `role`.

    An LMS doesn't report hidden activities, so its students see only the assignment that they
    launched.
    """
    assignments = filter_by_membership(
        Assignment.objects.select_related("course", "rubric"), user, "course"
    )
    lms_users = User.objects.filter(
        pk=user.pk, lti_identity__registration__contexts__course=OuterRef("course")
    )
    is_launched = Q(pk=user.launched_assignment_id)
    return assignments.filter(is_launched | ~Exists(lms_users) | Q(role=Role.TEACHER))


def get_assignment(
    user: User, pk: int, *, course_id: int | None = None, role: Role | None = None
) -> Assignment:
    return get_authorized_or_404(get_user_assignments(user), role, pk=pk, course=course_id)


def get_extension(
    teacher: User, pk: int, *, assignment_id: int, course_id: int | None = None
) -> Extension:
    assignment = get_assignment(teacher, assignment_id, course_id=course_id, role=Role.TEACHER)
    return get_authorized_or_404(assignment.extensions.all(), None, pk=pk)
