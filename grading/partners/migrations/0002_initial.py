import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("partners", "0001_initial"),
        ("submissions", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="webhook",
            name="submission",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="submissions.submission",
            ),
        ),
        migrations.AddConstraint(
            model_name="outsidestudent",
            constraint=models.UniqueConstraint(
                fields=("partner", "outside_id"), name="one_outside_student"
            ),
        ),
        migrations.AddIndex(
            model_name="webhook",
            index=models.Index(fields=["state", "-priority", "id"], name="webhook_next"),
        ),
    ]
