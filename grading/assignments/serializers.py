from datetime import datetime
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from grading.accounts.models import Role, User
from grading.accounts.permissions import get_authenticated_user
from grading.assignments import grade_calculation
from grading.assignments.deadlines import get_policies_by_assignment, get_submission_policy
from grading.assignments.models import MAX_ATTEMPTS, Assignment, Extension
from grading.assignments.selectors import get_assignment, get_selectable_rubrics
from grading.assignments.services import save_assignment
from grading.courses.selectors import get_course


class AwareDateTimeField(serializers.DateTimeField):
    """A datetime field that rejects values without a UTC offset."""

    def enforce_timezone(self, value: datetime) -> datetime:
        if timezone.is_naive(value):
            raise serializers.ValidationError("Give the offset too, as in 2030-03-01T23:59-05:00.")
        return super().enforce_timezone(value)


def _build_datetime_field() -> AwareDateTimeField:
    return AwareDateTimeField(required=False, allow_null=True)


@extend_schema_serializer(component_name="Terms")
class SubmissionPolicySerializer(serializers.Serializer[Any]):
    due_at = _build_datetime_field()
    lock_at = _build_datetime_field()
    max_attempts = serializers.IntegerField(allow_null=True)


class TableRowSerializer(serializers.Serializer[Any]):
    score = serializers.FloatField(help_text="The row holds from this overall score up.")
    percent = serializers.FloatField()
    label = serializers.CharField(allow_blank=True)  # type: ignore[assignment]


@extend_schema_field(TableRowSerializer(many=True))
class GradeTableField(serializers.JSONField):
    def get_attribute(self, instance: Assignment) -> Any:
        return grade_calculation.get_grade_table(instance)


class ConversionField(serializers.ChoiceField):
    def get_attribute(self, instance: Assignment) -> Any:
        return instance.effective_conversion


class AssignmentListSerializer(serializers.ListSerializer[Any]):
    def to_representation(self, data: Any) -> list[Any]:
        self.policies = get_policies_by_assignment(
            data, get_authenticated_user(self.context["request"])
        )
        return super().to_representation(data)


class AssignmentSerializer(serializers.ModelSerializer[Assignment]):
    course = serializers.IntegerField(source="course_id")
    rubric = serializers.CharField(source="rubric.name", help_text="A name from `rubrics/`.")
    traits = serializers.SerializerMethodField(help_text="The rubric's, with the weights in force.")
    has_model = serializers.BooleanField(read_only=True)
    grade_table = GradeTableField(required=False, help_text="Send an empty list for the default.")
    conversion = ConversionField(
        Assignment.Conversion.choices,
        required=False,
        allow_blank=True,
        help_text="How scores become points. Send an empty string for the default.",
    )
    due_at = _build_datetime_field()
    lock_at = _build_datetime_field()
    your_terms = serializers.SerializerMethodField(help_text="With the caller's extension, if any.")
    # Without a default, a form-encoded request that omits a boolean sets it to false.
    is_open = serializers.BooleanField(default=True)
    spellcheck = serializers.BooleanField(default=True)

    class Meta:
        model = Assignment
        list_serializer_class = AssignmentListSerializer
        fields = [
            *("id", "course", "title", "prompt", "source", "reference"),
            *("rubric", "traits", "has_model", "feedback"),
            *("weights", "grading", "points", "conversion", "grade_table", "pass_score"),
            *("time_zone", "due_at", "lock_at", "late_policy", "late_percent", "late_limit"),
            *("lms_applies_late_penalty", "max_attempts", "counts", "your_terms"),
            *("min_words", "max_words", "spellcheck", "anonymous"),
            *("is_open", "archived", "created_at"),
        ]

    @property
    def caller(self) -> User:
        return get_authenticated_user(self.context["request"])

    def get_traits(self, assignment: Assignment) -> list[dict[str, Any]]:
        return [trait.model_dump(mode="json") for trait in assignment.spec.traits]

    @extend_schema_field(SubmissionPolicySerializer)
    def get_your_terms(self, assignment: Assignment) -> Any:
        cached_policy = getattr(self.parent, "policies", {}).get(assignment.pk)
        return SubmissionPolicySerializer(
            cached_policy or get_submission_policy(assignment, self.caller)
        ).data

    def to_representation(self, instance: Assignment) -> dict[str, Any]:
        data = super().to_representation(instance)
        if instance.role != Role.TEACHER:
            del data["reference"]
        return data

    def validate_course(self, course_id: int) -> int:
        if self.instance and self.instance.course_id != course_id:
            raise serializers.ValidationError("An assignment can't move to another course.")
        return get_course(self.caller, course_id, role=Role.TEACHER).pk

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "rubric" in attrs:
            rubrics = get_selectable_rubrics(self.caller, getattr(self.instance, "rubric_id", None))
            attrs["rubric"] = rubrics.filter(**attrs["rubric"]).first()
            if attrs["rubric"] is None:
                raise serializers.ValidationError({"rubric": "No rubric has this name."})
        if attrs.get("grade_table"):
            attrs.setdefault("conversion", "")  # The default follows an edited table.
        return attrs

    def create(self, validated_data: dict[str, Any]) -> Assignment:
        validated_data.setdefault(
            "points", grade_calculation.get_default_points(validated_data["rubric"])
        )
        return get_assignment(self.caller, save_assignment(Assignment(**validated_data)).pk)

    def update(self, instance: Assignment, validated_data: dict[str, Any]) -> Assignment:
        for name, value in validated_data.items():
            setattr(instance, name, value)
        return save_assignment(instance)


class DuplicateSerializer(serializers.Serializer[Any]):
    course = serializers.IntegerField(required=False, help_text="By default, the same course.")


class ExtensionSerializer(serializers.ModelSerializer[Extension]):
    student = serializers.IntegerField(source="student_id", help_text="A member's `user`.")
    due_at = _build_datetime_field()
    extra_attempts = serializers.IntegerField(default=0, min_value=0, max_value=MAX_ATTEMPTS)

    class Meta:
        model = Extension
        fields = ["id", "student", "due_at", "extra_attempts"]
