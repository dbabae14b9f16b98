from django.conf import settings
from django.db import models

from grading.assignments.grade_calculation import Grade, extract_scores
from grading.assignments.models import Assignment
from grading.core.models import AppendOnlyModel
from grading.submissions.models import Result, Submission

MAX_COMMENT_LENGTH = 20_000
MAX_NOTE_LENGTH = 2_000
"""The length limit of a mark's message, a trait comment, a next step and a saved comment."""


class Review(AppendOnlyModel):
    """A teacher's version of the feedback, stored in full so that later results cannot alter it.

    An incomplete review lacks some traits, has no `overall`, and cannot be released.
    """

    class Kind(models.TextChoices):
        BLIND = "blind", "Marked with suggested scores hidden"
        EDITED = "edited", "Edited"
        ACCEPTED = "accepted", "Accepted after being opened"
        UNOPENED = "unopened", "Accepted without being opened"
        BULK = "bulk", "Released in bulk"

    HUMAN_KINDS = (Kind.BLIND, Kind.EDITED, Kind.ACCEPTED)
    """The kinds whose scores a teacher entered or checked. Only these are training labels."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="reviews")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="reviews")
    result = models.ForeignKey(
        Result,
        models.RESTRICT,
        null=True,
        related_name="reviews",
        help_text="The result that the review started from, or that a score mask hid from it.",
    )
    kind = models.CharField(
        max_length=10,
        choices=Kind,
        default=Kind.EDITED,
        help_text="How its scores came about. Comments and marks have no bearing on it.",
    )
    marked_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="Whose scores these are, if its author kept a colleague's.",
    )
    overall = models.FloatField(null=True)
    traits = models.JSONField(help_text="By trait name: score and comment.")
    marks = models.JSONField(default=list)
    next_steps = models.JSONField(default=list)
    comment = models.TextField(blank=True)
    own_comments = models.JSONField(
        default=dict, help_text="By trait name: the comments that a teacher wrote."
    )
    own_next_steps = models.BooleanField(default=False, help_text="A teacher wrote the next steps.")
    waive_late = models.BooleanField(default=False, help_text="No late penalty applies.")
    typed_fraction = models.FloatField(
        null=True, help_text="A grade that a teacher typed, as a fraction of the points."
    )
    dismissed_marks = models.JSONField(default=list, help_text="As last worded, to be restored.")
    dropped_wordings = models.JSONField(
        default=dict, help_text="To be restored: comments by trait name, and next steps under ''."
    )

    def __str__(self) -> str:
        return f"Review {self.pk}"

    @property
    def scores(self) -> dict[str, float]:
        return extract_scores(self.traits)

    @property
    def grader_id(self) -> int:
        return self.marked_by_id or self.author_id


class ResultViewRecord(models.Model):
    """A record that a teacher opened a submission, with the result that they viewed."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="sightings")
    teacher = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # No foreign key constraint, so that opening a submission never blocks on a refit's locks.
    result = models.ForeignKey(
        Result, models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )
    on_page = models.BooleanField(help_text="False for the API, which a program may just poll.")

    class Meta:
        db_table = "reviews_sighting"

    def __str__(self) -> str:
        return f"Result view record {self.pk}"


class BlindSample(models.Model):
    """The percentage of an assignment's submissions that are sampled for blind marking."""

    assignment = models.OneToOneField(
        Assignment, models.CASCADE, primary_key=True, related_name="+"
    )
    percent = models.PositiveSmallIntegerField()

    def __str__(self) -> str:
        return f"Blind sample {self.pk}"


class ScoreMask(models.Model):
    """Hides a submission's scores from its teachers until it is released.

    Meanwhile `Submission.result` is a masked result without scores, so no page can show them.
    """

    submission = models.OneToOneField(
        Submission, models.CASCADE, primary_key=True, related_name="blindfold"
    )
    hidden = models.ForeignKey(Result, models.CASCADE, related_name="+")

    class Meta:
        db_table = "reviews_blindfold"

    def __str__(self) -> str:
        return f"Score mask {self.pk}"


class LabelingPriority(models.Model):
    """The rank of a submission that should be labeled first, as the most informative for a fit."""

    submission = models.OneToOneField(
        Submission, models.CASCADE, primary_key=True, related_name="pick"
    )
    place = models.PositiveIntegerField()

    class Meta:
        db_table = "reviews_pick"

    def __str__(self) -> str:
        return f"Labeling priority {self.pk}"


class Release(AppendOnlyModel):
    """The publication of one review to the student, with the grade calculated at that time.

    A settings change never alters that grade. `grade_changes` appends a release with a new one.
    """

    review = models.ForeignKey(Review, models.CASCADE, related_name="releases")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="releases")
    grade = models.JSONField(
        null=True, help_text="A `Grade`. Null if it was superseded before grades were stored."
    )
    counts = models.CharField(
        max_length=10,
        choices=Assignment.Counts,
        default=Assignment.Counts.LATEST,
        help_text="Which attempt counts, as the assignment then said.",
    )

    def __str__(self) -> str:
        return f"Release {self.pk}"

    def get_grade(self) -> Grade:
        """Return the stored grade, which every current release has."""
        return Grade(**(self.grade or {}))


class GradeCheck(models.Model):
    """Flags an assignment whose released grades differ from those under its current settings."""

    assignment = models.OneToOneField(
        Assignment, models.CASCADE, primary_key=True, related_name="grade_check"
    )
    is_from_upgrade = models.BooleanField(
        default=False, help_text="The default conversion changed from the table to the total."
    )

    def __str__(self) -> str:
        return f"Grade check {self.pk}"


class ReviewRead(models.Model):
    """The newest review by a colleague that a teacher has read, for one essay."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="review_reads")
    teacher = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    review = models.ForeignKey(Review, models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "teacher"], name="one_review_read")
        ]

    def __str__(self) -> str:
        return f"Review read {self.pk}"


class Withdrawal(AppendOnlyModel):
    """A teacher's retraction of a release."""

    release = models.OneToOneField(Release, models.CASCADE, related_name="withdrawal")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="withdrawals")

    def __str__(self) -> str:
        return f"Withdrawal {self.pk}"


class GradeStatusOverride(AppendOnlyModel):
    """A teacher's excused, missing or cleared status for a student. The newest one applies."""

    class State(models.TextChoices):
        EXCUSED = "excused"
        MISSING = "missing"
        CLEARED = "cleared"

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="rulings")
    student = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="rulings")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    state = models.CharField(max_length=10, choices=State)

    class Meta(AppendOnlyModel.Meta):
        db_table = "reviews_ruling"

    def __str__(self) -> str:
        return f"Grade status override {self.pk}"


class SavedComment(models.Model):
    """A comment that a teacher saved for reuse in any of their courses."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="bank")
    text = models.TextField(max_length=MAX_NOTE_LENGTH)

    class Meta:
        db_table = "reviews_bankedcomment"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.text
