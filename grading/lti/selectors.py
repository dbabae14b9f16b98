"""Authorized queries for grade sync states, which only a course's teachers may read."""

from django.db.models import QuerySet

from grading.accounts.models import Role, User
from grading.courses.selectors import filter_by_membership, get_authorized_or_404
from grading.lti.models import GradeSyncState


def _get_member_sync_states(user: User) -> QuerySet[GradeSyncState]:
    sync_states = GradeSyncState.objects.select_related(
        "job", "student", "link__context__registration"
    )
    return filter_by_membership(sync_states, user, "link__context__course")


def get_sync_states(user: User) -> QuerySet[GradeSyncState]:
    return _get_member_sync_states(user).filter(role=Role.TEACHER)  # type: ignore[misc]


def get_sync_state(user: User, pk: int, *, course_id: int) -> GradeSyncState:
    return get_authorized_or_404(
        _get_member_sync_states(user), Role.TEACHER, pk=pk, link__context__course=course_id
    )
