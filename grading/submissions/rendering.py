"""Builds the template data and HTML for an essay and its feedback."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from html import escape
from itertools import pairwise
from typing import Any

from django.utils.safestring import SafeString, mark_safe

from grading.submissions.visibility import VisibleFeedback
from scorer.marks import KINDS
from scorer.results import UNSCORED_KINDS
from scorer.rubrics import Rubric, Trait

COMMENT = "comment"
"""The `kind` of a mark that is a teacher's comment on a selection."""
_PART_LABELS = {
    "heading": "heading",
    "title": "title",
    "prompt": "copied prompt",
    "references": "reference list",
    "word_count": "word count",
    "quotation": "quotations",
    "citation": "citations",
    "url": "web addresses",
}
_TRAIT_GLOSSES = {
    "cohesion": "how your ideas connect",
    "syntax": "how you build sentences",
    "phraseology": "how you put words together in phrases",
}
"""Plain explanations for students. In the rubric, they would change every model's version."""
_MAX_QUOTE_LENGTH = 80
_MAX_CONTEXT_LENGTH = 30
_WORDS_BEFORE = re.compile(r"(?<!\S)(\S+ )?\S+ ?\Z")
_WORDS_AFTER = re.compile(r" ?\S+( \S+)?")


@dataclass(frozen=True)
class Span:
    """A substring of the essay. `annotation_number` identifies the mark on it, if any."""

    text: str
    annotation_number: int | None = None
    is_unscored: bool = False


@dataclass(frozen=True)
class AnnotatedEssay:
    """An essay split into `spans`, which concatenate to exactly its text.

    `annotations` are the marks in reading order, each with its `number`, its `index` in the input
    list, its `quote` and its kind's `label`. The HTML is built here because a template is too slow
    for thousands of marks.
    """

    spans: list[Span]
    annotations: list[dict[str, Any]]
    unscored_labels: list[str]
    unmarked_labels: list[str]

    @property
    def prose(self) -> SafeString:
        """The essay as HTML whose text is exactly the essay's. CSS draws the numbers."""
        fragments, rendered_numbers = [], set()
        for span in self.spans:
            # A browser would drop a bare carriage return, which would shift every later offset.
            text = escape(span.text).replace("\r", "&#13;")
            if span.is_unscored:
                text = f'<span class="unscored">{text}</span>'
            if (annotation_number := span.annotation_number) is None:
                fragments.append(text)
                continue
            annotation = self.annotations[annotation_number - 1]
            anchor_attribute = (
                'tabindex="-1"'
                if annotation_number in rendered_numbers
                else f'id="mark-{annotation_number}"'
            )
            rendered_numbers.add(annotation_number)
            aria_label = "" if span.text.strip() else f' aria-label="{escape(annotation["label"])}"'
            fragments.append(
                f'<a class="marked" {anchor_attribute} href="#note-{annotation_number}" '
                f'data-note="{annotation_number}" '
                f'data-kind="{escape(annotation["kind"])}"{aria_label}><mark>{text}</mark></a>'
            )
        return mark_safe("".join(fragments))

    @property
    def annotation_items(self) -> SafeString:
        return mark_safe(
            "".join(
                _render_annotation(annotation, is_linked=True) for annotation in self.annotations
            )
        )

    @property
    def unlinked_annotation_items(self) -> SafeString:
        """The list items without links, for a page that does not show the essay."""
        return mark_safe(
            "".join(
                _render_annotation(annotation, is_linked=False) for annotation in self.annotations
            )
        )


def annotate_essay(
    text: str, marks: Sequence[Mapping[str, Any]], parts: Sequence[Mapping[str, Any]] = ()
) -> AnnotatedEssay:
    """Split `text` at `marks` and `parts`.

    An overlap goes to the shortest mark, so all are visible.
    """
    sorted_marks = sorted(enumerate(marks), key=lambda pair: (pair[1]["start"], pair[1]["end"]))
    annotations = [
        {
            **mark,
            "number": annotation_number,
            "index": index,
            "quote": text[mark["start"] : mark["end"]],
            "context": _get_context(text, mark["start"], mark["end"]),
            "label": get_kind_label(mark.get("kind", "")),
        }
        for annotation_number, (index, mark) in enumerate(sorted_marks, 1)
    ]
    unscored_ranges = [
        (part["start"], part["end"]) for part in parts if part["kind"] in UNSCORED_KINDS
    ]
    kinds = dict.fromkeys(part["kind"] for part in parts)
    return AnnotatedEssay(
        _split_spans(text, annotations, [offset for span in unscored_ranges for offset in span]),
        annotations,
        unscored_labels=[_PART_LABELS[kind] for kind in kinds if kind in UNSCORED_KINDS],
        unmarked_labels=[_PART_LABELS[kind] for kind in kinds if kind not in UNSCORED_KINDS],
    )


def get_student_trait_label(trait: Trait) -> str:
    """Return `trait.label`, followed by a plain explanation if it is a technical term."""
    gloss = _TRAIT_GLOSSES.get(trait.name)
    return f"{trait.label} ({gloss})" if gloss else trait.label


def build_student_traits(rubric: Rubric) -> list[Trait]:
    """Return copies of the traits of `rubric` with their labels for students."""
    return [
        trait.model_copy(update={"label": get_student_trait_label(trait)})
        for trait in rubric.traits
    ]


def get_kind_label(kind: str) -> str:
    return "Teacher's comment" if kind == COMMENT else KINDS.get(kind, "Note")


def build_trait_rows(rubric: Rubric, feedback: VisibleFeedback) -> list[dict[str, Any]]:
    """Return a row for each scored trait, in rubric order, with the descriptor for its score."""
    trait_rows = []
    for trait in rubric.traits:
        if trait_feedback := feedback.traits.get(trait.name):
            descriptor = trait.get_descriptor(trait_feedback["score"])
            levels = [
                {"score": level, "text": text, "is_reached": text == descriptor}
                for level, text in sorted(trait.descriptors.items(), reverse=True)
            ]
            trait_rows.append(
                {"trait": trait, "descriptor": descriptor, "levels": levels, **trait_feedback}
            )
    return trait_rows


def _get_context(text: str, start: int, end: int) -> tuple[str, str]:
    """Return up to two words before `start` and after `end`, from the same paragraph."""
    preceding_match = _WORDS_BEFORE.search(text, max(0, start - _MAX_CONTEXT_LENGTH), start)
    following_match = _WORDS_AFTER.match(text, end, end + _MAX_CONTEXT_LENGTH)
    return preceding_match[0] if preceding_match else "", following_match[
        0
    ] if following_match else ""


def _split_spans(
    text: str, annotations: Sequence[Mapping[str, Any]], unscored_bounds: Sequence[int]
) -> list[Span]:
    """Split `text` into spans.

    `unscored_bounds` are the unscored parts' sorted start and end offsets.
    """
    marks_by_start: dict[int, list[tuple[int, int, int]]] = {}
    numbers_by_end: dict[int, list[int]] = {}
    for annotation in annotations:
        start, end = min(annotation["start"], len(text)), min(annotation["end"], len(text))
        marks_by_start.setdefault(start, []).append((end - start, annotation["number"], end))
        numbers_by_end.setdefault(end, []).append(annotation["number"])
    spans: list[Span] = []
    active_marks: list[tuple[int, int, int]] = []
    emitted_numbers: set[int | None] = set()
    for offset, next_offset in pairwise(
        [*sorted({0, len(text), *marks_by_start, *numbers_by_end, *unscored_bounds}), len(text)]
    ):
        # A zero-length mark, or one that shorter marks cover entirely, gets an empty span.
        spans += [
            Span("", annotation_number)
            for annotation_number in numbers_by_end.get(offset, ())
            if annotation_number not in emitted_numbers
        ]
        for entry in marks_by_start.get(offset, ()):
            heappush(active_marks, entry)
        while active_marks and active_marks[0][2] <= offset:
            heappop(active_marks)
        if next_offset > offset:
            is_unscored = bisect_right(unscored_bounds, offset) % 2 == 1
            spans.append(
                Span(
                    text[offset:next_offset],
                    active_marks[0][1] if active_marks else None,
                    is_unscored,
                )
            )
            emitted_numbers.add(spans[-1].annotation_number)
    return spans


def _render_annotation(annotation: Mapping[str, Any], *, is_linked: bool) -> str:
    quote = (
        annotation["quote"]
        if len(annotation["quote"]) <= _MAX_QUOTE_LENGTH
        else f"{annotation['quote'][:_MAX_QUOTE_LENGTH]}…"
    )
    preceding_text, following_text = annotation["context"]
    empty_quote_attributes = "" if quote.strip() else ' role="img" aria-label="gap"'
    excerpt = (
        f"{escape(preceding_text)}<mark{empty_quote_attributes}>{escape(quote)}</mark>"
        f"{escape(following_text)}"
    )
    if is_linked:
        excerpt = f'<a href="#mark-{annotation["number"]}">{excerpt}</a>'
    return (
        f'<li id="note-{annotation["number"]}" data-kind="{escape(annotation["kind"])}">'
        f'<strong>{escape(annotation["label"])}</strong> <span class="place">{excerpt}</span> '
        f"<span "
        f'class="said">{escape(annotation["message"])}{_render_suggestion(annotation)}</span></li>'
    )


def _render_suggestion(annotation: Mapping[str, Any]) -> str:
    suggestion = annotation.get("suggestion")
    if suggestion == "":
        return " Try leaving it out."
    words = (suggestion or "").strip()
    if not words or f"“{words}”" in annotation["message"]:
        return ""
    return f" Try <q>{escape(words)}</q>."
