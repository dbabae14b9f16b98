from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("privacy", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="entry",
            name="action",
            field=models.CharField(
                choices=[
                    ("export", "Export of everything"),
                    ("copy", "Export of the student's copy"),
                    ("erasure", "Erasure"),
                    ("course", "Course deletion"),
                    ("refiling", "Removal of an essay filed under the wrong student"),
                    ("retention", "Deletion by retention"),
                    ("period", "Change of retention period"),
                ],
                max_length=10,
                verbose_name="what",
            ),
        ),
    ]
