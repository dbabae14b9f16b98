"""Messages that the admin pages and commands show before and after a deletion."""

from grading.privacy.models import AuditLogEntry, PendingFileDeletion
from grading.privacy.scopes import DataScope


def describe_ambiguous_imports(scope: DataScope) -> str:
    if not scope.ambiguous_item_ids:
        return ""
    return (
        "Imported essays that could also be a classmate's, and so will stay: "
        f"{len(scope.ambiguous_item_ids):,}. To erase them too, have a teacher match them first."
    )


def describe_outcome(entry: AuditLogEntry) -> str:
    """Return a summary of `entry` that names no user, since messages are stored in the session."""
    if entry.pk is None:
        return "There was nothing to delete."
    message = f"Deleted, and logged as entry {entry.pk}. {entry.summary}."
    if pending_count := PendingFileDeletion.objects.count():
        message += (
            f" Files that storage hasn't deleted yet: {pending_count:,}. The sweep tries each hour."
        )
    return message
