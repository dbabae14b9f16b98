"""Find the paragraphs that surround an essay's body and are not scored."""

from itertools import groupby

import regex

from scorer.line_wrapping import split_paragraphs
from scorer.parts.front_matter import MAX_LINES, classify_front_matter
from scorer.parts.pasted_prompt import measure_pasted_prompt
from scorer.parts.patterns import WORD
from scorer.parts.references import find_reference_indices
from scorer.results import MIN_WORDS, Part, PartKind

_MAX_PARAGRAPHS = 2_000
"""A text with more paragraphs is treated as all body."""

_NUMBER_PATTERN = r"(?:about |approx\.? ?|approximately |~ ?)?\d[\d,.]{0,6}"
_QUALIFIER_PATTERN = (
    r"(?:,? ?\(?(?:excl|incl|not incl|not count|without|in total|total)[\w ,.]{0,50}\)?)?"
)
_LABEL_PATTERN = (
    r"(?:(?:total|final|essay) )?(?:words? ?count|(?:number|no\.?) of words|words|wc|total)"
)
_SEPARATOR_PATTERN = r"[*_]{0,2}(?: is)? ?[:=–-]?[*_]{0,2} ?"
_COUNT_PATTERN = (
    rf"(?:{_LABEL_PATTERN}{_QUALIFIER_PATTERN}{_SEPARATOR_PATTERN}"
    rf"{_NUMBER_PATTERN}(?: words)?|{_NUMBER_PATTERN} ?words){_QUALIFIER_PATTERN}"
)
_COUNT_LINE = regex.compile(rf"\W{{0,4}}{_COUNT_PATTERN}\W{{0,4}}", regex.IGNORECASE)
_TRAILING_COUNT = regex.compile(
    rf"""(?<=[.!?"”]\s+)(?:[(\[]{_COUNT_PATTERN}[)\]]|(?=word ?count){_COUNT_PATTERN})\.?\Z""",
    regex.IGNORECASE,
)
_ANSWER_LABEL = regex.compile(
    r"\W*(?:my )?(?:answer|response|essay|prompt|question|task(?: \d)?)\W*", regex.IGNORECASE
)
_SENTENCE_ENDS = (".", "!", "?")
_INVISIBLE_PATTERN = regex.compile(r"\p{Cf}")


def find_unscored_parts(text: str, prompt: str) -> list[Part]:
    """Return the heading, title, pasted prompt, references and word count of `text`, in order.

    Return none if they would leave fewer than `MIN_WORDS` words, so that the text is still scored.
    """
    spans = split_paragraphs(text)
    if not 0 < len(spans) <= _MAX_PARAGRAPHS:
        return []
    paragraphs = [
        " ".join(_INVISIBLE_PATTERN.sub("", text[start:end]).split()) for start, end in spans
    ]
    kinds: dict[int, PartKind] = {}
    partial_parts: list[Part] = []

    for index, paragraph in enumerate(paragraphs):
        if len(paragraph) < 120 and _COUNT_LINE.fullmatch(paragraph):
            kinds[index] = "word_count"
        elif measure_pasted_prompt(paragraph, prompt, is_leading=False):
            kinds[index] = "prompt"

    def get_body_indices() -> list[int]:
        return [index for index in range(len(spans)) if index not in kinds]

    indices = get_body_indices()
    for position in find_reference_indices([paragraphs[index] for index in indices]):
        kinds[indices[position]] = "references"

    # The heading, the title and the prompt come in any order.
    indices = get_body_indices()
    uses_periods = bool(indices) and paragraphs[indices[-1]].rstrip("\"'”’)").endswith(
        _SENTENCE_ENDS
    )
    while indices:
        start, end = spans[indices[0]]
        length = measure_pasted_prompt(text[start:end], prompt, is_leading=True)
        if length == end - start or _ANSWER_LABEL.fullmatch(paragraphs[indices[0]]):
            kinds[indices.pop(0)] = "prompt"
            continue
        if length:
            partial_parts.append(Part(start=start, end=start + length, kind="prompt"))
            break
        leading_lines = [paragraphs[index] for index in indices[:MAX_LINES]]
        front_matter = classify_front_matter(leading_lines, uses_periods)
        if not front_matter or indices[0] > 2 * MAX_LINES:
            break
        kinds.update(zip(indices, front_matter, strict=False))
        indices = indices[len(front_matter) :]

    if indices:
        start, end = spans[indices[-1]]
        if count_match := _TRAILING_COUNT.search(text, max(start, end - 120), end):
            partial_parts.append(Part(start=count_match.start(), end=end, kind="word_count"))

    body_word_count = sum(len(WORD.findall(paragraphs[index])) for index in indices)
    body_word_count -= sum(len(WORD.findall(text, part.start, part.end)) for part in partial_parts)
    if body_word_count < MIN_WORDS:
        return []

    parts = partial_parts
    for kind, group in groupby(range(len(spans)), key=kinds.get):
        if kind:
            run_indices = list(group)
            parts.append(
                Part(start=spans[run_indices[0]][0], end=spans[run_indices[-1]][1], kind=kind)
            )
    return sorted(parts, key=lambda part: part.start)
