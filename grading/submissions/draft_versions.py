"""Stores earlier versions of a draft when a save would remove text."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone
from rapidfuzz.distance import Postfix, Prefix

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.submissions.models import Draft, DraftVersion
from scorer.text import count_words

MAX_VERSIONS = 50
PROTECTED_VERSION_COUNT = 10
"""The number of newest versions that are never pruned."""
MIN_REMOVED_LENGTH = 20
"""The removed character count that creates a version. Correcting a typo stays below it."""
MAX_UNVERSIONED_LENGTH = 200
"""Once this many characters are in no version, any removal creates one."""
VERSION_INTERVAL = timedelta(minutes=10)


def get_versions(assignment: Assignment, student: User) -> QuerySet[DraftVersion]:
    """Return the draft versions of `student`, newest first. Only `student` may read them."""
    return DraftVersion.objects.filter(assignment=assignment, student=student)


def create_version_if_needed(draft: Draft, new_text: str) -> None:
    """Store the text of `draft` as a version if `new_text` removes much of it or one is due."""
    removed_length = count_removed_characters(draft.text, new_text)
    is_due = timezone.now() - draft.saved_at > VERSION_INTERVAL
    if is_due or removed_length >= min(MIN_REMOVED_LENGTH, len(draft.text) / 2):
        create_version(draft.assignment, draft.student, draft.text, draft.saved_at, removed_length)
    elif removed_length:
        latest_version = get_versions(draft.assignment, draft.student).first()
        if (
            count_removed_characters(draft.text, latest_version.text if latest_version else "")
            >= MAX_UNVERSIONED_LENGTH
        ):
            create_version(
                draft.assignment, draft.student, draft.text, draft.saved_at, removed_length
            )


def create_version(
    assignment: Assignment, student: User, text: str, saved_at: datetime, removed_length: int
) -> None:
    """Store `text` as a version.

    Beyond `MAX_VERSIONS`, delete older ones by lowest `removed_length`.
    """
    if not text.strip():
        return
    versions = get_versions(assignment, student)
    duplicates = versions.filter(text=text)
    removed_length = max([removed_length, *duplicates.values_list("removed_length", flat=True)])
    duplicates.delete()
    DraftVersion.objects.create(
        assignment=assignment,
        student=student,
        text=text,
        word_count=count_words(text),
        removed_length=removed_length,
        saved_at=saved_at,
    )
    prunable_versions = sorted(
        versions.values_list("removed_length", "pk")[PROTECTED_VERSION_COUNT:], reverse=True
    )
    if excess_versions := prunable_versions[MAX_VERSIONS - PROTECTED_VERSION_COUNT :]:
        versions.filter(pk__in=[pk for _, pk in excess_versions]).delete()


def count_removed_characters(old_text: str, new_text: str) -> int:
    """Return the length of `old_text` without the prefix and suffix shared with `new_text`."""
    prefix_length = Prefix.similarity(old_text, new_text)
    old_remainder, new_remainder = old_text[prefix_length:], new_text[prefix_length:]
    return len(old_remainder) - Postfix.similarity(old_remainder, new_remainder)
