import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("assignments", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to="assignments.assignment",
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("unmatched", "No student"),
                            ("unreadable", "Can't be read"),
                            ("ready", "Ready"),
                            ("submitted", "Submitted"),
                        ],
                        default="unmatched",
                        max_length=10,
                    ),
                ),
                (
                    "place",
                    models.TextField(help_text="The file's path, or the table's name and the row."),
                ),
                (
                    "clues",
                    models.JSONField(
                        default=dict, help_text="What the file says about whose it is."
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("word_count", models.PositiveIntegerField(default=0)),
                ("filename", models.CharField(blank=True, max_length=255)),
                ("data", models.BinaryField(default=b"")),
                (
                    "chosen",
                    models.BooleanField(
                        default=False, help_text="A teacher set the student, or none."
                    ),
                ),
                (
                    "note",
                    models.TextField(
                        blank=True, help_text="Why it can't be read, or has no student."
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="imports.import",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
