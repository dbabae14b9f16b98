from typing import Any

import django_filters
from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grading.accounts.api import ResetLinkSerializer
from grading.accounts.models import Role
from grading.accounts.one_time_links import issue_reset_link
from grading.accounts.permissions import get_authenticated_course_creator, get_authenticated_user
from grading.core.api import HTTP_METHODS_WITHOUT_PUT, validate_request_body
from grading.core.exceptions import ServiceError
from grading.courses import selectors, serializers, services
from grading.courses.models import Course, Membership, Section
from grading.courses.roster.matcher import match_roster
from grading.courses.roster.parser import read_roster, stage_roster
from grading.courses.roster.services import apply_roster
from grading.courses.tables.serializers import build_table_options


class TeacherCourseAPIView(APIView):
    """Base class for course endpoints that require the caller to teach the course."""

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        self.teacher = get_authenticated_user(request)
        self.course = selectors.get_course(
            self.teacher, self.kwargs["course_id"], role=Role.TEACHER
        )

    def build_response(self, serializer_class: Any, instance: Any, status: int = 200) -> Response:
        return Response(serializer_class(instance, context={"request": self.request}).data, status)


class CourseList(generics.ListCreateAPIView[Course]):
    """List the caller's courses, or create one as a teacher invited by an admin."""

    serializer_class = serializers.CourseSerializer
    queryset = Course.objects.none()

    def get_queryset(self) -> QuerySet[Course]:
        return selectors.get_user_courses(get_authenticated_user(self.request))

    def perform_create(self, serializer: Any) -> None:
        teacher = get_authenticated_course_creator(self.request)
        course = services.create_course(**serializer.validated_data, teacher=teacher)
        serializer.instance = selectors.get_course(teacher, course.pk)


class CourseDetail(generics.RetrieveUpdateAPIView[Course]):
    """Get a course, or rename it as a teacher."""

    serializer_class = serializers.CourseSerializer
    http_method_names = HTTP_METHODS_WITHOUT_PUT

    def get_object(self) -> Course:
        role = None if self.request.method in SAFE_METHODS else Role.TEACHER
        return selectors.get_course(
            get_authenticated_user(self.request), self.kwargs["course_id"], role=role
        )


class MemberFilter(django_filters.FilterSet):
    section = django_filters.NumberFilter("section_id")

    class Meta:
        model = Membership
        fields = ["role", "is_active"]


class MemberList(TeacherCourseAPIView, generics.ListAPIView[Membership]):
    """List a course's teachers and students, including inactive members."""

    serializer_class = serializers.MemberSerializer
    filterset_class = MemberFilter
    queryset = Membership.objects.none()

    def get_queryset(self) -> QuerySet[Membership]:
        return selectors.get_course_memberships(self.course)

    @extend_schema(
        request=serializers.ColleagueSerializer, responses={201: serializers.MemberSerializer}
    )
    def post(self, request: Request, course_id: int) -> Response:
        """Add a teacher to the course by `username`. Students are added by roster or join link."""
        username = validate_request_body(serializers.ColleagueSerializer, request)["username"]
        return self.build_response(
            self.serializer_class, services.add_colleague(self.course, username), 201
        )


class MemberDetail(generics.RetrieveUpdateAPIView[Membership]):
    """Get or update a course membership. Set `is_active` to remove or restore the member."""

    serializer_class = serializers.MemberSerializer
    http_method_names = HTTP_METHODS_WITHOUT_PUT

    def get_object(self) -> Membership:
        course_id, pk = self.kwargs["course_id"], self.kwargs["membership_id"]
        return selectors.get_membership(
            get_authenticated_user(self.request), pk, course_id=course_id
        )


class MemberResetLinkView(TeacherCourseAPIView):
    @extend_schema(request=None, responses={201: ResetLinkSerializer})
    def post(self, request: Request, course_id: int, membership_id: int) -> Response:
        """Create a password reset link for a student."""
        member = selectors.get_membership(self.teacher, membership_id, course_id=course_id)
        return self.build_response(
            ResetLinkSerializer, issue_reset_link(member.user, self.teacher), 201
        )


class WelcomeLinksView(TeacherCourseAPIView):
    @extend_schema(request=serializers.MailSerializer, responses={201: serializers.LinksSerializer})
    def post(self, request: Request, course_id: int) -> Response:
        """Create password links for all students in the course who have not set a password."""
        by_mail = validate_request_body(serializers.MailSerializer, request)["mail"]
        links = services.issue_welcome_links(self.course, self.teacher, by_mail=by_mail)
        return self.build_response(serializers.LinksSerializer, {"links": links}, 201)


class SectionList(TeacherCourseAPIView, generics.ListCreateAPIView[Section]):
    """List a course's sections, or create one."""

    serializer_class = serializers.SectionSerializer
    queryset = Section.objects.none()

    def get_queryset(self) -> QuerySet[Section]:
        return self.course.sections.all()

    def perform_create(self, serializer: Any) -> None:
        serializer.save(course=self.course)


class SectionDetail(generics.RetrieveUpdateDestroyAPIView[Section]):
    """Get, rename or delete a section. Deleting it leaves its students in the course."""

    serializer_class = serializers.SectionSerializer
    http_method_names = HTTP_METHODS_WITHOUT_PUT

    def get_object(self) -> Section:
        course_id, pk = self.kwargs["course_id"], self.kwargs["section_id"]
        return selectors.get_section(get_authenticated_user(self.request), pk, course_id=course_id)

    def perform_destroy(self, instance: Section) -> None:
        services.delete_section(instance)


class JoinLinkView(TeacherCourseAPIView):
    serializer_class = serializers.JoinLinkSerializer

    def get(self, request: Request, course_id: int) -> Response:
        """Get the course's join link for students."""
        return self.build_response(self.serializer_class, self.course)

    @extend_schema(request=None)
    def post(self, request: Request, course_id: int) -> Response:
        """Create a new join link, which invalidates the previous one."""
        services.set_join_link(self.course, is_enabled=True)
        return self.build_response(self.serializer_class, self.course)

    def delete(self, request: Request, course_id: int) -> Response:
        """Disable the join link."""
        services.set_join_link(self.course, is_enabled=False)
        return Response(status=204)


class CourseJoinView(APIView):
    @extend_schema(request=serializers.JoinSerializer, responses=serializers.CourseSerializer)
    def post(self, request: Request, token: str) -> Response:
        """Join a course as a student. `token` is the last segment of the course's join link."""
        user, course = get_authenticated_user(request), selectors.get_course_by_join_code(token)
        name = validate_request_body(serializers.JoinSerializer, request).get("section", "")
        section = course.sections.filter(name__iexact=name).first()
        if name and not section:
            raise ServiceError("This course has no such section.", code="invalid", field="section")
        services.join_course(course, user, section)
        return Response(serializers.CourseSerializer(selectors.get_course(user, course.pk)).data)


class RosterView(TeacherCourseAPIView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=serializers.RosterSerializer, responses=serializers.RosterReportSerializer
    )
    def post(self, request: Request, course_id: int) -> Response:
        """Enroll the students in a roster file.

        The password link of each new account is returned only in this response.
        """
        body = validate_request_body(serializers.RosterSerializer, request)
        staged_table = stage_roster(self.course, body["file"], build_table_options(body))
        roster_file = read_roster(staged_table)
        arguments = (self.course, self.teacher, roster_file.entries)
        if body["preview"]:
            matches, links = match_roster(*arguments), list[Any]()
        else:
            matches, links = apply_roster(*arguments, by_mail=body["mail"])
        ignored_rows = [entry.row_number for entry in roster_file.ignored_rows]
        report = {
            "rows": matches,
            "links": links,
            "ignored_rows": ignored_rows,
            "table": staged_table,
        }
        return self.build_response(serializers.RosterReportSerializer, report)


COURSE_PATH = "courses/<int:course_id>/"
MEMBER_PATH = f"{COURSE_PATH}members/<int:membership_id>/"

urlpatterns = [
    path("courses/", CourseList.as_view(), name="courses"),
    path(COURSE_PATH, CourseDetail.as_view(), name="course"),
    path(f"{COURSE_PATH}members/", MemberList.as_view(), name="members"),
    path(MEMBER_PATH, MemberDetail.as_view(), name="member"),
    path(f"{MEMBER_PATH}reset-link/", MemberResetLinkView.as_view(), name="member-reset-link"),
    path(f"{COURSE_PATH}welcome-links/", WelcomeLinksView.as_view(), name="welcome-links"),
    path(f"{COURSE_PATH}sections/", SectionList.as_view(), name="sections"),
    path(f"{COURSE_PATH}sections/<int:section_id>/", SectionDetail.as_view(), name="section"),
    path(f"{COURSE_PATH}join-link/", JoinLinkView.as_view(), name="join-link"),
    path(f"{COURSE_PATH}roster/", RosterView.as_view(), name="roster"),
    path("join/<str:token>/", CourseJoinView.as_view(), name="join"),
]
