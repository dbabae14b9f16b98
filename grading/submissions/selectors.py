"""Authorized queries: a teacher reads their courses' submissions, and a student their own."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import QuerySet

from grading.accounts.models import Role, User
from grading.courses.models import Membership
from grading.courses.selectors import get_authorized_or_404
from grading.submissions.models import Submission


def get_submissions(user: User) -> QuerySet[Submission]:
    submissions = Submission.objects.select_related(
        *("assignment__course", "assignment__rubric", "student"),
        *("job", "result", "review", "release__review", "resemblance"),
    ).defer("result__vector")
    return submissions.visible_to(user)


def get_submission(
    user: User, pk: int, *, course_id: int | None = None, role: Role | None = None
) -> Submission:
    return get_authorized_or_404(get_submissions(user), role, pk=pk, assignment__course=course_id)


def get_pending_submission(user: User, pk: int, course_id: int) -> Submission:
    """Return submission `pk` without joining its feedback, for the heavily polled confirmation
    page.
    """
    submissions = get_submissions(user).defer(None).select_related(None)
    submissions = submissions.select_related(
        "assignment__course", "assignment__rubric", "student", "job"
    )
    return get_authorized_or_404(submissions, None, pk=pk, assignment__course=course_id)


def defer_large_fields(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """Defer the large columns of `submissions`, which list pages do not read."""
    mark_fields = [f"{relation}__marks" for relation in ("result", "review", "release__review")]
    mark_fields += [f"{relation}__dismissed_marks" for relation in ("review", "release__review")]
    return submissions.defer("text", "assignment__source", "assignment__reference", *mark_fields)


def get_previous_attempt(user: User, submission: Submission) -> Submission | None:
    """Return the attempt before `submission`, or None.

    A teacher gets None if only one of the two is anonymous, since the other identifies the student.
    """
    attempts = get_submissions(user).filter(
        assignment=submission.assignment, student=submission.student
    )
    previous_attempt = attempts.filter(attempt__lt=submission.attempt).order_by("attempt").last()
    if (
        previous_attempt
        and previous_attempt.role == Role.TEACHER
        and previous_attempt.is_anonymous != submission.is_anonymous
    ):
        return None
    return previous_attempt


def annotate_duplicate_names(submissions: Sequence[Submission]) -> None:
    """Set `has_duplicate_name` on each of `submissions`, in one query."""
    members = Membership.objects.filter(
        course__in={submission.assignment.course_id for submission in submissions},
        user__name__in={submission.student.name for submission in submissions},
        role=Role.STUDENT,
    )
    name_counts = Counter(members.values_list("course", "user__name"))
    for submission in submissions:
        key = submission.assignment.course_id, submission.student.name
        submission.has_duplicate_name = name_counts[key] > 1
