from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def name_kinds(apps: Any, schema_editor: Any) -> None:
    """Tell apart the kinds that earlier reviews were lumped into."""
    reviews = apps.get_model("reviews", "Review").objects
    # Only a token could release an essay that no page had shown, and nothing says that one did.
    holders = apps.get_model("authtoken", "Token").objects.values("user")
    reviews.filter(kind="accepted", author__in=holders).update(kind="unopened")
    moving: dict[str, list[int]] = {"blind": [], "accepted": []}
    edited = reviews.filter(kind="edited").values_list("pk", "traits", "result__traits")
    for pk, given, shown in edited.iterator():
        if not shown:
            moving["blind"].append(pk)
        elif _scores(given) == _scores(shown):
            moving["accepted"].append(pk)
    for kind, ids in moving.items():
        for start in range(0, len(ids), 500):
            reviews.filter(pk__in=ids[start : start + 500]).update(kind=kind)


def _scores(traits: dict[str, Any]) -> dict[str, float]:
    return {name: trait["score"] for name, trait in traits.items()}


class Migration(migrations.Migration):
    dependencies = [
        ("authtoken", "0004_alter_tokenproxy_options"),
        ("assignments", "0001_initial"),
        ("reviews", "0002_initial"),
        ("submissions", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="BlindSample",
            fields=[
                (
                    "assignment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="assignments.assignment",
                    ),
                ),
                ("percent", models.PositiveSmallIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Pick",
            fields=[
                (
                    "submission",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="pick",
                        serialize=False,
                        to="submissions.submission",
                    ),
                ),
                ("place", models.PositiveIntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="review",
            name="marked_by",
            field=models.ForeignKey(
                help_text="Whose scores these are, if its author kept a colleague's.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="review",
            name="kind",
            field=models.CharField(
                choices=[
                    ("blind", "Marked blind"),
                    ("edited", "Edited"),
                    ("accepted", "Accepted after being opened"),
                    ("unopened", "Accepted without being opened"),
                    ("bulk", "Released in bulk"),
                ],
                default="edited",
                help_text="How its scores came about. Comments and marks have no bearing on it.",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="review",
            name="result",
            field=models.ForeignKey(
                help_text="The result that the review started from, or that a blindfold hid from it.",
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="reviews",
                to="submissions.result",
            ),
        ),
        migrations.CreateModel(
            name="Blindfold",
            fields=[
                (
                    "submission",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="blindfold",
                        serialize=False,
                        to="submissions.submission",
                    ),
                ),
                (
                    "hidden",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="submissions.result",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "on_page",
                    models.BooleanField(
                        help_text="False for the API, which a program may just poll."
                    ),
                ),
                (
                    "result",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="submissions.result",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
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
        ),
        migrations.RunPython(name_kinds, migrations.RunPython.noop),
    ]
