"""Released grades that differ from what the current settings give."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from grading.assignments.api import TeacherAssignmentAPIView
from grading.core.api import validate_request_body
from grading.reviews import grade_changes
from grading.reviews.api.assignments import GradeSerializer


class GradeChangeSerializer(serializers.Serializer[Any]):
    submission = serializers.IntegerField(source="submission.pk")
    student = serializers.IntegerField(source="submission.student_id")
    student_name = serializers.CharField(source="submission.student")
    before = GradeSerializer()
    after = GradeSerializer()
    replaces_attempt = serializers.IntegerField(
        allow_null=True, help_text="The attempt that this one would count in place of."
    )


class GradeChangesSerializer(serializers.Serializer[Any]):
    revision = serializers.CharField()
    changes = GradeChangeSerializer(many=True)


class GradeDecisionSerializer(serializers.Serializer[Any]):
    revision = serializers.CharField(help_text="Of the changes as they were read. 409 if stale.")
    keep = serializers.BooleanField(default=False, help_text="Keep the released grades.")


class GradeChangesView(TeacherAssignmentAPIView):
    @extend_schema(responses=GradeChangesSerializer)
    def get(self, request: Request, assignment_id: int) -> Response:
        """List the released grades that differ under the current settings. Teachers only."""
        return _serialize_changes(grade_changes.find_grade_changes(self.assignment))

    @extend_schema(request=GradeDecisionSerializer, responses=GradeChangesSerializer)
    def post(self, request: Request, assignment_id: int) -> Response:
        """Apply the grade changes, unless `keep` is true, and return them. Teachers only."""
        decision = validate_request_body(GradeDecisionSerializer, request)
        if decision["keep"]:
            grade_changes.keep_released_grades(self.assignment, decision["revision"])
            return _serialize_changes([])
        return _serialize_changes(
            grade_changes.apply_grade_changes(self.assignment, self.teacher, decision["revision"])
        )


def _serialize_changes(changes: list[grade_changes.GradeChange]) -> Response:
    body = {"revision": grade_changes.get_revision(changes), "changes": changes}
    return Response(GradeChangesSerializer(body).data)
