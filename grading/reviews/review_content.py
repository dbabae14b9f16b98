"""An immutable value for a review's content, and the functions that patch and rebase it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict

from grading.assignments.grade_calculation import extract_scores
from grading.core.exceptions import ServiceError
from grading.core.strings import sanitize_text
from grading.reviews.models import Review
from grading.submissions.models import Result, Submission
from grading.submissions.rendering import COMMENT
from scorer.comments import write_feedback
from scorer.marks import KINDS
from scorer.results import Mark
from scorer.rubrics import Rubric

MarkData = dict[str, Any]


class ReviewPatch(TypedDict, total=False):
    """Changes to a review. Omitted keys are unchanged. None restores a generated text."""

    scores: Mapping[str, float]
    comments: Mapping[str, str | None]
    marks: Sequence[MarkData]
    next_steps: Sequence[str] | None
    comment: str
    waive_late: bool
    points: float | None
    """A manually entered grade. None restores the grade calculated from the scores."""


NEXT_STEPS_KEY = ""
"""The key of the next steps in `dropped_wordings`. No trait can have this name."""


@dataclass(frozen=True)
class ReviewContent:
    """The content of a review. Derived and discarded values are excluded from equality."""

    scores: dict[str, float] = field(default_factory=dict)
    marks: list[MarkData] = field(default_factory=list)
    own_comments: dict[str, str] = field(default_factory=dict)
    own_next_steps: list[str] | None = None
    comment: str = ""
    waive_late: bool = False
    typed_fraction: float | None = None
    dismissed_marks: list[MarkData] = field(default_factory=list, compare=False)
    dropped_wordings: dict[str, str] = field(default_factory=dict, compare=False)
    automatic_comments: dict[str, str] = field(default_factory=dict, compare=False)
    automatic_next_steps: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def from_result(cls, result: Result | None) -> Self:
        if result is None:
            return cls()
        return cls(
            scores=extract_scores(result.traits),
            marks=sort_marks(result.marks),
            automatic_comments=_extract_comments(result.traits),
            automatic_next_steps=result.next_steps,
        )

    @classmethod
    def from_review(cls, review: Review) -> Self:
        return cls(
            scores=review.scores,
            marks=sort_marks(review.marks),
            own_comments=review.own_comments,
            own_next_steps=review.next_steps if review.own_next_steps else None,
            comment=review.comment,
            waive_late=review.waive_late,
            typed_fraction=review.typed_fraction,
            dismissed_marks=review.dismissed_marks,
            dropped_wordings=review.dropped_wordings,
            automatic_comments=_extract_comments(review.traits),
            automatic_next_steps=review.next_steps,
        )

    @property
    def custom_texts(self) -> dict[str, str]:
        if self.own_next_steps is None:
            return self.own_comments
        return self.own_comments | {NEXT_STEPS_KEY: "\n".join(self.own_next_steps)}

    def get_editable_values(self) -> dict[object, object]:
        """Return each independently editable value under a unique key."""
        return {
            **{("score", name): score for name, score in self.scores.items()},
            **{("custom_text", name): text for name, text in self.custom_texts.items()},
            **{get_mark_key(mark): mark for mark in self.marks},
            **{name: getattr(self, name) for name in ("comment", "waive_late", "typed_fraction")},
        }

    @property
    def comments(self) -> dict[str, str]:
        return self.automatic_comments | self.own_comments

    @property
    def next_steps(self) -> list[str]:
        return self.automatic_next_steps if self.own_next_steps is None else self.own_next_steps

    @property
    def traits(self) -> dict[str, dict[str, Any]]:
        """The scored traits, in the format of `Review.traits`."""
        comments = self.comments
        return {
            name: {"score": score, "comment": comments.get(name, "")}
            for name, score in self.scores.items()
        }


def get_mark_key(mark: MarkData) -> tuple[int, int, str]:
    """Return `(start, end, kind)`, which identifies `mark` across edits of its message."""
    return mark["start"], mark["end"], mark["kind"]


def sort_marks(marks: Sequence[MarkData]) -> list[MarkData]:
    return sorted(marks, key=get_mark_key)


def build_review_content(
    submission: Submission, result: Result | None, review: Review | None
) -> ReviewContent:
    """Return the content of `review`, else of `result`.

    A newer result completes a partial review.
    """
    result_content = ReviewContent.from_result(result)
    if review is None:
        return result_content
    review_content = ReviewContent.from_review(review)
    is_newer_result = result is not None and result.pk != review.result_id
    if review.overall is not None or not (result_content.scores and is_newer_result):
        return review_content
    marks = {get_mark_key(mark): mark for mark in [*result_content.marks, *review_content.marks]}
    scores = result_content.scores | review_content.scores
    merged_content = replace(review_content, scores=scores, marks=sort_marks([*marks.values()]))
    return _regenerate_comments(submission, merged_content)


def get_current_content(submission: Submission) -> ReviewContent:
    return build_review_content(submission, submission.result, submission.review)


def apply_patch(
    submission: Submission, base_content: ReviewContent, changes: ReviewPatch
) -> ReviewContent:
    """Return `base_content` with `changes` validated and applied, and automatic comments
    regenerated.
    """
    rubric = submission.assignment.spec
    comments = changes.get("comments", {})
    _check_trait_names(rubric, comments, "comments")
    next_steps = changes.get("next_steps", base_content.own_next_steps)
    marks = changes.get("marks")
    content = replace(
        base_content,
        scores=base_content.scores | _clean_scores(rubric, changes.get("scores", {})),
        marks=base_content.marks if marks is None else _clean_marks(submission.text, marks),
        own_comments={
            name: sanitize_text(text)
            for name, text in {**base_content.own_comments, **comments}.items()
            if text is not None
        },
        own_next_steps=None if next_steps is None else [sanitize_text(step) for step in next_steps],
        comment=sanitize_text(changes.get("comment", base_content.comment)),
        waive_late=changes.get("waive_late", base_content.waive_late),
        typed_fraction=_get_typed_fraction(submission.assignment.points, base_content, changes),
    )
    return (
        base_content
        if content == base_content
        else _regenerate_comments(submission, _store_discarded_values(base_content, content))
    )


def _get_typed_fraction(
    max_points: float, base_content: ReviewContent, changes: ReviewPatch
) -> float | None:
    if "points" not in changes:
        return base_content.typed_fraction
    if (points := changes["points"]) is None:
        return None
    if not 0 <= points <= max_points:
        raise ServiceError(
            f"A grade is from 0 to {max_points:g} points.", code="invalid", field="points"
        )
    return round(points / max_points, 12)


def _store_discarded_values(base_content: ReviewContent, content: ReviewContent) -> ReviewContent:
    """Return `content` with the marks and texts removed since `base_content` stored for undo."""
    marks = {
        get_mark_key(mark): mark for mark in [*base_content.dismissed_marks, *base_content.marks]
    }
    retained_keys, custom_texts = set(map(get_mark_key, content.marks)), content.custom_texts
    all_texts = base_content.dropped_wordings | base_content.custom_texts
    return replace(
        content,
        dismissed_marks=[mark for key, mark in marks.items() if key not in retained_keys],
        dropped_wordings={key: text for key, text in all_texts.items() if key not in custom_texts},
    )


def rebase_changes(
    ancestor_content: ReviewContent,
    edited_content: ReviewContent,
    target_content: ReviewContent,
    max_points: float,
) -> ReviewPatch:
    """Return the changes from `ancestor_content` to `edited_content` as a patch on
    `target_content`.

    On a conflict, `edited_content` takes precedence.
    """
    ancestor_marks, edited_marks, marks = (
        {get_mark_key(mark): mark for mark in content.marks}
        for content in (ancestor_content, edited_content, target_content)
    )
    for key in ancestor_marks.keys() - edited_marks.keys():
        marks.pop(key, None)
    marks |= {key: mark for key, mark in edited_marks.items() if ancestor_marks.get(key) != mark}
    changes: ReviewPatch = {
        "scores": {
            name: score
            for name, score in edited_content.scores.items()
            if ancestor_content.scores.get(name) != score
        },
        "comments": {
            name: edited_content.own_comments.get(name)
            for name in ancestor_content.own_comments.keys() | edited_content.own_comments.keys()
            if ancestor_content.own_comments.get(name) != edited_content.own_comments.get(name)
        },
        "marks": [*marks.values()],
    }
    if edited_content.own_next_steps != ancestor_content.own_next_steps:
        changes["next_steps"] = edited_content.own_next_steps
    if edited_content.comment != ancestor_content.comment:
        changes["comment"] = edited_content.comment
    if edited_content.waive_late != ancestor_content.waive_late:
        changes["waive_late"] = edited_content.waive_late
    if (fraction := edited_content.typed_fraction) != ancestor_content.typed_fraction:
        changes["points"] = None if fraction is None else fraction * max_points
    return changes


def _regenerate_comments(submission: Submission, content: ReviewContent) -> ReviewContent:
    result = submission.result
    result_content = ReviewContent.from_result(result)
    if result is None or not (result.is_processed and content.scores):
        # Without error detection, generated comments could misreport the errors.
        return replace(content, automatic_comments={}, automatic_next_steps=[])
    marks = [mark for mark in content.marks if mark["kind"] != COMMENT]
    if (content.scores, marks) == (result_content.scores, result_content.marks):
        comments, next_steps = (
            result_content.automatic_comments,
            result_content.automatic_next_steps,
        )
    else:
        feedback = write_feedback(
            submission.assignment.spec,
            content.scores,
            submission.to_essay(),
            [Mark(**mark) for mark in marks],
            [advisory["code"] for advisory in result.advisories],
        )
        comments, next_steps = feedback.comments, feedback.next_steps
    return replace(content, automatic_comments=comments, automatic_next_steps=next_steps)


def _extract_comments(traits: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    return {name: trait["comment"] for name, trait in traits.items()}


def _check_trait_names(rubric: Rubric, values_by_trait: Mapping[str, object], field: str) -> None:
    names = [trait.name for trait in rubric.traits]
    if unknown_names := sorted(values_by_trait.keys() - names):
        message = f"The rubric has no trait {unknown_names[0]!r}. It has: {', '.join(names)}."
        raise ServiceError(message, code="unknown_trait", field=field)


def _clean_scores(rubric: Rubric, scores: Mapping[str, float]) -> dict[str, float]:
    _check_trait_names(rubric, scores, "scores")
    trait_scores = [(trait, scores[trait.name]) for trait in rubric.traits if trait.name in scores]
    for trait, score in trait_scores:
        if not (trait.min <= score <= trait.max and trait.is_valid_score(score)):
            message = (
                f"{trait.label} is scored from {trait.min:g} to {trait.max:g} "
                f"in steps of {trait.step:g}, so it can't be {score:g}."
            )
            raise ServiceError(message, code="off_scale", field="scores")
    return {trait.name: trait.round_to_scale(score) for trait, score in trait_scores}


def _clean_marks(text: str, marks: Sequence[MarkData]) -> list[MarkData]:
    for mark in marks:
        if mark["kind"] not in (COMMENT, *KINDS):
            message = f"There is no kind of mark called {mark['kind']!r}."
            raise ServiceError(message, code="bad_mark", field="marks")
        if not 0 <= mark["start"] <= mark["end"] <= len(text):
            message = (
                f"A mark can't run from {mark['start']} to {mark['end']}: "
                f"the essay has {len(text):,} characters."
            )
            raise ServiceError(message, code="bad_mark", field="marks")
    if len({get_mark_key(mark) for mark in marks}) < len(marks):
        message = "Two notes of the same kind are on the same words. Join them into one."
        raise ServiceError(message, code="bad_mark", field="marks")
    return sort_marks([Mark(**mark).model_dump() for mark in marks])
