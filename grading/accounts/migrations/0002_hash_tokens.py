import hashlib
from typing import Any

from django.db import migrations


def hash_tokens(apps: Any, schema_editor: Any) -> None:
    tokens = apps.get_model("authtoken", "Token").objects
    for key in list(tokens.values_list("key", flat=True)):
        tokens.filter(key=key).update(key=hashlib.sha256(key.encode()).hexdigest()[:40])
    # Django's admin log names a token by its key.
    log = apps.get_model("admin", "LogEntry").objects.filter(content_type__app_label="authtoken")
    log.update(object_repr="(a token)")


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("authtoken", "0004_alter_tokenproxy_options"),
    ]

    operations = [migrations.RunPython(hash_tokens)]
