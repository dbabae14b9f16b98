import uuid
from datetime import timedelta
from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timeuntil

from grading.assignments.model_ids import is_derived
from grading.assignments.models import Rubric
from grading.core.models import AppendOnlyModel
from grading.core.timezones import format_local_datetime
from grading.courses.models import Course
from grading.jobs.models import Job
from grading.reviews.models import Review
from grading.training.comparison import ModelComparison
from scorer.bundles import BUNDLED_TERMS, Manifest


def bundle_path(version: ModelVersion, filename: str) -> str:
    return f"bundles/{uuid.uuid4().hex}.zip"


class ModelVersion(models.Model):
    """One model for one rubric. It is active if `Rubric.bundle` names it."""

    class Origin(models.TextChoices):
        BUNDLED = "bundled", "Comes with Traitmark"
        TRAINED = "trained", "Trained here"
        UPLOADED = "uploaded", "Uploaded"

    rubric = models.ForeignKey(Rubric, models.PROTECT, related_name="versions")
    bundle = models.CharField(
        max_length=100, unique=True, help_text="See `grading.assignments.model_ids`."
    )
    version = models.CharField(max_length=64, help_text="The hash that its results name.")
    origin = models.CharField(max_length=10, choices=Origin)
    file = models.FileField(upload_to=bundle_path, blank=True, help_text="None if it is bundled.")
    manifest = models.TextField(help_text="JSON, as text: PostgreSQL would reorder its keys.")
    created_at = models.DateTimeField("added", auto_now_add=True)

    class Meta:
        verbose_name = "model"
        ordering = ["-pk"]
        permissions = [("promote_modelversion", "Can promote and roll back models")]

    def __str__(self) -> str:
        return f"{self.rubric}: {self.display_name}"

    def get_absolute_url(self) -> str:
        return reverse("admin:training_modelversion_change", args=[self.pk])

    @property
    def display_name(self) -> str:
        """The origin and date, such as "the model trained on 8 Jan 2027, 14:30 UTC"."""
        if self.origin == self.Origin.BUNDLED:
            return "the model that comes with Traitmark"
        return f"the model {self.origin} on {format_local_datetime(self.created_at)}"

    @cached_property
    def parsed_manifest(self) -> Manifest:
        return Manifest.model_validate_json(self.manifest)

    @property
    def recipe_label(self) -> str:
        """The purpose of the recipe that trained this model, or its name if that is unknown."""
        name = str(self.parsed_manifest.recipe.get("name", ""))
        if name == "frozen":
            return "General-purpose scoring"
        recipe_choice = (
            Run.Recipe.LSTM if self.parsed_manifest.recipe.get("kind") == "lstm" else name
        )
        return str(Run.Recipe(recipe_choice).label) if recipe_choice in Run.Recipe.values else name

    @property
    def license_terms(self) -> str:
        """The license terms.

        A derived model inherits `BUNDLED_TERMS`, whatever its manifest says.
        """
        inherited_terms = BUNDLED_TERMS if is_derived(self.bundle) else ""
        declared_terms = self.parsed_manifest.terms.replace(inherited_terms, "")
        return f"{inherited_terms} {declared_terms}".strip() or "Its bundle states no terms."

    @property
    def is_active(self) -> bool:
        return self.rubric.has_model and self.rubric.bundle == self.bundle


class ActiveModel(Rubric):
    """A proxy of `Rubric` for the admin's training pages."""

    class Meta:
        proxy = True
        default_permissions = ["view"]


class TrainingDataDigest(models.Model):
    """Digests of the essays and students in a version's training set. Bundles omit them."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, primary_key=True)
    digests = models.BinaryField()

    class Meta:
        db_table = "training_learnt"

    def __str__(self) -> str:
        return f"Training data digests of version {self.pk}"


class Promotion(AppendOnlyModel):
    """A change of a rubric's active model. With `undoes`, it is a rollback."""

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="promotions")
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="promotions")
    replaced = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    undoes = models.OneToOneField("self", models.CASCADE, null=True, related_name="rollback")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    concerns = models.JSONField(default=list, help_text="What stood against it at the time.")
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{'Rollback' if self.undoes_id else 'Promotion'} {self.pk}"


class Exclusion(models.Model):
    """A course or a student whose work is excluded from all training."""

    course = models.OneToOneField(
        Course, models.CASCADE, null=True, blank=True, related_name="training_exclusion"
    )
    student = models.OneToOneField(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="training_exclusion",
    )
    created_at = models.DateTimeField("since", auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(course=None) ^ models.Q(student=None),
                name="one_thing_excluded",
                violation_error_message="Choose either a course or a student.",
            )
        ]

    def __str__(self) -> str:
        return str(self.course or self.student)


class Table(models.Model):
    """An uploaded table of labeled essays. Only the columns that training uses are stored."""

    name = models.CharField(max_length=255)
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="tables")
    scales = models.JSONField(help_text="The rubric's scales when the scores were checked.")
    student_column = models.CharField(max_length=255, blank=True)
    group_columns = models.JSONField(default=list)
    essays = models.PositiveIntegerField(help_text="The rows that have no problem.")
    scores = models.JSONField(help_text="For each trait, a summary of its scores.")
    problems = models.JSONField(default=list, help_text="The first rows that have one, and what.")
    problem_count = models.PositiveIntegerField("rows with a problem", default=0)
    is_ready = models.BooleanField(
        "ready", help_text="It has no problems, or the admin has chosen to leave those rows out."
    )
    created_at = models.DateTimeField("uploaded", auto_now_add=True)
    source = models.OneToOneField(
        "courses.StagedTable",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The uploaded file, while it can be re-read.",
    )

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:training_table_change", args=[self.pk])


class TableRow(models.Model):
    table = models.ForeignKey(Table, models.CASCADE, related_name="rows")
    number = models.PositiveIntegerField(help_text="As a spreadsheet shows it.")
    text = models.TextField()
    digest = models.BigIntegerField(db_index=True, help_text="Of the text's words.")
    prompt = models.TextField(blank=True)
    writer = models.TextField(blank=True, help_text="What the student column says.")
    student = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="The person whom that names, if there is one.",
    )
    scores = models.JSONField(help_text="By trait name.")
    groups = models.JSONField(help_text="By column.")

    def __str__(self) -> str:
        return f"Row {self.number}"


class Run(Job):
    """Trains a candidate, unless it is given one, and compares it with the active model."""

    class Recipe(models.TextChoices):
        FIT = "fit", "Quick fit"
        ADAPTERS = "adapters", "Fine-tune for large data sets"
        PAPER = "paper", "Full fine-tune on a GPU"
        LSTM = "lstm", "LSTM research baseline (less accurate)"

    queue = "training"
    task = "traitmark.train"
    max_attempts = 5

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="runs")
    recipe = models.CharField(max_length=10, choices=Recipe, blank=True)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    kinds = models.JSONField(default=list, help_text="The kinds of review to use, if any.")
    courses = models.JSONField(default=list, help_text="Their ids. Empty for all courses.")
    since = models.DateField(null=True, blank=True)
    until = models.DateField(null=True, blank=True)
    tables = models.ManyToManyField(Table, blank=True, related_name="runs")

    cancelled = models.BooleanField(default=False)
    stage = models.CharField(max_length=100, blank=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    seconds_left = models.FloatField(null=True, help_text="In this stage.")
    curves = models.JSONField(default=list, help_text="Each epoch's stage, step and losses.")
    log = models.TextField(blank=True)
    checkpoints = models.JSONField(default=dict, help_text="By file name: its name in storage.")

    candidate = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="runs")
    baseline = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    comparison = models.JSONField(null=True, help_text="See `parsed_comparison`.")

    class Meta(Job.Meta):
        verbose_name = "training run"
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("admin:training_run_change", args=[self.pk])

    def filter_claimed(self) -> models.QuerySet[Run]:
        """Return a queryset of this run, which is empty once the lease `self.token` is lost."""
        return Run.objects.filter(pk=self.pk, state=self.State.RUNNING, token=self.token)

    @property
    def has_ended(self) -> bool:
        return self.state in (self.State.DONE, self.State.FAILED)

    @property
    def has_finished(self) -> bool:
        return self.state == self.State.DONE and not self.cancelled

    @cached_property
    def parsed_comparison(self) -> ModelComparison | None:
        return self.comparison and ModelComparison.model_validate(self.comparison)

    @property
    def remaining_time_text(self) -> str:
        """The stage's estimated remaining time, or an empty string until a step has been timed."""
        if self.seconds_left is None:
            return ""
        if self.seconds_left < 60:
            return "Under a minute"
        now = timezone.now()
        return f"About {timeuntil(now + timedelta(seconds=self.seconds_left), now)}"

    @property
    def status(self) -> str:
        if self.cancelled:
            return "Cancelled"
        return {"queued": "Waiting", "done": "Finished"}.get(self.state, self.state.capitalize())


class RunExample(models.Model):
    """A reference to an essay that an unfinished run uses. It holds no text to erase."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="examples")
    review = models.ForeignKey(Review, models.CASCADE, null=True, related_name="+")
    row = models.ForeignKey(TableRow, models.CASCADE, null=True, related_name="+")
    held_out = models.BooleanField()

    class Meta:
        db_table = "training_example"

    def __str__(self) -> str:
        return f"Example {self.pk}"
