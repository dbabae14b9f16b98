"""Submission and grading counts per assignment, for the home and course pages."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from grading.accounts.models import Role, User
from grading.assignments.deadlines import SubmissionPolicy, get_policies_by_assignment
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_user_assignments
from grading.courses.models import Course
from grading.courses.selectors import get_active_students, get_teacher_courses
from grading.reviews.gradebook import find_excused_students
from grading.reviews.models import GradeStatusOverride
from grading.reviews.queue import count_submissions_to_review
from grading.submissions.models import Submission

MAX_PENDING_ASSIGNMENTS = 8


@dataclass
class AssignmentProgress:
    assignment: Assignment
    policy: SubmissionPolicy
    """The requesting user's dates and attempt limit."""
    is_excused: bool
    submitted_count: int = 0
    """The number of non-excused students with a submission. For a student viewer, 0 or 1."""
    released_count: int = 0
    """The number of non-excused students with a release.

    For a student viewer, 1 if the latest attempt is released.
    """
    to_review: int = 0

    @property
    def is_open(self) -> bool:
        accepts_submissions = self.assignment.is_open and not self.assignment.archived
        return accepts_submissions and not self.policy.is_locked(timezone.now())

    @property
    def is_overdue(self) -> bool:
        return self.policy.is_late(timezone.now())


def _build_submitted_filter(student: User) -> Exists:
    return Exists(Submission.objects.filter(assignment=OuterRef("pk"), student=student))


def get_course_assignments(
    user: User, course: Course, *, is_archived: bool
) -> QuerySet[Assignment]:
    """Return the assignments in `course` visible to `user`.

    Students see archived ones only if they submitted.
    """
    assignments = get_user_assignments(user).filter(course=course, archived=is_archived)
    assignments = assignments.defer("prompt", "source", "reference")
    return (
        assignments.filter(_build_submitted_filter(user))
        if is_archived and course.role != Role.TEACHER
        else assignments
    )


def get_assignment_progress(
    assignments: Iterable[Assignment], course: Course, user: User
) -> list[AssignmentProgress]:
    progress_list = _build_progress_list(list(assignments), user)
    progress_by_id = {progress.assignment.pk: progress for progress in progress_list}
    submissions = Submission.objects.filter(assignment__in=progress_by_id).order_by()
    if course.role != Role.TEACHER:
        user_submissions = submissions.filter(student=user).order_by("attempt")
        for pk, release in user_submissions.values_list("assignment", "release"):
            progress_by_id[pk].submitted_count, progress_by_id[pk].released_count = (
                1,
                int(release is not None),
            )
        return progress_list
    submissions = submissions.filter(student__in=get_active_students(course))
    excused_ids = defaultdict(list)
    for pk, student_id in find_excused_students(progress_by_id):
        excused_ids[pk].append(student_id)
    for pk, student_ids in excused_ids.items():
        submissions = submissions.exclude(assignment=pk, student__in=student_ids)
    graded_count = Count("student", distinct=True, filter=Q(release__isnull=False))
    counts = submissions.values_list("assignment").annotate(Count("student", distinct=True))
    for pk, submitted_count, released_count in counts.annotate(graded=graded_count):
        progress_by_id[pk].submitted_count, progress_by_id[pk].released_count = (
            submitted_count,
            released_count,
        )
    for pk, count in count_submissions_to_review(progress_by_id).items():
        progress_by_id[pk].to_review = count
    return progress_list


def get_pending_assignments(user: User) -> list[AssignmentProgress]:
    """Return the progress of the open assignments that `user` hasn't submitted to, ordered by due
    date.
    """
    open_assignments = get_user_assignments(user).filter(
        Q(role=Role.STUDENT), is_open=True, archived=False
    )
    unsubmitted_assignments = open_assignments.exclude(_build_submitted_filter(user)).defer(
        "prompt", "source", "reference"
    )
    progress_list = [
        progress
        for progress in _build_progress_list(list(unsubmitted_assignments), user)
        if progress.is_open and not progress.is_excused
    ]
    progress_list.sort(
        key=lambda progress: (
            progress.policy.due_at.timestamp() if progress.policy.due_at else math.inf
        )
    )
    return progress_list[:MAX_PENDING_ASSIGNMENTS]


def find_grade_checks(teacher: User) -> QuerySet[Assignment]:
    """Return the assignments of `teacher` that have outdated grades awaiting a decision."""
    pending_assignments = Assignment.objects.filter(
        course__in=get_teacher_courses(teacher), grade_check__isnull=False
    )
    return pending_assignments.select_related("course").only("title", "course__title")


def _build_progress_list(assignments: list[Assignment], user: User) -> list[AssignmentProgress]:
    policies = get_policies_by_assignment(assignments, user)
    status_overrides = GradeStatusOverride.objects.filter(
        student=user, assignment__in=assignments
    ).order_by("pk")
    latest_states = dict(status_overrides.values_list("assignment", "state"))
    return [
        AssignmentProgress(
            assignment,
            policies[assignment.pk],
            latest_states.get(assignment.pk) == GradeStatusOverride.State.EXCUSED,
        )
        for assignment in assignments
    ]
