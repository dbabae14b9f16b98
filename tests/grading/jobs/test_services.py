import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import IntegrityError, connection
from django.utils import timezone

from grading.jobs import services
from grading.scoring.services import store_results
from grading.submissions.models import Result, ScoringJob
from grading.submissions.services import BACKGROUND_PRIORITY, submit_essay
from tests.support.fixtures import ESSAY, build_scorer_result
from tests.support.servers import wait_until


@pytest.fixture
def create_jobs(assignment, student):
    def submit_essays(count, **options):
        return [submit_essay(assignment, student, ESSAY, **options).job for _ in range(count)]

    return submit_essays


def claim_scoring_jobs(limit=10):
    return services.claim_jobs(ScoringJob.get_due_jobs(), limit)


def expire_leases_and_sweep():
    ScoringJob.objects.filter(state="running").update(
        lease_until=timezone.now() - timedelta(hours=1)
    )
    services.sweep_jobs()


def test_claim_jobs_orders_by_priority_and_age_with_one_priority_per_batch(create_jobs):
    background_jobs, interactive_jobs = create_jobs(4, priority=BACKGROUND_PRIORITY), create_jobs(2)
    assert [claim_scoring_jobs(3), claim_scoring_jobs(3), claim_scoring_jobs(3)] == [
        interactive_jobs,
        background_jobs[:3],
        background_jobs[3:],
    ]


def test_claim_jobs_concurrent_workers_get_disjoint_jobs(transactional_db, create_jobs):
    jobs = create_jobs(24)

    def claim_until_empty(_):
        worker_jobs = []
        while batch := claim_scoring_jobs(2):
            worker_jobs += batch
        connection.close()
        return worker_jobs

    with ThreadPoolExecutor(4) as pool:
        claimed_ids = [
            job.pk for worker_jobs in pool.map(claim_until_empty, range(4)) for job in worker_jobs
        ]
    assert sorted(claimed_ids) == [job.pk for job in jobs]


def test_sweep_jobs_keeps_unexpired_lease(create_jobs):
    create_jobs(1)
    (job,) = claim_scoring_jobs()
    services.sweep_jobs()
    assert claim_scoring_jobs() == [] and services.complete_jobs(job)


def test_claim_jobs_after_crash_claims_individually(create_jobs):
    crashed_jobs = create_jobs(2)
    claim_scoring_jobs()
    expire_leases_and_sweep()
    new_jobs = create_jobs(2)
    assert [claim_scoring_jobs(), claim_scoring_jobs(), claim_scoring_jobs()] == [
        crashed_jobs[:1],
        crashed_jobs[1:],
        new_jobs,
    ]


def test_sweep_jobs_repeated_crashes_fail_submission(api_client, teacher, submission):
    for _ in range(ScoringJob.max_attempts):
        assert claim_scoring_jobs()
        expire_leases_and_sweep()
    body = api_client(teacher).get(f"/api/v1/submissions/{submission.pk}/").json()
    assert (body["status"], body["failure"], claim_scoring_jobs()) == (
        "failed",
        services.WORKER_LOST_MESSAGE,
        [],
    )


def test_stale_claim_changes_nothing(submission):
    (stale_job,) = claim_scoring_jobs()
    expire_leases_and_sweep()
    (current_job,) = claim_scoring_jobs()
    assert store_results([stale_job], [build_scorer_result(submission)], "stale") == []
    assert not services.fail_job(stale_job, "Too late.") and not services.renew_lease([stale_job])
    store_results([current_job], [build_scorer_result(submission)], "current")
    store_results([current_job], [build_scorer_result(submission)], "twice")
    assert Result.objects.get().model_version == "current"


def test_result_duplicate_job_raises_integrity_error(scored_submission):
    with pytest.raises(IntegrityError):
        Result.objects.create(submission=scored_submission, job=scored_submission.job)


def test_fail_job_with_delay_is_not_due(submission):
    (job,) = claim_scoring_jobs()
    services.fail_job(job, "Not now.", delay=timedelta(hours=1))
    assert (claim_scoring_jobs(), ScoringJob.objects.get().state) == ([], "queued")


def test_keep_lease_alive_extends_lease(transactional_db, submission, settings):
    settings.JOB_LEASE_SECONDS = 1
    jobs = claim_scoring_jobs()
    initial_expiry = ScoringJob.objects.get().lease_until
    with services.keep_lease_alive(jobs):
        assert wait_until(
            lambda: ScoringJob.objects.get().lease_until > initial_expiry, "a renewal"
        )


def test_store_results_partly_lost_claim_stores_remaining_jobs(create_jobs):
    create_jobs(4)
    jobs = deleted_job, reclaimed_job, *remaining_jobs = claim_scoring_jobs()
    results = [build_scorer_result(job.submission) for job in jobs]
    ScoringJob.objects.filter(pk=deleted_job.pk).delete()
    ScoringJob.objects.filter(pk=reclaimed_job.pk).update(token=uuid.uuid4())
    assert [result.job for result in store_results(jobs, results, "v")] == remaining_jobs
    assert (
        list(ScoringJob.objects.filter(state="done", submission__result__isnull=False))
        == remaining_jobs
    )
