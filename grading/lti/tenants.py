"""Tenants: schools that share one registration, as on Blackboard, and differ by deployment id.

The first deployment to launch uses the `Registration` row itself. Each later one gets a child row,
so that all data scoped by registration is also scoped by school.
"""

from typing import Any

from grading.lti.models import Registration

SHARED_FIELDS = (
    *("product", "issuer", "client_id", "auth_url", "token_url", "keys_url", "audience"),
    *("sites", "is_active", "allow_private"),
)


def get_tenant(registration: Registration, deployment_id: str) -> Registration:
    """Return the tenant registration for `deployment_id`, creating it if necessary.

    The caller must have locked `registration` and checked that the deployment is approved.
    """
    if not registration.vendor.has_tenant_per_deployment:
        return registration
    registration_query = Registration.objects.filter(pk=registration.pk)
    registration_query.filter(tenant_deployments="").update(tenant_deployments=deployment_id)
    if deployment_id in registration_query.get().tenant_deployments.splitlines():
        return registration
    name = f"{registration.name[:120]}, deployment {deployment_id[:60]}"
    tenant, _ = registration.tenants.get_or_create(
        tenant_deployments=deployment_id,
        defaults={
            "name": name,
            "quiet_until": registration.quiet_until,
            **_get_shared_values(registration),
        },
    )
    return tenant


def update_tenants(registration: Registration) -> None:
    registration.tenants.update(**_get_shared_values(registration))


def _get_shared_values(registration: Registration) -> dict[str, Any]:
    return {name: getattr(registration, name) for name in SHARED_FIELDS}
