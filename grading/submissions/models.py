import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property
from statistics import fmean
from typing import Any, Self

from django.apps import apps
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.crypto import salted_hmac

from grading.accounts.models import Role, User
from grading.assignments.deadlines import SubmissionPolicy, get_submission_policy
from grading.assignments.models import Assignment
from grading.core.models import AppendOnlyModel
from grading.courses.selectors import filter_by_membership
from grading.jobs.models import Job
from grading.submissions import pending_files
from scorer.results import Essay
from scorer.rubrics import Rubric

MAX_MESSAGE_LENGTH = 2_000
MUTABLE_FIELDS = frozenset({"job", "result", "review", "release", "resemblance"})


class SubmissionStatus(models.TextChoices):
    QUEUED = "queued", "Queued"
    SCORING = "scoring", "Being scored"
    SCORED = "scored", "To review"
    FAILED = "failed", "Not scored"
    RELEASED = "released", "Released"


STATUS_EXPRESSION = models.Case(
    models.When(release__isnull=False, then=models.Value(SubmissionStatus.RELEASED.value)),
    models.When(job__state=Job.State.QUEUED, then=models.Value(SubmissionStatus.QUEUED.value)),
    models.When(job__state=Job.State.RUNNING, then=models.Value(SubmissionStatus.SCORING.value)),
    models.When(job__state=Job.State.FAILED, then=models.Value(SubmissionStatus.FAILED.value)),
    default=models.Value(SubmissionStatus.SCORED.value),
    output_field=models.CharField(),
)
"""Derives a submission's status from its job and release, so that it is never stale."""

IS_FLAGGED_EXPRESSION = models.Case(
    models.When(models.Q(result__flagged=True) | models.Q(resemblance__isnull=False), then=True),
    default=False,
    output_field=models.BooleanField(),
)
"""An expression that is true if a submission has any advisory."""


def original_path(submission: Submission, filename: str) -> str:
    pending_files.record_pending_file(name := uuid.uuid4().hex)
    return f"{pending_files.DIRECTORY}/{name}"


def get_anonymous_label(assignment_id: int, student_id: int) -> str:
    # Another algorithm, such as Django's future default, would change every code.
    code = salted_hmac("anonymous marking", f"{assignment_id}.{student_id}", algorithm="sha1")
    return f"Student {code.hexdigest()[:6].upper()}"


def format_revision(result_id: int | None, review_id: int | None) -> str:
    return f"{result_id or 0}.{review_id or 0}"


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def with_status(self) -> Self:
        """Annotate `status` and `was_withdrawn`, which visibility rules read."""
        withdrawals = apps.get_model("reviews", "Withdrawal").objects
        was_withdrawn = withdrawals.filter(release__review__submission=models.OuterRef("pk"))
        return self.annotate(status=STATUS_EXPRESSION, was_withdrawn=models.Exists(was_withdrawn))

    def visible_to(self, user: User) -> Self:
        """Filter to the submissions that `user` teaches or wrote, and annotate `role`."""
        submissions: Any = filter_by_membership(self.with_status(), user, "assignment__course")
        return submissions.filter(models.Q(role=Role.TEACHER) | models.Q(student=user))


class Submission(AppendOnlyModel):
    """An essay exactly as it was submitted.

    Only `MUTABLE_FIELDS` change. Each references the current one of the append-only rows for this
    submission, so that list queries need a join and no subquery.
    """

    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="submissions")
    student = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="submissions"
    )
    submitted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="The teacher who submitted it for the student, if one did.",
    )
    reported_late = models.BooleanField(
        default=False, help_text="The LMS's download marked it late, without saying how late."
    )
    attempt = models.PositiveIntegerField()
    text = models.TextField()
    word_count = models.PositiveIntegerField()
    original = models.FileField(upload_to=original_path, blank=True)
    filename = models.CharField(max_length=255, blank=True)
    idempotency_key = models.CharField(max_length=255, blank=True)

    job = models.ForeignKey("ScoringJob", models.SET_NULL, null=True, related_name="+")
    result = models.ForeignKey("Result", models.SET_NULL, null=True, related_name="+")
    review = models.ForeignKey("reviews.Review", models.SET_NULL, null=True, related_name="+")
    release = models.ForeignKey("reviews.Release", models.SET_NULL, null=True, related_name="+")
    resemblance = models.ForeignKey("SimilarityMatch", models.SET_NULL, null=True, related_name="+")

    objects = SubmissionQuerySet.as_manager()

    role: str
    """The viewer's role, annotated by `visible_to`."""
    status: str
    """Annotated by `with_status`."""
    was_withdrawn: bool
    """Whether a release of it was ever withdrawn, annotated by `with_status`."""
    has_duplicate_name = False
    """Whether a classmate has the same name, set by `annotate_duplicate_names`."""

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["assignment", "student", "attempt"], name="one_submission_an_attempt"
            ),
            models.UniqueConstraint(
                fields=["assignment", "student", "idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_submission_a_key",
            ),
        ]

    def __str__(self) -> str:
        return f"Submission {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("submissions:detail", args=[self.assignment.course_id, self.pk])

    def set_current(self, **related_objects: models.Model | None) -> None:
        """Update the foreign keys in `related_objects`.

        Raises `TypeError` for any outside `MUTABLE_FIELDS`.
        """
        if invalid_fields := sorted(related_objects.keys() - MUTABLE_FIELDS):
            raise TypeError(
                f"Cannot update {invalid_fields} on Submission {self.pk}: "
                f"only {sorted(MUTABLE_FIELDS)} are mutable."
            )
        Submission.objects.filter(pk=self.pk).update(**related_objects)
        for name, instance in related_objects.items():
            setattr(self, name, instance)

    @property
    def parts(self) -> list[dict[str, Any]]:
        """The spans that the scorer left unscored or unmarked. Empty until it has a result."""
        return self.result.parts if self.result else []

    def to_essay(self) -> Essay:
        """Return the scorer's `Essay`, with the assignment's prompt, reference and source."""
        assignment = self.assignment
        return Essay(
            self.text, str(self.pk), assignment.prompt, assignment.reference, assignment.source
        )

    def _is_reported_late(self, due_at: datetime | None) -> bool:
        """Return `reported_late`, unless it was imported by `due_at`, as after an extension."""
        return self.reported_late and not (due_at and self.created_at <= due_at)

    def get_effective_submitted_at(self, due_at: datetime | None) -> datetime:
        """Return the time used for lateness, capped at `due_at` if a teacher submitted it."""
        if due_at and self._is_reported_late(due_at):
            return due_at + timedelta(minutes=1)
        return min(self.created_at, due_at) if self.submitted_by_id and due_at else self.created_at

    @cached_property
    def policy(self) -> SubmissionPolicy:
        return get_submission_policy(self.assignment, self.student)

    def is_late(self, policy: SubmissionPolicy) -> bool:
        return self._is_reported_late(policy.due_at) or policy.is_late(
            self.get_effective_submitted_at(policy.due_at)
        )

    def count_late_days(self, policy: SubmissionPolicy) -> int:
        """Return the days late under `policy`. `reported_late` counts as the minimum, one day."""
        if self._is_reported_late(policy.due_at):
            return 1
        return policy.count_days_late(
            self.get_effective_submitted_at(policy.due_at), self.assignment.zone
        )

    @property
    def is_anonymous(self) -> bool:
        """Whether the student's identity is hidden from teachers."""
        return self.assignment.anonymous and self.release_id is None

    @property
    def is_blind(self) -> bool:
        """Whether the current result is masked and the submission is unreleased."""
        result = self.result
        return bool(result and result.kind == Result.Kind.MASKED and not self.release_id)

    @property
    def student_label(self) -> str:
        """The student's name for teachers, or a per-assignment pseudonym if it is anonymous."""
        if not self.is_anonymous:
            return (
                self.student.label_with_username if self.has_duplicate_name else str(self.student)
            )
        return get_anonymous_label(self.assignment_id, self.student_id)

    @property
    def is_under_minimum(self) -> bool:
        return self.word_count < (self.assignment.min_words or 0)

    @property
    def revision(self) -> str:
        """A token that changes with the current result or review, for conflict detection."""
        return format_revision(self.result_id, self.review_id)

    @property
    def status_label(self) -> str:
        return SubmissionStatus(self.status).label

    @property
    def is_pending(self) -> bool:
        return self.status in (SubmissionStatus.QUEUED, SubmissionStatus.SCORING)

    @property
    def failure(self) -> str:
        """The error message of the failed scoring job, or "" if it has not failed."""
        return self.job.error if self.job and self.job.state == Job.State.FAILED else ""


class ScoringJob(Job):
    queue = "scoring"
    task = "traitmark.score"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="jobs")


class ResultQuerySet(models.QuerySet["Result"]):
    def from_model(self) -> Self:
        return self.filter(kind=Result.Kind.MODEL)

    def filter_fitted_results(self) -> Self:
        return self.filter(kind=Result.Kind.FITTED)

    def with_scores(self) -> Self:
        return self.exclude(traits={})


class Result(AppendOnlyModel):
    """One model version's output for a submission. `traits` may be empty or partial."""

    class Kind(models.TextChoices):
        MODEL = "model"
        """The output of a scoring job."""
        FITTED = "fitted"
        """A fitted model's prediction from a `MODEL` result's vector."""
        MASKED = "masked"
        """Another result's marks and advisories without its scores, for blind marking."""

    kind = models.CharField(max_length=6, choices=Kind, default=Kind.MODEL)
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="results")
    job = models.OneToOneField(
        ScoringJob,
        models.CASCADE,
        null=True,
        related_name="result",
        help_text="None for a result that was worked out from an earlier one's vector.",
    )
    model = models.CharField(max_length=100)
    model_version = models.CharField(max_length=64)
    overall = models.FloatField(null=True)
    traits = models.JSONField(default=dict)
    marks = models.JSONField(default=list)
    parts = models.JSONField(default=list)
    advisories = models.JSONField(default=list)
    next_steps = models.JSONField(default=list)
    flagged = models.BooleanField(default=False, help_text="Whether it has advisories.")
    uncertainty = models.FloatField(
        default=0, help_text="The mean width of the traits' intervals, as a share of each scale."
    )
    vector = models.BinaryField(default=b"")
    vector_encoder = models.CharField(max_length=200, blank=True)

    objects = ResultQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Result {self.pk}"

    @property
    def is_processed(self) -> bool:
        """False only if scoring failed. A processed result may have marks and no scores."""
        return bool(self.traits or self.vector_encoder or self.kind != Result.Kind.MODEL)

    @property
    def is_fitted(self) -> bool:
        """Whether the scores come from a model fitted to a teacher's labels."""
        return self.kind == Result.Kind.FITTED

    @property
    def scores_and_comments(self) -> dict[str, dict[str, Any]]:
        """`traits` without estimates and intervals, in the format of `Review.traits`."""
        return {
            name: {"score": trait["score"], "comment": trait["comment"]}
            for name, trait in self.traits.items()
        }


def compute_uncertainty(rubric: Rubric, traits: Mapping[str, Mapping[str, Any]]) -> float:
    """Return the mean interval width as a fraction of each scale. An unscored trait counts as 1."""
    return fmean(
        (prediction["high"] - prediction["low"]) / (trait.max - trait.min)
        if (prediction := traits.get(trait.name))
        else 1
        for trait in rubric.traits
    )


class SimilaritySignature(models.Model):
    """A sample of an essay's shingle hashes, from `scorer.advisories.similarity`."""

    submission = models.OneToOneField(Submission, models.CASCADE, primary_key=True)
    data = models.BinaryField()

    class Meta:
        db_table = "submissions_signature"

    def __str__(self) -> str:
        return f"Signature {self.pk}"


class ShingleHash(models.Model):
    """One hash of a signature, indexed for the lookup of candidate duplicates."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="+")
    key = models.BigIntegerField(db_index=True, help_text="The assignment's id, then the hash.")

    class Meta:
        db_table = "submissions_phrase"

    def __str__(self) -> str:
        return f"Shingle hash {self.pk}"


class SimilarityMatch(AppendOnlyModel):
    """A record that a submission is a near-duplicate of a classmate's."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="resemblances")
    other = models.ForeignKey(Submission, models.CASCADE, related_name="+")
    share = models.FloatField(help_text="How much of the shorter one's wording is in both.")

    class Meta(AppendOnlyModel.Meta):
        db_table = "submissions_resemblance"

    def __str__(self) -> str:
        return f"Similarity match {self.pk}"


class RegradeRequest(models.Model):
    """A student's request that a teacher reconsider a released review."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="second_looks")
    release = models.ForeignKey("reviews.Release", models.CASCADE, related_name="+")
    message = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    reply = models.TextField(blank=True)
    answered_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    answered_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        db_table = "submissions_secondlook"
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Regrade request {self.pk}"

    @property
    def open(self) -> bool:
        """Whether it is unanswered and its release is still the current one."""
        return self.answered_at is None and self.release_id == self.submission.release_id


def has_open_regrade_request() -> models.Exists:
    """Return an expression that is true if a submission has an open `RegradeRequest`."""
    unanswered_requests = RegradeRequest.objects.filter(answered_at=None)
    return models.Exists(unanswered_requests.filter(release=models.OuterRef("release")))


class AbstractDraft(models.Model):
    """Unsubmitted work on an assignment, which only its student may read."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="+")
    student = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    text = models.TextField(blank=True)
    revision = models.CharField(max_length=64, help_text="New with each change.")
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(fields=["assignment", "student"], name="one_%(class)s_each")
        ]

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk}".capitalize()


class Draft(AbstractDraft):
    """The text that the editor or the API last saved."""

    is_unread_by_api = models.BooleanField(
        default=False, help_text="A page saved it, and no API client has read it since."
    )


class DraftVersion(models.Model):
    """An earlier text of a draft, which its student can restore."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="+")
    student = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    text = models.TextField()
    word_count = models.PositiveIntegerField()
    removed_length = models.PositiveIntegerField(
        help_text="How many of its characters the next text lacked. Pruning takes the lowest."
    )
    saved_at = models.DateTimeField()

    class Meta:
        ordering = ["-saved_at", "-pk"]

    def __str__(self) -> str:
        return f"Draft version {self.pk}"


class PendingUpload(AbstractDraft):
    """An uploaded file whose extracted text awaits the student's confirmation."""

    filename = models.CharField(max_length=255)
    data = models.BinaryField()

    class Meta(AbstractDraft.Meta):
        db_table = "submissions_upload"
