"""Each student's released scores over a course.

Unreleased essays are excluded, so none is anonymous.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from grading.accounts.models import User
from grading.assignments.grade_calculation import extract_scores
from grading.assignments.models import Assignment, Rubric
from grading.courses.models import Course, Membership
from grading.submissions.models import Submission
from scorer.evaluation import build_overall_scale


@dataclass(frozen=True)
class ScorePoint:
    submission: int
    assignment: Assignment
    attempt: int
    at: datetime
    score: float
    share: float
    """The score normalized to the range 0 to 1, so that different rubrics are comparable."""


@dataclass(frozen=True)
class ScoreTrend:
    student: User
    points: list[ScorePoint]

    @property
    def change(self) -> float | None:
        """The last normalized score minus the first, or `None` with fewer than two points."""
        return self.points[-1].share - self.points[0].share if len(self.points) > 1 else None

    @property
    def formatted_scores(self) -> str:
        return ", ".join(f"{point.score:g}" for point in self.points)


def get_course_traits(course: Course) -> dict[str, str]:
    """Return the label of each trait in the rubrics of `course`, by trait name."""
    rubrics = Rubric.objects.filter(pk__in=course.assignments.values("rubric"))
    return {trait.name: trait.label for rubric in rubrics for trait in rubric.spec.traits}


def get_score_trends(
    course: Course, members: Sequence[Membership], trait: str = ""
) -> list[ScoreTrend]:
    """Return a `ScoreTrend` for each of `members`, for `trait` or, if that is empty, the overall
    score.
    """
    assignments = {
        assignment.pk: assignment for assignment in course.assignments.prefetch_related("rubric")
    }
    rubrics = {pk: assignment.spec for pk, assignment in assignments.items()}
    scales = {
        pk: next((candidate for candidate in rubric.traits if candidate.name == trait), None)
        if trait
        else build_overall_scale(rubric)
        for pk, rubric in rubrics.items()
    }
    released_submissions = Submission.objects.filter(
        assignment__in=assignments, student__in=[member.user_id for member in members]
    ).filter(release__isnull=False)
    points = defaultdict(list)
    for pk, student_id, assignment, attempt, created_at, traits in released_submissions.order_by(
        "pk"
    ).values_list(
        "pk", "student", "assignment", "attempt", "created_at", "release__review__traits"
    ):
        if scale := scales[assignment]:
            scores = extract_scores(traits)
            score = scores[trait] if trait else rubrics[assignment].compute_overall(scores)
            normalized_score = (score - scale.min) / ((scale.max - scale.min) or 1)
            points[student_id].append(
                ScorePoint(
                    pk, assignments[assignment], attempt, created_at, score, normalized_score
                )
            )
    return [ScoreTrend(member.user, points[member.user_id]) for member in members]
