from typing import Any

from django.http import StreamingHttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.accounts.permissions import get_authenticated_user
from grading.core.api import IgnoreAcceptNegotiation, validate_request_body
from grading.courses.selectors import get_student
from grading.privacy import services, teacher_deletions
from grading.reviews.selectors import get_teacher_submission
from grading.submissions.api.submissions import build_submission_response
from grading.submissions.serializers import SubmissionSerializer


class AccountExportView(APIView):
    content_negotiation_class = IgnoreAcceptNegotiation

    @extend_schema(request=None, responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def post(self, request: Request) -> StreamingHttpResponse:
        """Export the user's account, work and visible feedback as a zip. The export is logged."""
        return services.export_account_data(get_authenticated_user(request)).build_response()


@extend_schema_serializer(component_name="Refile")
class SubmissionMoveSerializer(serializers.Serializer[Any]):
    student = serializers.IntegerField(
        allow_null=True,
        help_text="The id of the student to move the submission to, or null to delete it.",
    )


class SubmissionMoveView(APIView):
    @extend_schema(
        request=SubmissionMoveSerializer, responses={201: SubmissionSerializer, 204: None}
    )
    def post(self, request: Request, submission_id: int) -> Response:
        """Move a teacher-submitted essay to another student, or delete it if `student` is null.

        Moving replaces the submission, so the response has a new id.
        """
        teacher = get_authenticated_user(request)
        submission = get_teacher_submission(teacher, submission_id)
        if (
            student_id := validate_request_body(SubmissionMoveSerializer, request)["student"]
        ) is None:
            teacher_deletions.remove_submission(submission, teacher)
            return Response(status=204)
        student = get_student(submission.assignment.course, student_id)
        new_submission = teacher_deletions.move_submission(submission, student, teacher)
        return build_submission_response(request, new_submission.pk, 201)


urlpatterns = [
    path("account/export/", AccountExportView.as_view(), name="own-data"),
    path("submissions/<int:submission_id>/refile/", SubmissionMoveView.as_view(), name="refile"),
]
