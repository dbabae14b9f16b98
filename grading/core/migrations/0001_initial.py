from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Allowance",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("spent", models.PositiveIntegerField(default=0)),
                ("renews_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="SiteSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "notice",
                    models.TextField(
                        default="A computer model reads your essay first and suggests scores and corrections. It can be wrong. Your teacher decides your grade, and you can ask them for another look.",
                        help_text="Students read this where they hand in an essay.",
                        max_length=2000,
                        verbose_name="notice to students",
                    ),
                ),
            ],
            options={
                "verbose_name": "school settings",
                "verbose_name_plural": "school settings",
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="one_site")
                ],
            },
        ),
    ]
