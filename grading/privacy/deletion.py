"""Deletes a `DataScope`. All deletion of student work goes through this module."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, OperationalError, transaction
from django.db.models import Q

from grading.accounts.models import User
from grading.core.exceptions import ConflictError
from grading.courses.models import Course, Membership, StagedTable
from grading.fits import services as fits
from grading.imports.models import ImportBatch, ImportItem
from grading.privacy import storage_cleanup, unlinked_records, unmatched_imports
from grading.privacy.models import AuditLogEntry, PendingFileDeletion
from grading.privacy.scopes import DataScope
from grading.submissions.models import ScoringJob, Submission
from grading.submissions.similarity import compare_with_classmates
from grading.training import erasure as training
from grading.training.models import Table

logger = logging.getLogger(__name__)

BATCH_SIZE = 25
"""Students per transaction. On SQLite, a transaction blocks all other writes."""
_LOCK_ORDER = (Membership, ScoringJob, Submission, User, Course)
"""The order in which submitting and scoring lock these models."""


@contextmanager
def track_deletion(entry: AuditLogEntry) -> Iterator[None]:
    """Wrap one request's `delete_scope` calls: log `entry`, and compact the database on commit.

    Raises `ConflictError` if a concurrent write interrupts the deletion.
    """
    try:
        yield
    except (IntegrityError, OperationalError) as error:
        logger.warning("Deletion was interrupted by a database error: %s", error)
        message = "Some of these records were in use, so it didn't finish. Try it again."
        raise ConflictError(message, code="in_use") from error
    finally:
        if entry.pk:
            entry.write_to_log()
            transaction.on_commit(storage_cleanup.compact_database, robust=True)


@transaction.atomic
def delete_scope(scope: DataScope, entry: AuditLogEntry) -> None:
    """Delete `scope` atomically, and add its counts to `entry`. Files are deleted on commit."""
    for model_class in _LOCK_ORDER:
        list(
            scope.get_queryset(model_class)
            .select_for_update(of=["self"])
            .order_by("pk")
            .values_list("pk")
        )
    if not (counts := Counter(scope.count_records())):
        return
    submissions = scope.get_queryset(Submission)
    accounts = list(scope.get_queryset(User))
    batch_ids = set(scope.get_queryset(ImportItem).values_list("batch", flat=True))
    similar_submissions = Submission.objects.filter(resemblance__other__in=submissions).exclude(
        pk__in=submissions
    )
    similar_ids = list(similar_submissions.values_list("pk", flat=True))
    pending_deletions = [
        PendingFileDeletion(name=name) for names in scope.iter_file_names() for name in names
    ]

    PendingFileDeletion.objects.bulk_create(pending_deletions)
    _delete_staged_tables(scope)
    _delete_training_data(scope)
    unmatched_imports.exclude_from_matching(scope.ambiguous_item_ids)
    for queryset in (submissions, *scope.roots):
        queryset.only("pk").delete()
    # An emptied batch may be named after its only file, which may name the student.
    ImportBatch.objects.filter(pk__in=batch_ids, items=None).delete()
    if accounts:
        unlinked_records.end_sessions(accounts)
    for account in accounts:
        unlinked_records.reset_rate_limits(account)
    unlinked_records.redact_admin_log()

    entry.counts = dict(Counter(entry.counts) + counts)
    entry.save()
    transaction.on_commit(lambda: storage_cleanup.delete_files(pending_deletions), robust=True)
    transaction.on_commit(lambda: _recompute_similarity(similar_ids), robust=True)


def _delete_staged_tables(scope: DataScope) -> None:
    """Delete the staged tables that may hold data in `scope`.

    Erasing a user deletes all of them, since any may name the user in columns or an encoding that
    weren't parsed.
    """
    tables = StagedTable.objects.only("pk")
    if not scope.users:
        table_ids = {
            *scope.get_queryset(ImportItem).values_list("table", flat=True),
            *scope.get_queryset(Table).values_list("source", flat=True),
        }
        condition = Q(pk__in=table_ids - {None})
        if scope.get_queryset(Submission).exists():  # A training table may hold copies of these.
            condition |= Q(purpose=StagedTable.Purpose.TRAINING)
        tables = tables.filter(condition)
    tables.delete()


def _delete_training_data(scope: DataScope) -> None:
    submissions = scope.get_queryset(Submission)
    fits.delete_fits_for_submissions(submissions)
    for table in scope.get_queryset(Table):
        training.delete_table(table)
    for user in scope.users:
        training.erase_student_training_data(user)
    training.erase_submission_training_data(submissions)


def _recompute_similarity(submission_ids: list[int]) -> None:
    """Find new similarity matches for `submission_ids`, whose closest match was deleted."""
    compare_with_classmates(
        *Submission.objects.filter(pk__in=submission_ids).select_related("assignment")
    )
