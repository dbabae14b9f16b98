"""API views that review, release and withdraw one submission."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.accounts.permissions import get_authenticated_user
from grading.core.api import validate_request_body
from grading.reviews import services
from grading.reviews.history import get_history
from grading.reviews.models import Review
from grading.reviews.overwrites import record_review_reads
from grading.reviews.releases import release_review, withdraw_release
from grading.reviews.selectors import get_teacher_submission
from grading.reviews.serializers import ChangesSerializer, ReviewSerializer
from grading.submissions.api.submissions import build_submission_response
from grading.submissions.serializers import SubmissionSerializer


class ReviewList(generics.ListAPIView[Review]):
    """List a submission's reviews, newest first. Teachers only."""

    serializer_class = ReviewSerializer
    queryset = Review.objects.none()

    def get_queryset(self) -> QuerySet[Review]:
        teacher = get_authenticated_user(self.request)
        submission = get_teacher_submission(teacher, self.kwargs["submission_id"])
        record_review_reads([submission], teacher)
        return submission.reviews.order_by("-pk")

    @extend_schema(request=ChangesSerializer, responses={201: ReviewSerializer})
    def post(self, request: Request, submission_id: int) -> Response:
        """Save a complete or partial review without releasing it. Teachers only."""
        teacher = get_authenticated_user(request)
        submission = get_teacher_submission(teacher, submission_id)
        changes = validate_request_body(ChangesSerializer, request)
        review = services.save_review(submission, teacher, protect_unread=True, **changes)
        return Response(ReviewSerializer(review).data, status.HTTP_201_CREATED)


class ReleaseView(APIView):
    @extend_schema(request=ChangesSerializer, responses=SubmissionSerializer)
    def post(self, request: Request, submission_id: int) -> Response:
        """Release the review. An empty body accepts the current scores. Teachers only."""
        teacher = get_authenticated_user(request)
        release_review(
            get_teacher_submission(teacher, submission_id),
            teacher,
            protect_unread=True,
            **validate_request_body(ChangesSerializer, request),
        )
        return build_submission_response(request, submission_id)


class WithdrawView(APIView):
    @extend_schema(request=None, responses=SubmissionSerializer)
    def post(self, request: Request, submission_id: int) -> Response:
        """Withdraw the current release and retain its review. Teachers only."""
        teacher = get_authenticated_user(request)
        withdraw_release(get_teacher_submission(teacher, submission_id), teacher)
        return build_submission_response(request, submission_id)


class EventSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    author = serializers.IntegerField(
        source="author.pk", allow_null=True, help_text="Null for the model."
    )
    author_name = serializers.CharField(source="author", allow_null=True)
    action = serializers.CharField()
    details = serializers.ListField(child=serializers.CharField())


class HistoryView(generics.ListAPIView[Any]):
    """List a submission's history events, oldest first. Teachers only."""

    serializer_class = EventSerializer
    queryset = Review.objects.none()
    filter_backends = []

    def get_queryset(self) -> Any:
        return get_history(
            get_teacher_submission(
                get_authenticated_user(self.request), self.kwargs["submission_id"]
            )
        )
