import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assignments", "0003_grade_conversion"),
        ("reviews", "0003_kinds_and_blind_marking"),
        ("submissions", "0003_draft_versions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="GradeCheck",
            fields=[
                (
                    "assignment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="grade_check",
                        serialize=False,
                        to="assignments.assignment",
                    ),
                ),
                (
                    "is_from_upgrade",
                    models.BooleanField(
                        default=False,
                        help_text="The default conversion changed from the table to the total.",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="release",
            name="counts",
            field=models.CharField(
                choices=[
                    ("latest", "The latest one released"),
                    ("highest", "The highest one released"),
                ],
                default="latest",
                help_text="Which attempt counts, as the assignment then said.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="release",
            name="grade",
            field=models.JSONField(
                help_text="A `Grade`. Null if it was superseded before grades were stored.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="dismissed_marks",
            field=models.JSONField(default=list, help_text="As last worded, to be restored."),
        ),
        migrations.AddField(
            model_name="review",
            name="dropped_wordings",
            field=models.JSONField(
                default=dict,
                help_text="To be restored: comments by trait name, and next steps under ''.",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="typed_fraction",
            field=models.FloatField(
                help_text="A grade that a teacher typed, as a fraction of the points.", null=True
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="waive_late",
            field=models.BooleanField(default=False, help_text="No late penalty applies."),
        ),
        migrations.CreateModel(
            name="ReviewRead",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviews.review",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="review_reads",
                        to="submissions.submission",
                    ),
                ),
                (
                    "teacher",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("submission", "teacher"), name="one_review_read"
                    )
                ],
            },
        ),
    ]
