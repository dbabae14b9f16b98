"""Promotes and rolls back a rubric's active model, and moves assignments to it."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from grading.accounts.models import User
from grading.assignments.model_ids import get_usable_model_id
from grading.assignments.models import Assignment, Rubric
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.strings import sanitize_text
from grading.fits.selectors import get_rubric_revisions
from grading.jobs.services import enqueue_jobs
from grading.submissions.models import ScoringJob, Submission
from grading.submissions.services import BACKGROUND_PRIORITY
from grading.training.model_registry import (
    get_active_version,
    get_current_rubric,
    get_equivalent_rubrics,
    has_same_scales,
)
from grading.training.models import ModelVersion, Promotion, Run

MAX_REASON_LENGTH = 2_000
UNMEASURED_MESSAGE = "It hasn't been measured on this school's marked essays."


@dataclass(frozen=True)
class PromotionCheck:
    blocking_reason: str
    """The reason that promotion is impossible, or an empty string."""
    warnings: list[str]
    """Warnings about the promotion. If there are any, the admin must give a reason."""
    max_reason_length = MAX_REASON_LENGTH


def check_promotion(version: ModelVersion) -> PromotionCheck:
    return PromotionCheck(_get_blocking_reason(version), _get_promotion_warnings(version))


def get_latest_comparison_run(version: ModelVersion) -> Run | None:
    return version.runs.filter(comparison__isnull=False).order_by("finished_at").last()


@transaction.atomic
def promote_version(version: ModelVersion, admin: User, reason: str = "") -> Promotion:
    """Activate `version`. Assignments that have submissions stay pinned to their model."""
    version.rubric = _lock_revisions(get_current_rubric(version.rubric))
    check, reason = check_promotion(version), sanitize_text(reason).replace("\r\n", "\n").strip()
    if check.blocking_reason:
        raise ConflictError(check.blocking_reason, code="not_promotable")
    if check.warnings and not reason:
        message = f"{' '.join(check.warnings)} To promote it all the same, give your reason."
        raise ServiceError(message, code="needs_reason", field="reason")
    if len(reason) > MAX_REASON_LENGTH:
        message = f"A reason has at most {MAX_REASON_LENGTH:,} characters."
        raise ServiceError(message, code="too_long", field="reason")
    return _activate_version(
        version.rubric, version, author=admin, concerns=check.warnings, reason=reason
    )


def get_promotion_history(rubric: Rubric) -> QuerySet[Promotion]:
    """Return the promotions of all revisions of `rubric`, since a revision keeps its model."""
    promotions = Promotion.objects.filter(rubric__in=get_rubric_revisions(rubric))
    return promotions.select_related("version", "replaced", "author")


def get_current_promotion(rubric: Rubric) -> Promotion | None:
    """Return the promotion that a rollback would undo, or `None`."""
    latest_promotion = get_promotion_history(rubric).filter(undoes=None, rollback=None).first()
    return (
        latest_promotion
        if latest_promotion
        and latest_promotion.version
        and latest_promotion.version.bundle == rubric.bundle
        else None
    )


@transaction.atomic
def roll_back_promotion(rubric: Rubric, promotion_id: int, admin: User) -> Promotion:
    """Reactivate the model that promotion `promotion_id` replaced.

    Raises `ConflictError` if it is not the current promotion, as on a repeated request.
    """
    rubric = _lock_revisions(rubric)
    promotion = get_current_promotion(rubric)
    if promotion is None or promotion.pk != promotion_id:
        message = "The active model has changed since you opened the page, so nothing was done."
        raise ConflictError(message, code="stale")
    previous_version = promotion.replaced
    if previous_version and not has_same_scales(previous_version.parsed_manifest.rubric, rubric):
        previous_version = None
    return _activate_version(rubric, previous_version, author=admin, undoes=promotion)


def get_pinned_assignments(rubric: Rubric) -> QuerySet[Assignment]:
    """Return the unarchived assignments that are pinned to a model other than the active one."""
    assignments = Assignment.objects.filter(rubric__in=get_equivalent_rubrics(rubric))
    return assignments.filter(kept_bundle__isnull=False, archived=False)


@transaction.atomic
def rescore_with_active_model(assignment: Assignment) -> int:
    """Unpin `assignment`, enqueue scoring of its unreleased submissions and return their count.

    Reviews and releases are unchanged.
    """
    rubric = _lock_revisions(assignment.rubric)
    # This waits for concurrent submissions, whose foreign key locks the assignment row.
    locked_assignment = Assignment.objects.select_for_update().get(pk=assignment.pk)
    if locked_assignment.kept_bundle is None:
        return 0
    Assignment.objects.filter(pk=assignment.pk).update(kept_bundle=None)
    assignment.kept_bundle, assignment.rubric = None, rubric
    # Deleting these jobs discards the results of any worker that claimed them with the old model.
    pending_jobs = ScoringJob.objects.filter(submission__assignment=assignment, finished_at=None)
    priorities_by_job = dict(
        pending_jobs.select_for_update(of=["self"]).order_by("pk").values_list("pk", "priority")
    )
    queryset = assignment.submissions.filter(release=None) | assignment.submissions.filter(
        job__in=priorities_by_job
    )
    submissions = list(queryset.select_for_update(no_key=True).only("job"))
    jobs = [
        ScoringJob(
            submission=submission,
            priority=priorities_by_job.get(submission.job_id or 0, BACKGROUND_PRIORITY),
        )
        for submission in submissions
    ]
    for submission, job in zip(submissions, enqueue_jobs(jobs), strict=True):
        submission.job = job
    Submission.objects.bulk_update(submissions, ["job"], batch_size=500)
    ScoringJob.objects.filter(pk__in=priorities_by_job).delete()
    return len(submissions)


def _lock_revisions(rubric: Rubric) -> Rubric:
    """Lock all revisions of `rubric` in primary key order, and return `rubric` reloaded."""
    return (
        get_rubric_revisions(rubric)
        .select_for_update(no_key=True)
        .order_by("pk")
        .in_bulk()[rubric.pk]
    )


def _get_blocking_reason(version: ModelVersion) -> str:
    rubric = get_current_rubric(version.rubric)
    if rubric.has_model and rubric.bundle == version.bundle:
        return "It is the active model."
    if not get_usable_model_id(version.bundle):
        return "It rests on the bundled weights, which this installation has switched off."
    if rubric.retired:
        return "Its rubric has been edited or removed. Download it, and upload it to the new one."
    if not has_same_scales(version.parsed_manifest.rubric, version.rubric):
        return "The rubric's criteria or scales have changed since this model was made."
    successful_runs = version.runs.filter(state=Run.State.DONE, cancelled=False)
    if version.origin == ModelVersion.Origin.UPLOADED and not successful_runs.exists():
        return "The training worker has yet to load it and find that it works."
    return ""


def _get_promotion_warnings(version: ModelVersion) -> list[str]:
    run = get_latest_comparison_run(version)
    if not (run and run.parsed_comparison):
        return [UNMEASURED_MESSAGE]
    active_version = get_active_version(get_current_rubric(version.rubric))
    is_stale = active_version and run.baseline_id != active_version.pk
    stale_warnings = (
        ["It hasn't been compared with the model that is active now."] if is_stale else []
    )
    return stale_warnings + run.parsed_comparison.promotion_warnings


def _get_summary(version: ModelVersion) -> str:
    """Return the summary for teachers. An upload's manifest is ignored: it describes other data."""
    if version.origin != ModelVersion.Origin.UPLOADED:
        return version.parsed_manifest.summary
    run = get_latest_comparison_run(version)
    return run.parsed_comparison.summary if run and run.parsed_comparison else UNMEASURED_MESSAGE


def _activate_version(
    rubric: Rubric, version: ModelVersion | None, **promotion_fields: object
) -> Promotion:
    """Set `version` as the model of every equivalent revision, and return the new `Promotion`."""
    new_bundle = version.bundle if version else ""
    summary, license_terms = (_get_summary(version), version.license_terms) if version else ("", "")
    replaced_version = ModelVersion.objects.filter(bundle=rubric.bundle).first()
    has_submissions = Exists(Submission.objects.filter(assignment=OuterRef("pk")))
    for revision in get_equivalent_rubrics(rubric):
        # As in `save_assignment`, the lock waits for concurrent submissions.
        list(revision.assignments.select_for_update().order_by("pk").values_list("pk"))
        revision.assignments.filter(has_submissions, kept_bundle=None).update(
            kept_bundle=revision.bundle
        )
        revision.assignments.filter(kept_bundle=new_bundle).update(kept_bundle=None)
        Rubric.objects.filter(pk=revision.pk).update(
            bundle=new_bundle, summary=summary, terms=license_terms
        )
    rubric.refresh_from_db(fields=["bundle", "summary", "terms"])
    return Promotion.objects.create(
        rubric=rubric, version=version, replaced=replaced_version, **promotion_fields
    )
