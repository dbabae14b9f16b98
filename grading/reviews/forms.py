from dataclasses import dataclass
from typing import Any

from django import forms
from rest_framework.exceptions import ValidationError

from grading.assignments.grade_calculation import build_manual_grade
from grading.core.fields import NumberField
from grading.core.templatetags.core_tags import format_score
from grading.reviews.models import MAX_COMMENT_LENGTH, MAX_NOTE_LENGTH, GradeStatusOverride
from grading.reviews.review_content import (
    NEXT_STEPS_KEY,
    MarkData,
    ReviewContent,
    get_current_content,
)
from grading.reviews.serializers import MAX_NEXT_STEPS, build_marks_field
from grading.submissions.models import Submission
from scorer.rubrics import Trait

MAX_BUTTONS = 13
"""The most levels rendered as radio buttons. A longer scale is rendered as a `<select>`."""


class MultilineTextField(forms.CharField):
    """A text area that normalizes CRLF to LF, so that `max_length` agrees with the browser's."""

    def __init__(self, label: str, max_length: int, rows: int = 3, required: bool = False) -> None:
        widget = forms.Textarea({"rows": rows, "dir": "auto"})
        super().__init__(label=label, max_length=max_length, required=required, widget=widget)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


@dataclass(frozen=True)
class OverridableComment:
    """A generated comment that the teacher can override. `field` is posted only if overridden."""

    field: forms.BoundField
    automatic_text: str
    is_custom: bool
    discarded_text: str
    """The teacher's last custom text, if they discarded it."""


@dataclass(frozen=True)
class TraitRow:
    trait: Trait
    field: forms.BoundField
    prediction: dict[str, Any] | None
    comment: OverridableComment

    @property
    def levels(self) -> list[dict[str, Any]]:
        selected_score, prediction = self.field.value(), self.prediction
        return [
            {
                "value": format_score(level),
                "descriptor": self.trait.get_descriptor(level),
                "is_selected": format_score(level) == selected_score,
                "is_suggested": bool(prediction and prediction["score"] == level),
                "is_likely": bool(prediction and prediction["low"] <= level <= prediction["high"]),
            }
            for level in self.trait.scale
        ]

    @property
    def has_buttons(self) -> bool:
        return len(self.trait.scale) <= MAX_BUTTONS


class ReviewForm(forms.Form):
    """The complete review. Autosave and the submit buttons post the same fields."""

    comment = MultilineTextField("Comment for the student", MAX_COMMENT_LENGTH)
    next_steps = MultilineTextField("Next steps, one a line", MAX_NOTE_LENGTH, rows=5)
    marks = forms.JSONField(widget=forms.HiddenInput, required=False)
    waive_late = forms.BooleanField(label="Take no points off for lateness", required=False)
    points = NumberField(label="Type a grade instead", required=False, min_value=0)
    revision = forms.CharField(widget=forms.HiddenInput)
    onto = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, submission: Submission) -> None:
        self.submission = submission
        self.content: ReviewContent = get_current_content(submission)
        initial_values = {
            "comment": self.content.comment,
            "next_steps": "\n".join(self.content.next_steps),
            "marks": self.content.marks,
            "revision": submission.revision,
            "waive_late": self.content.waive_late,
        }
        if (fraction := self.content.typed_fraction) is not None:
            initial_values["points"] = build_manual_grade(submission.assignment, fraction).points
        super().__init__(data, initial=initial_values)
        self.fields["points"].help_text = (
            f"Out of {submission.assignment.points:g}. It replaces what the scores and any late "
            "penalty give. Leave it empty to use those."
        )
        self.traits = dict(enumerate(submission.assignment.spec.traits))
        for index, trait in self.traits.items():
            self.fields[f"trait-{index}"] = forms.TypedChoiceField(
                label=trait.label,
                coerce=float,
                required=False,
                empty_value=None,
                choices=[(format_score(level), format_score(level)) for level in trait.scale],
            )
            self.fields[f"comment-{index}"] = MultilineTextField(
                f"Comment on {trait.label}", MAX_NOTE_LENGTH, rows=4
            )
            self.initial[f"trait-{index}"] = format_score(self.content.scores.get(trait.name))
            self.initial[f"comment-{index}"] = self.content.comments.get(trait.name, "")

    def clean_marks(self) -> list[MarkData]:
        if not self.data.get("marks"):
            return self.content.marks
        try:
            return build_marks_field().run_validation(self.cleaned_data["marks"] or [])
        except ValidationError as error:
            message = f"Each note on the text needs 1 to {MAX_NOTE_LENGTH:,} characters."
            raise forms.ValidationError(message) from error

    def clean_next_steps(self) -> list[str]:
        steps = [line.strip() for line in self.cleaned_data["next_steps"].split("\n")]
        steps = [step for step in steps if step]
        if len(steps) > MAX_NEXT_STEPS:
            raise forms.ValidationError(f"Give at most {MAX_NEXT_STEPS} next steps.")
        return steps

    def get_changes(self) -> dict[str, Any]:
        """Return the keyword arguments for `save_review` and `release_review`."""
        data = self.cleaned_data
        posted_values = {name: value for name, value in data.items() if name in self.data}
        scores = {trait.name: data[f"trait-{index}"] for index, trait in self.traits.items()}
        return {
            "scores": {
                name: selected_score
                for name, selected_score in scores.items()
                if selected_score is not None
            },
            "comments": {
                trait.name: posted_values.get(f"comment-{index}")
                for index, trait in self.traits.items()
            },
            "next_steps": posted_values.get("next_steps"),
            **{name: data[name] for name in ("marks", "comment", "revision", "onto", "waive_late")},
            **({"points": data["points"]} if "points" in self.changed_data else {}),
        }

    @property
    def retained_marks(self) -> list[MarkData]:
        return getattr(self, "cleaned_data", {}).get("marks", self.content.marks)

    def build_trait_rows(self) -> list[TraitRow]:
        result, content = self.submission.result, self.content
        return [
            TraitRow(
                trait,
                self[f"trait-{index}"],
                result.traits.get(trait.name) if result else None,
                self._build_overridable_comment(
                    f"comment-{index}",
                    content.automatic_comments.get(trait.name, ""),
                    trait.name,
                ),
            )
            for index, trait in self.traits.items()
        ]

    def build_next_steps(self) -> OverridableComment:
        automatic_text = "\n".join(self.content.automatic_next_steps)
        return self._build_overridable_comment("next_steps", automatic_text, NEXT_STEPS_KEY)

    def _build_overridable_comment(
        self, name: str, automatic_text: str, key: str
    ) -> OverridableComment:
        is_custom = name in self.data if self.is_bound else key in self.content.custom_texts
        self.fields[name].widget.attrs["disabled"] = not is_custom
        return OverridableComment(
            self[name], automatic_text, is_custom, self.content.dropped_wordings.get(key, "")
        )


class SavedCommentForm(forms.Form):
    text = MultilineTextField("Comment", MAX_NOTE_LENGTH, required=True)


class GradeStatusOverrideForm(forms.Form):
    student = forms.IntegerField()
    state = forms.ChoiceField(choices=GradeStatusOverride.State.choices)


class BulkReleaseForm(forms.Form):
    ready = forms.RegexField(
        r"\A(\d{1,18}:\d+\.\d+( |\Z))+\Z",
        widget=forms.HiddenInput,
        help_text="The essays that the summary showed, each as its id and its revision.",
    )

    @classmethod
    def from_revisions(cls, revisions: dict[int, str]) -> BulkReleaseForm:
        return cls(
            initial={"ready": " ".join(f"{pk}:{revision}" for pk, revision in revisions.items())}
        )

    def clean_ready(self) -> dict[int, str]:
        pairs = (token.partition(":") for token in self.cleaned_data["ready"].split())
        return {int(pk): revision for pk, _, revision in pairs}
