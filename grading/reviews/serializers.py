from typing import Any

from rest_framework import serializers

from grading.assignments.grade_calculation import build_manual_grade
from grading.reviews.models import MAX_COMMENT_LENGTH, MAX_NOTE_LENGTH, Review
from grading.submissions.grades import compute_submission_overall
from scorer.marks import KINDS

MAX_MARKS = 10_000
MAX_NEXT_STEPS = 10


class ReviewSerializer(serializers.ModelSerializer[Review]):
    """A review. `overall` uses the current weights, and is null if a trait has no score."""

    overall = serializers.SerializerMethodField()
    points = serializers.SerializerMethodField(help_text="A typed grade, if there is one.")

    class Meta:
        model = Review
        fields = [
            *("id", "author", "created_at", "kind", "overall", "traits", "marks", "next_steps"),
            *("comment", "own_comments", "own_next_steps", "waive_late", "points"),
        ]

    def get_points(self, review: Review) -> float | None:
        if review.typed_fraction is None:
            return None
        submission = self.context.get("submission") or review.submission
        return build_manual_grade(submission.assignment, review.typed_fraction).points

    def get_overall(self, review: Review) -> float | None:
        return compute_submission_overall(
            self.context.get("submission") or review.submission, review
        )


class ScoreField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool):
            self.fail("invalid")
        return super().to_internal_value(data)


class OptionalBooleanField(serializers.BooleanField):
    default_empty_html = serializers.empty


class MarkSerializer(serializers.Serializer[Any]):
    start = serializers.IntegerField(help_text="In code points.")
    end = serializers.IntegerField()
    kind = serializers.CharField(help_text=f"`comment`, or one of: {', '.join(KINDS)}.")
    message = serializers.CharField(max_length=MAX_NOTE_LENGTH)
    suggestion = serializers.CharField(
        default=None,
        allow_null=True,
        allow_blank=True,
        max_length=MAX_NOTE_LENGTH,
        trim_whitespace=False,
        help_text="Null for none, and empty to delete.",
    )


def build_marks_field(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=MarkSerializer(), max_length=MAX_MARKS, **options)


class ChangesSerializer(serializers.Serializer[Any]):
    """Changes to a review. Omitted fields keep their values."""

    scores = serializers.DictField(child=ScoreField(), required=False, help_text="By trait name.")
    comments = serializers.DictField(
        child=serializers.CharField(allow_blank=True, allow_null=True, max_length=MAX_NOTE_LENGTH),
        required=False,
        help_text="Your own, by trait name. Null brings the automatic one back.",
    )
    marks = build_marks_field(required=False, help_text="All that are to stay, edited or added.")
    next_steps = serializers.ListField(
        child=serializers.CharField(max_length=MAX_NOTE_LENGTH),
        max_length=MAX_NEXT_STEPS,
        required=False,
        allow_null=True,
        help_text="Your own. Null brings the automatic ones back.",
    )
    comment = serializers.CharField(required=False, allow_blank=True, max_length=MAX_COMMENT_LENGTH)
    waive_late = OptionalBooleanField(required=False, help_text="Take no points off for lateness.")
    points = ScoreField(
        required=False, allow_null=True, help_text="A typed grade. Null: the scores give it."
    )
    revision = serializers.CharField(
        required=False, help_text="The submission's `revision` as last read. 409 if it is stale."
    )
    onto = serializers.CharField(
        required=False,
        help_text="After a 409, the newer `revision`. What you changed is added to that version.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # Ignoring a misspelled `scores` key would release the unchanged scores.
        field_names = {name.partition(".")[0] for name in self.initial_data}
        if unknown_fields := field_names - self.fields.keys():
            raise serializers.ValidationError(
                dict.fromkeys(unknown_fields, "There is no such field.")
            )
        for name in ("scores", "comments"):
            if not isinstance(self.initial_data.get(name, {}), dict):
                raise serializers.ValidationError({name: f"Send {name} as a JSON object."})
        return attrs
