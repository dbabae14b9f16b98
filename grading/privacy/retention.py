"""The optional retention period, measured from the most recent activity."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from grading.accounts.models import User
from grading.assignments.models import Assignment, Extension, LmsDates
from grading.core.exceptions import ServiceError
from grading.courses.models import Course, Membership
from grading.imports.models import ImportBatch, ImportItem
from grading.lti.models import ContextMembership, GradeSyncJob
from grading.partners.models import WebhookDelivery
from grading.privacy.deletion import BATCH_SIZE, delete_scope, track_deletion
from grading.privacy.models import AuditLogEntry, RetentionPolicy
from grading.privacy.ownership_graph import ModelClass, get_owner_lookup
from grading.privacy.scopes import (
    DataScope,
    build_student_scope,
    build_work_scope,
    filter_student_only_users,
)
from grading.reviews.models import GradeStatusOverride, Release, Review, Withdrawal
from grading.submissions.models import Draft, PendingUpload, RegradeRequest, ScoringJob, Submission
from grading.training.models import Run, Table

MIN_DAYS, MAX_DAYS = 30, 36_500
GRACE_PERIOD = timedelta(days=7)
"""Delay before a new or shorter period applies, so that a mistake can be undone."""
HOURLY_BUDGET_SECONDS = 10
"""Time limit per hourly run, since the sweep must also recover expired leases."""

_ACTIVITY_FIELDS: dict[ModelClass, list[str]] = {
    **{
        model_class: ["created_at"]
        for model_class in (Submission, Review, Release, Withdrawal, GradeStatusOverride)
    },
    RegradeRequest: ["created_at", "answered_at"],
    Draft: ["saved_at"],
    PendingUpload: ["saved_at"],
    ImportItem: ["batch__created_at"],
    Extension: ["due_at"],
    LmsDates: ["due_at", "lock_at"],
    ContextMembership: ["launched_at"],
}


@dataclass(frozen=True)
class ExpiredRecords:
    """Querysets of the records with no activity since `cutoff`."""

    cutoff: datetime

    @classmethod
    def from_days(cls, days: int, now: datetime) -> ExpiredRecords:
        return cls(now - timedelta(days=days))

    def get_memberships(self) -> QuerySet[Membership]:
        """Return the expired memberships that have work.

        Memberships without work have no activity date, and are deleted with their account.
        """
        has_work = (
            _build_exists_filter(Submission)
            | _build_exists_filter(Draft)
            | _build_exists_filter(PendingUpload)
        )
        return Membership.objects.filter(has_work).exclude(self._build_activity_filter())

    def get_imports(self) -> QuerySet[ImportBatch]:
        return ImportBatch.objects.filter(created_at__lt=self.cutoff)

    def get_tables(self) -> QuerySet[Table]:
        runs = Run.objects.filter(Q(finished_at=None) | self._build_recent_filter("finished_at"))
        return Table.objects.filter(created_at__lt=self.cutoff).exclude(runs__in=runs)

    def get_accounts(self) -> QuerySet[User]:
        active_memberships = Membership.objects.filter(
            self._build_activity_filter(), user=OuterRef("pk")
        )
        inactive_users = User.objects.exclude(
            self._build_recent_filter("date_joined", "last_login")
        )
        return filter_student_only_users(
            inactive_users.filter(~Exists(active_memberships), can_teach=False)
        )

    def _build_recent_filter(self, *fields: str) -> Q:
        return Q(*((f"{field}__gte", self.cutoff) for field in fields), _connector=Q.OR)

    def _build_activity_filter(self) -> Q:
        """Return a filter for memberships with recent activity, or in a course with recent work."""
        recent_assignments = Assignment.objects.filter(
            self._build_recent_filter("created_at", "due_at", "lock_at")
        )
        has_recent_assignment = Exists(recent_assignments.filter(course=OuterRef("course")))
        condition = Q(is_active=True) & (
            has_recent_assignment | self._build_recent_filter("course__created_at")
        )
        for model_class, fields in _ACTIVITY_FIELDS.items():
            condition |= _build_exists_filter(model_class, self._build_recent_filter(*fields))
        for job_class in (ScoringJob, GradeSyncJob, WebhookDelivery):
            condition |= _build_exists_filter(
                job_class, self._build_recent_filter("created_at"), Q(finished_at=None)
            )
        return condition


def _build_exists_filter(model_class: ModelClass, *conditions: Q) -> Q:
    """Return a filter for memberships whose user has a matching `model_class` row in the course."""
    lookups = {
        get_owner_lookup(User, model_class): OuterRef("user"),
        get_owner_lookup(Course, model_class): OuterRef("course"),
    }
    return Q(Exists(model_class._base_manager.filter(*conditions, **lookups)))


def get_policy() -> RetentionPolicy | None:
    return RetentionPolicy.objects.first()


def build_policy(days: int) -> RetentionPolicy:
    """Return an unsaved policy of `days` with `applies_from` set.

    Raises `ServiceError` if `days` is outside `MIN_DAYS` to `MAX_DAYS`.
    """
    if not MIN_DAYS <= days <= MAX_DAYS:
        message = f"The period is from {MIN_DAYS} to {MAX_DAYS:,} days."
        raise ServiceError(message, code="invalid", field="days")
    current_policy = get_policy()
    applies_from = (
        current_policy.applies_from
        if current_policy and days >= current_policy.days
        else timezone.now() + GRACE_PERIOD
    )
    return RetentionPolicy(pk=1, days=days, applies_from=applies_from)


@transaction.atomic
def set_retention_period(days: int | None, actor: str) -> None:
    """Set the retention period to `days`, or disable it if None, and log the change."""
    if days is None:
        RetentionPolicy.objects.all().delete()
    else:
        build_policy(days).save()
    period_label = "Off" if days is None else f"{days:,} days"
    AuditLogEntry.objects.create(
        action=AuditLogEntry.Action.RETENTION_CHANGE, by=actor, about=period_label
    ).write_to_log()


@dataclass(frozen=True)
class RetentionPreview:
    counts: dict[str, int]
    courses: list[tuple[str, int]]
    """The title and expired student count of the most affected courses."""


def preview_policy(policy: RetentionPolicy) -> RetentionPreview:
    """Return what the first run of `policy` would delete, assuming no further activity."""
    expired_records = ExpiredRecords.from_days(
        policy.days, max(policy.applies_from, timezone.now())
    )
    memberships = expired_records.get_memberships()
    author_memberships = memberships.filter(
        user=OuterRef("student"), course=OuterRef("assignment__course")
    )
    submission_counts = Submission.objects.filter(Exists(author_memberships)).aggregate(
        all=Count("pk"), unreleased=Count("pk", filter=Q(release=None))
    )
    counts_by_course = memberships.values("course", "course__title").annotate(students=Count("pk"))
    courses = list(counts_by_course.order_by("-students").values_list("course__title", "students"))
    counts = {
        "Enrolments, each with all its work": sum(student_count for _, student_count in courses),
        "Essays": submission_counts["all"],
        "Essays among those that were never released": submission_counts["unreleased"],
        "Teachers' imports": expired_records.get_imports().count(),
        "Training tables": expired_records.get_tables().count(),
        "Accounts": expired_records.get_accounts().count(),
    }
    return RetentionPreview(
        {label: count for label, count in counts.items() if count}, courses[:50]
    )


def delete_expired_records(
    budget_seconds: float = math.inf, actor: str = "The sweep"
) -> AuditLogEntry:
    """Delete expired records in batches until none remain or `budget_seconds` have elapsed."""
    entry, policy = AuditLogEntry(action=AuditLogEntry.Action.RETENTION, by=actor), get_policy()
    if policy is None or policy.applies_from > timezone.now():
        return entry
    entry.about, deadline = str(policy), time.monotonic() + budget_seconds
    with track_deletion(entry):
        for expired_records, ids, build_scope in _iter_batches(
            ExpiredRecords.from_days(policy.days, timezone.now())
        ):
            with transaction.atomic():
                policy_fields = {"days": policy.days, "applies_from": policy.applies_from}
                if not RetentionPolicy.objects.filter(**policy_fields).exists():
                    break
                delete_scope(build_scope(_lock_expired_records(expired_records, ids)), entry)
            if time.monotonic() > deadline:
                break
    return entry


def run_hourly_retention() -> None:
    delete_expired_records(HOURLY_BUDGET_SECONDS)


ScopeBuilder = Callable[[QuerySet[Any]], DataScope]


def _build_account_scope(users: QuerySet[Any]) -> DataScope:
    return build_student_scope(list(users))


def _iter_batches(
    expired_records: ExpiredRecords,
) -> Iterator[tuple[QuerySet[Any], list[int], ScopeBuilder]]:
    steps: list[tuple[QuerySet[Any], int, ScopeBuilder]] = [
        (expired_records.get_memberships(), BATCH_SIZE, build_work_scope),
        (expired_records.get_imports(), 1, lambda batch: DataScope([batch])),
        (expired_records.get_tables(), 1, lambda batch: DataScope([batch])),
        (expired_records.get_accounts(), BATCH_SIZE, _build_account_scope),
    ]
    for queryset, batch_size, build_scope in steps:
        last_id, ordered_ids = 0, queryset.order_by("pk").values_list("pk", flat=True)
        while ids := list(ordered_ids.filter(pk__gt=last_id)[:batch_size]):
            yield queryset, ids, build_scope
            last_id = ids[-1]


def _lock_expired_records(expired_records: QuerySet[Any], ids: list[int]) -> QuerySet[Any]:
    """Lock the related memberships, and return the records in `ids` that are still expired."""
    queryset = expired_records.model._base_manager.filter(pk__in=ids)
    memberships = DataScope([queryset]).get_queryset(Membership).select_for_update(of=["self"])
    list(memberships.order_by("pk").values_list("pk"))
    return queryset.filter(
        pk__in=list(expired_records.filter(pk__in=ids).values_list("pk", flat=True))
    )
