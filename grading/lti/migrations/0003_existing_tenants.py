"""No stored row says which deployment it came from, so the approved ones stay together."""

from typing import Any

from django.db import migrations


def keep_deployments_together(apps: Any, schema_editor: Any) -> None:
    registrations = apps.get_model("lti", "Registration").objects
    for registration in registrations.filter(
        product="blackboard", contexts__isnull=False
    ).distinct():
        ids = filter(None, map(str.strip, registration.deployments.splitlines()))
        registrations.filter(pk=registration.pk).update(tenant_deployments="\n".join(ids))


class Migration(migrations.Migration):
    dependencies = [("lti", "0002_tenants_and_visit_limits")]

    operations = [migrations.RunPython(keep_deployments_together, migrations.RunPython.noop)]
