import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import grading.core.timezones


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("courses", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Rubric",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "definition",
                    models.JSONField(help_text="The traits and their scales, as in a rubric file."),
                ),
                (
                    "bundle",
                    models.CharField(
                        blank=True,
                        help_text="The model that scores it, if there is one.",
                        max_length=100,
                    ),
                ),
                (
                    "summary",
                    models.TextField(
                        blank=True, help_text="How well that model agrees with raters."
                    ),
                ),
                (
                    "terms",
                    models.TextField(blank=True, help_text="What that model may be used for."),
                ),
                (
                    "retired",
                    models.BooleanField(
                        default=False,
                        help_text="Kept for the assignments that use it, and offered to no others.",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rubrics",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                (
                    "prompt",
                    models.TextField(
                        blank=True,
                        help_text="What students write about. The model reads it too.",
                        max_length=10000,
                    ),
                ),
                (
                    "source",
                    models.TextField(
                        blank=True,
                        help_text="A text that students read and write about.",
                        max_length=50000,
                        verbose_name="source passage",
                    ),
                ),
                (
                    "reference",
                    models.TextField(
                        blank=True,
                        help_text="Students never see it.",
                        max_length=50000,
                        verbose_name="model answer",
                    ),
                ),
                (
                    "feedback",
                    models.CharField(
                        choices=[
                            ("after_review", "After review: students see only what you release"),
                            (
                                "instant",
                                "Instant practice: students see the model's feedback, never as a grade",
                            ),
                        ],
                        default="after_review",
                        max_length=20,
                    ),
                ),
                (
                    "weights",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="By trait name. One left out keeps the rubric's.",
                    ),
                ),
                (
                    "grading",
                    models.CharField(
                        choices=[
                            ("points", "Points, from the table below"),
                            ("complete", "Complete or incomplete"),
                        ],
                        default="points",
                        max_length=10,
                    ),
                ),
                (
                    "points",
                    models.FloatField(
                        default=100,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "grade_table",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Rows of score, percent and label. Empty: the default.",
                    ),
                ),
                (
                    "pass_score",
                    models.FloatField(
                        blank=True,
                        help_text="The lowest overall score that is complete.",
                        null=True,
                        verbose_name="complete from",
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        default=grading.core.timezones.default_zone,
                        max_length=64,
                        validators=[grading.core.timezones.validate_zone],
                    ),
                ),
                ("due_at", models.DateTimeField(blank=True, null=True, verbose_name="due")),
                (
                    "lock_at",
                    models.DateTimeField(
                        blank=True,
                        help_text="No work is accepted after this. Optional.",
                        null=True,
                        verbose_name="closes",
                    ),
                ),
                (
                    "late_policy",
                    models.CharField(
                        choices=[
                            ("accept", "Accept it, marked as late"),
                            ("penalise", "Accept it, and take points off"),
                            ("refuse", "Don't accept it"),
                        ],
                        default="accept",
                        max_length=10,
                        verbose_name="late work",
                    ),
                ),
                (
                    "late_percent",
                    models.PositiveSmallIntegerField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="percent off a day",
                    ),
                ),
                (
                    "late_limit",
                    models.PositiveSmallIntegerField(
                        default=50,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="most percent off",
                    ),
                ),
                (
                    "lms_applies_late_penalty",
                    models.BooleanField(
                        default=False,
                        help_text="Traitmark then takes nothing off, so that nobody is penalised twice.",
                        verbose_name="the LMS applies the late penalty",
                    ),
                ),
                (
                    "max_attempts",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="Leave it empty for no limit.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="attempts allowed",
                    ),
                ),
                (
                    "counts",
                    models.CharField(
                        choices=[
                            ("latest", "The latest one released"),
                            ("highest", "The highest one released"),
                        ],
                        default="latest",
                        max_length=10,
                        verbose_name="the attempt that counts",
                    ),
                ),
                (
                    "min_words",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20000),
                        ],
                        verbose_name="fewest words",
                    ),
                ),
                (
                    "max_words",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20000),
                        ],
                        verbose_name="most words",
                    ),
                ),
                (
                    "spellcheck",
                    models.BooleanField(
                        default=True, verbose_name="allow spellcheck and autocorrect in the editor"
                    ),
                ),
                (
                    "anonymous",
                    models.BooleanField(
                        default=False,
                        help_text="Teachers see no name until they release.",
                        verbose_name="mark anonymously",
                    ),
                ),
                ("is_open", models.BooleanField(default=True, verbose_name="open for submissions")),
                (
                    "archived",
                    models.BooleanField(
                        default=False,
                        help_text="It takes no more work. Students keep their feedback.",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="courses.course",
                    ),
                ),
                (
                    "rubric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="assignments.rubric",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Extension",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="new due date"),
                ),
                (
                    "extra_attempts",
                    models.PositiveSmallIntegerField(
                        default=0, validators=[django.core.validators.MaxValueValidator(100)]
                    ),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="extensions",
                        to="assignments.assignment",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="extensions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("assignment", "student"), name="one_extension")
                ],
            },
        ),
        migrations.CreateModel(
            name="LmsDates",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField(null=True)),
                ("lock_at", models.DateTimeField(null=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lms_dates",
                        to="assignments.assignment",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lms_dates",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "LMS dates",
                "verbose_name_plural": "LMS dates",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("assignment", "student"), name="one_set_of_lms_dates"
                    )
                ],
            },
        ),
    ]
