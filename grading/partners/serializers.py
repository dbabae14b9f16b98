"""Serializers for the partner API, which exposes only what the student may read."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from grading.assignments.models import Assignment
from grading.submissions.models import Submission, SubmissionStatus
from grading.submissions.serializers import EssaySerializer, ResultSerializer
from grading.submissions.visibility import get_student_feedback


class PartnerAssignmentSerializer(serializers.ModelSerializer[Assignment]):
    class Meta:
        model = Assignment
        fields = ["id", "course", "title", "prompt", "source", "points", "due_at", "is_open"]


class PartnerEssaySerializer(EssaySerializer):
    student = None  # type: ignore[assignment]
    student_id = serializers.CharField(max_length=255, help_text="Your own id for the student.")
    student_name = serializers.CharField(max_length=200, required=False, allow_blank=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        super().validate({name: attrs[name] for name in ("text", "file") if name in attrs})
        return attrs


class PartnerSubmissionSerializer(serializers.ModelSerializer[Submission]):
    student_id = serializers.CharField(source="student.outside_student.outside_id", read_only=True)
    status = serializers.ChoiceField(SubmissionStatus.choices, read_only=True)
    result = serializers.SerializerMethodField(help_text="Null while the student may not see it.")

    class Meta:
        model = Submission
        fields = ["id", "assignment", "student_id", "attempt", "created_at", "status", "result"]

    @extend_schema_field(ResultSerializer(allow_null=True))
    def get_result(self, submission: Submission) -> dict[str, Any] | None:
        feedback = get_student_feedback(submission)
        return asdict(feedback) if feedback else None
