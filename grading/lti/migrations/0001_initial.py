import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import grading.jobs.outbox.models
import grading.lti.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("assignments", "0001_initial"),
        ("courses", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(max_length=200)),
                ("allow_private", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField()),
                ("used", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="ToolKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kid", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("private_pem", models.TextField()),
                ("signs_from", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Cell",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "version",
                    models.PositiveIntegerField(
                        default=0, help_text="Rises with each change to send."
                    ),
                ),
                (
                    "posted",
                    models.JSONField(
                        help_text="The last grade or withdrawal that arrived.", null=True
                    ),
                ),
                (
                    "shown",
                    models.FloatField(
                        help_text="The share of the points that it then showed.", null=True
                    ),
                ),
                (
                    "in_doubt",
                    models.JSONField(
                        help_text="A post that may or may not have arrived.", null=True
                    ),
                ),
                (
                    "announced",
                    models.PositiveIntegerField(default=0, help_text="The last attempt reported."),
                ),
                ("stamp", models.DateTimeField(help_text="Of the last post.", null=True)),
                (
                    "edit",
                    models.CharField(
                        blank=True, help_text="Someone else's grade there.", max_length=100
                    ),
                ),
                (
                    "withheld",
                    models.JSONField(help_text="The post that would replace it.", null=True),
                ),
                (
                    "overrule",
                    models.BooleanField(help_text="A teacher's answer on replacing it.", null=True),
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
        ),
        migrations.CreateModel(
            name="Context",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lms_id", models.CharField(max_length=255)),
                ("roster_url", models.CharField(blank=True, max_length=2000)),
                (
                    "course",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lti_context",
                        to="courses.course",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GradePost",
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
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("priority", models.SmallIntegerField(default=0, help_text="Higher goes first.")),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "next_try_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "token",
                    models.UUIDField(
                        blank=True, help_text="Names the claim that holds it.", null=True
                    ),
                ),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("error", models.TextField(blank=True, help_text="Why the last try failed.")),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "cell",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="lti.cell",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="cell",
            name="job",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="lti.gradepost",
            ),
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lms_id", models.CharField(max_length=255)),
                (
                    "key",
                    models.UUIDField(help_text="Of the pick that it was launched with.", null=True),
                ),
                ("scopes", models.JSONField(default=list)),
                ("line_items_url", models.CharField(blank=True, max_length=2000)),
                ("line_item_url", models.CharField(blank=True, max_length=2000)),
                (
                    "searching_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="One worker at a time finds or makes its line item.",
                    ),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lti_links",
                        to="assignments.assignment",
                    ),
                ),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="lti.context",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="cell",
            name="link",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="cells", to="lti.link"
            ),
        ),
        migrations.CreateModel(
            name="Pick",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "claimed",
                    models.BooleanField(
                        default=False, help_text="Later links with its key are copies."
                    ),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assignments.assignment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Registration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="While it is off, nothing comes in and the outbox waits.",
                        verbose_name="active",
                    ),
                ),
                (
                    "allow_private",
                    models.BooleanField(
                        default=False,
                        help_text="Lets Traitmark call private and loopback addresses for it, also without https.",
                        verbose_name="it is on a private network",
                    ),
                ),
                (
                    "quiet_until",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                (
                    "product",
                    models.CharField(
                        choices=[
                            ("canvas", "Canvas"),
                            ("moodle", "Moodle"),
                            ("blackboard", "Blackboard"),
                            ("brightspace", "Brightspace"),
                            ("openedx", "Open edX"),
                            ("other", "Another LMS"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "issuer",
                    models.CharField(help_text="Also called the platform ID.", max_length=255),
                ),
                ("client_id", models.CharField(max_length=255, verbose_name="client ID")),
                (
                    "auth_url",
                    models.CharField(
                        max_length=2000,
                        validators=[grading.jobs.outbox.models.validate_address],
                        verbose_name="authentication URL",
                    ),
                ),
                (
                    "token_url",
                    models.CharField(
                        max_length=2000,
                        validators=[grading.jobs.outbox.models.validate_address],
                        verbose_name="access token URL",
                    ),
                ),
                (
                    "keys_url",
                    models.CharField(
                        max_length=2000,
                        validators=[grading.jobs.outbox.models.validate_address],
                        verbose_name="public key set URL",
                    ),
                ),
                (
                    "audience",
                    models.CharField(
                        blank=True,
                        help_text="Leave it empty for the product's usual one.",
                        max_length=2000,
                        verbose_name="token audience",
                    ),
                ),
                (
                    "sites",
                    models.TextField(
                        blank=True,
                        help_text="Where people open the LMS, one a line, unless that is the issuer. Only these may frame Traitmark.",
                        validators=[grading.lti.models.validate_addresses],
                        verbose_name="LMS addresses",
                    ),
                ),
                (
                    "deployments",
                    models.TextField(
                        blank=True,
                        help_text="One a line. Left empty, the first launch sets it.",
                        verbose_name="deployment IDs",
                    ),
                ),
                (
                    "accepts_new_deployments",
                    models.BooleanField(
                        default=False,
                        help_text="For an LMS where teachers install the tool course by course.",
                    ),
                ),
                ("keys", models.JSONField(default=list, editable=False)),
                ("keys_fetched_at", models.DateTimeField(editable=False, null=True)),
                ("keys_missed_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "ordering": ["name", "pk"],
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "client_id"), name="one_registration")
                ],
            },
        ),
        migrations.CreateModel(
            name="Launch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deployment_id", models.CharField(blank=True, max_length=255)),
                (
                    "code",
                    models.CharField(
                        blank=True, help_text="Why it was refused, if it was.", max_length=30
                    ),
                ),
                ("summary", models.TextField()),
                (
                    "registration",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="lti.registration",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=255)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lti_identity",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "registration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identities",
                        to="lti.registration",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Handshake",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("state", models.CharField(max_length=64, unique=True)),
                ("nonce", models.CharField(max_length=64)),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the secret that its browser holds.", max_length=64
                    ),
                ),
                (
                    "storage_target",
                    models.CharField(
                        blank=True,
                        help_text="Set if the LMS holds that secret for the browser.",
                        max_length=255,
                    ),
                ),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "registration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="lti.registration"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="context",
            name="registration",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="contexts",
                to="lti.registration",
            ),
        ),
        migrations.CreateModel(
            name="AccessToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("scope", models.CharField(max_length=200)),
                ("value", models.TextField()),
                ("expires_at", models.DateTimeField()),
                (
                    "registration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="lti.registration",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RosterSync",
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
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("priority", models.SmallIntegerField(default=0, help_text="Higher goes first.")),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "next_try_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "token",
                    models.UUIDField(
                        blank=True, help_text="Names the claim that holds it.", null=True
                    ),
                ),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("error", models.TextField(blank=True, help_text="Why the last try failed.")),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="syncs",
                        to="lti.context",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("launched_at", models.DateTimeField()),
                (
                    "may_be_unlisted",
                    models.BooleanField(
                        help_text="An LMS's admins and test students launch, but are on no roster."
                    ),
                ),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="lti.context",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Visit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("session_key", models.CharField(max_length=40)),
                ("cookie_digest", models.CharField(blank=True, max_length=64)),
                ("agent_digest", models.CharField(max_length=64)),
                (
                    "origins",
                    models.JSONField(
                        default=list, help_text="Of the LMS, as its launch gave them."
                    ),
                ),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "registration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="lti.registration"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="gradepost",
            index=models.Index(fields=["state", "-priority", "id"], name="gradepost_next"),
        ),
        migrations.AddConstraint(
            model_name="gradepost",
            constraint=models.UniqueConstraint(
                condition=models.Q(("finished_at__isnull", True)),
                fields=("cell",),
                name="one_post_a_cell",
            ),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(fields=("context", "lms_id"), name="one_lti_link"),
        ),
        migrations.AddConstraint(
            model_name="cell",
            constraint=models.UniqueConstraint(fields=("link", "student"), name="one_lti_cell"),
        ),
        migrations.AddConstraint(
            model_name="identity",
            constraint=models.UniqueConstraint(
                fields=("registration", "subject"), name="one_lti_identity"
            ),
        ),
        migrations.AddConstraint(
            model_name="context",
            constraint=models.UniqueConstraint(
                fields=("registration", "lms_id"), name="one_lti_context"
            ),
        ),
        migrations.AddConstraint(
            model_name="accesstoken",
            constraint=models.UniqueConstraint(
                fields=("registration", "scope"), name="one_token_a_scope"
            ),
        ),
        migrations.AddIndex(
            model_name="rostersync",
            index=models.Index(fields=["state", "-priority", "id"], name="rostersync_next"),
        ),
        migrations.AddConstraint(
            model_name="rostersync",
            constraint=models.UniqueConstraint(
                condition=models.Q(("finished_at__isnull", True)),
                fields=("context",),
                name="one_roster_sync",
            ),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(fields=("context", "user"), name="one_lti_seat"),
        ),
    ]
