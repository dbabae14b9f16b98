"""Finds or creates a resource link's line item when the launch doesn't name one."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from grading.assignments.models import Assignment
from grading.core.strings import hash_text
from grading.jobs.outbox.exceptions import PermanentDeliveryError, RetryableDeliveryError
from grading.jobs.outbox.http_client import get_origin
from grading.lti import client
from grading.lti.claims import LINE_ITEM_READ_SCOPE, LINE_ITEM_SCOPE
from grading.lti.models import MAX_URL_LENGTH, ResourceLink
from grading.lti.vendors import MISSING_LINK_LINE_ITEM_STATUS

_LINE_ITEM_MEDIA_TYPE = "application/vnd.ims.lis.v2.lineitem+json"
_CONTAINER_MEDIA_TYPE = "application/vnd.ims.lis.v2.lineitemcontainer+json"
LOOKUP_LOCK_TIMEOUT = timedelta(minutes=5)


def build_line_item(assignment: Assignment, resource_id: str) -> dict[str, Any]:
    is_integer = assignment.points == int(assignment.points)  # Open edX accepts only integers.
    return {
        "label": assignment.title,
        "scoreMaximum": int(assignment.points) if is_integer else assignment.points,
        "resourceId": resource_id,
        "submissionReview": {"reviewableStatus": ["Submitted", "Completed"]},
    }


def resolve_line_item_url(link: ResourceLink, *, may_create: bool) -> str:
    """Return the URL of `link`'s line item, or "". Creates a missing one if `may_create`."""
    if link.line_item_url or not link.line_items_url:
        return link.line_item_url
    now, link_query = timezone.now(), ResourceLink.objects.filter(pk=link.pk)
    unlocked_links = link_query.filter(searching_until__lte=now, line_item_url="")
    if not unlocked_links.update(searching_until=now + LOOKUP_LOCK_TIMEOUT):
        raise RetryableDeliveryError("The gradebook's column is being looked up.")
    try:
        link.line_item_url = _find_line_item_url(link) or (
            _create_line_item(link) if may_create else ""
        )
        link_query.filter(line_item_url="").update(line_item_url=link.line_item_url)
    finally:
        link_query.update(searching_until=now)
    return link.line_item_url


def _get_resource_id(link: ResourceLink) -> str:
    return str(link.key or f"traitmark-{link.assignment_id}")


def _get_standalone_id(link: ResourceLink) -> str:
    """Return a resource id unique to `link`, since its duplicates share `_get_resource_id`."""
    return f"{_get_resource_id(link)}:{hash_text(link.lms_id)[:16]}"


def _find_line_item_url(link: ResourceLink) -> str:
    scope = next(
        (scope for scope in (LINE_ITEM_READ_SCOPE, LINE_ITEM_SCOPE) if scope in link.scopes), None
    )
    if scope is None:
        return ""
    pages = client.iter_pages(
        link.context.registration, scope, link.line_items_url, _CONTAINER_MEDIA_TYPE
    )
    line_items = [line_item for page in pages for line_item in page if isinstance(line_item, dict)]
    matches = [
        line_item for line_item in line_items if str(line_item.get("resourceLinkId")) == link.lms_id
    ]
    # A line item with this resource id and another link's id belongs to the link that was copied.
    matches += [
        line_item
        for line_item in line_items
        if line_item.get("resourceId") in (_get_resource_id(link), _get_standalone_id(link))
        and not line_item.get("resourceLinkId")
    ]
    return _parse_line_item_url(matches[0]) if matches else ""


def _create_line_item(link: ResourceLink) -> str:
    if LINE_ITEM_SCOPE not in link.scopes:
        return ""
    registration = link.context.registration
    line_item = build_line_item(link.assignment, _get_resource_id(link))
    standalone_item = line_item | {"resourceId": _get_standalone_id(link)}
    for body in (line_item | {"resourceLinkId": link.lms_id}, standalone_item):
        response = client.call_service(
            registration, LINE_ITEM_SCOPE, link.line_items_url, _LINE_ITEM_MEDIA_TYPE, body
        )
        if response.status != MISSING_LINK_LINE_ITEM_STATUS:
            break
    if not response.ok:
        raise client.build_delivery_error(registration, response)
    return _parse_line_item_url(response.parse_json())


def _parse_line_item_url(line_item: Any) -> str:
    url = line_item.get("id") if isinstance(line_item, dict) else None
    if not isinstance(url, str) or not get_origin(url) or len(url) > MAX_URL_LENGTH:
        raise PermanentDeliveryError("The LMS gave the gradebook's column no address.")
    return url
