from typing import Any

from django.db import migrations, models


def set_kinds(apps: Any, schema_editor: Any) -> None:
    derived_results = apps.get_model("submissions", "Result").objects.filter(job=None)
    derived_results.update(kind="fitted")
    derived_results.filter(traits={}).update(kind="masked")


class Migration(migrations.Migration):
    dependencies = [("submissions", "0005_rename_models")]

    operations = [
        migrations.AddField(
            "Result",
            "kind",
            models.CharField(
                choices=[("model", "Model"), ("fitted", "Fitted"), ("masked", "Masked")],
                default="model",
                max_length=6,
            ),
        ),
        migrations.RunPython(set_kinds, migrations.RunPython.noop),
    ]
