from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from grading.assignments.api import TeacherAssignmentAPIView
from grading.core.api import IgnoreAcceptNegotiation
from grading.core.exceptions import ServiceError
from grading.courses.api import TeacherCourseAPIView
from grading.courses.models import Membership
from grading.dashboard import exports
from grading.dashboard.score_trends import get_course_traits, get_score_trends
from grading.dashboard.statistics import compute_assignment_statistics
from grading.reviews.api import ASSIGNMENT_PATH
from grading.reviews.api.assignments import SectionQuery, parse_section_id
from grading.reviews.gradebook_rows import get_student_memberships

_DISTRIBUTION_FIELDS = (
    "name, label, mean (of released scores), proposed_mean, "
    "and levels (each: score, reviewed, proposed)"
)


@extend_schema_serializer(component_name="Figures")
class AssignmentStatisticsSerializer(serializers.Serializer[Any]):
    standings = serializers.DictField(
        child=serializers.IntegerField(), help_text="How many students have each standing."
    )
    to_review = serializers.IntegerField(help_text="As the queue counts them.")
    essays = serializers.IntegerField(help_text="The attempts that the figures are from.")
    overall = serializers.DictField(help_text=f"Has {_DISTRIBUTION_FIELDS}.")
    traits = serializers.ListField(
        child=serializers.DictField(), help_text=f"Each: {_DISTRIBUTION_FIELDS}."
    )
    common_errors = serializers.ListField(
        source="errors",
        child=serializers.DictField(),
        help_text="Each: kind, label, advice, students, marks, examples.",
    )
    agreement = serializers.DictField(
        help_text="Has essays, kinds, blind_share, unchanged, released_in_bulk, "
        "released_unopened, and traits (each: name, label, lower, same, higher, within_a_step)."
    )


class DashboardView(TeacherAssignmentAPIView):
    @extend_schema(parameters=[SectionQuery], responses=AssignmentStatisticsSerializer)
    def get(self, request: Request, assignment_id: int) -> Response:
        """Get an assignment's submission counts, score distributions, common errors and agreement
        statistics.

        Teachers only.
        """
        statistics = compute_assignment_statistics(self.assignment, parse_section_id(request))
        return Response(AssignmentStatisticsSerializer(asdict(statistics)).data)


@extend_schema_serializer(component_name="Point")
class ScorePointSerializer(serializers.Serializer[Any]):
    submission = serializers.IntegerField()
    assignment = serializers.IntegerField(source="assignment.pk")
    attempt = serializers.IntegerField()
    at = serializers.DateTimeField()
    score = serializers.FloatField()
    share = serializers.FloatField(help_text="How far up its scale the score is, from 0 to 1.")


@extend_schema_serializer(component_name="Growth")
class ScoreTrendSerializer(serializers.Serializer[Any]):
    student = serializers.IntegerField(source="student.pk")
    student_name = serializers.CharField(source="student")
    change = serializers.FloatField(allow_null=True, help_text="The last share, less the first.")
    points = ScorePointSerializer(many=True)


class ScoreTrendList(TeacherCourseAPIView, generics.GenericAPIView[Membership]):
    queryset = Membership.objects.none()

    @extend_schema(
        parameters=[SectionQuery, OpenApiParameter("trait", description="Default: overall.")],
        responses=ScoreTrendSerializer(many=True),
    )
    def get(self, request: Request, course_id: int) -> Response:
        """List each student's released scores, oldest first. Teachers only."""
        course = self.course
        trait = request.query_params.get("trait", "")
        if trait and trait not in get_course_traits(course):
            message = f"No assignment here has a trait {trait!r}."
            raise ServiceError(message, code="unknown_trait", field="trait")
        members = (
            self.paginate_queryset(get_student_memberships(course, parse_section_id(request))) or []
        )
        trends = get_score_trends(course, members, trait)
        return self.get_paginated_response(ScoreTrendSerializer(trends, many=True).data)


class ExportView(TeacherAssignmentAPIView):
    content_negotiation_class = IgnoreAcceptNegotiation

    @extend_schema(parameters=[SectionQuery], responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, assignment_id: int, kind: str) -> HttpResponse:
        """Export grades, scores, comments and essays, with one row per student. Teachers only."""
        return exports.build_export_response(self.assignment, kind, parse_section_id(request))


urlpatterns = [
    path(f"{ASSIGNMENT_PATH}dashboard/", DashboardView.as_view(), name="dashboard"),
    path(f"{ASSIGNMENT_PATH}export.csv", ExportView.as_view(), {"kind": "csv"}, name="export-csv"),
    path(
        f"{ASSIGNMENT_PATH}export.xlsx", ExportView.as_view(), {"kind": "xlsx"}, name="export-xlsx"
    ),
    path("courses/<int:course_id>/growth/", ScoreTrendList.as_view(), name="growth"),
]
