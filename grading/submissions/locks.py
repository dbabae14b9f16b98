"""Row locks that serialize concurrent writes. Call these inside a transaction."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.courses.models import Membership
from grading.submissions.models import Submission


def lock_membership(assignment: Assignment, student: User) -> None:
    """Lock the `Membership` row of `student`, to serialize their concurrent writes.

    Raises `PermissionDenied` if `student` is not an active student of `assignment.course`.
    """
    if not lock_memberships(assignment, [student.pk]):
        raise PermissionDenied("Only a student in this course can submit.")


def lock_memberships(assignment: Assignment, user_ids: Collection[int]) -> set[int]:
    """Lock the memberships of the active students among `user_ids`, and return their user ids."""
    memberships = Membership.objects.filter(
        course=assignment.course_id, user__in=user_ids
    ).filter_active_students()
    return set(memberships.select_for_update().order_by("pk").values_list("user", flat=True))


def lock_submission(submission: Submission) -> Submission:
    """Reload `submission` with a row lock that lasts until the transaction ends."""
    return Submission.objects.select_for_update(no_key=True).get(pk=submission.pk)
