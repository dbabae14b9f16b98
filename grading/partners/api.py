from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.authentication import TokenScheme
from drf_spectacular.utils import extend_schema
from rest_framework import authentication, exceptions, generics, permissions, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.assignments.models import Assignment
from grading.core.strings import hash_text
from grading.partners import selectors, serializers
from grading.partners.models import Partner
from grading.partners.services import submit_partner_essay
from grading.submissions.api.submissions import IDEMPOTENCY_KEY


class ServiceTokenAuthentication(authentication.TokenAuthentication):
    """Authenticates a service token. `request.user` is anonymous; `request.auth` is the partner."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, Partner]:
        partner = Partner.objects.filter(token_digest=hash_text(key), is_active=True).first()
        if partner is None:
            raise exceptions.AuthenticationFailed("That isn't a working service token.")
        return AnonymousUser(), partner


class ServiceTokenScheme(TokenScheme):
    target_class = "grading.partners.api.ServiceTokenAuthentication"
    name = "serviceToken"
    priority = 1


class IsPartner(permissions.BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return isinstance(request.auth, Partner)


class PartnerView(APIView):
    authentication_classes = [ServiceTokenAuthentication]
    permission_classes = [IsPartner]

    @property
    def partner(self) -> Partner:
        assert isinstance(self.request.auth, Partner)
        return self.request.auth

    def build_submission_response(self, pk: int, status_code: int = status.HTTP_200_OK) -> Response:
        submission = selectors.get_submission(self.partner, pk)
        return Response(serializers.PartnerSubmissionSerializer(submission).data, status_code)


class PartnerAssignmentListView(PartnerView, generics.ListAPIView[Assignment]):
    """List the assignments in the courses that the service token can access."""

    serializer_class = serializers.PartnerAssignmentSerializer
    queryset = Assignment.objects.none()

    def get_queryset(self) -> QuerySet[Assignment]:
        return selectors.get_partner_assignments(self.partner)


class PartnerSubmissionCreateView(PartnerView):
    @extend_schema(
        request=serializers.PartnerEssaySerializer,
        responses={201: serializers.PartnerSubmissionSerializer},
        parameters=[IDEMPOTENCY_KEY],
    )
    def post(self, request: Request, assignment_id: int) -> Response:
        """Submit an essay for `student_id`. An unknown id creates and enrols a new student."""
        assignment = selectors.get_assignment(self.partner, assignment_id)
        serializer = serializers.PartnerEssaySerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        key = request.headers.get("Idempotency-Key", "")
        submission = submit_partner_essay(
            self.partner, assignment, key=key, **serializer.validated_data
        )
        return self.build_submission_response(submission.pk, status.HTTP_201_CREATED)


class PartnerSubmissionDetailView(PartnerView):
    @extend_schema(responses=serializers.PartnerSubmissionSerializer)
    def get(self, request: Request, submission_id: int) -> Response:
        """Get a submission of one of the partner's students, with the result visible to them."""
        return self.build_submission_response(submission_id)


urlpatterns = [
    path("partner/assignments/", PartnerAssignmentListView.as_view(), name="partner-assignments"),
    path(
        "partner/assignments/<int:assignment_id>/submissions/",
        PartnerSubmissionCreateView.as_view(),
        name="partner-submit",
    ),
    path(
        "partner/submissions/<int:submission_id>/",
        PartnerSubmissionDetailView.as_view(),
        name="partner-submission",
    ),
]
