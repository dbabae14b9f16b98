"""An assignment's statistics, computed from each student's counted attempt, as in the export."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from grading.assignments.grade_calculation import Grade, compute_overall_score
from grading.assignments.models import Assignment
from grading.dashboard.common_errors import CURRENT_MARKS, CommonError, find_common_errors
from grading.dashboard.projections import MarkKinds, TraitScores
from grading.reviews.gradebook import GradeStatus, select_counted_attempt
from grading.reviews.gradebook_rows import get_grade_statuses, get_student_memberships
from grading.reviews.models import Review, Withdrawal
from grading.reviews.queue import count_submissions_to_review, is_in_section, is_latest_attempt
from scorer.evaluation import build_overall_scale
from scorer.rubrics import Trait

MAX_NAMES = 24
MIN_TRAIT_DIFFERENCE = 0.05
"""The minimum difference between trait means, as a fraction of the scale."""
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class ScoreBin:
    score: float
    reviewed: int
    """The number of graded students with this released score."""
    proposed: int
    """The number of ungraded students with this model score, excluding withdrawn essays."""


@dataclass(frozen=True)
class ScoreDistribution:
    name: str
    label: str
    mean: float | None
    """The mean of the released scores."""
    proposed_mean: float | None
    levels: list[ScoreBin]

    @property
    def normalized_mean(self) -> float:
        """The mean, normalized to the range 0 to 1."""
        low, high = self.levels[0].score, self.levels[-1].score
        return 0 if self.mean is None else (self.mean - low) / (high - low)


@dataclass(frozen=True)
class TraitAgreement:
    name: str
    label: str
    lower: int
    same: int
    higher: int
    within_a_step: int


@dataclass(frozen=True)
class ReviewAgreement:
    """Agreement between released scores and model scores, excluding bulk and unopened releases."""

    essays: int
    kinds: dict[str, int]
    """The number of compared essays, by `Review.kind`."""
    blind_share: float | None
    """The same as `exact_agreement`, for blind reviews only."""
    unchanged: int
    released_in_bulk: int
    released_unopened: int
    traits: list[TraitAgreement]

    @property
    def exact_agreement(self) -> float | None:
        """The fraction of compared trait scores that equal the model's score."""
        scores = sum(trait.lower + trait.same + trait.higher for trait in self.traits)
        return sum(trait.same for trait in self.traits) / scores if scores else None


@dataclass(frozen=True)
class AssignmentStatistics:
    standings: dict[str, int]
    to_review: int
    not_submitted: list[str]
    """The names of up to `MAX_NAMES` students."""
    essays: int
    overall: ScoreDistribution
    traits: list[ScoreDistribution]
    errors: list[CommonError]
    agreement: ReviewAgreement

    @property
    def extreme_traits(self) -> tuple[ScoreDistribution, ScoreDistribution] | None:
        """The lowest and highest scoring traits, or `None` if they differ by less than
        `MIN_TRAIT_DIFFERENCE`.
        """
        sorted_traits = sorted(self.traits, key=lambda trait: trait.normalized_mean)
        is_distinct = (
            sorted_traits[-1].normalized_mean - sorted_traits[0].normalized_mean
            >= MIN_TRAIT_DIFFERENCE
        )
        return (sorted_traits[0], sorted_traits[-1]) if is_distinct else None


class _Essay(NamedTuple):
    pk: int
    proposed_scores: dict[str, float]
    reviewed_scores: dict[str, float]
    mark_kinds: list[str]
    kind: str | None
    """The `Review.kind` of the released review."""


class _Attempt(NamedTuple):
    """One row of the query in `_load_essays`. The last four fields are JSON text."""

    pk: int
    student: int
    release: int | None
    counts: str
    kind: str | None
    proposed_scores_json: str | None
    released_scores_json: str | None
    mark_kinds: str | None
    grade: str


def compute_assignment_statistics(
    assignment: Assignment, section: int | None = None
) -> AssignmentStatistics:
    states = get_grade_statuses(assignment, section)
    rubric, essays = assignment.spec, _load_essays(assignment, section, states)
    absent_ids = [
        pk for pk, state in states.items() if state in (GradeStatus.NONE, GradeStatus.MISSING)
    ]
    absent_members = get_student_memberships(assignment.course).filter(
        user__in=absent_ids[:MAX_NAMES]
    )
    counts = Counter(states.values())
    reviewed_scores = [essay.reviewed_scores for essay in essays if essay.reviewed_scores]
    proposed_scores = [
        essay.proposed_scores
        for essay in essays
        if essay.proposed_scores and not essay.reviewed_scores
    ]
    overall_scores = [
        [compute_overall_score(rubric, scores) for scores in group]
        for group in (reviewed_scores, proposed_scores)
    ]
    sorted_essays = sorted(essays, key=lambda essay: not essay.reviewed_scores)
    return AssignmentStatistics(
        standings={state.value: counts[state] for state in GradeStatus},
        to_review=count_submissions_to_review([assignment.pk], section).get(assignment.pk, 0),
        not_submitted=[str(member.user) for member in absent_members],
        essays=len(essays),
        overall=_build_distribution(build_overall_scale(rubric), *overall_scores),
        traits=[
            _build_distribution(
                trait,
                *(
                    [scores.get(trait.name) for scores in group]
                    for group in (reviewed_scores, proposed_scores)
                ),
            )
            for trait in rubric.traits
        ],
        errors=find_common_errors({essay.pk: essay.mark_kinds for essay in sorted_essays}),
        agreement=_compute_agreement(rubric.traits, essays),
    )


def _load_essays(
    assignment: Assignment, section: int | None, states: dict[int, GradeStatus]
) -> list[_Essay]:
    submissions = assignment.submissions.filter(is_latest_attempt() | Q(release__isnull=False))
    if section:
        submissions = submissions.filter(is_in_section(section))
    withdrawals = Withdrawal.objects.filter(release__review__submission__assignment=assignment)
    withdrawn_ids = set(withdrawals.values_list("release__review__submission", flat=True))
    json_columns = [
        TraitScores("result__traits"),
        TraitScores("release__review__traits"),
        MarkKinds(CURRENT_MARKS),
        Cast("release__grade", TextField()),
    ]
    columns = ["pk", "student", "release", "release__counts", "release__review__kind"]
    attempts = defaultdict(list)
    for attempt in map(
        _Attempt._make, submissions.order_by("attempt").values_list(*columns, *json_columns)
    ):
        state = states.get(attempt.student)
        is_pending = state == GradeStatus.SUBMITTED and attempt.pk not in withdrawn_ids
        if is_pending or (state == GradeStatus.GRADED and attempt.release):
            attempts[attempt.student].append(attempt)
    return [
        _Essay(
            attempt.pk,
            from_json(attempt.proposed_scores_json or "{}"),
            from_json(attempt.released_scores_json or "{}"),
            from_json(attempt.mark_kinds or "[]"),
            attempt.kind,
        )
        for attempt in sorted(map(_select_attempt, attempts.values()))
    ]


def _select_attempt(attempts: list[_Attempt]) -> _Attempt:
    if len(attempts) == 1:
        return attempts[0]
    grades = {attempt: Grade(**from_json(attempt.grade)) for attempt in attempts}
    return select_counted_attempt(grades, max(attempts, key=attrgetter("release")).counts)


def _build_distribution(
    trait: Trait, reviewed_scores: Sequence[float | None], proposed_scores: Sequence[float | None]
) -> ScoreDistribution:
    reviewed_counts, proposed_counts = Counter(reviewed_scores), Counter(proposed_scores)
    levels = [
        ScoreBin(score, reviewed_counts[score], proposed_counts[score]) for score in trait.scale
    ]
    return ScoreDistribution(
        trait.name, trait.label, _get_mean(reviewed_scores), _get_mean(proposed_scores), levels
    )


def _get_mean(scores: Sequence[float | None]) -> float | None:
    present_scores = [score for score in scores if score is not None]
    return fmean(present_scores) if present_scores else None


def _compute_agreement(traits: Sequence[Trait], essays: Sequence[_Essay]) -> ReviewAgreement:
    released_essays = [essay for essay in essays if essay.kind and essay.proposed_scores]
    compared_essays = [essay for essay in released_essays if essay.kind in Review.HUMAN_KINDS]
    trait_agreements = []
    for trait in traits:
        scored_essays = [essay for essay in compared_essays if trait.name in essay.proposed_scores]
        differences = [
            essay.reviewed_scores[trait.name] - essay.proposed_scores[trait.name]
            for essay in scored_essays
        ]
        trait_agreements.append(
            TraitAgreement(
                trait.name,
                trait.label,
                lower=sum(difference < 0 for difference in differences),
                same=differences.count(0),
                higher=sum(difference > 0 for difference in differences),
                within_a_step=sum(
                    abs(difference) < trait.step + _TOLERANCE for difference in differences
                ),
            )
        )
    kinds = Counter(essay.kind for essay in released_essays)
    blind_matches = [
        essay.reviewed_scores.get(name) == score
        for essay in compared_essays
        if essay.kind == Review.Kind.BLIND
        for name, score in essay.proposed_scores.items()
    ]
    return ReviewAgreement(
        essays=len(compared_essays),
        kinds={kind.value: kinds[kind] for kind in Review.HUMAN_KINDS if kinds[kind]},
        blind_share=sum(blind_matches) / len(blind_matches) if blind_matches else None,
        unchanged=sum(
            essay.proposed_scores.items() <= essay.reviewed_scores.items()
            for essay in compared_essays
        ),
        released_in_bulk=kinds[Review.Kind.BULK],
        released_unopened=kinds[Review.Kind.UNOPENED],
        traits=trait_agreements,
    )
