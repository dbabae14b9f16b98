"""LTI models. Every platform-issued id is scoped by its registration."""

import uuid
from typing import ClassVar

from django.conf import settings
from django.db import models
from django.utils import timezone

from grading.assignments.models import Assignment
from grading.courses.models import Course
from grading.jobs.outbox.http_client import get_origin
from grading.jobs.outbox.models import IS_UNFINISHED, Destination, OutboxJob, validate_address
from grading.lti.vendors import VENDORS, Product, Vendor

MAX_ID_LENGTH = 255
MAX_URL_LENGTH = 2000
UNCHECKED_GRADE = "whatever was entered"
"""The value of `GradeSyncState.edit` before the first post, if results can't be read."""


def validate_addresses(value: str) -> None:
    for url in value.split():
        validate_address(url)


def _build_url_field(label: str) -> models.CharField[str, str]:
    return models.CharField(label, max_length=MAX_URL_LENGTH, validators=[validate_address])


class Registration(Destination):
    """One school's platform. Schools that share a client id each get a row under one `parent`."""

    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, editable=False, related_name="tenants"
    )
    tenant_deployments = models.TextField(
        editable=False,
        default="",
        help_text="See `tenants`. The deployment ids whose people and courses this row holds.",
    )
    product = models.CharField(max_length=20, choices=Product)
    issuer = models.CharField(max_length=MAX_ID_LENGTH, help_text="Also called the platform ID.")
    client_id = models.CharField("client ID", max_length=MAX_ID_LENGTH)
    auth_url = _build_url_field("authentication URL")
    token_url = _build_url_field("access token URL")
    keys_url = _build_url_field("public key set URL")
    audience = models.CharField(
        "token audience",
        max_length=MAX_URL_LENGTH,
        blank=True,
        help_text="Leave it empty for the product's usual one.",
    )
    sites = models.TextField(
        "LMS addresses",
        blank=True,
        validators=[validate_addresses],
        help_text="Where people open the LMS, one a line, unless that is the issuer. "
        "Only these may frame Traitmark.",
    )
    deployments = models.TextField(
        "deployment IDs", blank=True, help_text="One a line. Left empty, the first launch sets it."
    )
    accepts_new_deployments = models.BooleanField(
        default=False, help_text="For an LMS where teachers install the tool course by course."
    )
    keys = models.JSONField(default=list, editable=False)
    keys_fetched_at = models.DateTimeField(null=True, editable=False)
    keys_missed_at = models.DateTimeField(null=True, editable=False)

    class Meta(Destination.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["issuer", "client_id"],
                condition=models.Q(parent=None),
                name="one_registration",
            )
        ]

    @property
    def vendor(self) -> Vendor:
        return VENDORS[self.product]

    @property
    def origins(self) -> set[str]:
        """The origins that may frame this registration's launches."""
        return {get_origin(url) for url in (self.issuer, self.auth_url, *self.sites.split())} - {""}

    @property
    def deployment_ids(self) -> list[str]:
        return [line.strip() for line in self.deployments.splitlines() if line.strip()]

    @property
    def platform_name(self) -> str:
        """The platform's name as displayed to teachers."""
        return "the LMS" if self.product == Product.OTHER else Product(self.product).label


class ToolKey(models.Model):
    """A signing key pair of the tool. It is published before it signs, and for a day afterward."""

    kid = models.UUIDField(default=uuid.uuid4, unique=True)
    private_pem = models.TextField()
    signs_from = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.kid)


class AccessToken(models.Model):
    registration = models.ForeignKey(Registration, models.CASCADE, related_name="tokens")
    scope = models.CharField(max_length=200)
    value = models.TextField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["registration", "scope"], name="one_token_a_scope")
        ]

    def __str__(self) -> str:
        return f"Access token {self.pk}"


class RegistrationToken(models.Model):
    """The single-use token in a Dynamic Registration URL."""

    digest = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    allow_private = models.BooleanField(default=False)
    expires_at = models.DateTimeField()
    used = models.BooleanField(default=False)

    class Meta:
        db_table = "lti_invitation"

    def __str__(self) -> str:
        return self.name


class OidcLoginState(models.Model):
    """The state and nonce of a pending OIDC login. The launch deletes it."""

    registration = models.ForeignKey(Registration, models.CASCADE)
    state = models.CharField(max_length=64, unique=True)
    nonce = models.CharField(max_length=64)
    digest = models.CharField(max_length=64, help_text="Digest of the browser's secret.")
    storage_target = models.CharField(
        max_length=MAX_ID_LENGTH,
        blank=True,
        help_text="Set if the LMS holds that secret for the browser.",
    )
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "lti_handshake"

    def __str__(self) -> str:
        return f"OIDC login state {self.pk}"


class LaunchLogEntry(models.Model):
    """An entry in the launch log on the admin's setup page."""

    created_at = models.DateTimeField(default=timezone.now)
    registration = models.ForeignKey(Registration, models.CASCADE, null=True)
    deployment_id = models.CharField(max_length=MAX_ID_LENGTH, blank=True)
    code = models.CharField(max_length=30, blank=True, help_text="Why it was refused, if it was.")
    summary = models.TextField()

    class Meta:
        db_table = "lti_launch"

    def __str__(self) -> str:
        return f"Launch {self.pk}"


class LaunchSession(models.Model):
    """The session of one launch. Its token is in the URL prefix of each of its pages."""

    registration = models.ForeignKey(Registration, models.CASCADE)
    digest = models.CharField(max_length=64, unique=True)
    session_key = models.CharField(max_length=40)
    account_id = models.BigIntegerField(
        default=0, db_index=True, help_text="The launching user's ID, also during a preview."
    )
    browser_digest = models.CharField(
        max_length=64, blank=True, db_index=True, help_text="Groups a browser's sessions."
    )
    assignment_id = models.BigIntegerField(
        null=True, help_text="The assignment that a student launched."
    )
    course_id = models.BigIntegerField(null=True, help_text="Its only course, if cookieless.")
    is_linking_only = models.BooleanField(
        default=False, help_text="A teacher's cookieless session."
    )
    last_seen_at = models.DateTimeField(null=True)
    cookie_digest = models.CharField(max_length=64, blank=True)
    agent_digest = models.CharField(max_length=64)
    origins = models.JSONField(default=list, help_text="The platform's origins, from the launch.")
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "lti_visit"

    def __str__(self) -> str:
        return f"Launch session {self.pk}"


class Identity(models.Model):
    registration = models.ForeignKey(Registration, models.CASCADE, related_name="identities")
    subject = models.CharField(max_length=MAX_ID_LENGTH)
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="lti_identity"
    )
    is_preview = models.BooleanField(
        default=False, help_text="A teacher's own test student, whom the LMS doesn't know."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["registration", "subject"], name="one_lti_identity")
        ]

    def __str__(self) -> str:
        return f"Identity {self.pk}"


class Context(models.Model):
    """An LTI context, and the course that it maps to."""

    registration = models.ForeignKey(Registration, models.CASCADE, related_name="contexts")
    lms_id = models.CharField(max_length=MAX_ID_LENGTH)
    course = models.OneToOneField(Course, models.CASCADE, related_name="lti_context")
    roster_url = models.CharField(max_length=MAX_URL_LENGTH, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["registration", "lms_id"], name="one_lti_context")
        ]

    def __str__(self) -> str:
        return f"Context {self.pk}"


class ContextMembership(models.Model):
    """A user who has launched in a context. A launch's role takes precedence over the roster's."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="seats")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    launched_at = models.DateTimeField()
    may_be_unlisted = models.BooleanField(
        help_text="An LMS's admins and test students launch, but are on no roster."
    )
    is_listed_as_student = models.BooleanField(default=False, help_text="In the last roster.")
    is_previewing = models.BooleanField(
        default=False, help_text="A teacher whose last launch said that they are a student."
    )

    class Meta:
        db_table = "lti_seat"
        constraints = [models.UniqueConstraint(fields=["context", "user"], name="one_lti_seat")]

    def __str__(self) -> str:
        return f"Context membership {self.pk}"


class DeepLinkSelection(models.Model):
    """An assignment selected by Deep Linking. The platform keeps `key`, also in course copies."""

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="+")
    claimed = models.BooleanField(default=False, help_text="Later links with its key are copies.")

    class Meta:
        db_table = "lti_pick"

    def __str__(self) -> str:
        return f"Deep link selection {self.pk}"


class ResourceLink(models.Model):
    """An LTI resource link, with its assignment and line item."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="links")
    lms_id = models.CharField(max_length=MAX_ID_LENGTH)
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="lti_links")
    key = models.UUIDField(null=True, help_text="The `DeepLinkSelection.key` of its launch.")
    title = models.CharField(max_length=200, blank=True, default="")
    is_deleted = models.BooleanField(
        default=False, help_text="Deleted on the platform, and replaced."
    )
    allows_unchecked_posts = models.BooleanField(
        default=False, help_text="A teacher's answer, where the LMS's grades can't be read."
    )
    scopes = models.JSONField(default=list)
    line_items_url = models.CharField(max_length=MAX_URL_LENGTH, blank=True)
    line_item_url = models.CharField(max_length=MAX_URL_LENGTH, blank=True)
    searching_until = models.DateTimeField(
        default=timezone.now, help_text="One worker at a time finds or makes its line item."
    )

    class Meta:
        db_table = "lti_link"
        constraints = [models.UniqueConstraint(fields=["context", "lms_id"], name="one_lti_link")]

    def __str__(self) -> str:
        return f"Link {self.pk}"


class GradeSyncState(models.Model):
    """The last score posted for one student and line item, and the result that was read back."""

    link = models.ForeignKey(ResourceLink, models.CASCADE, related_name="cells")
    student = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    job = models.ForeignKey("GradeSyncJob", models.SET_NULL, null=True, related_name="+")
    version = models.PositiveIntegerField(default=0, help_text="Rises with each change to send.")

    posted = models.JSONField(null=True, help_text="The last grade or withdrawal that arrived.")
    shown = models.FloatField(null=True, help_text="The result after that post, as a fraction.")
    preserved = models.JSONField(
        null=True, help_text="The grade that Canvas keeps while a new attempt empties its result."
    )
    in_doubt = models.JSONField(null=True, help_text="A score whose delivery is unconfirmed.")
    announced = models.PositiveIntegerField(default=0, help_text="The last attempt reported.")
    stamp = models.DateTimeField(null=True, help_text="The timestamp of the last score.")

    edit = models.CharField(max_length=100, blank=True, help_text="The conflicting platform grade.")
    withheld = models.JSONField(null=True, help_text="The post that would replace it.")
    overrule = models.BooleanField(null=True, help_text="A teacher's answer on replacing it.")

    class Meta:
        db_table = "lti_cell"
        constraints = [models.UniqueConstraint(fields=["link", "student"], name="one_lti_cell")]

    def __str__(self) -> str:
        return f"Grade sync state {self.pk}"


class GradeSyncJob(OutboxJob):
    """A job that syncs one `GradeSyncState`. It stores no grade, so none is posted out of order."""

    handler = "grading.lti.ags.grade_sync.sync_grade"
    attempt_handler = "grading.lti.ags.services.requeue_job_if_changed"
    destination_lookup = "cell__link__context__registration"

    cell = models.ForeignKey(GradeSyncState, models.CASCADE, related_name="jobs")

    class Meta(OutboxJob.Meta):
        db_table = "lti_gradepost"
        constraints = [
            models.UniqueConstraint(
                fields=["cell"], condition=IS_UNFINISHED, name="one_post_a_cell"
            )
        ]


class RosterSyncJob(OutboxJob):
    destination_lookup = "context__registration"
    handler = "grading.lti.nrps.process_roster_job"
    max_attempts: ClassVar[int] = 8

    context = models.ForeignKey(Context, models.CASCADE, related_name="syncs")

    class Meta(OutboxJob.Meta):
        db_table = "lti_rostersync"
        constraints = [
            models.UniqueConstraint(
                fields=["context"], condition=IS_UNFINISHED, name="one_roster_sync"
            )
        ]
