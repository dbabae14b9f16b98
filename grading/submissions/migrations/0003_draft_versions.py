import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assignments", "0003_grade_conversion"),
        ("submissions", "0002_results_without_a_job"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="draft",
            name="is_unread_by_api",
            field=models.BooleanField(
                default=False, help_text="A page saved it, and no API client has read it since."
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="reported_late",
            field=models.BooleanField(
                default=False,
                help_text="The LMS's download marked it late, without saying how late.",
            ),
        ),
        migrations.CreateModel(
            name="DraftVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("word_count", models.PositiveIntegerField()),
                (
                    "removed_length",
                    models.PositiveIntegerField(
                        help_text="How many of its characters the next text lacked. Pruning takes the lowest."
                    ),
                ),
                ("saved_at", models.DateTimeField()),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assignments.assignment",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-saved_at", "-pk"],
            },
        ),
    ]
