"""Comment rules based on an essay's marks: its most frequent errors, and its error-free parts."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from scorer.bundles import get_base_encoder
from scorer.comments.aspects import Aspect
from scorer.comments.candidates import (
    HIGH_SCORE,
    MEDIUM_SCORE,
    CommentCandidate,
    ImprovementSuggestion,
    StrengthComment,
    format_count,
    format_list,
)
from scorer.comments.essay_statistics import EssayStatistics
from scorer.english.dictionary import is_known_word
from scorer.english.quotes import is_quotable, quote_excerpt
from scorer.english.words import MODALS, is_content_word, parse_word_set
from scorer.marks.kinds import ERROR_CATEGORIES
from scorer.results import Mark

# For each mark kind: its name in a sentence, its severity and its aspects.
_KIND_SETTINGS = {
    "spelling": ("spelling", 0.8, [Aspect.SPELLING]),
    "punctuation": ("punctuation", 0.6, [Aspect.PUNCTUATION]),
    "capitals": ("capital letters", 0.7, [Aspect.CAPITALS]),
    "agreement": ("agreement", 1.2, [Aspect.GRAMMAR]),
    "verb_form": ("verb forms", 1.2, [Aspect.GRAMMAR]),
    "noun_number": ("singular and plural", 0.9, [Aspect.GRAMMAR]),
    "article": ("articles", 0.8, [Aspect.GRAMMAR]),
    "preposition": ("prepositions", 0.9, [Aspect.PHRASES, Aspect.GRAMMAR]),
    "word_choice": ("word choice", 0.5, [Aspect.WORDS, Aspect.PHRASES]),
    "word_form": ("word forms", 0.9, [Aspect.WORDS]),
    "word_order": ("word order", 1.0, [Aspect.SENTENCES, Aspect.GRAMMAR]),
    "missing_word": ("missing words", 0.9, [Aspect.SENTENCES, Aspect.GRAMMAR]),
    "extra_word": ("extra words", 0.6, [Aspect.PHRASES, Aspect.GRAMMAR]),
    "run_on": ("run-on sentences", 1.4, [Aspect.SENTENCES, Aspect.PUNCTUATION]),
    "fragment": ("incomplete sentences", 1.2, [Aspect.SENTENCES]),
}
_NEXT_STEP_TEMPLATES = {
    "spelling": "Correct the {count:,} highlighted spellings",
    "punctuation": "Correct the punctuation in the {count:,} highlighted places",
    "run_on": "Split the {count:,} highlighted run-on sentences",
    "word_choice": "Find better words in the {count:,} highlighted places",
    "missing_word": "Add the {count:,} missing words",
}
_LEFT_CONTEXT = re.compile(r"(?<![\w'’])(?:[\w'’]++,? *+){1,2}$")
_RIGHT_CONTEXT = re.compile(r"(?:,? *+[\w'’]++){0,2}")
_WORD_CHARACTER_PATTERN = re.compile(r"[\w'’]")
_BASE_VERBS = parse_word_set(
    "learn help make take give get go see find think know become bring change improve choose use "
    "work study understand lead need feel keep try spend talk start stay read affect cause"
)
_PARTICIPLES = parse_word_set(
    "made done given taken seen known shown found taught told kept left lost built chosen written "
    "spent grown gone paid brought"
)
_CONTEXT_LENGTH = 30


def generate_candidates(statistics: EssayStatistics) -> Iterator[CommentCandidate]:
    indices_by_kind = defaultdict(list)
    for index, mark in enumerate(statistics.marks):
        if mark.kind in _KIND_SETTINGS:
            indices_by_kind[mark.kind].append(index)
    for kind, mark_indices in indices_by_kind.items():
        yield from _build_suggestions(statistics, kind, mark_indices)
    if (
        get_base_encoder().spec.tagger
    ):  # Without an error head, the absence of marks is not evidence.
        yield from _find_error_free_sentences(statistics)
        yield from _find_correct_verbs(statistics)
    yield from _find_mechanics_strengths(statistics, set(indices_by_kind))


def _build_suggestions(
    statistics: EssayStatistics, kind: str, mark_indices: list[int]
) -> Iterator[ImprovementSuggestion]:
    topic, severity, aspects = _KIND_SETTINGS[kind]
    ranked_indices = sorted(mark_indices, key=lambda index: -_score_example(statistics, index))
    examples = list(
        dict.fromkeys(
            filter(None, (_format_example(statistics, index) for index in ranked_indices[:8]))
        )
    )
    if not examples:
        return
    rate = 100 * len(mark_indices) / max(statistics.word_count, 100)
    weight = 0.2 + severity * rate / (rate + 1.5) * min(len(mark_indices), 3) / 3
    excerpts = format_list(examples[: 3 if kind == "spelling" else 1])
    observation = (
        f"You have {format_count(len(mark_indices), 'thing')} to check for {topic}."
        if len(mark_indices) > 1
        else ""
    )
    recommendation = f"{ERROR_CATEGORIES[kind].recommendation} Start with {excerpts}."
    next_step = f"Check {topic}: {examples[0]}."
    if len(mark_indices) > 1:
        template = _NEXT_STEP_TEMPLATES.get(
            kind, "Check {topic} in the {count:,} highlighted places"
        )
        next_step = (
            f"{template.format(topic=topic, count=len(mark_indices))}, such as {examples[0]}."
        )
    for aspect in aspects:
        yield ImprovementSuggestion(
            aspect,
            weight,
            observation,
            recommendation,
            next_step,
            f"Take another look at {topic}: {excerpts}.",
        )


def _get_context_bounds(statistics: EssayStatistics, index: int) -> tuple[int, int]:
    """Return the span of context around the mark at `index`, bounded by other marks and parts."""
    marks, mark = statistics.marks, statistics.marks[index]
    left = marks[index - 1].end if index else 0
    right = marks[index + 1].start if index + 1 < len(marks) else len(statistics.essay.text)
    parts = statistics.text.parts
    part_index = bisect_left(parts, mark.end, key=lambda part: part.start)
    left = max(left, parts[part_index - 1].end) if part_index else left
    right = min(right, parts[part_index].start) if part_index < len(parts) else right
    return (
        min(max(left, mark.start - _CONTEXT_LENGTH), mark.start),
        max(min(right, mark.end + _CONTEXT_LENGTH), mark.end),
    )


def _score_example(statistics: EssayStatistics, index: int) -> float:
    """Score the mark at `index` as an example, by confidence, suggestion and error-free context."""
    mark, (left, right) = statistics.marks[index], _get_context_bounds(statistics, index)
    context_ratio = min(mark.start - left, right - mark.end) / _CONTEXT_LENGTH
    # Without a confidence, assume that replacements are more precise than deletions.
    confidence = statistics.certainty.get(mark.start, 0.6 if mark.suggestion else 0.5)
    is_self_explanatory = _is_nonword_misspelling(statistics.essay.text, mark)
    return (
        (mark.suggestion is not None)
        + confidence
        + 0.15 * (2 if is_self_explanatory else context_ratio)
    )


def _format_example(statistics: EssayStatistics, index: int) -> str:
    """Return the mark at `index` quoted in context, with its correction if it has one."""
    text, mark = statistics.essay.text, statistics.marks[index]
    start, end = mark.start, mark.end
    if not _is_nonword_misspelling(text, mark):
        left, right = _get_context_bounds(statistics, index)
        left_match, right_match = (
            _LEFT_CONTEXT.search(text, left, start),
            _RIGHT_CONTEXT.match(text, end, right),
        )
        start = left_match.start() if left_match else start
        end = (
            right_match.end()
            if right_match and not _WORD_CHARACTER_PATTERN.match(text, right_match.end())
            else end
        )
    excerpt, error_text = text[start:end], text[mark.start : mark.end]
    if not (is_quotable(excerpt) and _WORD_CHARACTER_PATTERN.search(excerpt)):
        return ""
    if mark.suggestion is not None:
        corrected_excerpt = " ".join(
            (text[start : mark.start] + mark.suggestion + text[mark.end : end]).split()
        )
        if is_quotable(corrected_excerpt):
            return f"{quote_excerpt(excerpt)} (→ {corrected_excerpt})"
    if error_text != excerpt and _WORD_CHARACTER_PATTERN.search(error_text):
        return f"{quote_excerpt(error_text)} in {quote_excerpt(excerpt)}"
    return quote_excerpt(excerpt)


def _is_nonword_misspelling(text: str, mark: Mark) -> bool:
    """Return whether `mark` is on a non-word, which needs no context in an example."""
    word = text[mark.start : mark.end]
    return mark.kind == "spelling" and word.isalpha() and not is_known_word(word)


def _find_error_free_sentences(statistics: EssayStatistics) -> Iterator[StrengthComment]:
    terminated_sentences = [
        sentence for sentence in statistics.student_sentences if sentence.is_terminated
    ]
    error_free_sentences = [
        sentence for sentence in terminated_sentences if statistics.is_error_free(sentence.words)
    ]
    if len(error_free_sentences) >= 5 and len(error_free_sentences) >= 0.7 * len(
        terminated_sentences
    ):
        text = "Most of your sentences have no corrections."
        yield StrengthComment(Aspect.GRAMMAR, 0.7, text, min_score=HIGH_SCORE)
    # Marks miss some errors, so only short sentences are praised, with a low weight.
    short_sentences = [sentence for sentence in error_free_sentences if 5 <= len(sentence) <= 12]
    for aspect, sentence in zip((Aspect.PHRASES, Aspect.GRAMMAR), short_sentences, strict=False):
        yield StrengthComment(
            aspect, 0.1, f"There are no corrections in {statistics.quote_words(sentence.words)}."
        )


def _find_correct_verbs(statistics: EssayStatistics) -> Iterator[StrengthComment]:
    """Yield praise for verb groups with checkable endings, like "has made" and "can learn"."""
    matches = []
    for auxiliaries in statistics.find_phrases(
        [*MODALS, *(f"{modal} be" for modal in MODALS), "have", "has"]
    ):
        words = range(auxiliaries.start, auxiliaries.stop + 1)
        if words.stop < len(statistics.words) and statistics.is_contiguous(words):
            verb = statistics.words[words[-1]]
            is_participle = verb in _PARTICIPLES or (
                verb.endswith("ed") and not verb.endswith("eed")
            )
            if statistics.words[auxiliaries[-1]] in MODALS:
                is_correct_form = verb in _BASE_VERBS
            else:
                is_correct_form = is_participle and is_content_word(verb) and is_known_word(verb)
            if is_correct_form and statistics.is_error_free(
                range(max(words.start - 1, 0), words.stop + 1)
            ):
                matches.append(words)
    if longest_matches := sorted(
        statistics.deduplicate_matches(matches),
        key=lambda words: -len(statistics.get_phrase(words)),
    )[:2]:
        excerpts = format_list([statistics.quote_words(words) for words in longest_matches])
        yield StrengthComment(
            Aspect.GRAMMAR, 0.45, f"You put verbs together correctly in {excerpts}."
        )


def _find_mechanics_strengths(
    statistics: EssayStatistics, kinds: set[str]
) -> Iterator[StrengthComment]:
    long_words = {
        word[:7]: indices[0]
        for word, indices in statistics.positions.items()
        if len(word) >= 9
        and word.isalpha()
        and is_known_word(word)
        and statistics.is_error_free(indices)
    }
    if len(long_words) >= 2:
        indices = sorted(long_words.values(), key=lambda index: -len(statistics.words[index]))[:2]
        excerpts = [statistics.quote_words(index) for index in indices]
        yield StrengthComment(
            Aspect.SPELLING, 0.4, f"You spell long words like {format_list(excerpts)} correctly."
        )
    is_capitalized = all(
        not statistics.cased_words[index][0].islower() for index in statistics.sentence_starts
    )
    if (
        is_capitalized
        and len(statistics.sentences) >= 4
        and kinds.isdisjoint({"capitals", "run_on"})
    ):
        yield StrengthComment(Aspect.CAPITALS, 0.35, "Every sentence starts with a capital letter.")
    if statistics.word_count >= 100 and kinds:
        for kind in ("spelling", "punctuation", "agreement", "verb_form"):
            if kind not in kinds and not (kind == "punctuation" and "run_on" in kinds):
                topic, _, (aspect, *_) = _KIND_SETTINGS[kind]
                text = f"In {statistics.word_count:,} words, you have no corrections for {topic}."
                yield StrengthComment(
                    aspect, 0.6 if kind == "spelling" else 0.25, text, min_score=MEDIUM_SCORE
                )
