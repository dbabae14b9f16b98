"""Sets `Submission.result` in bulk."""

from collections.abc import Sequence

from grading.submissions.models import Result, Submission


def set_current_results(results: Sequence[Result]) -> None:
    """Set `Submission.result` for the submission of each of `results`."""
    submissions = [Submission(pk=result.submission_id, result_id=result.pk) for result in results]
    Submission.objects.bulk_update(submissions, ["result"], batch_size=200)
