"""Enqueues grade sync jobs. A sync state has one unfinished job, which posts the current grade."""

from collections.abc import Collection
from itertools import groupby
from operator import itemgetter

from django.db import transaction
from django.db.models import F, QuerySet

from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError
from grading.core.strings import sanitize_text
from grading.jobs.models import Job
from grading.jobs.outbox.services import retry_jobs_now
from grading.jobs.services import enqueue_jobs
from grading.lti.models import UNCHECKED_GRADE, GradeSyncJob, GradeSyncState, ResourceLink


def enqueue_student_syncs(assignment: Assignment, student_ids: Collection[int]) -> None:
    user_lookup = "context__registration__identities__user"
    lookups = {
        f"{user_lookup}__in": student_ids,
        "context__registration__identities__is_preview": False,
    }
    pairs = assignment.lti_links.filter(is_deleted=False, **lookups).values_list("pk", user_lookup)
    for link_id, link_pairs in groupby(sorted(pairs), itemgetter(0)):
        _enqueue_syncs(ResourceLink(pk=link_id), {student_id for _, student_id in link_pairs})


def enqueue_link_syncs(link: ResourceLink) -> None:
    """Enqueue a sync for each student with a submission. Call when `link` is new or changed."""
    if link.is_deleted:
        return
    platform_users = link.context.registration.identities.filter(is_preview=False).values("user")
    submissions = link.assignment.submissions.filter(student__in=platform_users)
    _enqueue_syncs(link, set(submissions.values_list("student", flat=True)))


@transaction.atomic
def _enqueue_syncs(link: ResourceLink, student_ids: Collection[int]) -> None:
    new_states = [GradeSyncState(link=link, student_id=pk) for pk in sorted(student_ids)]
    GradeSyncState.objects.bulk_create(new_states, ignore_conflicts=True)
    sync_states = link.cells.filter(student__in=student_ids)
    sync_states.update(version=F("version") + 1)
    _enqueue_jobs(sync_states)


def requeue_sync_if_changed(attempted_state: GradeSyncState) -> None:
    """Enqueue another job if `attempted_state`'s version changed during the attempt."""
    state_query = GradeSyncState.objects.filter(pk=attempted_state.pk)
    if any(
        current_state.version != attempted_state.version
        for current_state in state_query.select_for_update(no_key=True)
    ):
        _enqueue_jobs(state_query)


@transaction.atomic
def retry_syncs(sync_states: QuerySet[GradeSyncState]) -> None:
    """Requeue the failed jobs of `sync_states`, and make their queued jobs due now."""
    selected_states = GradeSyncState.objects.filter(
        pk__in=list(sync_states.values_list("pk", flat=True))
    )
    failed_states = selected_states.filter(job__state=Job.State.FAILED).exclude(overrule=False)
    locked_ids = list(
        failed_states.select_for_update(no_key=True, of=["self"]).values_list("pk", flat=True)
    )
    _enqueue_jobs(GradeSyncState.objects.filter(pk__in=locked_ids))
    retry_jobs_now(GradeSyncJob.objects.filter(cell__in=selected_states))


@transaction.atomic
def resolve_conflict(
    sync_state: GradeSyncState, *, remote_grade: str, should_overwrite: bool
) -> None:
    """Record the teacher's decision, `should_overwrite`, on the platform's `remote_grade`.

    Raises `ConflictError` if that is no longer the conflicting grade.
    """
    state_query = GradeSyncState.objects.filter(pk=sync_state.pk)
    if (
        not state_query.filter(edit=sanitize_text(remote_grade))
        .exclude(edit="")
        .update(overrule=should_overwrite, version=F("version") + 1)
    ):
        raise ConflictError("That grade has changed since. Look at it again.", code="stale")
    if (
        should_overwrite and remote_grade == UNCHECKED_GRADE
    ):  # This decision covers the whole resource link.
        ResourceLink.objects.filter(pk=sync_state.link_id).update(allows_unchecked_posts=True)
        _enqueue_syncs(
            sync_state.link, list(sync_state.link.cells.values_list("student", flat=True))
        )
    elif should_overwrite:
        _enqueue_jobs(state_query)


def _enqueue_jobs(sync_states: QuerySet[GradeSyncState]) -> None:
    """Enqueue a job for each of `sync_states` that has none. The caller must hold their locks."""
    busy_ids = GradeSyncJob.objects.filter(cell__in=sync_states, finished_at=None).values("cell")
    idle_states = list(sync_states.exclude(pk__in=busy_ids))
    for sync_state, job in zip(
        idle_states,
        enqueue_jobs([GradeSyncJob(cell=sync_state) for sync_state in idle_states]),
        strict=True,
    ):
        sync_state.job = job
    GradeSyncState.objects.bulk_update(idle_states, ["job"])


def requeue_job_if_changed(job: GradeSyncJob) -> None:
    requeue_sync_if_changed(job.cell)
