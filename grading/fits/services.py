"""Services that enable fitting, enqueue refits and delete fitted models."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from grading.accounts.models import User
from grading.assignments.model_ids import build_bundle_expression
from grading.assignments.models import Assignment
from grading.core.exceptions import ConflictError
from grading.fits.models import FitConfiguration, FittedModel, RefitJob
from grading.fits.selectors import get_or_create_fit_configuration, get_rubric_revisions
from grading.jobs import services
from grading.reviews.models import Review
from grading.submissions.models import Submission

REFIT_DEBOUNCE_DELAY = timedelta(seconds=2)
"""The delay after encoding, so that many scoring batches trigger one refit."""
PRACTICE_MESSAGE = (
    "Students see the suggested scores immediately here, so they can't follow your marking."
)


@transaction.atomic
def set_fitting_enabled(assignment: Assignment, teacher: User, *, is_enabled: bool) -> None:
    """Enable or disable fitting to the labels of `teacher`. Later assignments inherit this."""
    if is_enabled and assignment.gives_practice_feedback:
        raise ConflictError(PRACTICE_MESSAGE, code="practice", field="learn")
    get_or_create_fit_configuration(assignment)
    updated_fields = {"wanted": is_enabled, "teacher": teacher, "chosen_at": timezone.now()}
    FitConfiguration.objects.filter(assignment=assignment).update(**updated_fields)
    enqueue_refits([assignment.pk], RefitJob.Cause.TEACHER)


def enqueue_refits(assignment_ids: Iterable[int], cause: RefitJob.Cause) -> None:
    due_at = Now() + REFIT_DEBOUNCE_DELAY if cause == RefitJob.Cause.ESSAYS_ENCODED else Now()
    services.enqueue_jobs(
        [RefitJob(assignment_id=pk, priority=cause, next_try_at=due_at) for pk in assignment_ids]
    )


def enqueue_all_refits() -> None:
    """Enqueue a refit for every assignment that has or needs a fit.

    This revalidates fits against their labels and encoder, and encodes unencoded essays.
    """
    is_enabled_by_default = Q(rubric__owner__isnull=False) | Q(model="")
    is_enabled = Q(learning__wanted=True) | (is_enabled_by_default & Q(learning__wanted=None))
    has_submissions = Exists(Submission.objects.filter(assignment=OuterRef("pk")))
    assignments = Assignment.objects.alias(model=build_bundle_expression()).filter(
        Q(has_submissions, is_enabled, archived=False) | Q(learning__fit__isnull=False)
    )
    enqueue_refits(assignments.values_list("pk", flat=True), RefitJob.Cause.MAINTENANCE)


def delete_fits_for_submissions(submissions: QuerySet[Submission]) -> None:
    """Delete every fit trained on `submissions`. Call before deleting them."""
    deleted_ids = {str(pk) for pk in submissions.values_list("pk", flat=True)}
    author_ids = Review.objects.filter(submission__in=submissions).values("author")
    fits = FittedModel.objects.filter(teacher__in=author_ids).values_list("pk", "labels")
    affected_fit_ids = [pk for pk, labels in fits.iterator() if not deleted_ids.isdisjoint(labels)]
    configurations = FitConfiguration.objects.filter(fit__in=affected_fit_ids)
    enqueue_refits(configurations.values_list("pk", flat=True), RefitJob.Cause.TEACHER)
    FittedModel.objects.filter(pk__in=affected_fit_ids).only("pk").delete()


def get_dependent_assignment_ids(assignment: Assignment, teacher_ids: Collection[int]) -> set[int]:
    """Return the ids of assignments whose fits may use reviews of `assignment` by `teacher_ids`."""
    configurations = FitConfiguration.objects.filter(
        assignment__rubric__in=get_rubric_revisions(assignment.rubric), assignment__archived=False
    )
    configurations = configurations.filter(teacher__in=teacher_ids).exclude(wanted=False)
    return set(configurations.values_list("pk", flat=True))
