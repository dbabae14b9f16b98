"""Determines each essay's outcome, from the database rows and from the teacher's API."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.test import Client

from grading.submissions.models import Result, Submission

if TYPE_CHECKING:
    from benchmarks.faults.clients import SubmissionAttempt
    from benchmarks.faults.runner import FaultRunner

VALID_OUTCOMES = ("scored once", "failed visibly")
INVALID_OUTCOMES = ("lost", "stuck", "doubled", "unannounced")


@dataclass(frozen=True)
class OutcomeCounts:
    outcomes: Counter[str]

    @property
    def is_valid(self) -> bool:
        return bool(self.outcomes) and not any(
            self.outcomes[outcome] for outcome in INVALID_OUTCOMES
        )

    def __str__(self) -> str:
        summary = ", ".join(
            f"{self.outcomes[outcome]} {outcome}"
            for outcome in (*VALID_OUTCOMES, *INVALID_OUTCOMES)
        )
        return f"{self.outcomes.total()} essays acknowledged: {summary}"


def audit_submissions(runner: FaultRunner) -> OutcomeCounts:
    teacher_client = Client(
        headers=runner.course.build_api_headers(runner.course.teacher) | {"Host": "localhost"}
    )
    return OutcomeCounts(
        Counter(
            classify_outcome(
                attempt, teacher_client, runner.receiver.webhook_ids[attempt.submission_id]
            )
            for attempt in runner.students.acknowledged_attempts
        )
    )


def classify_outcome(
    attempt: SubmissionAttempt, teacher_client: Client, webhooks: Iterable[str]
) -> str:
    """Return the outcome of `attempt`. `webhooks` are its received webhook ids, with repeats."""
    submissions = Submission.objects.filter(student=attempt.student, idempotency_key=attempt.key)
    result_count = Result.objects.filter(
        submission=attempt.submission_id, job__isnull=False
    ).count()
    if not submissions.filter(pk=attempt.submission_id, text=attempt.text).exists():
        return "lost"
    if submissions.count() > 1 or result_count > 1 or len(set(webhooks)) > 1:
        return "doubled"
    response = teacher_client.get(f"/api/v1/submissions/{attempt.submission_id}/").json()
    if response["status"] == "scored" and result_count and response["result"]["traits"]:
        return "scored once" if webhooks else "unannounced"
    return "failed visibly" if response["status"] == "failed" and response["failure"] else "stuck"
