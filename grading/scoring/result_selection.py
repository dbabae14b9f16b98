"""Selects the result that teachers see for newly scored submissions."""

from collections.abc import Sequence
from contextlib import suppress

from grading.fits.models import RefitJob
from grading.fits.predictions import FittedPredictor
from grading.fits.selectors import get_or_create_fit_configuration, get_teacher_ids
from grading.fits.services import enqueue_refits, get_dependent_assignment_ids
from grading.reviews import blind_marking
from grading.submissions.models import Result, Submission
from scorer.errors import BundleError


def select_visible_results(results: Sequence[Result]) -> list[Result]:
    """Return the `Result` to set as `Submission.result` for each of `results`.

    That is a masked result if the submission is in the blind sample, else the fitted model's
    prediction if there is one, else the input. Enqueues refit jobs. Call it inside the transaction
    that updates `Submission.result`.
    """
    visible_results = {result.submission_id: result for result in results}
    submissions = (
        Submission.objects.filter(pk__in=visible_results).order_by("pk").only("result", "review")
    )
    locked_submissions = {
        submission.pk: submission for submission in submissions.select_for_update(no_key=True)
    }
    assignments = {
        result.submission.assignment_id: result.submission.assignment for result in results
    }
    predictions, refit_assignment_ids = [], set()
    for assignment in assignments.values():
        assignment_results = [
            result for result in results if result.submission.assignment_id == assignment.pk
        ]
        unreviewed_results = [
            result
            for result in assignment_results
            if locked_submissions[result.submission_id].review_id is None
        ]
        fit_configuration = get_or_create_fit_configuration(assignment)
        if fit_configuration.is_on:
            refit_assignment_ids.add(assignment.pk)
            predictor = FittedPredictor.from_fit(assignment, fit_configuration.fit)
            if predictor and fit_configuration.teacher_id in get_teacher_ids(assignment):
                with suppress(BundleError):  # Scoring goes on, and the refit replaces the fit.
                    predictions += predictor.predict_results(unreviewed_results, {})
        if len(unreviewed_results) < len(assignment_results):
            refit_assignment_ids.update(
                get_dependent_assignment_ids(assignment, get_teacher_ids(assignment))
            )
    visible_results |= {
        result.submission_id: result for result in Result.objects.bulk_create(predictions)
    }
    enqueue_refits(refit_assignment_ids, RefitJob.Cause.ESSAYS_ENCODED)
    newly_scored_submissions = [
        result.submission
        for result in results
        if locked_submissions[result.submission_id].revision == Submission().revision
        and result.is_processed
    ]
    return blind_marking.apply_blind_sampling(
        list(visible_results.values()), newly_scored_submissions
    )
