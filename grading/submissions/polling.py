"""Computes the confirmation page's polling interval. Thousands may be open at a deadline."""

from django.utils import timezone

from grading.submissions.models import ScoringJob, Submission
from grading.submissions.services import LIVE_PRIORITY

POLL_INTERVALS = (2, 5, 15, 30, 60, 120, 300)
"""In seconds. There are few, since each change of interval costs a rendered response."""
AWAITING_REVIEW_INTERVAL = 15
QUEUED_JOBS_PER_INTERVAL_SECOND = 5


def compute_poll_interval(submission: Submission) -> int:
    """Return the interval in seconds.

    It grows with the queue length and the age of `submission`.
    """
    queued_jobs = ScoringJob.objects.filter(state=ScoringJob.State.QUEUED, priority=LIVE_PRIORITY)
    target_interval = max(
        POLL_INTERVALS[0] if submission.is_pending else AWAITING_REVIEW_INTERVAL,
        queued_jobs[: POLL_INTERVALS[-1] * QUEUED_JOBS_PER_INTERVAL_SECOND].count()
        / QUEUED_JOBS_PER_INTERVAL_SECOND,
        (timezone.now() - submission.created_at).total_seconds() / 4,
    )
    return max(interval for interval in POLL_INTERVALS if interval <= target_interval)
