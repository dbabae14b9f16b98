from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("imports", "0002_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="item",
            name="is_late",
            field=models.BooleanField(default=False, help_text="Its LMS file name says so."),
        ),
    ]
