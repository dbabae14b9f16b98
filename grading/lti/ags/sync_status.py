"""Derives the status and message that a teacher sees for a `GradeSyncState`."""

from dataclasses import dataclass

from django.db import models
from django.db.models import Count, QuerySet

from grading.jobs.models import Job
from grading.lti.ags.payloads import ROUNDING_TOLERANCE, AgsScore
from grading.lti.models import UNCHECKED_GRADE, GradeSyncState


class GradeSyncStatus(models.TextChoices):
    """Sync statuses, ordered by how urgently they need a teacher's attention."""

    CONFLICT = "asking", "Your decision"
    FAILED = "failed", "Failed"
    WAITING = "waiting", "Waiting"
    KEPT = "kept", "Left as it is"
    DELIVERED = "delivered", "Delivered"
    UNGRADED = "ungraded", "No grade yet"


_TONES = {
    GradeSyncStatus.CONFLICT: "warning",
    GradeSyncStatus.FAILED: "bad",
    GradeSyncStatus.WAITING: "ready",
    GradeSyncStatus.DELIVERED: "good",
}
_STATUS_INDEX = models.Case(
    models.When(job__finished_at=None, then=GradeSyncStatus.values.index(GradeSyncStatus.WAITING)),
    models.When(
        ~models.Q(edit="") & models.Q(overrule=False),
        then=GradeSyncStatus.values.index(GradeSyncStatus.KEPT),
    ),
    models.When(
        ~models.Q(edit="") & models.Q(overrule=None),
        then=GradeSyncStatus.values.index(GradeSyncStatus.CONFLICT),
    ),
    models.When(
        job__state=Job.State.FAILED, then=GradeSyncStatus.values.index(GradeSyncStatus.FAILED)
    ),
    models.When(posted__isnull=False, then=GradeSyncStatus.values.index(GradeSyncStatus.DELIVERED)),
    default=GradeSyncStatus.values.index(GradeSyncStatus.UNGRADED),
)


@dataclass(frozen=True)
class GradeSyncSummary:
    sync_state: GradeSyncState
    status: GradeSyncStatus
    detail: str

    @property
    def applies_to_all_grades(self) -> bool:
        return self.sync_state.edit == UNCHECKED_GRADE

    @property
    def tone(self) -> str:
        return _TONES.get(self.status, "")


def order_syncs_by_status(sync_states: QuerySet[GradeSyncState]) -> QuerySet[GradeSyncState]:
    return sync_states.annotate(rank=_STATUS_INDEX).order_by("rank", "student__name", "pk")


def count_syncs_by_status(sync_states: QuerySet[GradeSyncState]) -> dict[str, int]:
    status_counts = (
        sync_states.annotate(rank=_STATUS_INDEX)
        .order_by()
        .values_list("rank")
        .annotate(Count("pk"))
    )
    return {GradeSyncStatus.values[status_index]: count for status_index, count in status_counts}


def summarize_sync_state(sync_state: GradeSyncState) -> GradeSyncSummary:
    """Return the summary of `sync_state`, which must come from `order_syncs_by_status`."""
    status = GradeSyncStatus(GradeSyncStatus.values[sync_state.rank])  # type: ignore[attr-defined]
    error = sync_state.job.error if sync_state.job else ""
    registration = sync_state.link.context.registration
    withheld_grade = _format_score(AgsScore.from_dict(sync_state.withheld))
    if status == GradeSyncStatus.WAITING and registration.is_suspended:
        detail = "Traitmark was restored from a backup, and sends nothing until an admin confirms."
    elif status == GradeSyncStatus.WAITING:
        detail = f"{error} Traitmark keeps trying." if error else "It is on its way."
    elif status == GradeSyncStatus.CONFLICT:
        detail = f"{error} Yours is {withheld_grade}."
    elif status == GradeSyncStatus.KEPT:
        detail = f"You kept {sync_state.edit} there. Yours is {withheld_grade}."
    elif status == GradeSyncStatus.FAILED:
        detail = error
    elif status == GradeSyncStatus.DELIVERED:
        detail = _describe_delivery(sync_state, AgsScore.from_dict(sync_state.posted))
    elif sync_state.announced and registration.vendor.shows_submitted:
        detail = "Shown there as submitted."
    else:
        detail = "There is nothing to show there until a grade is released."
    return GradeSyncSummary(sync_state, status, detail)


def _format_score(score: AgsScore) -> str:
    return "withdrawn" if score.points is None else str(score)


def _describe_delivery(sync_state: GradeSyncState, score: AgsScore) -> str:
    if score.points is not None:
        remote_points = (
            None if sync_state.shown is None else round(sync_state.shown * score.out_of, 2)
        )
        if (
            remote_points is None
            or abs(remote_points - score.points) < score.out_of * ROUNDING_TOLERANCE
        ):
            return f"The grade is {_format_score(score)}."
        return (
            f"The grade is {_format_score(score)}, "
            f"which the LMS has made {remote_points:g} by its own rules."
        )
    if (
        sync_state.shown is not None
        or not sync_state.link.context.registration.vendor.can_clear_grades
    ):
        return "The grade is withdrawn, but this LMS keeps showing it until you clear it there."
    return "The grade is cleared there."
