"""Unresolved job failures, and the retry function for each type."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, NullIf

from grading.fits.models import RefitJob
from grading.fits.services import enqueue_refits
from grading.jobs.models import Job
from grading.lti import nrps
from grading.lti.ags import services
from grading.lti.ags.health import get_failing_sync_states
from grading.lti.models import RosterSyncJob
from grading.partners.models import WebhookDelivery
from grading.partners.webhooks import resend_webhooks
from grading.submissions.models import Submission
from grading.submissions.services import rescore_submission
from grading.training.models import Run
from grading.training.runs import retry_run

MAX_LISTED_FAILURES = 50
"""The limit per failure type on the status page. It does not apply to retrying all."""
_HAS_ERROR = Q(state__in=[Job.State.QUEUED, Job.State.FAILED]) & ~Q(error="")


@dataclass(frozen=True)
class FailureType:
    label: str
    get_failures: Callable[[], QuerySet[Any]]
    retry_failures: Callable[[QuerySet[Any]], None]
    columns: dict[str, str]
    """ORM lookups on the selected model, by column heading. Totals are grouped by the first."""
    error_lookup: str = "error"

    def build_summary(self) -> dict[str, Any]:
        failures, lookups = self.get_failures(), list(self.columns.values())
        totals = failures.order_by(lookups[0]).values_list(lookups[0]).annotate(Count("pk"))
        rows = failures.order_by(*lookups).values_list("pk", self.error_lookup, *lookups)
        return {
            "label": self.label,
            "headings": list(self.columns),
            "totals": list(totals),
            "count": sum(count for _, count in totals),
            "rows": [(pk, error, values) for pk, error, *values in rows[:MAX_LISTED_FAILURES]],
        }


def _select_unscored_submissions() -> QuerySet[Any]:
    """Return submissions whose job failed without a result. An unscorable essay has a result."""
    unscored_submissions = Submission.objects.filter(
        job__state=Job.State.FAILED, job__result=None, release=None
    )
    display_name = Case(
        When(assignment__anonymous=True, then=Value("Anonymous")), default=_get_student_name()
    )
    return unscored_submissions.annotate(student_name=display_name)


def _get_student_name() -> Coalesce:
    return Coalesce(NullIf("student__name", Value("")), "student__username")


def _select_latest_failures(job_class: type[Job], subject_field: str) -> QuerySet[Any]:
    """Return the jobs with an error that no later job with the same `subject_field` supersedes."""
    jobs = job_class._default_manager
    later_jobs = jobs.filter(pk__gt=OuterRef("pk"), **{subject_field: OuterRef(subject_field)})
    return jobs.filter(_HAS_ERROR, ~Exists(later_jobs))


def _build_bulk_retry(retry_failure: Callable[[Any], None]) -> Callable[[QuerySet[Any]], None]:
    def retry_failures(failures: QuerySet[Any]) -> None:
        for failure in failures:
            with transaction.atomic():
                retry_failure(failure)

    return retry_failures


FAILURE_TYPES = {
    "essays": FailureType(
        "Essays that weren't scored",
        _select_unscored_submissions,
        _build_bulk_retry(rescore_submission),
        {
            "Course": "assignment__course__title",
            "Assignment": "assignment__title",
            "Student": "student_name",
        },
        "job__error",
    ),
    "grades": FailureType(
        "Grades that haven't reached an LMS",
        lambda: get_failing_sync_states().annotate(student_name=_get_student_name()),
        services.retry_syncs,
        {
            "LMS": "link__context__registration__name",
            "Course": "link__context__course__title",
            "Assignment": "link__assignment__title",
            "Student": "student_name",
        },
        "job__error",
    ),
    "rosters": FailureType(
        "Rosters that weren't fetched",
        lambda: _select_latest_failures(RosterSyncJob, "context"),
        _build_bulk_retry(lambda sync: nrps.request_sync(sync.context)),
        {"LMS": "context__registration__name", "Course": "context__course__title"},
    ),
    "webhooks": FailureType(
        "Webhooks that weren't delivered",
        lambda: _select_latest_failures(WebhookDelivery, "key"),
        resend_webhooks,
        {
            "Partner": "student__partner__name",
            "Course": "assignment__course__title",
            "Student": "student__outside_id",
        },
    ),
    "fits": FailureType(
        "Teachers' models that weren't updated",
        lambda: _select_latest_failures(RefitJob, "assignment"),
        lambda refits: enqueue_refits(
            refits.values_list("assignment", flat=True), RefitJob.Cause.MAINTENANCE
        ),
        {"Course": "assignment__course__title", "Assignment": "assignment__title"},
    ),
    "runs": FailureType(
        "Training runs that failed",
        lambda: _select_latest_failures(Run, "rubric").filter(state=Job.State.FAILED),
        _build_bulk_retry(retry_run),
        {"Rubric": "rubric__definition__label", "Run": "id"},
    ),
}


def summarize_failures() -> Iterator[tuple[str, dict[str, Any]]]:
    for name, failure_type in FAILURE_TYPES.items():
        if (summary := failure_type.build_summary())["count"]:
            yield name, summary
