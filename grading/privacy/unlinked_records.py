"""Erases personal data that has no foreign key to its user."""

from collections import defaultdict
from collections.abc import Sequence

from django.contrib.admin.models import LogEntry
from django.contrib.auth import SESSION_KEY
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session
from django.db.models import Q

from grading.accounts.models import User
from grading.accounts.services import normalize_username
from grading.core import rate_limits
from grading.core.rate_limits import RateLimitedAction
from grading.courses.models import Course
from grading.lti.models import LaunchSession
from grading.privacy.ownership_graph import get_ownership_paths

DELETED_PLACEHOLDER = "(deleted)"


def end_sessions(users: Sequence[User]) -> None:
    user_ids = {str(user.pk) for user in users}
    sessions = Session.objects.iterator()
    session_keys = [
        session.pk for session in sessions if session.get_decoded().get(SESSION_KEY) in user_ids
    ]
    LaunchSession.objects.filter(
        Q(session_key__in=session_keys) | Q(account_id__in=user_ids)
    ).delete()
    Session.objects.filter(pk__in=session_keys).delete()


def reset_rate_limits(user: User) -> None:
    """Delete `user`'s rate limit counters, which are keyed by a digest of the id or username."""
    for action in (RateLimitedAction.SUBMIT, RateLimitedAction.EXPORT):
        rate_limits.reset_rate_limit(action.build_key(user.pk))
    for action in (RateLimitedAction.SIGN_IN, RateLimitedAction.RESET):
        rate_limits.reset_rate_limit(action.build_key(normalize_username(user.username)))


def redact_admin_log() -> None:
    """Redact `object_repr` in the Django admin log entries of deleted objects.

    This includes objects that were deleted earlier, since their owners can't be determined.
    """
    entries_by_type: dict[int, dict[int, str]] = defaultdict(dict)
    entries = LogEntry.objects.exclude(object_repr=DELETED_PLACEHOLDER).exclude(content_type=None)
    for pk, content_type, object_id in entries.values_list(
        "pk", "content_type", "object_id"
    ).iterator():
        entries_by_type[content_type][pk] = object_id or ""
    for content_type, object_ids in entries_by_type.items():
        model_class = ContentType.objects.get_for_id(content_type).model_class()
        if model_class and model_class._meta.concrete_model in get_ownership_paths(
            User
        ) | get_ownership_paths(Course):
            existing_objects = model_class._base_manager.filter(pk__in=set(object_ids.values()))
            existing_ids = set(map(str, existing_objects.values_list("pk", flat=True)))
            stale_entry_ids = [
                pk for pk, object_id in object_ids.items() if object_id not in existing_ids
            ]
            LogEntry.objects.filter(pk__in=stale_entry_ids).update(object_repr=DELETED_PLACEHOLDER)
