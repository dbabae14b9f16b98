"""Excludes a course's or a student's work from training runs and fitted models."""

from django.db import transaction
from django.db.models import Q

from grading.fits.services import enqueue_all_refits
from grading.training.erasure import get_student_rows
from grading.training.models import Exclusion, Run
from grading.training.runs import restart_runs


@transaction.atomic
def add_exclusion(exclusion: Exclusion) -> None:
    """Save `exclusion`, restart affected runs and enqueue refits. Finished models are unchanged."""
    exclusion.save()
    if exclusion.student:
        uses_excluded_work = Q(examples__review__submission__student=exclusion.student)
        uses_excluded_work |= Q(examples__row__in=get_student_rows(exclusion.student))
    else:
        uses_excluded_work = Q(examples__review__submission__assignment__course=exclusion.course)
    restart_runs(Run.objects.filter(uses_excluded_work))
    enqueue_all_refits()


@transaction.atomic
def remove_exclusion(exclusion: Exclusion) -> None:
    exclusion.delete()
    enqueue_all_refits()
