"""Connection checks and grade sync failure counts for a platform."""

from collections.abc import Iterator

from django.contrib import messages
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.template.defaultfilters import pluralize

from grading.jobs.outbox.exceptions import DeliveryError
from grading.lti import client, keys
from grading.lti.claims import SCORE_SCOPE
from grading.lti.models import GradeSyncState, Registration


def get_failing_sync_states() -> QuerySet[GradeSyncState]:
    """Return the sync states whose latest job failed or is retrying, excluding conflicts."""
    is_failing = Q(job__state__in=["queued", "running", "failed"]) & ~Q(job__error="")
    return GradeSyncState.objects.filter(is_failing, edit="")


def annotate_failure_count(registrations: QuerySet[Registration]) -> QuerySet[Registration]:
    registration_lookup = "link__context__registration"
    sync_states = (
        get_failing_sync_states()
        .filter(**{registration_lookup: OuterRef("pk")})
        .order_by()
        .values(registration_lookup)
    )
    return registrations.annotate(
        failure_count=Subquery(sync_states.annotate(total=Count("pk")).values("total"))
    )


def check_connection(registration: Registration) -> Iterator[tuple[int, str]]:
    """Fetch the platform's keys and an access token. Yields a message level and text for each."""
    try:
        key_count = len(keys.fetch_keys(registration))
    except DeliveryError as error:
        yield messages.ERROR, f"{registration}: its public keys couldn't be fetched. {error}"
    else:
        message_level = messages.SUCCESS if key_count else messages.ERROR
        yield (
            message_level,
            f"{registration}: {key_count} public key{pluralize(key_count)} found, for launches.",
        )
    try:
        client.request_token(registration, SCORE_SCOPE)
    except DeliveryError as error:
        yield messages.ERROR, f"{registration}: grades can't be sent. {error}"
    else:
        yield messages.SUCCESS, f"{registration}: it gave Traitmark permission to send grades."
