from typing import Any

import django_filters
from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.accounts.models import Role, User
from grading.accounts.permissions import get_authenticated_user
from grading.assignments import deadlines, serializers
from grading.assignments.models import Assignment, Extension
from grading.assignments.rubrics.api import RubricDetail, RubricList
from grading.assignments.selectors import get_assignment, get_extension, get_user_assignments
from grading.assignments.services import create_draft_copy
from grading.core.api import HTTP_METHODS_WITHOUT_PUT, validate_request_body
from grading.courses.selectors import get_course


class AssignmentFilter(django_filters.FilterSet):
    course = django_filters.NumberFilter("course_id")
    archived = django_filters.BooleanFilter()


class AssignmentList(generics.ListCreateAPIView[Assignment]):
    """List the assignments in the caller's courses, newest first, or create one as a teacher."""

    serializer_class = serializers.AssignmentSerializer
    filterset_class = AssignmentFilter
    queryset = Assignment.objects.none()

    def get_queryset(self) -> QuerySet[Assignment]:
        return get_user_assignments(get_authenticated_user(self.request))


class AssignmentDetail(generics.RetrieveUpdateAPIView[Assignment]):
    """Get an assignment, or update it as a teacher. Responses to students omit `reference`."""

    serializer_class = serializers.AssignmentSerializer
    http_method_names = HTTP_METHODS_WITHOUT_PUT

    def get_object(self) -> Assignment:
        role = None if self.request.method in SAFE_METHODS else Role.TEACHER
        return get_assignment(
            get_authenticated_user(self.request), self.kwargs["assignment_id"], role=role
        )


class TeacherAssignmentAPIView(APIView):
    """Base class for assignment endpoints that require the caller to teach the course."""

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        self.teacher = get_authenticated_user(request)
        pk = self.kwargs["assignment_id"]
        self.assignment = get_assignment(self.teacher, pk, role=Role.TEACHER)


class AssignmentCopyView(TeacherAssignmentAPIView):
    @extend_schema(
        request=serializers.DuplicateSerializer, responses={201: serializers.AssignmentSerializer}
    )
    def post(self, request: Request, assignment_id: int) -> Response:
        """Create a closed copy of the assignment, without dates, in a course that the caller
        teaches.
        """
        body = validate_request_body(serializers.DuplicateSerializer, request)
        course_id = body.get("course", self.assignment.course_id)
        copy = create_draft_copy(
            self.assignment, get_course(self.teacher, course_id, role=Role.TEACHER)
        )
        authorized_copy = get_assignment(self.teacher, copy.pk)
        serializer = serializers.AssignmentSerializer(authorized_copy, context={"request": request})
        return Response(serializer.data, 201)


class ExtensionList(TeacherAssignmentAPIView, generics.ListCreateAPIView[Extension]):
    """List or create extensions, which give one student a later due date or extra attempts.

    Creating one replaces that student's existing extension.
    """

    serializer_class = serializers.ExtensionSerializer
    queryset = Extension.objects.none()

    def get_queryset(self) -> QuerySet[Extension]:
        return self.assignment.extensions.all()

    def perform_create(self, serializer: Any) -> None:
        body = dict(serializer.validated_data)
        pk = body.pop("student_id")
        student = User.objects.filter(pk=pk).first() or User(pk=pk)
        serializer.instance = deadlines.grant_extension(self.assignment, student, **body)


class ExtensionDetail(generics.RetrieveDestroyAPIView[Extension]):
    """Get or revoke an extension."""

    serializer_class = serializers.ExtensionSerializer

    def get_object(self) -> Extension:
        assignment_id, pk = self.kwargs["assignment_id"], self.kwargs["extension_id"]
        return get_extension(get_authenticated_user(self.request), pk, assignment_id=assignment_id)

    def perform_destroy(self, instance: Extension) -> None:
        deadlines.revoke_extension(instance)


ASSIGNMENT_PATH = "assignments/<int:assignment_id>/"

urlpatterns = [
    path("rubrics/", RubricList.as_view(), name="rubrics"),
    path("rubrics/<int:rubric_id>/", RubricDetail.as_view(), name="rubric"),
    path("assignments/", AssignmentList.as_view(), name="assignments"),
    path(ASSIGNMENT_PATH, AssignmentDetail.as_view(), name="assignment"),
    path(f"{ASSIGNMENT_PATH}duplicate/", AssignmentCopyView.as_view(), name="duplicate"),
    path(f"{ASSIGNMENT_PATH}extensions/", ExtensionList.as_view(), name="extensions"),
    path(
        f"{ASSIGNMENT_PATH}extensions/<int:extension_id>/",
        ExtensionDetail.as_view(),
        name="extension",
    ),
]
