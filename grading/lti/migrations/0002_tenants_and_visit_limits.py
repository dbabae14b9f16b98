import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("lti", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="registration",
            name="one_registration",
        ),
        migrations.AddField(
            model_name="cell",
            name="preserved",
            field=models.JSONField(
                help_text="The grade that Canvas keeps while a new attempt empties its result.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="identity",
            name="is_preview",
            field=models.BooleanField(
                default=False, help_text="A teacher's own test student, whom the LMS doesn't know."
            ),
        ),
        migrations.AddField(
            model_name="link",
            name="allows_unchecked_posts",
            field=models.BooleanField(
                default=False, help_text="A teacher's answer, where the LMS's grades can't be read."
            ),
        ),
        migrations.AddField(
            model_name="link",
            name="is_deleted",
            field=models.BooleanField(default=False, help_text="In the LMS, and since replaced."),
        ),
        migrations.AddField(
            model_name="link",
            name="title",
            field=models.CharField(blank=True, default="", max_length=200),
        ),
        migrations.AddField(
            model_name="registration",
            name="parent",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tenants",
                to="lti.registration",
            ),
        ),
        migrations.AddField(
            model_name="registration",
            name="tenant_deployments",
            field=models.TextField(
                default="",
                editable=False,
                help_text="See `tenants`. The deployment ids whose people and courses this row holds.",
            ),
        ),
        migrations.AddField(
            model_name="seat",
            name="is_listed_as_student",
            field=models.BooleanField(default=False, help_text="In the last roster."),
        ),
        migrations.AddField(
            model_name="seat",
            name="is_previewing",
            field=models.BooleanField(
                default=False, help_text="A teacher whose last launch said that they are a student."
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="account_id",
            field=models.BigIntegerField(
                db_index=True,
                default=0,
                help_text="Of the person who launched, also as a test student.",
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="assignment_id",
            field=models.BigIntegerField(
                help_text="The assignment that a student launched.", null=True
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="browser_digest",
            field=models.CharField(
                blank=True,
                db_index=True,
                help_text="Shared by one browser's visits.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="course_id",
            field=models.BigIntegerField(
                help_text="Its only course, if it has no cookie.", null=True
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="is_linking_only",
            field=models.BooleanField(default=False, help_text="A teacher's, with no cookie."),
        ),
        migrations.AddField(
            model_name="visit",
            name="last_seen_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddConstraint(
            model_name="registration",
            constraint=models.UniqueConstraint(
                condition=models.Q(("parent", None)),
                fields=("issuer", "client_id"),
                name="one_registration",
            ),
        ),
    ]
