"""Detects near-duplicate essays among classmates, at a cost independent of the class size.

A few hashes of each essay's signature are indexed as `ShingleHash` rows. A new essay's hashes are
looked up in that index, and it is compared only with the essays that have the most matches.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import Q
from django.db.models.expressions import RawSQL

from grading.submissions.models import ShingleHash, SimilarityMatch, SimilaritySignature, Submission
from scorer.advisories import SIMILARITY_THRESHOLD, compute_signature, estimate_overlap

INDEXED_HASH_COUNT = 32
"""Hashes indexed per essay. Two equally long essays with 50% overlap share about half."""
MAX_STUDENTS_PER_HASH = 12
"""A hash stays indexed for this many students. Later copies still match those entries."""
MAX_CANDIDATES = 24
LOOKUP_BATCH_SIZE = 64
"""The number of essays whose hashes are looked up in one query."""


@dataclass(frozen=True)
class _HashedEssay:
    pk: int
    student: int
    signature: bytes
    keys: list[int]


class _IndexEntry(NamedTuple):
    pk: int
    submission: int
    student: int


def compare_with_classmates(*submissions: Submission) -> None:
    """Record the closest match of each of `submissions`, on both essays. Idempotent.

    Call it outside a transaction. An essay is indexed before its lookup, so of two that are
    processed concurrently, at least one finds the other.
    """
    essays = [essay for essay in map(_hash_submission, submissions) if essay.signature]
    for batch in batched(essays, LOOKUP_BATCH_SIZE):
        _index_essays(batch)
        entries_by_key = _find_index_entries(batch)
        _save_matches(_find_best_matches(batch, entries_by_key))
        if redundant_ids := [
            pk for essay in batch for pk in _find_redundant_entries(essay, entries_by_key)
        ]:
            ShingleHash.objects.filter(pk__in=redundant_ids).delete()


def _hash_submission(submission: Submission) -> _HashedEssay:
    signature = compute_signature(submission.to_essay())
    hashes = np.frombuffer(signature, "<u4").tolist()
    keys = [submission.assignment_id << 32 | shingle_hash for shingle_hash in hashes]
    return _HashedEssay(submission.pk, submission.student_id, signature, keys)


@transaction.atomic
def _index_essays(essays: Sequence[_HashedEssay]) -> None:
    existing_signatures = SimilaritySignature.objects.filter(pk__in=[essay.pk for essay in essays])
    indexed_ids = set(existing_signatures.values_list("pk", flat=True))
    new_essays = [essay for essay in essays if essay.pk not in indexed_ids]
    SimilaritySignature.objects.bulk_create(
        (SimilaritySignature(submission_id=essay.pk, data=essay.signature) for essay in new_essays),
        ignore_conflicts=True,  # A worker that lost its lease may insert the same rows.
    )
    ShingleHash.objects.bulk_create(
        ShingleHash(submission_id=essay.pk, key=key)
        for essay in new_essays
        for key in essay.keys[:INDEXED_HASH_COUNT]
    )


def _find_index_entries(essays: Sequence[_HashedEssay]) -> dict[int, list[_IndexEntry]]:
    """Return the index entries for the hashes of `essays`, by key, oldest first."""
    # Raw SQL, since the ORM is slower than the database on thousands of parameters.
    keys = ",".join({f"{key:d}" for essay in essays for key in essay.keys})
    shingle_hashes = ShingleHash.objects.filter(key__in=RawSQL(keys, []))
    entries_by_key = defaultdict(list)
    for key, *entry_fields in sorted(
        shingle_hashes.values_list("key", "pk", "submission", "submission__student")
    ):
        entries_by_key[key].append(_IndexEntry(*entry_fields))
    return entries_by_key


def _find_best_matches(
    essays: Sequence[_HashedEssay], entries_by_key: Mapping[int, list[_IndexEntry]]
) -> dict[int, tuple[float, int]]:
    """Return `(overlap, other_id)` by submission id, for overlaps of `SIMILARITY_THRESHOLD` or
    more.
    """
    pairs: list[tuple[_HashedEssay, int]] = []
    for essay in essays:
        entries = (entry for key in essay.keys for entry in entries_by_key.get(key, ()))
        match_counts = Counter(
            entry.submission for entry in entries if entry.student != essay.student
        )
        pairs += [(essay, pk) for pk, _ in sorted(match_counts.most_common(MAX_CANDIDATES))]
    candidate_signatures = SimilaritySignature.objects.filter(pk__in={pk for _, pk in pairs})
    signatures = dict(candidate_signatures.values_list("pk", "data"))
    best_matches: dict[int, tuple[float, int]] = {}
    for essay, pk in pairs:
        overlap = estimate_overlap(essay.signature, bytes(signatures.get(pk, b"")))
        if overlap >= SIMILARITY_THRESHOLD:
            for submission_id, other_id in ((essay.pk, pk), (pk, essay.pk)):
                if overlap > best_matches.get(submission_id, (0, 0))[0]:
                    best_matches[submission_id] = overlap, other_id
    return best_matches


def _save_matches(best_matches: Mapping[int, tuple[float, int]]) -> None:
    """Set `Submission.resemblance` from `best_matches`, unless the stored overlap is as high."""
    for pk, previous_overlap in Submission.objects.filter(pk__in=best_matches).values_list(
        "pk", "resemblance__share"
    ):
        overlap, other_id = best_matches[pk]
        if overlap > (previous_overlap or 0):
            match = SimilarityMatch.objects.create(
                submission_id=pk, other_id=other_id, share=overlap
            )
            has_lower_overlap = Q(resemblance=None) | Q(resemblance__share__lt=overlap)
            Submission.objects.filter(has_lower_overlap, pk=pk).update(resemblance=match)


def _find_redundant_entries(
    essay: _HashedEssay, entries_by_key: Mapping[int, list[_IndexEntry]]
) -> Iterator[int]:
    """Yield the student's entry ids that a later attempt repeats or that exceed the hash limit."""
    for key in essay.keys[:INDEXED_HASH_COUNT]:
        entries = entries_by_key.get(key, [])
        student_entry_ids = [entry.pk for entry in entries if entry.student == essay.student]
        retained_students = list(dict.fromkeys(entry.student for entry in entries))[
            :MAX_STUDENTS_PER_HASH
        ]
        yield from (
            student_entry_ids[:-1] if essay.student in retained_students else student_entry_ids
        )
