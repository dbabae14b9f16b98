"""The services that a scoring worker calls."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet, prefetch_related_objects

from grading.assignments.model_ids import build_bundle_expression
from grading.assignments.models import Assignment
from grading.jobs import services
from grading.scoring.result_selection import select_visible_results
from grading.submissions import signals
from grading.submissions.current_results import set_current_results
from grading.submissions.models import Result, ScoringJob, compute_uncertainty
from grading.submissions.similarity import compare_with_classmates
from scorer import results


def get_bundles_in_use() -> set[str]:
    assignments = Assignment.objects.filter(is_open=True, archived=False).order_by()
    return set(assignments.values_list(build_bundle_expression(), flat=True).distinct())


def _get_due_jobs() -> QuerySet[Any]:
    return ScoringJob.get_due_jobs().annotate(
        bundle=build_bundle_expression("submission__assignment__")
    )


def get_next_bundle() -> str | None:
    """Return the first due job's bundle name, "" if it has no bundle, or None if none is due."""
    return _get_due_jobs().values_list("bundle", flat=True).first()


def claim_batch(bundle: str) -> list[ScoringJob]:
    """Claim up to `SCORING_BATCH_SIZE` due jobs for `bundle`."""
    jobs = services.claim_jobs(_get_due_jobs().filter(bundle=bundle), settings.SCORING_BATCH_SIZE)
    prefetch_related_objects(jobs, "submission__assignment__rubric")
    return jobs


def postpone_bundle(bundle: str, reason: str) -> int:
    """Postpone every due job for `bundle`, so that other bundles' jobs run.

    Return the job count.
    """
    return services.postpone_jobs(_get_due_jobs().filter(bundle=bundle), reason)


def store_results(
    jobs: Sequence[ScoringJob], scorer_results: Sequence[results.Result], model_version: str
) -> list[Result]:
    """Store `scorer_results` and complete or fail `jobs` in one transaction.

    Jobs that another worker has claimed since are skipped. Returns the stored results.
    """
    # Runs first, so that practice feedback is never visible for a copied essay.
    compare_with_classmates(*(job.submission for job in jobs))
    results_by_job = dict(zip(jobs, scorer_results, strict=True))
    with transaction.atomic():
        if not (locked_jobs := services.lock_claimed_jobs(jobs)):
            return []
        if succeeded_jobs := [
            job for job in locked_jobs if results_by_job[job].traits or results_by_job[job].vector
        ]:
            services.complete_jobs(*succeeded_jobs)
        for job in set(locked_jobs) - set(succeeded_jobs):
            reason = " ".join(advisory.message for advisory in results_by_job[job].advisories)
            services.fail_job(
                job, reason or "The scoring model couldn't score this essay.", should_retry=False
            )
        stored_results = Result.objects.bulk_create(
            _build_result(job, results_by_job[job], model_version) for job in locked_jobs
        )
        set_current_results(select_visible_results(stored_results))
        signals.submissions_scored.send(Result, submissions=[job.submission for job in locked_jobs])
    return stored_results


def _build_result(job: ScoringJob, result: results.Result, model_version: str) -> Result:
    fields = result.model_dump(
        include={"model", "overall", "traits", "marks", "parts", "advisories", "next_steps"}
    )
    return Result(
        submission=job.submission,
        job=job,
        model_version=model_version,
        flagged=bool(result.advisories),
        uncertainty=compute_uncertainty(job.submission.assignment.spec, fields["traits"]),
        vector=result.vector.data if result.vector else b"",
        vector_encoder=result.vector.encoder if result.vector else "",
        **fields,
    )
