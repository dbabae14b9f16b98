"""The API for an admin: invitations, reset links and the notice to students."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.accounts import one_time_links, services
from grading.accounts.models import Invitation, OneTimeLink, ResetLink
from grading.accounts.permissions import get_authenticated_admin
from grading.core.absolute_urls import get_public_origin
from grading.core.api import validate_request_body
from grading.core.models import SiteSettings
from grading.core.services import set_notice


class LinkSerializer(serializers.ModelSerializer[Any]):
    url = serializers.SerializerMethodField(help_text="Given once, when the link is made.")
    mailed = serializers.BooleanField(read_only=True)

    def get_url(self, link: OneTimeLink) -> str | None:
        return get_public_origin(self.context["request"]) + link.path if link.path else None


class InvitationSerializer(LinkSerializer):
    class Meta:
        model = Invitation
        fields = ["id", "name", "email", "url", "mailed", "expires_at"]

    def create(self, validated_data: dict[str, Any]) -> Invitation:
        return one_time_links.invite_teacher(**validated_data)


class ResetLinkSerializer(LinkSerializer):
    username = serializers.CharField(source="user.username", max_length=150)

    class Meta:
        model = ResetLink
        fields = ["username", "url", "mailed", "expires_at"]


class NoticeSerializer(serializers.ModelSerializer[SiteSettings]):
    class Meta:
        model = SiteSettings
        fields = ["notice"]
        extra_kwargs = {"notice": {"allow_blank": True, "required": True}}


class AdminAPIView(APIView):
    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        get_authenticated_admin(request)


class InvitationList(AdminAPIView, generics.ListCreateAPIView[Invitation]):
    """List the open teacher invitations, or create one. Admins only."""

    serializer_class = InvitationSerializer

    def get_queryset(self) -> QuerySet[Invitation]:
        return one_time_links.get_open_invitations()


class InvitationDetail(AdminAPIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, invitation_id: int) -> Response:
        """Withdraw an invitation. Admins only."""
        one_time_links.withdraw_invitation(get_object_or_404(Invitation, pk=invitation_id))
        return Response(status=204)


class ResetLinkCreateView(AdminAPIView, generics.CreateAPIView[ResetLink]):
    """Create a password reset link for any account. Admins only."""

    serializer_class = ResetLinkSerializer

    def perform_create(self, serializer: Any) -> None:
        user = services.get_active_account(serializer.validated_data["user"]["username"])
        serializer.instance = one_time_links.issue_reset_link(
            user, get_authenticated_admin(self.request)
        )


class SiteNoticeView(generics.GenericAPIView[SiteSettings]):
    serializer_class = NoticeSerializer

    def get(self, request: Request) -> Response:
        """Return the notice that is shown to students on the submission page."""
        return Response(NoticeSerializer(SiteSettings.get_current()).data)

    def put(self, request: Request) -> Response:
        """Update the notice. An empty `notice` restores the default. Admins only."""
        get_authenticated_admin(request)
        site_settings = set_notice(validate_request_body(NoticeSerializer, request)["notice"])
        return Response(NoticeSerializer(site_settings).data)


urlpatterns = [
    path("invitations/", InvitationList.as_view(), name="invitations"),
    path("invitations/<int:invitation_id>/", InvitationDetail.as_view(), name="invitation"),
    path("reset-links/", ResetLinkCreateView.as_view(), name="reset-links"),
    path("notice/", SiteNoticeView.as_view(), name="notice"),
]
