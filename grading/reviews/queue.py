"""Filters and orders a teacher's review queue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import django_filters
from django import forms
from django.db import models
from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, When
from django.db.models.functions import Coalesce

from grading.accounts.models import User
from grading.assignments.grade_calculation import compute_overall_score, extract_scores
from grading.courses.models import Membership
from grading.reviews.gradebook import find_excused_students
from grading.reviews.selectors import get_teacher_submissions
from grading.submissions.models import (
    IS_FLAGGED_EXPRESSION,
    Submission,
    SubmissionStatus,
    has_open_regrade_request,
)
from grading.submissions.selectors import annotate_duplicate_names

MIN_ANONYMOUS_SECTION_SIZE = 5
"""Filtering by a smaller section could identify the student of an anonymous essay."""

ANONYMOUS_FILTER = Q(assignment__anonymous=True, release__isnull=True)
UNRELEASED_FILTER = Q(release__isnull=True) | ~Q(release__review=F("review"))
"""Matches submissions that were never released, were withdrawn, or changed since release."""
PENDING_FILTER = Q(status__in=[SubmissionStatus.QUEUED, SubmissionStatus.SCORING])


class QueueStatusFilter(models.TextChoices):
    TODO = "todo", "To review"
    RELEASED = "released", "Released"
    ALL = "all", "All"


class QueueFlagFilter(models.TextChoices):
    FLAGGED = "flagged", "Flagged"
    SECOND_LOOK = "second_look", "Asked for another look"
    FAILED = "failed", "Not scored"
    STARTED = "started", "In progress"
    BLIND = "blind", "Suggested scores hidden"


def is_latest_attempt() -> Q:
    later_attempts = Submission.objects.filter(
        assignment=OuterRef("assignment"),
        student=OuterRef("student"),
        attempt__gt=OuterRef("attempt"),
    )
    return ~Q(Exists(later_attempts))


def is_queued() -> Q:
    """Return a filter for each student's latest attempt, and earlier ones with an unfinished
    review.

    A started review stays queued until it, or a later attempt, is released.
    """
    later_release = Submission.objects.filter(
        assignment=OuterRef("assignment"),
        student=OuterRef("student"),
        attempt__gt=OuterRef("attempt"),
        release__isnull=False,
    )
    is_in_progress = Q(review__isnull=False) & UNRELEASED_FILTER & ~Q(Exists(later_release))
    return is_latest_attempt() | Q(has_open_regrade_request()) | is_in_progress


def needs_review() -> Q:
    """Return the filter for queued attempts that are "to review", which all page counts use."""
    return UNRELEASED_FILTER | Q(has_open_regrade_request())


def count_submissions_to_review(
    assignments: Iterable[int], section: int | None = None
) -> dict[int, int]:
    """Return the number of submissions that need review, by assignment id."""
    submissions = Submission.objects.filter(needs_review(), is_queued(), assignment__in=assignments)
    submissions = submissions.filter(is_in_section(section)) if section else submissions
    return dict(submissions.order_by().values_list("assignment").annotate(Count("pk")))


def annotate_student_details(submissions: Sequence[Any]) -> None:
    """Set `has_duplicate_name` and `student_badge`.

    Anonymous essays get no badge, which could identify them.
    """
    annotate_duplicate_names(submissions)
    students = {submission.student_id for submission in submissions}
    inactive_memberships = Membership.objects.filter(user__in=students, is_active=False)
    removed_keys = set(inactive_memberships.values_list("course", "user"))
    excused_keys = find_excused_students({submission.assignment_id for submission in submissions})
    for submission in submissions:
        submission.student_badge = ""
        if submission.is_anonymous:
            continue
        if (submission.assignment.course_id, submission.student_id) in removed_keys:
            submission.student_badge = "Removed from the course"
        elif (submission.assignment_id, submission.student_id) in excused_keys:
            submission.student_badge = "Excused"


def is_in_section(section_id: int) -> Q:
    members = Membership.objects.filter_active_students().filter(section=section_id)
    section_filter = Q(
        student__in=members.values("user"), assignment__course__in=members.values("course")
    )
    return (
        section_filter
        if members.count() >= MIN_ANONYMOUS_SECTION_SIZE
        else section_filter & ~ANONYMOUS_FILTER
    )


def get_ranked_submissions(teacher: User) -> QuerySet[Any]:
    """Return the submissions that `teacher` may review, highest review priority first."""
    submissions: QuerySet[Any] = get_teacher_submissions(teacher)
    submissions = submissions.annotate(
        flagged=IS_FLAGGED_EXPRESSION, has_regrade_request=has_open_regrade_request()
    ).annotate(todo=Case(When(needs_review(), then=True), default=False))
    return submissions.order_by(
        F("pick__place").asc(nulls_last=True),
        "-flagged",
        "-has_regrade_request",
        Case(When(PENDING_FILTER, then=-1.0), default=Coalesce("result__uncertainty", 1.0)).desc(),
        # Essays imported together are numbered in the order of their students' names.
        Case(When(assignment__anonymous=True, then="word_count")),
        "pk",
    )


class IdFilter(django_filters.NumberFilter):
    field_class = forms.IntegerField


class QueueFilter(django_filters.FilterSet):
    """Filters `get_ranked_submissions` to the attempts that `is_queued` selects."""

    show = django_filters.ChoiceFilter(
        choices=QueueStatusFilter.choices,
        method="skip_status_filter",
        label="Default: todo",
    )
    course = IdFilter("assignment__course")
    assignment = IdFilter("assignment")
    section = IdFilter(method="filter_by_section")
    only = django_filters.ChoiceFilter(choices=QueueFlagFilter.choices, method="filter_by_flag")
    q = django_filters.CharFilter(
        method="filter_by_search",
        max_length=200,
        label="A name or a title; in one assignment, essays too",
    )

    @property
    def selected_status(self) -> str:
        return self.form.cleaned_data.get("show") or QueueStatusFilter.TODO

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        submissions = super().filter_queryset(queryset).filter(is_queued())
        assignment_id = self.form.cleaned_data.get("assignment")
        return submissions if assignment_id else submissions.filter(assignment__archived=False)

    def skip_status_filter(
        self, submissions: QuerySet[Any], name: str, value: str
    ) -> QuerySet[Any]:
        """Return `submissions` unchanged.

        `ReviewQueue` applies `show`, to count all tabs in one query.
        """
        return submissions

    def filter_by_section(self, submissions: QuerySet[Any], name: str, value: int) -> QuerySet[Any]:
        return submissions.filter(is_in_section(value))

    def filter_by_flag(self, submissions: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        conditions: dict[str, Q] = {
            QueueFlagFilter.FLAGGED: Q(flagged=True),
            QueueFlagFilter.SECOND_LOOK: Q(has_regrade_request=True),
            QueueFlagFilter.FAILED: Q(status=SubmissionStatus.FAILED),
            QueueFlagFilter.STARTED: Q(review__isnull=False, todo=True, has_regrade_request=False),
            QueueFlagFilter.BLIND: Q(blindfold__isnull=False),
        }
        return submissions.filter(conditions[value])

    def filter_by_search(self, submissions: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        matches_name = Q(student__name__icontains=value) | Q(student__username__icontains=value)
        field = "text" if self.form.cleaned_data.get("assignment") else "assignment__title"
        return submissions.filter(
            (matches_name & ~ANONYMOUS_FILTER) | Q(**{f"{field}__icontains": value})
        )


@dataclass(frozen=True)
class QueuePosition:
    """A submission's position in a queue. `number` is None if the queue does not contain it."""

    number: int | None
    total: int
    previous_id: int | None
    next_id: int | None


class ReviewQueue:
    """One teacher's filtered queue. Invalid filter values are ignored."""

    def __init__(self, teacher: User, filters: Any) -> None:
        self.teacher = teacher
        self.filter = QueueFilter(filters, get_ranked_submissions(teacher))
        rows = list(self.filter.qs.values_list("pk", "todo"))
        self.tabs: dict[str, list[int]] = {
            QueueStatusFilter.TODO: [pk for pk, is_todo in rows if is_todo],
            QueueStatusFilter.RELEASED: [pk for pk, is_todo in rows if not is_todo],
            QueueStatusFilter.ALL: [pk for pk, _ in rows],
        }
        self.ids = self.tabs[self.filter.selected_status]

    def get_submissions(self, ids: Sequence[int]) -> list[Any]:
        """Return the submissions in `ids`, in queue order.

        Each is annotated with `suggested_overall` and `reviewed_overall`.
        """
        queryset = get_ranked_submissions(self.teacher).filter(pk__in=ids).select_related(None)
        queryset = queryset.select_related("student", "job", "result", "review", "resemblance")
        queryset = queryset.prefetch_related("assignment__course", "assignment__rubric")
        is_priority = Case(When(pick__isnull=False, review__overall=None, then=True), default=False)
        queryset = queryset.annotate(is_labeling_priority=is_priority)
        submissions = list(
            queryset.defer("text", "result__marks", "review__marks", "review__dismissed_marks")
        )
        annotate_student_details(submissions)
        for submission in submissions:
            rubric = submission.assignment.spec
            submission.suggested_overall = compute_overall_score(
                rubric, extract_scores(submission.result.traits) if submission.result else {}
            )
            submission.reviewed_overall = compute_overall_score(
                rubric, submission.review.scores if submission.review else {}
            )
        return submissions

    def get_position(self, pk: int) -> QueuePosition:
        """Return the position of submission `pk`. In the to-review tab, `next_id` wraps around."""
        all_ids, other_ids = self.tabs[QueueStatusFilter.ALL], set(self.ids) - {pk}
        index = all_ids.index(pk) if pk in all_ids else 0
        preceding_ids = [other_id for other_id in all_ids[:index] if other_id in other_ids]
        following_ids = [other_id for other_id in all_ids[index:] if other_id in other_ids]
        remaining_ids = (
            following_ids + preceding_ids
            if self.filter.selected_status == QueueStatusFilter.TODO
            else following_ids
        )
        return QueuePosition(
            number=len(preceding_ids) + 1 if pk in self.ids else None,
            total=len(self.ids),
            previous_id=preceding_ids[-1] if preceding_ids else None,
            next_id=remaining_ids[0] if remaining_ids else None,
        )
