"""A student's scores over time, from the feedback that is visible to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from grading.accounts.models import User
from grading.assignments.grade_calculation import extract_scores
from grading.core.charts import PlotArea
from grading.courses.models import Course
from grading.reviews.models import Review
from grading.submissions.grades import compute_submission_overall
from grading.submissions.models import Submission
from grading.submissions.rendering import get_student_trait_label
from grading.submissions.selectors import defer_large_fields, get_submissions
from grading.submissions.visibility import get_student_feedback_source
from scorer.rubrics import Rubric

MAX_HISTORY_LENGTH = 60
"""The number of a student's latest submissions that are included."""
PLOT_AREA = PlotArea(240, 80, margin=8)


@dataclass(frozen=True)
class ScoreHistoryEntry:
    submission: Submission
    overall: float | None
    scores: dict[str, float]
    automatic: bool


@dataclass(frozen=True)
class TraitSeries:
    """One trait's scores, oldest first. `low` and `high` are the bounds of its scale."""

    label: str
    low: float
    high: float
    scores: list[float]
    automatic_flags: list[bool]

    @property
    def latest_score(self) -> float:
        return self.scores[-1]

    @property
    def change(self) -> float:
        return round(self.scores[-1] - self.scores[0], 6)

    @property
    def plot_points(self) -> list[tuple[str, str, bool]]:
        fractions = [(score - self.low) / (self.high - self.low) for score in self.scores]
        points = zip(PLOT_AREA.plot_series(fractions), self.automatic_flags, strict=True)
        return [(f"{x:.1f}", f"{y:.1f}", is_automatic) for (x, y), is_automatic in points]


@dataclass(frozen=True)
class RubricScoreHistory:
    """The entries for one rubric. Scores on different rubrics are not comparable."""

    rubric: Rubric
    entries: list[ScoreHistoryEntry]

    @property
    def series(self) -> list[TraitSeries]:
        series = []
        for trait in self.rubric.traits:
            if entries := [entry for entry in self.entries if trait.name in entry.scores]:
                scores = [entry.scores[trait.name] for entry in entries]
                automatic_flags = [entry.automatic for entry in entries]
                series.append(
                    TraitSeries(
                        get_student_trait_label(trait),
                        trait.min,
                        trait.max,
                        scores,
                        automatic_flags,
                    )
                )
        return series


def get_score_history(course: Course, student: User) -> list[ScoreHistoryEntry]:
    """Return an entry for each recent submission of `student` with feedback, oldest first."""
    submissions = get_submissions(student).filter(assignment__course=course, student=student)
    entries = []
    for submission in reversed(
        defer_large_fields(submissions).order_by("-pk")[:MAX_HISTORY_LENGTH]
    ):
        if feedback_source := get_student_feedback_source(submission):
            scores = extract_scores(feedback_source.traits)
            overall_score = compute_submission_overall(submission, feedback_source)
            entries.append(
                ScoreHistoryEntry(
                    submission, overall_score, scores, not isinstance(feedback_source, Review)
                )
            )
    return entries


def group_by_rubric(entries: Sequence[ScoreHistoryEntry]) -> list[RubricScoreHistory]:
    def get_rubric_id(entry: ScoreHistoryEntry) -> int:
        return entry.submission.assignment.rubric_id

    groups = [
        list(group) for _, group in groupby(sorted(entries, key=get_rubric_id), get_rubric_id)
    ]
    return [RubricScoreHistory(group[0].submission.assignment.spec, group) for group in groups]
