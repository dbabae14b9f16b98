"""Queries for an assignment's fit configuration, teacher and labels."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Coalesce

from grading.accounts.models import Role
from grading.assignments.models import Assignment, Rubric
from grading.courses.models import Membership
from grading.fits.models import FitConfiguration, FittedModel, compute_config_fingerprint
from grading.reviews.labels import get_training_labels
from grading.submissions.models import ScoringJob


def get_rubric_revisions(rubric: Rubric) -> QuerySet[Rubric]:
    """Return all revisions of `rubric`, including itself."""
    root_id = rubric.first_id or rubric.pk
    return Rubric.objects.filter(Q(pk=root_id) | Q(first=root_id))


def get_shared_traits(rubric: Rubric) -> dict[int, set[str]]:
    """Return, by revision id, the names of traits with the same name and scale as in `rubric`."""
    return {
        revision.pk: names
        for revision in get_rubric_revisions(rubric)
        if (names := {name for name, _ in revision.scales.items() & rubric.scales.items()})
    }


def get_grader_labels(rubric: Rubric, grader_ids: Sequence[int | None]) -> QuerySet[Any]:
    """Return the labels of `grader_ids` that apply to `rubric`, annotated with `label_author_id`.

    Submissions whose scoring failed are excluded, because they have no vector.
    """
    # Both columns are indexed.
    grader_filter = Q(marked_by__in=grader_ids) | Q(marked_by=None, author__in=grader_ids)
    reviews = get_training_labels().filter(
        grader_filter, submission__assignment__rubric__in=get_shared_traits(rubric)
    )
    reviews = reviews.exclude(submission__job__state=ScoringJob.State.FAILED)
    return reviews.annotate(label_author_id=Coalesce("marked_by", "author"))


def get_teacher_ids(assignment: Assignment) -> list[int]:
    members = Membership.objects.filter(course=assignment.course_id, is_active=True)
    return list(members.filter(role=Role.TEACHER).values_list("user", flat=True))


def get_fit_configuration(assignment: Assignment) -> FitConfiguration:
    """Return the stored configuration, or an unsaved one inherited from other assignments."""
    configurations = FitConfiguration.objects.select_related("teacher", "fit").defer(
        "fit__data", "fit__labels"
    )
    if configuration := configurations.filter(assignment=assignment).first():
        configuration.assignment = assignment
        return configuration
    configuration = FitConfiguration(assignment=assignment)
    explicit_choices = FitConfiguration.objects.filter(
        chosen_at__isnull=False,
        teacher__in=get_teacher_ids(assignment),
        assignment__rubric__in=get_rubric_revisions(assignment.rubric),
    )
    latest_choice = explicit_choices.order_by("chosen_at").last()
    if latest_choice and not assignment.submissions.filter(result__isnull=False).exists():
        configuration.wanted, configuration.teacher_id = (
            latest_choice.wanted,
            latest_choice.teacher_id,
        )
    if configuration.is_on:
        configuration.teacher_id = select_teacher_id(configuration)
        configuration.fit = get_latest_fit(configuration.teacher_id, assignment.rubric)
    return configuration


def get_or_create_fit_configuration(assignment: Assignment) -> FitConfiguration:
    configuration = get_fit_configuration(assignment)
    if configuration._state.adding:
        FitConfiguration.objects.bulk_create([configuration], ignore_conflicts=True)
        return get_fit_configuration(assignment)
    return configuration


def select_teacher_id(configuration: FitConfiguration) -> int | None:
    """Return the configured teacher's id if they still teach the course, else the top grader's."""
    assignment = configuration.assignment
    teacher_ids = get_teacher_ids(assignment)
    if configuration.teacher_id in teacher_ids and (configuration.wanted or configuration.fit_id):
        return configuration.teacher_id
    graders = get_grader_labels(assignment.rubric, teacher_ids).values("label_author_id")
    top_grader = (
        graders.annotate(label_count=Count("pk"))
        .order_by("-label_count", "label_author_id")
        .first()
    )
    return top_grader["label_author_id"] if top_grader else None


def get_latest_fit(teacher_id: int | None, rubric: Rubric) -> FittedModel | None:
    fits = FittedModel.objects.filter(
        teacher=teacher_id, rubric=rubric, footing=compute_config_fingerprint(rubric)
    )
    return fits.defer("data", "labels").order_by("pk").last()
