import re
from collections.abc import Mapping
from functools import cached_property
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from grading.assignments.model_ids import get_usable_model_id
from grading.core.timezones import default_zone, validate_zone
from grading.courses.models import Course
from scorer import rubrics
from scorer.results import MAX_WORDS

DEFAULT_POINTS = 100
MAX_ATTEMPTS = 100
_PERCENT_VALIDATORS = [MinValueValidator(1), MaxValueValidator(100)]
_WORD_COUNT_VALIDATORS = [MinValueValidator(1), MaxValueValidator(MAX_WORDS)]


class Rubric(models.Model):
    """A bundled rubric (`owner` is null) or a teacher's custom rubric."""

    name = models.CharField(max_length=100, unique=True)
    definition = models.JSONField(help_text="The criteria and their scales, as in a rubric file.")
    bundle = models.CharField(
        max_length=100, blank=True, help_text="The model that scores it, if there is one."
    )
    summary = models.TextField(blank=True, help_text="How well that model agrees with raters.")
    terms = models.TextField(blank=True, help_text="What that model may be used for.")
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="rubrics"
    )
    retired = models.BooleanField(
        default=False, help_text="Kept for the assignments that use it, and offered to no others."
    )
    first = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="The earliest of the rubrics that this one is a revision of.",
    )

    _weighted_spec_cache: tuple[dict[str, float], rubrics.Rubric] | None = None

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.spec.label

    def get_absolute_url(self) -> str:
        return reverse("assignments:rubric", args=[self.pk])

    @cached_property
    def spec(self) -> rubrics.Rubric:
        return rubrics.parse_rubric(self.definition)

    def get_weighted_spec(self, weights: Mapping[str, float]) -> rubrics.Rubric:
        """Return `spec` with `weights` applied.

        The last result is cached, since every grade in a class needs it.
        """
        if not weights:
            return self.spec
        if self._weighted_spec_cache is None or self._weighted_spec_cache[0] != weights:
            traits = [
                trait.model_copy(update={"weight": weights.get(trait.name, trait.weight)})
                for trait in self.spec.traits
            ]
            self._weighted_spec_cache = (
                dict(weights),
                self.spec.model_copy(update={"traits": traits}),
            )
        return self._weighted_spec_cache[1]

    @property
    def scales(self) -> dict[str, tuple[float, ...]]:
        """The `(min, max, step)` of each trait, by name."""
        return {trait.name: (trait.min, trait.max, trait.step) for trait in self.spec.traits}

    @property
    def has_model(self) -> bool:
        return bool(get_usable_model_id(self.bundle))

    @property
    def is_fit_for_grading(self) -> bool:
        """False if the active model's summary says that it is only for research."""
        return not (self.has_model and "not fit for grading" in self.summary)

    @property
    def plain_summary(self) -> str:
        """`summary` without the name of the agreement metric, for teachers' pages."""
        summary = re.sub(r" \(QWK [^)]*\)", "", self.summary)
        return re.sub(r"QWK (-?\d\.\d+)", r"\1 out of 1", summary).replace("a trait", "a criterion")

    @property
    def trait_labels(self) -> str:
        return ", ".join(trait.label for trait in self.spec.traits)

    @property
    def has_bands(self) -> bool:
        """Whether the overall score is an IELTS band, which is also the grade."""
        return self.definition["name"] == "ielts"


class Assignment(models.Model):
    class Feedback(models.TextChoices):
        AFTER_REVIEW = "after_review", "After review: students see only what you release"
        INSTANT = "instant", "Instant practice: students see automatic feedback, never as a grade"

    class Grading(models.TextChoices):
        POINTS = "points", "Points"
        COMPLETE = "complete", "Complete or incomplete"

    class Conversion(models.TextChoices):
        TOTAL = "total", "By their share of the rubric's total: 23 of 25 earns 92%"
        TABLE = "table", "By a grade table, from the overall score"

    class LatePolicy(models.TextChoices):
        ACCEPT = "accept", "Accept it, marked as late"
        PENALISE = "penalise", "Accept it, and take points off"
        REFUSE = "refuse", "Don't accept it"

    class Counts(models.TextChoices):
        LATEST = "latest", "The latest one released"
        HIGHEST = "highest", "The highest one released"

    course = models.ForeignKey(Course, models.CASCADE, related_name="assignments")
    title = models.CharField(max_length=200)
    prompt = models.TextField(
        max_length=10_000,
        blank=True,
        help_text="What students write about. The scoring model reads it too.",
    )
    source = models.TextField(
        "source passage",
        max_length=50_000,
        blank=True,
        help_text="A text that students read and write about.",
    )
    reference = models.TextField(
        "model answer", max_length=50_000, blank=True, help_text="Students never see it."
    )
    rubric = models.ForeignKey(Rubric, models.PROTECT, related_name="assignments")
    kept_bundle = models.CharField(  # noqa: DJ001  An empty string means no model.
        max_length=100,
        null=True,
        editable=False,
        help_text="The model that its first essays got, if the rubric has had another since.",
    )
    feedback = models.CharField(max_length=20, choices=Feedback, default=Feedback.AFTER_REVIEW)

    weights = models.JSONField(
        default=dict, blank=True, help_text="By criterion name. One left out keeps the rubric's."
    )
    grading = models.CharField(max_length=10, choices=Grading, default=Grading.POINTS)
    points = models.FloatField(
        default=DEFAULT_POINTS, validators=[MinValueValidator(0.01), MaxValueValidator(10_000)]
    )
    conversion = models.CharField(
        max_length=10,
        choices=Conversion,
        blank=True,
        default="",
        help_text="How scores become points. Empty: see `effective_conversion`.",
    )
    grade_table = models.JSONField(
        default=list, blank=True, help_text="Rows of score, percent and label. Empty: the default."
    )
    pass_score = models.FloatField(
        "complete from",
        null=True,
        blank=True,
        help_text="The lowest overall score that is complete.",
    )

    time_zone = models.CharField(max_length=64, default=default_zone, validators=[validate_zone])
    due_at = models.DateTimeField("due", null=True, blank=True)
    lock_at = models.DateTimeField(
        "cut-off date", null=True, blank=True, help_text="No work is accepted after this. Optional."
    )
    late_policy = models.CharField(
        "late work", max_length=10, choices=LatePolicy, default=LatePolicy.ACCEPT
    )
    late_percent = models.PositiveSmallIntegerField(
        "percent off a day", default=10, validators=_PERCENT_VALIDATORS
    )
    late_limit = models.PositiveSmallIntegerField(
        "maximum percent off", default=50, validators=_PERCENT_VALIDATORS
    )
    lms_applies_late_penalty = models.BooleanField(
        "the LMS applies the late penalty",
        default=False,
        help_text="Traitmark then takes nothing off, so that nobody is penalised twice.",
    )

    max_attempts = models.PositiveSmallIntegerField(
        "attempts allowed",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_ATTEMPTS)],
        help_text="Leave it empty for no limit.",
    )
    counts = models.CharField(
        "the attempt that counts", max_length=10, choices=Counts, default=Counts.LATEST
    )
    min_words = models.PositiveIntegerField(
        "minimum words", null=True, blank=True, validators=_WORD_COUNT_VALIDATORS
    )
    max_words = models.PositiveIntegerField(
        "maximum words", null=True, blank=True, validators=_WORD_COUNT_VALIDATORS
    )
    spellcheck = models.BooleanField("allow spellcheck and autocorrect in the editor", default=True)
    anonymous = models.BooleanField(
        "mark anonymously", default=False, help_text="Teachers see no name until they release."
    )

    is_open = models.BooleanField("open for submissions", default=True)
    archived = models.BooleanField(
        default=False, help_text="It takes no more work. Students keep their feedback."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    role: str
    """The requesting user's role, annotated by the selectors."""

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("submissions:write", args=[self.course_id, self.pk])

    @property
    def spec(self) -> rubrics.Rubric:
        """The rubric specification with this assignment's `weights` applied."""
        return self.rubric.get_weighted_spec(self.weights)

    @property
    def effective_conversion(self) -> str:
        """`conversion` if set, else `TABLE` for a bundled rubric or an edited grade table, else
        `TOTAL`.
        """
        uses_table = self.grade_table or self.rubric.owner_id is None
        return self.conversion or (self.Conversion.TABLE if uses_table else self.Conversion.TOTAL)

    @property
    def is_graded_by_total(self) -> bool:
        is_points = self.grading == self.Grading.POINTS
        return is_points and self.effective_conversion == self.Conversion.TOTAL

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def bundle(self) -> str:
        """The id of the scoring model.

        `kept_bundle` pins it, so a promotion doesn't change it mid-class.
        """
        return get_usable_model_id(
            self.rubric.bundle if self.kept_bundle is None else self.kept_bundle
        )

    @property
    def has_model(self) -> bool:
        return bool(self.bundle)

    @property
    def has_newer_model(self) -> bool:
        """Whether the rubric's active model differs from the pinned one."""
        return self.bundle != get_usable_model_id(self.rubric.bundle)

    @property
    def gives_practice_feedback(self) -> bool:
        return self.feedback == self.Feedback.INSTANT


class Extension(models.Model):
    """A later due date or extra attempts for one student. It never reduces either."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="extensions")
    student = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="extensions")
    due_at = models.DateTimeField("new due date", null=True, blank=True)
    extra_attempts = models.PositiveSmallIntegerField(
        default=0, validators=[MaxValueValidator(MAX_ATTEMPTS)]
    )

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["assignment", "student"], name="one_extension")
        ]

    def __str__(self) -> str:
        return f"Extension {self.pk}"


class LmsDates(models.Model):
    """One student's latest dates from the LMS, which override the assignment's."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="lms_dates")
    student = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="lms_dates")
    due_at = models.DateTimeField(null=True)
    lock_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = verbose_name_plural = "LMS dates"
        constraints = [
            models.UniqueConstraint(fields=["assignment", "student"], name="one_set_of_lms_dates")
        ]

    def __str__(self) -> str:
        return f"LMS dates {self.pk}"
