"""Builds training examples from a teacher's reviews and the essays' stored vectors."""

from dataclasses import dataclass

from django.db.models import OuterRef, Subquery

from grading.assignments.models import Rubric
from grading.core.strings import hash_text
from grading.fits.selectors import get_grader_labels, get_shared_traits
from grading.submissions.models import Result
from scorer.bundles import get_base_encoder

MAX_TRAINING_EXAMPLES = 1_000
"""Only the newest examples are used. Agreement plateaus well below this limit."""


@dataclass(frozen=True)
class TrainingExample:
    submission: int
    assignment: int
    student: int
    kind: str
    scores: dict[str, float]
    source_result_id: int | None
    """The id of the result that holds the essay's vector from the current encoder."""

    @property
    def digest(self) -> str:
        return hash_text(repr((self.kind, sorted(self.scores.items()), self.source_result_id)))[:8]


def build_source_result_subquery(submission_field: str) -> Subquery:
    """Return a subquery for the id of the latest result with a current-encoder vector."""
    results = Result.objects.filter(
        submission=OuterRef(submission_field), vector_encoder=get_base_encoder().fingerprint
    )
    return Subquery(results.order_by("-pk").values("pk")[:1])


def get_training_examples(teacher_id: int | None, rubric: Rubric) -> list[TrainingExample]:
    """Return the teacher's examples, oldest first, with only the traits shared with `rubric`."""
    traits_by_revision = get_shared_traits(rubric)
    reviews = get_grader_labels(rubric, [teacher_id]).order_by("-submission")
    fields = ("submission", "submission__assignment", "submission__student", "kind")
    review_values = reviews.values_list(
        *fields,
        "submission__assignment__rubric",
        "traits",
        build_source_result_subquery("submission"),
    )
    examples = []
    for (
        submission_id,
        assignment_id,
        student_id,
        kind,
        revision_id,
        traits,
        source_result_id,
    ) in review_values[:MAX_TRAINING_EXAMPLES]:
        scores = {name: traits[name]["score"] for name in traits_by_revision[revision_id]}
        examples.append(
            TrainingExample(
                submission_id, assignment_id, student_id, kind, scores, source_result_id
            )
        )
    return examples[::-1]
