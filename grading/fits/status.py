"""Queries and statistics for the status of an assignment's fit."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from django.db import models

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.fits.metrics import MIN_LABEL_COUNT, AgreementCounts, FitReport, TraitFitReport
from grading.fits.models import RefitJob, compute_config_fingerprint
from grading.fits.selectors import get_fit_configuration, get_grader_labels
from grading.reviews.labels import KINDS, is_excluded_from_training
from grading.reviews.models import LabelingPriority
from grading.submissions.models import ScoringJob
from scorer.bundles import get_base_license_terms

_UNFINISHED_STATES = (RefitJob.State.QUEUED, RefitJob.State.RUNNING)


class FitStage(models.TextChoices):
    OFF = "off"
    COLLECTING = "collecting"
    NO_BETTER = "no_better"
    PROPOSING = "proposing"


@dataclass(frozen=True)
class FitAgreementSummary:
    """Held-out agreement, aggregated over the predicted traits."""

    essays: int
    kinds: dict[str, int]
    from_here: int
    qwk: float
    tally: AgreementCounts
    by_kind: dict[str, AgreementCounts]


class FitStatus:
    required_label_count = MIN_LABEL_COUNT

    def __init__(self, assignment: Assignment, viewer: User) -> None:
        self.assignment, self.viewer = assignment, viewer
        self.configuration = configuration = get_fit_configuration(assignment)
        self.teacher = (
            configuration.teacher if configuration.is_on and configuration.teacher else viewer
        )
        self.is_own = self.teacher == viewer
        fit = configuration.fit if configuration.is_on else None
        if fit and (fit.teacher_id, fit.footing) != (
            self.teacher.pk,
            compute_config_fingerprint(assignment.rubric),
        ):
            fit = None
        self.report: FitReport | None = fit.report if fit else None
        self.predicted_traits = (
            self.report.get_predicted_traits(assignment.has_model) if self.report else []
        )

    @property
    def stage(self) -> FitStage:
        if not self.configuration.is_on:
            return FitStage.OFF
        if self.report is None:
            return FitStage.COLLECTING
        return FitStage.PROPOSING if self.predicted_traits else FitStage.NO_BETTER

    @cached_property
    def label_count(self) -> int:
        """The teacher's label count, over all revisions of the rubric and all courses."""
        return get_grader_labels(self.assignment.rubric, [self.teacher.pk]).count()

    @property
    def traits(self) -> list[tuple[TraitFitReport, str]]:
        """Pairs of a trait report and its rejection reason, which is empty if it is predicted."""
        traits = self.report.traits if self.report else []
        return [(trait, trait.get_rejection_reason(self.assignment.has_model)) for trait in traits]

    @property
    def version(self) -> str | None:
        if not (self.report and self.predicted_traits):
            return None
        return self.report.compute_model_version(self.assignment.has_model)

    @property
    def license_terms(self) -> str:
        return get_base_license_terms()

    @cached_property
    def agreement(self) -> FitAgreementSummary | None:
        if not (self.report and self.predicted_traits):
            return None
        by_kind = {
            kind: AgreementCounts.from_sum(
                trait.by_kind.get(kind, AgreementCounts()) for trait in self.predicted_traits
            )
            for kind in KINDS
        }
        return FitAgreementSummary(
            essays=self.report.essays,
            kinds=self.report.kinds,
            from_here=self.report.assignments.get(self.assignment.pk, 0),
            qwk=fmean(trait.qwk or 0 for trait in self.predicted_traits),
            tally=AgreementCounts.from_sum(by_kind.values()),
            by_kind={kind: counts for kind, counts in by_kind.items() if counts.scores},
        )

    @cached_property
    def priority_ids(self) -> list[int]:
        """The ids of prioritized submissions without a complete review, in priority order."""
        priorities = LabelingPriority.objects.filter(
            submission__assignment=self.assignment, submission__review__overall=None
        )
        return list(priorities.order_by("place").values_list("pk", flat=True))

    @cached_property
    def _refit_states(self) -> set[str]:
        refits = RefitJob.objects.filter(assignment=self.assignment)
        return set(refits.values_list("state", flat=True).distinct())

    @cached_property
    def is_busy(self) -> bool:
        scoring_jobs = ScoringJob.objects.filter(
            state__in=_UNFINISHED_STATES, submission__assignment=self.assignment
        )
        return not self._refit_states.isdisjoint(_UNFINISHED_STATES) or (
            self.configuration.is_on and scoring_jobs.exists()
        )

    @property
    def has_failed(self) -> bool:
        return RefitJob.State.FAILED in self._refit_states

    @cached_property
    def is_excluded(self) -> bool:
        return is_excluded_from_training(self.assignment.course_id)

    @property
    def should_offer_fitting(self) -> bool:
        """Whether fitting is off by default and the teacher has enough labels to enable it."""
        assignment = self.assignment
        is_open = not (assignment.gives_practice_feedback or assignment.archived)
        is_undecided = self.configuration.wanted is None and not self.configuration.is_on
        return is_open and is_undecided and self.label_count >= MIN_LABEL_COUNT
