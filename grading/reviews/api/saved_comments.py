"""API views for the caller's saved comments."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import generics, serializers

from grading.accounts.permissions import get_authenticated_user
from grading.reviews.models import SavedComment
from grading.reviews.saved_comments import (
    create_saved_comment,
    delete_saved_comment,
    update_saved_comment,
)
from grading.reviews.selectors import get_saved_comment


@extend_schema_serializer(component_name="BankedComment")
class SavedCommentSerializer(serializers.ModelSerializer[SavedComment]):
    class Meta:
        model = SavedComment
        fields = ["id", "text"]

    def create(self, validated_data: dict[str, Any]) -> SavedComment:
        return create_saved_comment(
            get_authenticated_user(self.context["request"]), validated_data["text"]
        )

    def update(self, instance: SavedComment, validated_data: dict[str, Any]) -> SavedComment:
        return update_saved_comment(instance, validated_data.get("text", instance.text))


class CommentList(generics.ListCreateAPIView[SavedComment]):
    """List your saved comments, newest first, or create one."""

    serializer_class = SavedCommentSerializer
    queryset = SavedComment.objects.none()

    def get_queryset(self) -> QuerySet[SavedComment]:
        return get_authenticated_user(self.request).bank.all()


class CommentDetail(generics.RetrieveUpdateDestroyAPIView[SavedComment]):
    """Retrieve, update or delete a saved comment. Reviews that use its text do not change."""

    serializer_class = SavedCommentSerializer
    queryset = SavedComment.objects.none()

    def get_object(self) -> SavedComment:
        return get_saved_comment(get_authenticated_user(self.request), self.kwargs["comment_id"])

    def perform_destroy(self, instance: SavedComment) -> None:
        delete_saved_comment(instance)
