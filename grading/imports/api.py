from typing import Any

from django.db.models import BigIntegerField, QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics, serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_assignment
from grading.core.api import validate_request_body
from grading.courses.tables.serializers import (
    TableLayoutSerializer,
    TableOptionsSerializer,
    build_table_options,
)
from grading.imports import services
from grading.imports.models import ImportBatch, ImportItem
from grading.imports.selectors import (
    get_assignment_imports,
    get_import,
    get_import_item,
    get_import_items,
)
from grading.imports.views import allow_large_uploads


class ImportFilesSerializer(TableOptionsSerializer):
    file = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        min_length=1,
        help_text="A zip, a table or a document. Repeat it for more.",
    )


class ImportSerializer(serializers.ModelSerializer[ImportBatch]):
    """An import, with the number of its items in each state."""

    unmatched = serializers.IntegerField()
    unreadable = serializers.IntegerField()
    ready = serializers.IntegerField()
    submitted = serializers.IntegerField()

    class Meta:
        model = ImportBatch
        fields = ["id", "assignment", "author", "name", "created_at", *ImportItem.State.values]


class ImportDetailSerializer(ImportSerializer):
    """An import, with the layout of each uploaded table that has not expired."""

    tables = serializers.SerializerMethodField()

    class Meta(ImportSerializer.Meta):
        fields = [*ImportSerializer.Meta.fields, "tables"]

    @extend_schema_field(TableLayoutSerializer(many=True))
    def get_tables(self, batch: ImportBatch) -> Any:
        return TableLayoutSerializer(services.get_tables(batch), many=True).data


class ImportRowSerializer(serializers.ModelSerializer[ImportItem]):
    state = serializers.CharField(help_text=f"One of: {', '.join(ImportItem.State.values)}.")
    opening = serializers.CharField(help_text="The first words that were read. Empty if anonymous.")

    class Meta:
        model = ImportItem
        fields = ["id", "place", "state", "student", "note", "word_count", "opening", "is_late"]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        data = super().to_representation(instance)
        if instance.hides_text:
            data |= {name: None for name in ("word_count", "text") if name in data}
        return data


class ImportItemSerializer(ImportRowSerializer):
    class Meta(ImportRowSerializer.Meta):
        fields = [*ImportRowSerializer.Meta.fields, "text"]


class ImportChoiceSerializer(serializers.Serializer[Any]):
    student = serializers.IntegerField(
        allow_null=True,
        min_value=1,
        max_value=BigIntegerField.MAX_BIGINT,
        help_text="A user's id, or null to leave the essay out.",
    )


def _build_response(request: Request, pk: int, status_code: int = status.HTTP_200_OK) -> Response:
    return Response(
        ImportDetailSerializer(get_import(get_authenticated_user(request), pk)).data, status_code
    )


class ImportList(generics.ListAPIView[ImportBatch]):
    """List an assignment's imports, newest first. Teachers only."""

    serializer_class = ImportSerializer
    parser_classes = [MultiPartParser]
    queryset = ImportBatch.objects.none()

    def get_assignment(self) -> Assignment:
        user = get_authenticated_user(self.request)
        return get_assignment(user, self.kwargs["assignment_id"], role=Role.TEACHER)

    def get_queryset(self) -> QuerySet[ImportBatch]:
        return get_assignment_imports(self.get_assignment())

    @extend_schema(request=ImportFilesSerializer, responses={201: ImportDetailSerializer})
    def post(self, request: Request, assignment_id: int) -> Response:
        """Create an import from uploaded files and match each essay to a student.

        Nothing is submitted yet.
        """
        assignment, body = (
            self.get_assignment(),
            validate_request_body(ImportFilesSerializer, request),
        )
        options = build_table_options(body)
        batch = services.start_import(
            assignment, get_authenticated_user(request), body["file"], options=options
        )
        return _build_response(request, batch.pk, status.HTTP_201_CREATED)


class ImportDetail(APIView):
    @extend_schema(responses=ImportDetailSerializer)
    def get(self, request: Request, import_id: int) -> Response:
        """Get an import. Teachers only."""
        return _build_response(request, import_id)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, import_id: int) -> Response:
        """Delete an import. Essays that were submitted from it are kept."""
        services.discard_import(get_import(get_authenticated_user(request), import_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class ImportItemList(generics.ListAPIView[ImportItem]):
    """List an import's items (files and table rows), unmatched items first."""

    serializer_class = ImportRowSerializer
    filterset_fields = ["state"]
    queryset = ImportItem.objects.none()

    def get_queryset(self) -> QuerySet[ImportItem]:
        return get_import_items(
            get_import(get_authenticated_user(self.request), self.kwargs["import_id"])
        )


class ImportItemDetail(APIView):
    @extend_schema(responses=ImportItemSerializer)
    def get(self, request: Request, import_id: int, item_id: int) -> Response:
        """Get an import item, including its full extracted text."""
        batch = get_import(get_authenticated_user(request), import_id)
        return Response(ImportItemSerializer(get_import_item(batch, item_id)).data)

    @extend_schema(request=ImportChoiceSerializer, responses=ImportItemSerializer)
    def patch(self, request: Request, import_id: int, item_id: int) -> Response:
        """Assign an import item to `student`, or exclude it if `student` is null."""
        batch = get_import(get_authenticated_user(request), import_id)
        import_item, body = (
            get_import_item(batch, item_id),
            validate_request_body(ImportChoiceSerializer, request),
        )
        services.assign_students(batch, {import_item.pk: body["student"]})
        return self.get(request, import_id, item_id)


class ImportRematchView(APIView):
    @extend_schema(request=None, responses=ImportDetailSerializer)
    def post(self, request: Request, import_id: int) -> Response:
        """Match the import's essays again, against the course's current students."""
        services.rematch_import(get_import(get_authenticated_user(request), import_id))
        return _build_response(request, import_id)


class ImportSubmitView(APIView):
    @extend_schema(request=None, responses=ImportDetailSerializer)
    def post(self, request: Request, import_id: int) -> Response:
        """Submit every essay that has a student. Repeating the call creates no duplicates."""
        teacher = get_authenticated_user(request)
        services.submit_import(get_import(teacher, import_id), teacher)
        return _build_response(request, import_id)


_IMPORT_PATH = "imports/<int:import_id>/"
urlpatterns = [
    path(
        "assignments/<int:assignment_id>/imports/",
        allow_large_uploads(ImportList.as_view()),
        name="imports",
    ),
    path(_IMPORT_PATH, ImportDetail.as_view(), name="import"),
    path(f"{_IMPORT_PATH}items/", ImportItemList.as_view(), name="import-items"),
    path(f"{_IMPORT_PATH}items/<int:item_id>/", ImportItemDetail.as_view(), name="import-item"),
    path(f"{_IMPORT_PATH}match/", ImportRematchView.as_view(), name="import-match"),
    path(f"{_IMPORT_PATH}submit/", ImportSubmitView.as_view(), name="import-submit"),
]
