"""The refit job: updates one assignment's fit, predictions and labeling priorities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from django.db import transaction
from django.db.models import F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from grading.assignments.models import Assignment
from grading.fits.models import FitConfiguration, FittedModel, RefitJob
from grading.fits.predictions import FittedPredictor
from grading.fits.sampling import update_labeling_priorities
from grading.fits.selectors import get_or_create_fit_configuration, select_teacher_id
from grading.fits.services import enqueue_refits
from grading.fits.trainer import get_or_train_fit
from grading.fits.training_data import (
    TrainingExample,
    build_source_result_subquery,
    get_training_examples,
)
from grading.jobs import services
from grading.reviews import blind_marking
from grading.reviews.models import ResultViewRecord, Review, ScoreMask
from grading.submissions.current_results import set_current_results
from grading.submissions.models import Result, ScoringJob, Submission
from grading.submissions.services import rescore_submission

BATCH_SIZE = 200


@dataclass(frozen=True)
class ResultReplacement:
    """A change of an unreviewed submission's current result. The new result may be unsaved."""

    old_result_id: int
    new_result: Result


def claim_refit_jobs() -> list[RefitJob]:
    """Claim the next due job and the other due jobs of the same assignment."""
    assignment_id = RefitJob.get_due_jobs().values_list("assignment", flat=True).first()
    return (
        services.claim_jobs(RefitJob.get_due_jobs().filter(assignment=assignment_id), BATCH_SIZE)
        if assignment_id
        else []
    )


def run_refit(jobs: Sequence[RefitJob]) -> None:
    """Fit and predict outside a transaction, then replace all results in one short transaction."""
    assignment = Assignment.objects.select_related("rubric").get(pk=jobs[0].assignment_id)
    configuration = get_or_create_fit_configuration(assignment)
    teacher_id = (
        select_teacher_id(configuration) if configuration.is_on else configuration.teacher_id
    )
    examples = get_training_examples(teacher_id, assignment.rubric) if configuration.is_on else []
    # A refit triggered by encoding never enqueues more encoding. Otherwise workers with different
    # encoders would loop forever.
    if configuration.is_on and jobs[0].priority != RefitJob.Cause.ESSAYS_ENCODED:
        _enqueue_encoding(assignment, examples)
    fit = get_or_train_fit(teacher_id, assignment.rubric, examples)
    replacements = (
        []
        if assignment.archived
        else list(_generate_replacements(assignment, FittedPredictor.from_fit(assignment, fit)))
    )
    update_labeling_priorities(
        assignment, examples if configuration.is_on and not assignment.has_model else None
    )
    with transaction.atomic():
        locked_jobs = services.lock_claimed_jobs(jobs)
        if not locked_jobs:
            return
        RefitJob.objects.filter(pk__in=[job.pk for job in locked_jobs]).delete()
        is_complete = _save_fit(configuration, teacher_id, fit) and sum(
            map(_apply_replacements, batched(replacements, BATCH_SIZE))
        ) == len(replacements)
        if not is_complete:
            enqueue_refits([assignment.pk], RefitJob.Cause.ESSAYS_ENCODED)
        RefitJob.objects.filter(assignment=assignment, state=RefitJob.State.FAILED).delete()
    FittedModel.objects.filter(uses=None).only("pk").delete()


def _enqueue_encoding(assignment: Assignment, examples: Sequence[TrainingExample]) -> None:
    """Enqueue scoring of submissions without a current-encoder vector, labeled ones first."""
    encodable_submissions = Submission.objects.filter(
        Q(job=None) | Q(job__state=ScoringJob.State.DONE)
    )
    labeled_submissions = encodable_submissions.filter(
        pk__in=[example.submission for example in examples if not example.source_result_id]
    )
    unreviewed_submissions = encodable_submissions.filter(assignment=assignment, review=None).alias(
        source_result_id=build_source_result_subquery("pk")
    )
    for submissions in (labeled_submissions, unreviewed_submissions.filter(source_result_id=None)):
        for submission in submissions.only("pk"):
            rescore_submission(submission)


def _generate_replacements(
    assignment: Assignment, predictor: FittedPredictor | None
) -> Iterator[ResultReplacement]:
    """Yield a replacement for each stale result.

    Without `predictor`, restore the source results.
    """
    model_results = Result.objects.from_model().filter(submission=OuterRef("pk")).order_by("-pk")
    submissions = assignment.submissions.filter(review=None, result__isnull=False).annotate(
        current_result_id=Coalesce("blindfold__hidden", "result"),
        version=Coalesce("blindfold__hidden__model_version", "result__model_version"),
        source_result_id=Subquery(model_results.values("pk")[:1]),
    )
    stale_submissions = (
        submissions.exclude(version=predictor.version)
        if predictor
        else submissions.exclude(current_result_id=F("source_result_id"))
    )
    for batch in batched(
        list(stale_submissions.values_list("source_result_id", "current_result_id")), BATCH_SIZE
    ):
        source_results = Result.objects.select_related("submission").in_bulk(
            [pk for pk, _ in batch]
        )
        current_results = Result.objects.defer("marks", "vector").filter(
            pk__in=[pk for _, pk in batch]
        )
        previous_results = {result.submission_id: result for result in current_results}
        predictions = (
            predictor.predict_results(list(source_results.values()), previous_results)
            if predictor
            else []
        )
        predictions_by_submission = {result.submission_id: result for result in predictions}
        for source_id, current_id in batch:
            submission_id = source_results[source_id].submission_id
            if prediction := predictions_by_submission.get(submission_id):
                prediction.submission = Submission(pk=submission_id)  # Frees the essay text.
                yield ResultReplacement(current_id, prediction)
            elif current_id != source_id:
                yield ResultReplacement(
                    current_id, Result(pk=source_id, submission_id=submission_id)
                )


def _save_fit(snapshot: FitConfiguration, teacher_id: int | None, fit: FittedModel | None) -> bool:
    """Save and assign `fit`. Return `False` if the configuration no longer matches `snapshot`."""
    unchanged_configuration = FitConfiguration.objects.filter(
        pk=snapshot.pk, wanted=snapshot.wanted, teacher=snapshot.teacher_id, fit=snapshot.fit_id
    )
    if not unchanged_configuration.select_for_update().exists():
        return False
    if fit and fit.pk is None:
        fit.save()
    reset_fields = {}
    if snapshot.wanted and teacher_id != snapshot.teacher_id:
        # The requesting teacher left the course.
        reset_fields = {"wanted": None, "chosen_at": None}
        enqueue_refits([snapshot.pk], RefitJob.Cause.TEACHER)
    unchanged_configuration.update(teacher=teacher_id, fit=fit, **reset_fields)
    return True


def _apply_replacements(replacements: Sequence[ResultReplacement]) -> int:
    """Apply `replacements` and return the number applied. Locked submissions are skipped."""
    submissions = Submission.objects.filter(
        pk__in=[replacement.new_result.submission_id for replacement in replacements]
    )
    unlocked_submissions = submissions.filter(review=None).select_for_update(
        skip_locked=True, no_key=True
    )
    current_ids = dict(unlocked_submissions.values_list("pk", "result"))
    masked_ids = dict(ScoreMask.objects.filter(pk__in=current_ids).values_list("pk", "hidden"))
    current_ids |= masked_ids
    applicable_replacements = [
        replacement
        for replacement in replacements
        if current_ids.get(replacement.new_result.submission_id) == replacement.old_result_id
    ]
    Result.objects.bulk_create(
        [
            replacement.new_result
            for replacement in applicable_replacements
            if replacement.new_result.pk is None
        ]
    )
    set_current_results(
        [
            replacement.new_result
            for replacement in applicable_replacements
            if replacement.new_result.submission_id not in masked_ids
        ]
    )
    blind_marking.save_score_masks(
        [
            replacement.new_result
            for replacement in applicable_replacements
            if replacement.new_result.submission_id in masked_ids
        ]
    )
    _delete_old_predictions(applicable_replacements)
    return len(applicable_replacements)


def _delete_old_predictions(replacements: Sequence[ResultReplacement]) -> None:
    """Delete fitted results, except each submission's last two and those viewed or reviewed."""
    submission_ids = [replacement.new_result.submission_id for replacement in replacements]
    obsolete_results = Result.objects.filter_fitted_results().filter(submission__in=submission_ids)
    obsolete_results = obsolete_results.exclude(
        pk__in=[
            pk
            for replacement in replacements
            for pk in (replacement.old_result_id, replacement.new_result.pk)
        ]
    )
    for model_class in (ResultViewRecord, Review):
        references = model_class.objects.filter(submission__in=submission_ids, result__isnull=False)
        obsolete_results = obsolete_results.exclude(
            pk__in=references.values_list("result", flat=True)
        )
    obsolete_results.only("pk").delete()
