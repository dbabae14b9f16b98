from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assignments", "0002_kept_model_and_first_rubric"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="conversion",
            field=models.CharField(
                blank=True,
                choices=[
                    ("total", "By their share of the rubric's total: 23 of 25 earns 92%"),
                    ("table", "By a grade table, from the overall score"),
                ],
                default="",
                help_text="How scores become points. Empty: see `effective_conversion`.",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="grading",
            field=models.CharField(
                choices=[("points", "Points"), ("complete", "Complete or incomplete")],
                default="points",
                max_length=10,
            ),
        ),
    ]
