from typing import Any

from django.db import transaction
from rest_framework import serializers

from grading.accounts.api import ResetLinkSerializer
from grading.accounts.models import Role
from grading.core.absolute_urls import get_public_origin
from grading.courses import services
from grading.courses.models import Course, Membership, Section
from grading.courses.roster.matcher import RosterMatchStatus
from grading.courses.tables.serializers import TableLayoutSerializer, TableOptionsSerializer


class CourseSerializer(serializers.ModelSerializer[Course]):
    role = serializers.ChoiceField(Role.choices, read_only=True, help_text="The caller's role.")

    class Meta:
        model = Course
        fields = ["id", "title", "role"]

    def update(self, instance: Course, validated_data: dict[str, Any]) -> Course:
        instance.title = validated_data.get("title", instance.title)
        return services.save_course(instance)


class JoinLinkSerializer(serializers.Serializer[Course]):
    url = serializers.SerializerMethodField(help_text="Null while there is no link.")

    def get_url(self, course: Course) -> str | None:
        origin = get_public_origin(self.context["request"])
        return origin + course.join_path if course.join_code else None


class JoinSerializer(serializers.Serializer[Any]):
    section = serializers.CharField(required=False, help_text="A section's name.")


class SectionSerializer(serializers.ModelSerializer[Section]):
    class Meta:
        model = Section
        fields = ["id", "name"]

    def create(self, validated_data: dict[str, Any]) -> Section:
        return services.save_section(Section(**validated_data))

    def update(self, instance: Section, validated_data: dict[str, Any]) -> Section:
        instance.name = validated_data.get("name", instance.name)
        return services.save_section(instance)


class MemberSerializer(serializers.ModelSerializer[Membership]):
    username = serializers.CharField(source="user.username", read_only=True)
    name = serializers.CharField(source="user.name", required=False, max_length=200)
    awaits_password = serializers.BooleanField(source="user.awaits_password", read_only=True)
    role = serializers.ChoiceField(Role.choices, read_only=True)

    class Meta:
        model = Membership
        fields = ["id", "user", "username", "name", "role", "section", "is_active"]
        fields += ["awaits_password"]
        read_only_fields = ["user"]

    def get_fields(self) -> dict[str, Any]:
        """Limit `section` to the member's course, so other ids are treated as missing."""
        fields: dict[str, Any] = super().get_fields()
        if isinstance(self.instance, Membership):
            fields["section"].queryset = self.instance.course.sections.all()
        return fields

    @transaction.atomic
    def update(self, instance: Membership, validated_data: dict[str, Any]) -> Membership:
        new_name = validated_data.pop("user", {}).get("name", instance.user.name)
        if new_name != instance.user.name:
            services.rename_student(instance, new_name)
        for name, value in validated_data.items():
            setattr(instance, name, value)
        return services.save_membership(instance)


class ColleagueSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(max_length=150, help_text="A teacher's.")


class MailSerializer(serializers.Serializer[Any]):
    mail = serializers.BooleanField(default=False, help_text="Mail each link, if mail is set up.")


class RosterSerializer(MailSerializer, TableOptionsSerializer):
    file = serializers.FileField()
    preview = serializers.BooleanField(default=False, help_text="Only say what would happen.")


class RosterRowSerializer(serializers.Serializer[Any]):
    row = serializers.IntegerField(source="entry.row_number")
    outcome = serializers.ChoiceField(RosterMatchStatus.choices)
    name = serializers.CharField(source="entry.name")
    username = serializers.CharField(source="user.username", allow_null=True)
    section = serializers.CharField(source="entry.section")
    problem = serializers.CharField()


class LinksSerializer(serializers.Serializer[Any]):
    links = ResetLinkSerializer(many=True)


class RosterReportSerializer(LinksSerializer):
    rows = RosterRowSerializer(many=True)
    ignored_rows = serializers.ListField(
        child=serializers.IntegerField(), help_text="The numbers of label and total rows."
    )
    table = TableLayoutSerializer()
