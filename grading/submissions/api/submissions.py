from typing import Any

import django_filters
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.accounts.models import Role, User
from grading.accounts.permissions import get_authenticated_user
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_assignment
from grading.core.api import IgnoreAcceptNegotiation, validate_request_body
from grading.courses.selectors import get_student
from grading.reviews.overwrites import record_review_reads
from grading.reviews.view_tracking import record_view
from grading.submissions import services
from grading.submissions.api import student
from grading.submissions.downloads import build_download_response
from grading.submissions.models import Submission, SubmissionStatus
from grading.submissions.selectors import get_submission, get_submissions
from grading.submissions.serializers import (
    EssaySerializer,
    SubmissionRowSerializer,
    SubmissionSerializer,
)

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location="header",
    description="Repeat a request with the same key, and the essay is stored once.",
)


def build_submission_response(
    request: Request, pk: int, status_code: int = status.HTTP_200_OK
) -> Response:
    """Return submission `pk`, reloaded and serialized for the caller's role."""
    return Response(
        SubmissionSerializer(get_submission(get_authenticated_user(request), pk)).data, status_code
    )


class SubmissionFilter(django_filters.FilterSet):
    status = django_filters.ChoiceFilter(choices=SubmissionStatus.choices)


class SubmissionList(generics.ListAPIView[Submission]):
    """List an assignment's submissions, oldest first. A student gets only their own."""

    serializer_class = SubmissionRowSerializer
    filterset_class = SubmissionFilter
    queryset = Submission.objects.none()

    def get_queryset(self) -> QuerySet[Submission]:
        user = get_authenticated_user(self.request)
        assignment = get_assignment(user, self.kwargs["assignment_id"])
        return get_submissions(user).filter(assignment=assignment).defer("text")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        """Paginate the ids first, so that only the rows of one page are joined and sorted."""
        page = super().paginate_queryset(queryset.values_list("pk", flat=True))
        submissions = list(queryset.filter(pk__in=page))
        if submissions and submissions[0].role == Role.TEACHER:
            record_review_reads(submissions, get_authenticated_user(self.request))
        return submissions

    @extend_schema(
        request=EssaySerializer, responses={201: SubmissionSerializer}, parameters=[IDEMPOTENCY_KEY]
    )
    def post(self, request: Request, assignment_id: int) -> Response:
        """Submit an essay as the calling student, or as a teacher for `student`."""
        user = get_authenticated_user(request)
        assignment = get_assignment(user, assignment_id)
        data, idempotency_key = (
            validate_request_body(EssaySerializer, request),
            request.headers.get("Idempotency-Key", ""),
        )
        student = _resolve_student(assignment, user, data.get("student"))
        submitted_by = None if student == user else user
        if submitted_by:
            services.check_stays_anonymous(assignment, student)
        if "file" in data:
            submission = services.submit_file(
                assignment, student, data["file"], submitted_by=submitted_by, key=idempotency_key
            )
        else:
            submission = services.submit_essay(
                assignment, student, data["text"], submitted_by=submitted_by, key=idempotency_key
            )
        submission.role = assignment.role
        return Response(SubmissionSerializer(submission).data, status.HTTP_201_CREATED)


def _resolve_student(assignment: Assignment, user: User, student_id: int | None) -> User:
    if assignment.role == Role.STUDENT and student_id in (None, user.pk):
        return user
    if assignment.role == Role.STUDENT or student_id is None:
        raise PermissionDenied("A student submits their own essay, and a teacher names `student`.")
    return get_student(assignment.course, student_id)


class SubmissionDetail(APIView):
    @extend_schema(responses=SubmissionSerializer)
    def get(self, request: Request, submission_id: int) -> Response:
        """Return a submission with its status, and its result if the caller may see it."""
        submission = get_submission(get_authenticated_user(request), submission_id)
        if submission.role == Role.TEACHER:
            record_review_reads([submission], get_authenticated_user(request))
            if submission.result_id:
                record_view(submission, get_authenticated_user(request), on_page=False)
        return Response(SubmissionSerializer(submission).data)


class OriginalFileView(APIView):
    content_negotiation_class = IgnoreAcceptNegotiation

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, submission_id: int) -> HttpResponseBase:
        """Download the uploaded file, or a typed essay as a text file."""
        return build_download_response(
            get_submission(get_authenticated_user(request), submission_id)
        )


class RescoreView(APIView):
    @extend_schema(request=None, responses={202: SubmissionSerializer})
    def post(self, request: Request, submission_id: int) -> Response:
        """Enqueue a new scoring job. Reviews and releases do not change. Teachers only."""
        submission = get_submission(
            get_authenticated_user(request), submission_id, role=Role.TEACHER
        )
        services.rescore_submission(submission, priority=services.LIVE_PRIORITY)
        return build_submission_response(request, submission_id, status.HTTP_202_ACCEPTED)


urlpatterns = [
    path(
        "assignments/<int:assignment_id>/submissions/", SubmissionList.as_view(), name="submissions"
    ),
    path("submissions/<int:submission_id>/", SubmissionDetail.as_view(), name="submission"),
    path("submissions/<int:submission_id>/rescore/", RescoreView.as_view(), name="rescore"),
    path("submissions/<int:submission_id>/original/", OriginalFileView.as_view(), name="original"),
    *student.urlpatterns,
]
