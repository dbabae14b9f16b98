from typing import Any

from django.db.models import QuerySet
from rest_framework import generics, serializers
from rest_framework.permissions import SAFE_METHODS

from grading.accounts.permissions import get_authenticated_teacher, get_authenticated_user
from grading.assignments.models import Rubric
from grading.assignments.rubrics import services
from grading.assignments.selectors import get_rubric, get_selectable_rubrics
from grading.core.api import HTTP_METHODS_WITHOUT_PUT
from scorer.bundles import get_base_license_terms


class RubricSerializer(serializers.ModelSerializer[Rubric]):
    has_model = serializers.BooleanField(read_only=True)
    terms = serializers.SerializerMethodField()

    class Meta:
        model = Rubric
        fields = ["id", "name", "definition", "has_model", "summary", "terms", "owner", "retired"]
        read_only_fields = ["name", "summary", "owner", "retired"]

    def get_terms(self, rubric: Rubric) -> str:
        """Return the license terms of the rubric's model, else those of the base model."""
        return rubric.terms if rubric.has_model else get_base_license_terms()

    def create(self, validated_data: dict[str, Any]) -> Rubric:
        owner = get_authenticated_teacher(self.context["request"])
        return services.create_rubric(owner, validated_data["definition"])

    def update(self, instance: Rubric, validated_data: dict[str, Any]) -> Rubric:
        definition = validated_data.get("definition", instance.definition)
        return services.revise_rubric(instance, definition)


class RubricList(generics.ListCreateAPIView[Rubric]):
    """List the rubrics that the caller can use, with each model's accuracy and license terms, or
    create a rubric.
    """

    serializer_class = RubricSerializer
    queryset = Rubric.objects.none()

    def get_queryset(self) -> QuerySet[Rubric]:
        return get_selectable_rubrics(get_authenticated_user(self.request))


class RubricDetail(generics.RetrieveUpdateDestroyAPIView[Rubric]):
    """Get, update or retire a rubric.

    Updating a rubric that has submissions creates a new rubric, with a new `id` and `name`.
    """

    serializer_class = RubricSerializer
    http_method_names = HTTP_METHODS_WITHOUT_PUT

    def get_object(self) -> Rubric:
        require_owner = self.request.method not in SAFE_METHODS
        return get_rubric(
            get_authenticated_user(self.request),
            self.kwargs["rubric_id"],
            require_owner=require_owner,
        )

    def perform_destroy(self, instance: Rubric) -> None:
        services.retire_rubric(instance)
