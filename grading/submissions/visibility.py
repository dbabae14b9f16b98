"""Rules for what each role may read about a submission, shared by the pages and the API."""

from dataclasses import dataclass, field
from typing import Any

from grading.reviews.models import Review
from grading.submissions.grades import compute_submission_overall
from grading.submissions.models import Result, Submission
from scorer.advisories import build_similarity_advisory, student_advice


@dataclass(frozen=True)
class VisibleFeedback:
    """A review, or a result without its estimates, intervals and advisories."""

    id: str
    model: str | None = None
    overall: float | None = None
    traits: dict[str, dict[str, Any]] = field(default_factory=dict)
    marks: list[dict[str, Any]] = field(default_factory=list)
    parts: list[dict[str, Any]] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    comment: str = ""
    automatic: bool = False
    """True for the model's own feedback, which is never a grade."""


def get_student_feedback(submission: Submission) -> VisibleFeedback | None:
    """Return the released review, else practice feedback if the assignment gives it, else None."""
    feedback_source = get_student_feedback_source(submission)
    if isinstance(feedback_source, Review):
        return _build_review_feedback(submission, feedback_source)
    return _build_automatic_feedback(submission) if feedback_source else None


def get_student_feedback_source(submission: Submission) -> Review | Result | None:
    """Return the `Review` or `Result` that is visible to the student of an authorized `submission`.

    A flagged submission gets no practice feedback, and a withdrawal does not restore it.
    """
    if submission.release:
        return submission.release.review
    result = submission.result
    if not (submission.assignment.gives_practice_feedback and result and result.traits):
        return None
    return (
        None if result.flagged or submission.resemblance_id or submission.was_withdrawn else result
    )


def get_revision_hints(submission: Submission) -> list[str] | None:
    """Return revision hints for the student if practice feedback is withheld, else None.

    An empty list means that it is withheld and there is nothing for the student to fix.
    """
    is_practice = submission.assignment.gives_practice_feedback and submission.job_id
    if not is_practice or submission.is_pending or get_student_feedback_source(submission):
        return None
    advisories = submission.result.advisories if submission.result else []
    hints = (student_advice(advisory["code"]) for advisory in advisories)
    return list(dict.fromkeys(filter(None, hints)))


def get_student_stage(submission: Submission) -> str:
    """Return the student-facing stage: "released", "practice", "reading" or "teacher"."""
    if submission.release_id:
        return "released"
    if get_student_feedback_source(submission):
        return "practice"
    return "reading" if submission.is_pending else "teacher"


def get_advisories(submission: Submission, *, include_names: bool = True) -> list[dict[str, Any]]:
    """Return all advisories, for teachers only.

    `include_names` costs a query, so lists disable it.
    """
    advisories = list(submission.result.advisories) if submission.result else []
    if match := submission.resemblance:
        name = "a classmate"
        if include_names:
            submissions = Submission.objects.select_related("assignment", "student").defer("text")
            name = submissions.get(pk=match.other_id).student_label
        advisories.append(build_similarity_advisory(match.share, name).model_dump())
    return advisories


def get_working_feedback(submission: Submission) -> VisibleFeedback:
    """Return the feedback that the next review starts from: the review, the result, or an empty
    one.
    """
    if submission.review:
        return _build_review_feedback(submission, submission.review)
    return _build_automatic_feedback(submission) or VisibleFeedback(str(submission.pk))


def _build_review_feedback(submission: Submission, review: Review) -> VisibleFeedback:
    return VisibleFeedback(
        id=str(submission.pk),
        model=submission.result.model if submission.result and review.result_id else None,
        overall=compute_submission_overall(submission, review),
        traits=review.traits,
        marks=review.marks,
        parts=submission.parts,
        next_steps=review.next_steps,
        comment=review.comment,
    )


def _build_automatic_feedback(submission: Submission) -> VisibleFeedback | None:
    result = submission.result
    if not (result and result.traits):
        return None
    return VisibleFeedback(
        id=str(submission.pk),
        model=result.model,
        overall=compute_submission_overall(submission, result),
        traits=result.scores_and_comments,
        marks=result.marks,
        parts=result.parts,
        next_steps=result.next_steps,
        automatic=True,
    )
