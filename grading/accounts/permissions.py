"""Authentication and role checks for requests, and password reset permissions."""

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from grading.accounts.models import Role, User

IS_FACULTY = (
    Q(can_teach=True)
    | Q(is_staff=True)
    | Q(is_superuser=True)
    | Exists(User.objects.filter(pk=OuterRef("pk"), memberships__role=Role.TEACHER))
)
"""Matches users who are admins or teachers, or have ever had a teacher membership."""


def get_authenticated_user(request: HttpRequest) -> User:
    """Return `request.user`, or raise `PermissionDenied` if it is anonymous."""
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def get_authenticated_admin(request: HttpRequest) -> User:
    user = get_authenticated_user(request)
    if not user.is_superuser:
        raise PermissionDenied("Only an admin can do that.")
    return user


def get_authenticated_teacher(request: HttpRequest) -> User:
    """Return the user if they teach or can create a course, or raise `PermissionDenied`."""
    user = get_authenticated_user(request)
    if not is_teacher(user):
        raise PermissionDenied("Only a teacher can do that.")
    return user


def get_authenticated_course_creator(request: HttpRequest) -> User:
    user = get_authenticated_user(request)
    if not user.can_create_courses:
        raise PermissionDenied("Only a teacher whom the admin has invited can make a course.")
    return user


def is_teacher(user: User) -> bool:
    return (
        user.can_create_courses or user.get_active_memberships().filter(role=Role.TEACHER).exists()
    )


def get_resettable_users(issuer: User) -> QuerySet[User]:
    """Return the users for whom `issuer` can create a reset link.

    A link grants access to the account, so a teacher can reset only a student all of whose courses,
    past and present, they teach. Accounts that authenticate through an LMS or a partner are
    excluded.
    """
    if not issuer.is_active:
        return User.objects.none()
    active_users = User.objects.filter(is_active=True)
    if issuer.is_superuser:
        return active_users
    user_memberships = issuer.memberships.model.objects.filter(user=OuterRef("pk"))
    taught_courses = issuer.get_active_memberships().filter(role=Role.TEACHER).values("course")
    return active_users.filter(
        Exists(user_memberships.filter(course__in=taught_courses, is_active=True)),
        ~Exists(user_memberships.exclude(course__in=taught_courses)),
        ~IS_FACULTY,
        Q(awaits_password=True) | ~Q(password__startswith="!"),
        lti_identity=None,
        outside_student=None,
    )
