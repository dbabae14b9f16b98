"""Selects and splits a run's labeled essays once, so that a resumed run uses the same split."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from django.db import transaction
from django.db.models import Q, QuerySet

from grading.accounts.models import User
from grading.assignments.model_ids import is_derived
from grading.assignments.models import Rubric
from grading.reviews.labels import UPLOADED_KIND, get_training_labels
from grading.reviews.models import Review
from grading.submissions.models import Result, Submission
from grading.training.datasets import get_user_ids_by_name
from grading.training.model_registry import get_active_version, get_equivalent_rubrics
from grading.training.models import ModelVersion, Run, RunExample, TableRow, TrainingDataDigest
from scorer.bundles import is_bundled_weights_enabled
from scorer.results import Essay
lazy from scorer.splits import hash_name, hash_text, load_training_digests, select_unseen_essays

HELD_OUT_FRACTION = 0.2
MIN_HELD_OUT = 10
MAX_HELD_OUT = 2_000


@dataclass(frozen=True)
class LabeledEssay:
    essay: Essay
    scores: dict[str, float]
    kind: str
    """A kind of review, or `UPLOADED`."""
    keys: Sequence[int]
    """Author digests, then the text digest. See `scorer.splits`."""
    groups: dict[str, str] = field(default_factory=dict)
    review: int | None = None
    row_id: int | None = None
    held_out: bool = False


def compute_student_key(student_id: int) -> int:
    return hash_name(f"student {student_id}")


def compute_author_key(author_name: str) -> int:
    return hash_name(f"writer {author_name}")


def get_rubric_labels(rubric: Rubric) -> QuerySet[Review]:
    """Return the labels on all revisions of `rubric` with the same traits and scales."""
    return get_training_labels().filter(
        submission__assignment__rubric__in=get_equivalent_rubrics(rubric)
    )


def get_run_reviews(run: Run) -> QuerySet[Review]:
    """Return the labels that match the kind, course and review date filters of `run`."""
    reviews = get_rubric_labels(run.rubric).filter(kind__in=run.kinds)
    if run.courses:
        reviews = reviews.filter(submission__assignment__course__in=run.courses)
    if run.since:
        reviews = reviews.filter(created_at__date__gte=run.since)
    if run.until:
        reviews = reviews.filter(created_at__date__lte=run.until)
    return reviews


def load_run_examples(run: Run) -> list[LabeledEssay]:
    """Return the examples of `run`: the same on every attempt, minus erased or excluded ones."""
    if not run.examples.exists():
        _create_split(run)
    examples = run.examples.all()
    reviews = Review.objects.filter(pk__in=examples.values("review"))
    rows = TableRow.objects.filter(pk__in=examples.values("row"))
    held_out_ids = set(examples.filter(held_out=True).values_list("review", "row"))
    return [
        replace(essay, held_out=(essay.review, essay.row_id) in held_out_ids)
        for essay in _remove_excluded_essays(
            [*_iter_review_essays(reviews), *_iter_row_essays(rows)]
        )
    ]


def get_training_digests(version: ModelVersion | None) -> set[int]:
    """Return the digests of the training set of `version`. They are unknown for an upload."""
    if version and version.origin == ModelVersion.Origin.BUNDLED:
        return load_training_digests(version.bundle)
    digest_record = TrainingDataDigest.objects.filter(version=version).first()
    return set(np.frombuffer(digest_record.digests, "<i8").tolist()) if digest_record else set()


def get_bundled_training_digests(run: Run) -> set[int]:
    """Return the bundled weights' training digests if either model of `run` derives from them."""
    uses_bundled_weights = run.recipe == Run.Recipe.FIT and is_bundled_weights_enabled()
    versions = filter(None, [run.candidate, run.baseline])
    uses_bundled_weights = uses_bundled_weights or any(
        is_derived(version.bundle) for version in versions
    )
    return load_training_digests() if uses_bundled_weights else set()


def save_training_digests(version: ModelVersion, keys: Iterable[int]) -> None:
    digests = np.array(sorted(keys), "<i8").tobytes()
    TrainingDataDigest.objects.update_or_create(version=version, defaults={"digests": digests})


def get_stored_vectors(run: Run, encoder: str) -> dict[int, bytes]:
    """Return, by review id, the vectors that `encoder` produced when the essays were scored."""
    reviews = run.examples.values("review")
    results = Result.objects.filter(vector_encoder=encoder, submission__reviews__in=reviews)
    pairs = results.values_list("submission__reviews", "vector").iterator()
    return {review: bytes(vector) for review, vector in pairs}


def get_personal_names(run: Run) -> set[str]:
    """Return all user and author names, which a bundle's vocabulary must omit."""
    user_names = User.objects.values_list("name", "username")
    author_names = TableRow.objects.filter(table__runs=run).values_list("writer", flat=True)
    return {*(name for names in user_names for name in names), *author_names}


def _create_split(run: Run) -> None:
    rows = TableRow.objects.filter(table__runs=run)
    essays = _deduplicate_essays(
        _remove_excluded_essays(
            [*_iter_row_essays(rows), *_iter_review_essays(get_run_reviews(run))]
        )
    )
    if not essays:
        return
    keys = [essay.keys for essay in essays]
    run.baseline = get_active_version(run.rubric)
    candidate_digests, baseline_digests = (
        get_training_digests(run.candidate),
        get_training_digests(run.baseline),
    )
    held_out_fraction = HELD_OUT_FRACTION if run.recipe else 1
    target_count = min(max(round(held_out_fraction * len(essays)), MIN_HELD_OUT), MAX_HELD_OUT)
    # If too few essays are unseen by both models, evaluate only the candidate, with a caveat.
    for excluded_digests in (
        candidate_digests | baseline_digests | get_bundled_training_digests(run),
        candidate_digests | baseline_digests,
        candidate_digests,
    ):
        held_out_mask = select_unseen_essays(keys, excluded_digests, target_count)
        if held_out_mask.sum() >= MIN_HELD_OUT:
            break
    examples = [
        RunExample(run=run, review_id=essay.review, row_id=essay.row_id, held_out=is_held_out)
        for essay, is_held_out in zip(essays, held_out_mask.tolist(), strict=True)
        if run.recipe or is_held_out
    ]
    with transaction.atomic():
        if run.filter_claimed().select_for_update().first() and not run.examples.exists():
            run.filter_claimed().update(baseline=run.baseline)
            RunExample.objects.bulk_create(examples, batch_size=1000)


def _deduplicate_essays(essays: Sequence[LabeledEssay]) -> list[LabeledEssay]:
    """Return the last essay for each text, with the author keys of all its duplicates."""
    essays_by_digest: dict[int, LabeledEssay] = {}
    for essay in essays:
        *author_keys, key = essay.keys
        earlier_keys = essays_by_digest[key].keys[:-1] if key in essays_by_digest else ()
        essays_by_digest[key] = replace(
            essay, keys=[*dict.fromkeys([*author_keys, *earlier_keys]), key]
        )
    return list(essays_by_digest.values())


def _remove_excluded_essays(essays: Sequence[LabeledEssay]) -> list[LabeledEssay]:
    """Return `essays` without excluded students' and courses' work, including copies in tables."""
    students = User.objects.filter(training_exclusion__isnull=False)
    excluded_submissions = Submission.objects.filter(
        Q(student__in=students) | Q(assignment__course__training_exclusion__isnull=False)
    )
    excluded_keys = {compute_student_key(pk) for pk in students.values_list("pk", flat=True)}
    excluded_keys.update(
        hash_text(text) for text in excluded_submissions.values_list("text", flat=True).iterator()
    )
    return [essay for essay in essays if excluded_keys.isdisjoint(essay.keys)]


def _iter_review_essays(reviews: QuerySet[Review]) -> Iterator[LabeledEssay]:
    queryset = reviews.select_related("submission").prefetch_related(
        "submission__assignment__course"
    )
    for review in queryset.defer("marks").order_by("pk").iterator(1000):
        submission = review.submission
        yield LabeledEssay(
            essay=replace(submission.to_essay(), id=str(submission)),
            scores=review.scores,
            kind=review.kind,
            keys=[compute_student_key(submission.student_id), hash_text(submission.text)],
            groups={"course": submission.assignment.course.title},
            review=review.pk,
        )


def _iter_row_essays(rows: QuerySet[TableRow]) -> Iterator[LabeledEssay]:
    user_ids = get_user_ids_by_name()
    for row in rows.order_by("pk").iterator(1000):
        # An account may be newer than a table.
        student_id = row.student_id or user_ids.get(row.writer)
        keys = [compute_student_key(student_id)] if student_id else []
        keys += [compute_author_key(row.writer)] if row.writer else []
        yield LabeledEssay(
            essay=Essay(row.text, f"Table {row.table_id}, row {row.number}", row.prompt),
            scores=row.scores,
            kind=UPLOADED_KIND,
            keys=[*keys, row.digest],
            groups=row.groups,
            row_id=row.pk,
        )
