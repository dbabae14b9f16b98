from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    """A user account. `email` is optional, not unique, and never used for identification."""

    first_name = None  # type: ignore[assignment]
    last_name = None  # type: ignore[assignment]
    name = models.CharField(max_length=200, blank=True, help_text="As teachers will see it.")
    recovery_email = models.EmailField(
        blank=True,
        editable=False,
        help_text="Where a forgotten password's link goes. Only the person themselves sets it.",
    )
    can_teach = models.BooleanField("can make courses", default=False)
    awaits_password = models.BooleanField(
        default=False, editable=False, help_text="Made from a roster, and not yet claimed."
    )

    REQUIRED_FIELDS = []

    launched_assignment_id: int | None = None
    """Request-scoped: the assignment of a student's LTI launch."""
    only_course_id: int | None = None
    """Request-scoped: the only course that a cookieless LTI session can access."""

    def __str__(self) -> str:
        return self.name or self.username

    @property
    def label_with_username(self) -> str:
        return f"{self.name} ({self.username[:32]})" if self.name else self.username

    def get_active_memberships(self) -> models.QuerySet[Any]:
        """Return the memberships that grant access: in an LMS session, only its course's."""
        memberships = self.memberships.filter(is_active=True)
        if self.only_course_id:
            return memberships.filter(course=self.only_course_id)
        return memberships

    @property
    def can_create_courses(self) -> bool:
        return self.can_teach or self.is_superuser

    def get_full_name(self) -> str:
        return str(self)

    def get_short_name(self) -> str:
        return str(self)


class OneTimeLink(models.Model):
    """A single-use secret URL. Only a digest of its code is stored."""

    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(editable=False)

    path = ""
    """The URL path. Not stored, so it is set only on a newly created instance."""
    mailed = False

    class Meta:
        abstract = True


class Invitation(OneTimeLink):
    """A one-time link that creates a teacher account."""

    name = models.CharField(max_length=200, help_text="Who it is for.")
    email = models.EmailField(blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Invitation for {self.name}"


class ResetLink(OneTimeLink):
    """A one-time link that sets the password of `user`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="reset_links")
    issuer = models.ForeignKey(
        User,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="Empty if the person asked for it by mail.",
    )

    def __str__(self) -> str:
        return f"Reset link for {self.user}"


class Role(models.TextChoices):
    TEACHER = "teacher"
    STUDENT = "student"
