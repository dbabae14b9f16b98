"""API views for drafts, file previews, diffs, score history and regrade requests."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.accounts.models import Role, User
from grading.accounts.permissions import get_authenticated_user
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_assignment
from grading.core.api import validate_request_body
from grading.courses.selectors import filter_by_membership, get_authorized_or_404, get_course
from grading.submissions import drafts, services
from grading.submissions.diff import compute_diff
from grading.submissions.draft_versions import get_versions
from grading.submissions.models import Draft, DraftVersion, RegradeRequest
from grading.submissions.regrade_requests import answer_regrade_request, create_regrade_request
from grading.submissions.score_history import ScoreHistoryEntry, get_score_history
from grading.submissions.selectors import get_previous_attempt, get_submission
from grading.submissions.serializers import EssayField
from scorer.parts import count_body_words


class DraftSerializer(serializers.Serializer[Draft]):
    text = EssayField(allow_blank=True, trim_whitespace=False)
    revision = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="Send the one that you read, to be refused if there is a newer draft.",
    )
    saved_at = serializers.DateTimeField(read_only=True, allow_null=True)


def _get_draft_assignment(user: User, pk: int) -> Assignment:
    """Return assignment `pk` for reading the drafts of `user`, which requires no LTI launch."""
    return get_authorized_or_404(
        filter_by_membership(Assignment.objects.all(), user, "course"), None, pk=pk
    )


class DraftView(APIView):
    @extend_schema(responses=DraftSerializer)
    def get(self, request: Request, assignment_id: int) -> Response:
        """Return the caller's private draft, or an empty draft if there is none."""
        user = get_authenticated_user(request)
        draft = drafts.get_draft(_get_draft_assignment(user, assignment_id), user)
        if draft:
            drafts.record_api_read(draft)
        return Response(DraftSerializer(draft or Draft()).data)

    @extend_schema(request=DraftSerializer, responses=DraftSerializer)
    def put(self, request: Request, assignment_id: int) -> Response:
        """Save the calling student's draft."""
        student = get_authenticated_user(request)
        assignment = get_assignment(student, assignment_id, role=Role.STUDENT)
        data = validate_request_body(DraftSerializer, request)
        expected_revisions = [data["revision"]] if "revision" in data else None
        draft = drafts.save_draft(
            assignment, student, data["text"], expected_revisions=expected_revisions, from_api=True
        )
        return Response(DraftSerializer(draft).data)


class DraftVersionSerializer(serializers.ModelSerializer[DraftVersion]):
    class Meta:
        model = DraftVersion
        fields = ["id", "saved_at", "word_count", "text"]


class DraftVersionList(generics.ListAPIView[DraftVersion]):
    """List the earlier versions of the caller's draft, newest first."""

    serializer_class = DraftVersionSerializer
    queryset = DraftVersion.objects.none()

    def get_queryset(self) -> QuerySet[DraftVersion]:
        user = get_authenticated_user(self.request)
        return get_versions(_get_draft_assignment(user, self.kwargs["assignment_id"]), user)


class FilePreviewSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(write_only=True)
    text = serializers.CharField(read_only=True)
    word_count = serializers.IntegerField(read_only=True)


class FilePreviewView(APIView):
    @extend_schema(request=FilePreviewSerializer, responses=FilePreviewSerializer)
    def post(self, request: Request, assignment_id: int) -> Response:
        """Return the text extracted from `file`, without storing either."""
        user = get_authenticated_user(request)
        assignment = get_assignment(user, assignment_id)
        text, _ = services.read_upload(
            user, validate_request_body(FilePreviewSerializer, request)["file"]
        )
        return Response({"text": text, "word_count": count_body_words(text, assignment.prompt)})


class TextChangesSerializer(serializers.Serializer[Any]):
    earlier = serializers.IntegerField(
        allow_null=True, help_text="Null for a first attempt, or if it would identify the student."
    )
    words_added = serializers.IntegerField()
    words_removed = serializers.IntegerField()
    pieces = serializers.ListField(
        child=serializers.DictField(), help_text="In order, each with: kept, removed, added."
    )


class TextChangesView(APIView):
    @extend_schema(responses=TextChangesSerializer)
    def get(self, request: Request, submission_id: int) -> Response:
        """Return the word diff between this submission and the previous attempt."""
        user = get_authenticated_user(request)
        submission = get_submission(user, submission_id)
        previous_attempt = get_previous_attempt(user, submission)
        diff = compute_diff(previous_attempt.text if previous_attempt else "", submission.text)
        return Response({"earlier": previous_attempt and previous_attempt.pk, **vars(diff)})


@extend_schema_serializer(component_name="Step")
class ScoreHistoryEntrySerializer(serializers.Serializer[ScoreHistoryEntry]):
    submission = serializers.IntegerField(source="submission.pk")
    assignment = serializers.IntegerField(source="submission.assignment_id")
    rubric = serializers.CharField(source="submission.assignment.rubric.name")
    attempt = serializers.IntegerField(source="submission.attempt")
    created_at = serializers.DateTimeField(source="submission.created_at")
    overall = serializers.FloatField()
    scores = serializers.DictField(child=serializers.FloatField())
    automatic = serializers.BooleanField(help_text="True for practice feedback.")


class ProgressView(generics.ListAPIView[Any]):
    """List the caller's scores in a course, oldest first."""

    serializer_class = ScoreHistoryEntrySerializer
    filter_backends = []

    def get_queryset(self) -> Any:
        user = get_authenticated_user(self.request)
        return get_score_history(get_course(user, self.kwargs["course_id"]), user)


@extend_schema_serializer(component_name="SecondLook")
class RegradeRequestSerializer(serializers.ModelSerializer[RegradeRequest]):
    open = serializers.BooleanField(read_only=True)

    class Meta:
        model = RegradeRequest
        fields = ["id", "message", "created_at", "open", "reply", "answered_by", "answered_at"]
        read_only_fields = ["reply", "answered_by", "answered_at"]


@extend_schema_serializer(component_name="SecondLookReply")
class RegradeReplySerializer(serializers.Serializer[Any]):
    reply = serializers.CharField()


class RegradeRequestList(generics.ListAPIView[RegradeRequest]):
    """List a submission's regrade requests, with their replies."""

    serializer_class = RegradeRequestSerializer
    queryset = RegradeRequest.objects.none()

    def get_queryset(self) -> QuerySet[RegradeRequest]:
        submission = get_submission(
            get_authenticated_user(self.request), self.kwargs["submission_id"]
        )
        return submission.second_looks.all()

    @extend_schema(responses={201: RegradeRequestSerializer})
    def post(self, request: Request, submission_id: int) -> Response:
        """Create a regrade request for a released review. The submission's student only."""
        student = get_authenticated_user(request)
        submission = get_submission(student, submission_id)
        message = validate_request_body(RegradeRequestSerializer, request)["message"]
        regrade_request = create_regrade_request(submission, student, message)
        return Response(RegradeRequestSerializer(regrade_request).data, status.HTTP_201_CREATED)


class RegradeReplyView(APIView):
    @extend_schema(request=RegradeReplySerializer, responses=RegradeRequestSerializer)
    def post(self, request: Request, submission_id: int, second_look_id: int) -> Response:
        """Reply to a regrade request. Teachers only."""
        teacher = get_authenticated_user(request)
        submission = get_submission(teacher, submission_id, role=Role.TEACHER)
        regrade_request = get_object_or_404(submission.second_looks, pk=second_look_id)
        reply_text = validate_request_body(RegradeReplySerializer, request)["reply"]
        answered_request = answer_regrade_request(regrade_request, teacher, reply_text)
        return Response(RegradeRequestSerializer(answered_request).data)


_REGRADE_REQUESTS_PATH = "submissions/<int:submission_id>/second-looks/"
urlpatterns = [
    path("assignments/<int:assignment_id>/draft/", DraftView.as_view(), name="draft"),
    path(
        "assignments/<int:assignment_id>/draft/versions/",
        DraftVersionList.as_view(),
        name="draft-versions",
    ),
    path(
        "assignments/<int:assignment_id>/preview/", FilePreviewView.as_view(), name="file-preview"
    ),
    path("submissions/<int:submission_id>/changes/", TextChangesView.as_view(), name="changes"),
    path("courses/<int:course_id>/progress/", ProgressView.as_view(), name="progress"),
    path(_REGRADE_REQUESTS_PATH, RegradeRequestList.as_view(), name="second-looks"),
    path(
        f"{_REGRADE_REQUESTS_PATH}<int:second_look_id>/reply/",
        RegradeReplyView.as_view(),
        name="reply",
    ),
]
