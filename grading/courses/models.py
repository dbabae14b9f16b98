import json
from typing import Self

from django.conf import settings
from django.db import models
from django.urls import reverse

from grading.accounts.models import Role
from grading.core.absolute_urls import get_public_path
from scorer.documents import Layout


class Course(models.Model):
    title = models.CharField(max_length=200)
    join_code = models.CharField(
        max_length=32,
        blank=True,
        db_index=True,
        editable=False,
        help_text="The secret in the join link. Empty while there is none.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    role: str
    """The requesting user's role, annotated by the selectors."""

    class Meta:
        ordering = ["title", "pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("dashboard:course", args=[self.pk])

    @property
    def is_from_lms(self) -> bool:
        return hasattr(self, "lti_context")

    @property
    def join_path(self) -> str:
        return get_public_path("courses:join", self.join_code) if self.join_code else ""


class Section(models.Model):
    """A group of a course's students, such as a period."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="sections")
    name = models.CharField(max_length=100)

    class Meta:
        ordering = ["name", "pk"]
        constraints = [models.UniqueConstraint(fields=["course", "name"], name="one_section")]

    def __str__(self) -> str:
        return self.name


class MembershipQuerySet(models.QuerySet["Membership"]):
    def filter_active_students(self) -> Self:
        return self.filter(role=Role.STUDENT, is_active=True)


class Membership(models.Model):
    course = models.ForeignKey(Course, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    section = models.ForeignKey(
        Section, models.SET_NULL, null=True, blank=True, related_name="memberships"
    )
    is_active = models.BooleanField(
        "active", default=True, help_text="Someone who has left loses access. Their work stays."
    )

    objects = MembershipQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["course", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user}, {self.role} in {self.course}"


class StagedTable(models.Model):
    """An uploaded table, kept for at most a day so that it can be parsed with other options."""

    class Purpose(models.TextChoices):
        ROSTER = "roster"
        IMPORT = "import"
        TRAINING = "training"

    purpose = models.CharField(max_length=10, choices=Purpose)
    course = models.ForeignKey(Course, models.CASCADE, null=True, related_name="+")
    name = models.TextField()
    data = models.BinaryField()
    options = models.JSONField(default=dict, help_text="The fields of `TableOptions`.")
    layout_json = models.TextField(help_text="Text, since a JSON column reorders keys.")
    error = models.TextField(blank=True, help_text="The choice that the user must still make.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.name

    @property
    def layout(self) -> Layout:
        return Layout(**json.loads(self.layout_json))
