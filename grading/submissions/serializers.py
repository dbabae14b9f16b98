from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from grading.accounts.models import Role
from grading.core.strings import sanitize_text
from grading.reviews.serializers import ReviewSerializer
from grading.submissions.downloads import get_visible_filename
from grading.submissions.grades import compute_submission_overall, get_released_grade
from grading.submissions.models import Result, Submission, SubmissionStatus
from grading.submissions.visibility import get_advisories, get_revision_hints, get_student_feedback

_TEACHERS_ONLY = "Teachers only."


class EssayField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return sanitize_text(data)


class EssaySerializer(serializers.Serializer[Any]):
    text = EssayField(required=False, allow_blank=True, trim_whitespace=False)
    file = serializers.FileField(required=False, max_length=255, help_text="In place of `text`.")
    student = serializers.IntegerField(required=False, help_text="A teacher says whose it is.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & {"text", "file"} or ("file" in attrs and attrs.get("text")):
            raise serializers.ValidationError("Send the essay as either `text` or `file`.")
        return attrs


class ResultSerializer(serializers.ModelSerializer[Result]):
    """A student gets no `advisories`, estimates or intervals, and also gets the
    teacher's `comment`, and `automatic`, which is true for practice feedback."""

    id = serializers.CharField(source="submission_id")
    traits = serializers.DictField(
        child=serializers.DictField(), help_text="By name: score, estimate, low, high, comment."
    )
    marks = serializers.ListField(
        child=serializers.DictField(), help_text="Each: start, end, kind, message, suggestion."
    )
    parts = serializers.ListField(
        child=serializers.DictField(), help_text="Not scored or not marked. Each: start, end, kind."
    )
    advisories = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="Each: code, message."
    )
    next_steps = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Result
        fields = ["id", "model", "overall", "traits", "marks", "parts", "advisories", "next_steps"]


class SubmissionRowSerializer(serializers.ModelSerializer[Submission]):
    """A submission in a list. The fields that are filled depend on the caller's role."""

    student = serializers.SerializerMethodField(help_text="Null under anonymous marking.")
    student_name = serializers.SerializerMethodField(help_text="A code under anonymous marking.")
    filename = serializers.SerializerMethodField()
    advice = serializers.SerializerMethodField(
        help_text="Null unless practice feedback is withheld. Then, what the student can fix."
    )
    advisories = serializers.SerializerMethodField(
        help_text=f"{_TEACHERS_ONLY} Each: code, message."
    )
    status = serializers.ChoiceField(SubmissionStatus.choices, read_only=True)
    result = serializers.SerializerMethodField(help_text="Null while the caller may not see it.")
    review = serializers.SerializerMethodField(help_text=_TEACHERS_ONLY)
    model_version = serializers.CharField(
        source="result.model_version", read_only=True, allow_null=True, help_text=_TEACHERS_ONLY
    )
    failure = serializers.CharField(read_only=True, allow_null=True, help_text=_TEACHERS_ONLY)
    revision = serializers.CharField(read_only=True, allow_null=True, help_text=_TEACHERS_ONLY)

    blind = serializers.BooleanField(
        source="is_blind",
        read_only=True,
        allow_null=True,
        help_text=f"{_TEACHERS_ONLY} The model's scores are hidden until it is released.",
    )

    TEACHER_FIELDS = ["blind", "review", "model_version", "failure", "revision"]
    includes_classmate_names = False

    class Meta:
        model = Submission
        fields = [
            *("id", "assignment", "student", "student_name", "attempt", "word_count", "filename"),
            *("created_at", "status", "result", "review", "model_version", "failure", "revision"),
            *("submitted_by", "advice", "advisories", "blind"),
        ]

    def get_student(self, submission: Submission) -> int | None:
        is_hidden = submission.role == Role.TEACHER and submission.is_anonymous
        return None if is_hidden else submission.student_id

    def get_student_name(self, submission: Submission) -> str:
        is_teacher = submission.role == Role.TEACHER
        return submission.student_label if is_teacher else str(submission.student)

    def get_filename(self, submission: Submission) -> str:
        return get_visible_filename(submission)

    def get_advice(self, submission: Submission) -> list[str] | None:
        return get_revision_hints(submission)

    def get_advisories(self, submission: Submission) -> list[dict[str, str]] | None:
        if submission.role != Role.TEACHER:
            return None
        return get_advisories(submission, include_names=self.includes_classmate_names)

    @extend_schema_field(ResultSerializer(allow_null=True))
    def get_result(self, submission: Submission) -> dict[str, Any] | None:
        if submission.role != Role.TEACHER:
            feedback = get_student_feedback(submission)
            return asdict(feedback) if feedback else None
        if result := submission.result:
            return {
                **ResultSerializer(result).data,
                "overall": compute_submission_overall(submission, result),
            }
        return None

    @extend_schema_field(ReviewSerializer(allow_null=True))
    def get_review(self, submission: Submission) -> dict[str, Any] | None:
        if submission.review is None:
            return None
        return ReviewSerializer(submission.review, context={"submission": submission}).data

    def to_representation(self, instance: Submission) -> dict[str, Any]:
        data = super().to_representation(instance)
        if instance.role != Role.TEACHER:
            data.update(dict.fromkeys(self.TEACHER_FIELDS))
        elif data["result"]:
            data["result"]["advisories"] = data["advisories"]
        return data


class AttemptGradeSerializer(serializers.Serializer[Any]):
    points = serializers.FloatField(help_text="After the penalty.")
    out_of = serializers.FloatField()
    label = serializers.CharField()  # type: ignore[assignment]
    penalty = serializers.FloatField(help_text="The points taken off for lateness.")


class SubmissionSerializer(SubmissionRowSerializer):
    late = serializers.SerializerMethodField()
    grade = serializers.SerializerMethodField(help_text="Null until it is released.")
    grade_explanation = serializers.SerializerMethodField(help_text="How the scores give it.")
    includes_classmate_names = True

    class Meta(SubmissionRowSerializer.Meta):
        fields = [
            *SubmissionRowSerializer.Meta.fields,
            "late",
            "grade",
            "grade_explanation",
            "text",
        ]

    def get_late(self, submission: Submission) -> bool:
        return submission.is_late(submission.policy)

    @extend_schema_field(AttemptGradeSerializer(allow_null=True))
    def get_grade(self, submission: Submission) -> dict[str, Any] | None:
        grade = get_released_grade(submission)
        return grade.to_dict() if grade else None

    def get_grade_explanation(self, submission: Submission) -> str | None:
        grade = get_released_grade(submission)
        return grade.explanation if grade else None
