"""A class's most frequent error marks, with anonymous excerpts."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from django.db.models import TextField
from django.db.models.functions import Cast, Coalesce
from pydantic_core import from_json

from grading.reviews.review_content import MarkData
from grading.submissions.models import Submission
from scorer.marks import ERROR_CATEGORIES

MAX_KINDS = 6
EXAMPLES_PER_KIND = 3
MAX_CANDIDATES = 20
CONTEXT_LENGTH = 60
"""The maximum number of characters shown on each side of an error."""
CURRENT_MARKS = Coalesce("release__review__marks", "review__marks", "result__marks")
"""A submission's released marks, or else the teacher's latest, or else the model's."""

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\r\n]+")


@dataclass(frozen=True)
class ErrorExample:
    before: str
    words: str
    after: str
    suggestion: str | None
    message: str


@dataclass(frozen=True)
class CommonError:
    kind: str
    label: str
    advice: str
    students: int
    marks: int
    examples: list[ErrorExample]


def find_common_errors(mark_kinds: Mapping[int, Sequence[str]]) -> list[CommonError]:
    """Rank kinds by number of students. `mark_kinds` has each mark's kind, by submission id."""
    mark_counts = Counter(chain.from_iterable(mark_kinds.values()))
    student_counts = Counter(chain.from_iterable(map(set, mark_kinds.values())))
    top_kinds = sorted(
        (kind for kind in mark_counts if kind in ERROR_CATEGORIES),
        key=lambda kind: (student_counts[kind], mark_counts[kind]),
        reverse=True,
    )[:MAX_KINDS]
    candidate_ids = {
        kind: list(islice((pk for pk in mark_kinds if kind in mark_kinds[pk]), MAX_CANDIDATES))
        for kind in top_kinds
    }
    submissions = Submission.objects.filter(pk__in=set(chain.from_iterable(candidate_ids.values())))
    texts, marks = {}, {}
    for pk, text, marks_json in submissions.values_list(
        "pk", "text", Cast(CURRENT_MARKS, TextField())
    ):
        texts[pk], marks[pk] = text, from_json(marks_json or "[]")
    return [
        CommonError(
            kind,
            ERROR_CATEGORIES[kind].label,
            ERROR_CATEGORIES[kind].recommendation,
            student_counts[kind],
            mark_counts[kind],
            [
                _build_example(texts[pk], mark)
                for pk, mark in _select_examples(kind, candidate_ids[kind], marks)
            ],
        )
        for kind in top_kinds
    ]


def _select_examples(
    kind: str, submission_ids: Sequence[int], marks: Mapping[int, Sequence[MarkData]]
) -> list[tuple[int, MarkData]]:
    """Return `(submission_id, mark)` pairs, at most one per essay, preferring isolated marks with a
    suggestion.
    """

    def get_sort_key(pk: int, mark: MarkData) -> tuple[bool, int]:
        nearby_mark_count = sum(
            abs(other_mark["start"] - mark["start"]) < CONTEXT_LENGTH for other_mark in marks[pk]
        )
        return mark["suggestion"] is None, nearby_mark_count

    examples = []
    for pk in submission_ids:
        # The submission may have been edited or erased since its kinds were read.
        if candidates := [mark for mark in marks.get(pk, ()) if mark["kind"] == kind]:
            examples.append((pk, min(candidates[:MAX_CANDIDATES], key=partial(get_sort_key, pk))))
    return sorted(examples, key=lambda example: get_sort_key(*example))[:EXAMPLES_PER_KIND]


def _build_example(text: str, mark: MarkData) -> ErrorExample:
    text_before = _SENTENCE_END.split(text[: mark["start"]])[-1]
    text_after = _SENTENCE_END.split(text[mark["end"] :], maxsplit=1)[0]
    if len(text_before) > CONTEXT_LENGTH:
        text_before = "…" + text_before[-CONTEXT_LENGTH:].split(" ", 1)[-1]
    if len(text_after) > CONTEXT_LENGTH:
        text_after = text_after[:CONTEXT_LENGTH].rsplit(" ", 1)[0] + "…"
    error_text = text[mark["start"] : mark["end"]]
    return ErrorExample(text_before, error_text, text_after, mark["suggestion"], mark["message"])
