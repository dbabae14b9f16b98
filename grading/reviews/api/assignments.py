"""API views for the queue, the gradebook, status overrides and bulk release."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import generics, serializers, status
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from grading.accounts.permissions import get_authenticated_user
from grading.assignments.api import TeacherAssignmentAPIView
from grading.core.api import validate_request_body
from grading.courses.selectors import get_student
from grading.reviews import bulk_release, gradebook_rows
from grading.reviews.gradebook import GradeStatus
from grading.reviews.models import GradeStatusOverride
from grading.reviews.queue import QueueFilter, QueueFlagFilter, ReviewQueue
from grading.reviews.releases import set_status_override
from grading.submissions.models import Submission, SubmissionStatus


class SectionQuery(serializers.Serializer[Any]):
    section = serializers.IntegerField(required=False, help_text="Only this section.")


class BulkQuery(SectionQuery):
    q = serializers.CharField(required=False, max_length=200, help_text="As in the queue.")
    only = serializers.ChoiceField(
        QueueFlagFilter.choices, required=False, help_text="As in the queue."
    )


def parse_section_id(request: Request) -> int | None:
    query = SectionQuery(data=request.query_params)
    query.is_valid(raise_exception=True)
    return query.validated_data.get("section")


def _paginate_ids(view: Any, ids: list[int]) -> list[int]:
    """Return the requested page of `ids`.

    DRF paginates lists too, though its type stubs do not say so.
    """
    return view.paginate_queryset(ids)


class QueueRowSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    course = serializers.IntegerField(source="assignment.course_id")
    assignment = serializers.IntegerField(source="assignment_id")
    student_name = serializers.CharField(source="student_label")
    attempt = serializers.IntegerField()
    word_count = serializers.IntegerField()
    status = serializers.ChoiceField(SubmissionStatus.choices)
    flagged = serializers.BooleanField(help_text="It has an advisory.")
    second_look = serializers.BooleanField(
        source="has_regrade_request", help_text="Its student has asked for another look."
    )
    mark_first = serializers.BooleanField(
        source="is_labeling_priority", help_text="A model would learn most from it."
    )
    blind = serializers.BooleanField(source="is_blind", help_text="Its scores are hidden.")
    uncertainty = serializers.FloatField(source="result.uncertainty", allow_null=True)
    proposed = serializers.FloatField(
        source="suggested_overall", allow_null=True, help_text="The model's overall score."
    )
    decided = serializers.FloatField(
        source="reviewed_overall", allow_null=True, help_text="The review's overall score."
    )
    revision = serializers.CharField()


class QueueList(generics.ListAPIView[Submission]):
    """List the latest attempts in the courses that you teach, highest review priority first."""

    serializer_class = QueueRowSerializer
    filterset_class = QueueFilter
    queryset = Submission.objects.none()

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        queue = ReviewQueue(get_authenticated_user(request), request.query_params)
        if queue.filter.errors:
            raise ValidationError(queue.filter.errors)
        submissions = queue.get_submissions(_paginate_ids(self, queue.ids))
        return self.get_paginated_response(QueueRowSerializer(submissions, many=True).data)


class GradeSerializer(serializers.Serializer[Any]):
    points = serializers.FloatField(help_text="After the penalty.")
    out_of = serializers.FloatField()
    label = serializers.CharField()  # type: ignore[assignment]
    penalty = serializers.FloatField(help_text="The points taken off for lateness.")


@extend_schema_serializer(component_name="Standing")
class GradebookRowSerializer(serializers.Serializer[Any]):
    student = serializers.IntegerField(source="student.pk")
    student_name = serializers.CharField(source="student")
    section = serializers.IntegerField(source="section.pk", allow_null=True)
    standing = serializers.ChoiceField(GradeStatus.choices, source="entry.state")
    submission = serializers.IntegerField(
        source="entry.submission.pk",
        allow_null=True,
        help_text="The attempt that counts, else the latest. Null while it is anonymous.",
    )
    grade = GradeSerializer(source="entry.grade", allow_null=True)


class GradebookList(TeacherAssignmentAPIView, generics.GenericAPIView[Any]):
    queryset = GradeStatusOverride.objects.none()

    @extend_schema(parameters=[SectionQuery], responses=GradebookRowSerializer(many=True))
    def get(self, request: Request, assignment_id: int) -> Response:
        """List each student's grade status, ordered by name. Teachers only."""
        assignment = self.assignment
        students = [*gradebook_rows.get_grade_statuses(assignment, parse_section_id(request))]
        rows = gradebook_rows.build_gradebook_rows(assignment, _paginate_ids(self, students))
        return self.get_paginated_response(GradebookRowSerializer(rows, many=True).data)


@extend_schema_serializer(component_name="Ruling")
class GradeStatusOverrideSerializer(serializers.ModelSerializer[GradeStatusOverride]):
    student = serializers.IntegerField(source="student_id")
    ruling = serializers.ChoiceField(GradeStatusOverride.State.choices, source="state")

    class Meta:
        model = GradeStatusOverride
        fields = ["id", "student", "ruling", "author", "created_at"]
        read_only_fields = ["author"]


class GradeStatusOverrideList(TeacherAssignmentAPIView, generics.ListAPIView[GradeStatusOverride]):
    """List the status overrides (excused, missing or cleared), newest first. Teachers only."""

    serializer_class = GradeStatusOverrideSerializer
    queryset = GradeStatusOverride.objects.none()

    def get_queryset(self) -> QuerySet[GradeStatusOverride]:
        return self.assignment.rulings.order_by("-pk")

    @extend_schema(responses={201: GradeStatusOverrideSerializer})
    def post(self, request: Request, assignment_id: int) -> Response:
        """Set a student's status override to excused, missing or cleared. Teachers only."""
        assignment, teacher = self.assignment, self.teacher
        data = validate_request_body(GradeStatusOverrideSerializer, request)
        student = get_student(assignment.course, data["student_id"])
        status_override = set_status_override(assignment, student, teacher, data["state"])
        return Response(
            GradeStatusOverrideSerializer(status_override).data, status.HTTP_201_CREATED
        )


@extend_schema_serializer(component_name="Ready")
class BulkReleaseRequestSerializer(serializers.Serializer[Any]):
    ready = serializers.DictField(
        child=serializers.CharField(), help_text="By submission id, the revision to release."
    )

    def validate_ready(self, expected_revisions: dict[str, str]) -> dict[int, str]:
        return {
            serializers.IntegerField().run_validation(pk): revision
            for pk, revision in expected_revisions.items()
        }


@extend_schema_serializer(component_name="Summary")
class BulkReleasePreviewSerializer(BulkReleaseRequestSerializer):
    unopened = serializers.IntegerField(help_text="How many would go with the model's scores.")
    overalls = serializers.DictField(
        child=serializers.IntegerField(), help_text="How many have each overall score."
    )
    corrections = serializers.ListField(
        child=serializers.CharField(), help_text="Whose release would be replaced, by name."
    )
    left_out = serializers.DictField(
        child=serializers.IntegerField(),
        help_text=f"By cause: {', '.join(bulk_release.SkipReason.values)}.",
    )


@extend_schema_serializer(component_name="Outcome")
class BulkReleaseResultSerializer(serializers.Serializer[Any]):
    released = serializers.ListField(child=serializers.IntegerField())
    skipped = serializers.ListField(
        child=serializers.IntegerField(), help_text="Changed since the summary, or never in it."
    )


class BulkReleaseView(TeacherAssignmentAPIView):
    @extend_schema(parameters=[BulkQuery], responses=BulkReleasePreviewSerializer)
    def get(self, request: Request, assignment_id: int) -> Response:
        """Preview a bulk release: the ready and the skipped submissions. Teachers only."""
        assignment, teacher = self.assignment, self.teacher
        query = BulkQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        preview = bulk_release.preview_bulk_release(assignment, teacher, query.validated_data)
        return Response(BulkReleasePreviewSerializer(preview).data)

    @extend_schema(request=BulkReleaseRequestSerializer, responses=BulkReleaseResultSerializer)
    def post(self, request: Request, assignment_id: int) -> Response:
        """Release the submissions in `ready` whose revisions still match. Teachers only."""
        assignment, teacher = self.assignment, self.teacher
        data = validate_request_body(BulkReleaseRequestSerializer, request)
        expected_revisions = data["ready"]
        released_ids = bulk_release.release_in_bulk(assignment, teacher, expected_revisions)
        return Response(
            {"released": released_ids, "skipped": sorted(expected_revisions.keys() - released_ids)}
        )
