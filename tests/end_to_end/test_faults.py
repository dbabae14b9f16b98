"""A short fault-injection run, and tests that its audit detects failures."""

import subprocess
import sys
from collections import Counter

import pytest

from benchmarks.faults.audit import INVALID_OUTCOMES, OutcomeCounts, classify_outcome
from benchmarks.faults.clients import SubmissionAttempt
from grading.jobs import services
from grading.scoring.services import claim_batch
from grading.submissions.models import ScoringJob
from grading.submissions.services import rescore_submission, submit_essay
from tests.support.fixtures import ESSAY, score_queued_submissions

SHORT_RUN_FAULTS = ["kill-worker", "freeze-worker", "flush-redis", "restart-redis", "deliver-twice"]
SHORT_RUN_FAULTS += ["restart-postgres", "kill-web-after-commit"]


@pytest.mark.e2e
def test_short_fault_injection_loses_no_submission(needs_servers, pytestconfig):
    command = [sys.executable, "-m", "benchmarks.faults", *SHORT_RUN_FAULTS]
    process = subprocess.run(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True)
    assert process.returncode == 0, process.stdout
    last_line = process.stdout.splitlines()[-1]
    assert last_line.startswith(
        f"PASSED: {len(SHORT_RUN_FAULTS)} of {len(SHORT_RUN_FAULTS)} faults"
    )
    assert last_line.endswith("0 lost, 0 stuck, 0 doubled, 0 unannounced")


@pytest.fixture
def keyed_submission(assignment, student):
    return submit_essay(assignment, student, ESSAY, key="key")


@pytest.fixture
def audit_submission(api_client, keyed_submission, student, teacher):
    def get_outcome(text=ESSAY, submission_id=keyed_submission.pk, webhooks=("a", "a")):
        return classify_outcome(
            SubmissionAttempt(student, "key", text, submission_id), api_client(teacher), webhooks
        )

    return get_outcome


def test_audit_detects_each_failure_outcome(audit_submission, keyed_submission):
    assert audit_submission() == "stuck"
    score_queued_submissions()
    assert audit_submission() == "scored once"
    assert (
        audit_submission(submission_id=keyed_submission.pk + 1)
        == audit_submission(text=f"{ESSAY} More.")
        == "lost"
    )
    assert audit_submission(webhooks=[]) == "unannounced"
    assert audit_submission(webhooks=["a", "b"]) == "doubled"
    rescore_submission(keyed_submission)
    score_queued_submissions()
    assert audit_submission() == "doubled"


def test_audit_accepts_failure_only_if_visible_to_teacher(audit_submission):
    (job,) = claim_batch("ellipse")
    assert audit_submission() == "stuck"
    services.fail_job(job, "It broke.", should_retry=False)
    assert audit_submission() == "failed visibly"
    ScoringJob.objects.update(state="done")
    assert audit_submission() == "stuck"


def test_audit_bad_outcome_or_no_submissions_is_invalid():
    valid_outcomes = Counter({"scored once": 99, "failed visibly": 1})
    assert OutcomeCounts(valid_outcomes).is_valid and not OutcomeCounts(Counter()).is_valid
    assert not any(
        OutcomeCounts(valid_outcomes + Counter([outcome])).is_valid for outcome in INVALID_OUTCOMES
    )
