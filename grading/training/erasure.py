"""Erases submissions from training data. Call in the deleting transaction, before the delete."""

from itertools import batched

import numpy as np
from django.db import transaction
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from grading.accounts.models import User
from grading.submissions.models import Submission
from grading.training.datasets import get_author_aliases
from grading.training.models import Run, Table, TableRow, TrainingDataDigest
from grading.training.runs import restart_runs
from grading.training.training_examples import compute_author_key, compute_student_key
lazy from scorer.splits import hash_text

_BATCH_SIZE = 1_000


def get_student_rows(student: User) -> QuerySet[TableRow]:
    """Return the uploaded rows that name `student`, or hold their essay and name no other user."""
    names = get_author_aliases(student)
    is_match = Q(writer__in=names) | Q(digest__in=_compute_text_digests(student.submissions.all()))
    return TableRow.objects.filter(Q(student=student) | Q(is_match, student=None))


@transaction.atomic
def erase_student_training_data(student: User) -> None:
    """Delete the uploaded rows and digests of `student`, and restart runs that use their work.

    Finished models are kept: they contain no text, name or essay vector.
    """
    rows = get_student_rows(student)
    keys = {compute_student_key(student.pk)}
    for digest, author_name in rows.values_list("digest", "writer"):
        keys |= {digest, compute_author_key(author_name)}
    _delete_rows(rows)
    erase_submission_training_data(student.submissions.all())
    _delete_training_digests(keys | set(_compute_text_digests(student.submissions.all())))


@transaction.atomic
def erase_submission_training_data(submissions: QuerySet[Submission]) -> None:
    """Remove `submissions` from unfinished runs, and delete their duplicates in uploaded tables."""
    restart_runs(Run.objects.filter(examples__review__submission__in=submissions))
    if TableRow.objects.exists():
        essays = submissions.values_list("text", "student").iterator()
        for batch in batched(((hash_text(text), student) for text, student in essays), _BATCH_SIZE):
            owned_keys = {
                (digest, owner_id) for digest, student in batch for owner_id in (student, None)
            }
            matching_rows = TableRow.objects.filter(digest__in=[digest for digest, _ in batch])
            rows = matching_rows.values_list("pk", "digest", "student")
            duplicate_ids = [pk for pk, digest, student in rows if (digest, student) in owned_keys]
            _delete_rows(TableRow.objects.filter(pk__in=duplicate_ids))


@transaction.atomic
def delete_table(table: Table) -> None:
    restart_runs(table.runs.filter(examples__isnull=False))
    table.delete()


def _compute_text_digests(submissions: QuerySet[Submission]) -> list[int]:
    return [hash_text(text) for text in submissions.values_list("text", flat=True).iterator()]


def _delete_rows(rows: QuerySet[TableRow]) -> None:
    table_ids = set(rows.values_list("table", flat=True))
    restart_runs(Run.objects.filter(examples__row__in=rows))
    rows.delete()
    remaining_counts = (
        TableRow.objects.filter(table=OuterRef("pk"))
        .values("table")
        .annotate(row_count=Count("pk"))
    )
    Table.objects.filter(pk__in=table_ids).update(
        essays=Coalesce(Subquery(remaining_counts.values("row_count")), 0)
    )


def _delete_training_digests(keys: set[int]) -> None:
    for digest_record in TrainingDataDigest.objects.select_for_update():
        digests = np.frombuffer(digest_record.digests, "<i8")
        if (is_deleted := np.isin(digests, list(keys))).any():
            digest_record.digests = digests[~is_deleted].tobytes()
            digest_record.save()
