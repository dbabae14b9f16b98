"""Maps resource links to assignments: by Deep Linking, manual selection or copying."""

import math
import secrets
from typing import Any

from django.db import transaction

from grading.assignments.models import Assignment
from grading.assignments.services import duplicate_assignment
from grading.lti import identities
from grading.lti.ags import services
from grading.lti.ags.line_items import build_line_item
from grading.lti.claims import (
    CUSTOM_PARAMETERS,
    DEEP_LINKING_CLAIM_PREFIX,
    LTI_CLAIM_PREFIX,
    SELECTION_PARAMETER,
    DeepLinkingSettingsClaim,
    LaunchMessage,
)
from grading.lti.keys import sign_jwt
from grading.lti.models import Context, DeepLinkSelection, Registration, ResourceLink


@transaction.atomic
def resolve_link(context: Context, message: LaunchMessage) -> ResourceLink | None:
    """Return the launch's link with its endpoints updated, or None if it has no assignment yet."""
    identities.lock_registration(context.registration)
    if message.link is None:  # A submission review launch may name only the line item.
        matching_links = context.links.filter(line_item_url=message.grades.lineitem)
        return matching_links.exclude(line_item_url="").first()
    link = context.links.filter(lms_id=message.link.id).first()
    if link and message.selection_key in (None, link.key):
        return bind_link(context, message, link.assignment)
    assignment = _get_or_copy_assignment(context, message) or (link and link.assignment)
    return bind_link(context, message, assignment) if assignment else None


def _get_or_copy_assignment(context: Context, message: LaunchMessage) -> Assignment | None:
    """Return an unclaimed selection's assignment, else a copy of the source's, else None."""
    registration = context.registration
    selections = DeepLinkSelection.objects.filter(
        assignment__course__lti_context__registration=registration
    )
    selection = (
        selections.filter(key=message.selection_key).first() if message.selection_key else None
    )
    if selection and not selection.claimed and selection.assignment.course_id == context.course_id:
        selections.filter(pk=selection.pk).update(claimed=True)
        return selection.assignment
    source = _find_ancestor_link(context, message) or selection
    if source is None:
        return None
    source_assignment, dates = source.assignment, {}
    if source_assignment.course_id == context.course_id:
        # An activity and its duplicate are indistinguishable, and either may launch first.
        dates = {"due_at": source_assignment.due_at, "lock_at": source_assignment.lock_at}
    return duplicate_assignment(source_assignment, context.course, is_open=True, **dates)


def _find_ancestor_link(context: Context, message: LaunchMessage) -> ResourceLink | None:
    """Return the nearest link that the launch's link was copied from: it has the latest edits."""
    links = ResourceLink.objects.filter(context__registration=context.registration).order_by("pk")
    links = links.filter(key=message.selection_key) if message.selection_key else links
    link_ids = message.get_history("link_history")
    if history_links := list(links.filter(lms_id__in=link_ids)):
        return min(history_links, key=lambda link: link_ids.index(link.lms_id))
    if not (message.selection_key and message.link):
        return None
    # Canvas and Moodle give only course history. Titles distinguish duplicates in a course.
    course_ids, title = [*message.get_history("course_history"), context.lms_id], message.link.title
    candidates = list(links.filter(context__lms_id__in=course_ids).select_related("context"))
    candidates.sort(key=lambda link: (course_ids.index(link.context.lms_id), link.title != title))
    same_course_links = [link for link in candidates if link.context_id == context.pk]
    is_course_copy = bool(candidates) and candidates[0].title == title
    return next(iter(candidates if is_course_copy else same_course_links or candidates), None)


@transaction.atomic
def bind_link(context: Context, message: LaunchMessage, assignment: Assignment) -> ResourceLink:
    """Bind the launch's resource link to `assignment`, and store its AGS endpoints."""
    assert message.link is not None
    identities.lock_registration(context.registration)
    existing_links = context.links.filter(lms_id=message.link.id)
    existing_links.exclude(assignment=assignment).delete()
    link = existing_links.first() or ResourceLink(
        context=context, lms_id=message.link.id, assignment=assignment
    )
    endpoint_claim, old_endpoints, old_title = message.grades, _get_endpoints(link), link.title
    if link.line_item_url and endpoint_claim.lineitem not in ("", link.line_item_url):
        link.cells.all().delete()  # A new line item has none of the old one's scores.
    link.key = message.selection_key or link.key
    link.title, link.is_deleted = message.link.title, False
    link.scopes = sorted(endpoint_claim.scope) or link.scopes
    link.line_items_url = endpoint_claim.lineitems or link.line_items_url
    link.line_item_url = endpoint_claim.lineitem or link.line_item_url
    is_new = link.pk is None
    if is_new or link.title != old_title or _get_endpoints(link) != old_endpoints:
        link.save()
    if is_new or _get_endpoints(link) != old_endpoints:
        # After relinking, syncing an older link detects whether it has been deleted.
        for affected_link in assignment.lti_links.all() if is_new else [link]:
            services.enqueue_link_syncs(affected_link)
    return link


def _get_endpoints(link: ResourceLink) -> tuple[Any, ...]:
    return link.key, link.scopes, link.line_items_url, link.line_item_url, link.is_deleted


def build_deep_link_response(
    registration: Registration,
    message: LaunchMessage,
    assignment: Assignment | None,
    launch_url: str,
) -> str:
    """Return the signed Deep Linking response. An `assignment` of None cancels the request."""
    settings = message.deep_linking
    assert settings is not None
    content_items = (
        [_build_content_item(settings, assignment, launch_url, registration)] if assignment else []
    )
    data_claim = (
        {} if settings.data is None else {f"{DEEP_LINKING_CLAIM_PREFIX}data": settings.data}
    )
    return sign_jwt(
        {
            "iss": registration.client_id,
            "aud": registration.issuer,
            "nonce": secrets.token_hex(20),
            f"{LTI_CLAIM_PREFIX}message_type": "LtiDeepLinkingResponse",
            f"{LTI_CLAIM_PREFIX}version": "1.3.0",
            f"{LTI_CLAIM_PREFIX}deployment_id": message.deployment_id,
            f"{DEEP_LINKING_CLAIM_PREFIX}content_items": content_items,
            **data_claim,
        }
    )


def _build_content_item(
    settings: DeepLinkingSettingsClaim,
    assignment: Assignment,
    launch_url: str,
    registration: Registration,
) -> dict[str, Any]:
    key = str(DeepLinkSelection.objects.create(assignment=assignment).key)
    content_item: dict[str, Any] = {
        "type": "ltiResourceLink",
        "title": assignment.title,
        "url": launch_url,
        "custom": {**CUSTOM_PARAMETERS, SELECTION_PARAMETER: key},
    }
    # Practice is ungraded, so its line item is created only if a teacher releases a grade.
    if settings.accept_lineitem and not assignment.gives_practice_feedback:
        content_item["lineItem"] = build_line_item(assignment, key)
        if (
            registration.vendor.requires_integer_maximum
        ):  # It rescales each grade to its own maximum.
            content_item["lineItem"]["scoreMaximum"] = math.ceil(assignment.points)
    for name, deadline in (("submission", assignment.due_at), ("available", assignment.lock_at)):
        if deadline:
            content_item[name] = {"endDateTime": deadline.isoformat(timespec="seconds")}
    return content_item
