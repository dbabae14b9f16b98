"""Authorized queries for the review pages and API."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from grading.accounts.models import Role, User
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_assignment
from grading.reviews.models import SavedComment
from grading.submissions.models import Submission
from grading.submissions.selectors import get_submission, get_submissions


def get_teacher_submissions(teacher: User) -> QuerySet[Submission]:
    """Return the submissions in the courses of `teacher`, excluding those written as a student."""
    return get_submissions(teacher).filter(role=Role.TEACHER)  # type: ignore[misc]


def get_teacher_submission(teacher: User, pk: int, course_id: int | None = None) -> Submission:
    return get_submission(teacher, pk, course_id=course_id, role=Role.TEACHER)


def get_teacher_assignment(teacher: User, pk: int, course_id: int | None = None) -> Assignment:
    return get_assignment(teacher, pk, course_id=course_id, role=Role.TEACHER)


def get_saved_comment(owner: User, pk: int) -> SavedComment:
    return get_object_or_404(owner.bank, pk=pk)
