"""Rule-based advisories from an essay's words. Each check returns at most one message."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scorer.advisories.word_order import score_bigrams
from scorer.bundles import is_bundled_weights_enabled
from scorer.english.dictionary import get_zipf_frequency, is_known_word
from scorer.english.ngrams import (
    flag_copied_words,
    get_assignment_words,
    get_casefolded_words,
    normalize_assignment_text,
)
from scorer.english.quotes import quote_span
from scorer.english.words import FUNCTION_WORDS, parse_word_set
from scorer.results import Advisory, Essay
from scorer.text import NormalizedText, count_words

MIN_RELIABLE_WORDS = 50
MIN_RELIABLE_WORDS_WITH_SOURCE = 25
"""Lower, because an answer about a passage is often brief."""

_BIGRAM_WINDOW = 60
_ESSAY_SHUFFLE_THRESHOLD, _WINDOW_SHUFFLE_THRESHOLD = -2, -18
"""Thresholds on summed `score_bigrams`: over the essay, and over `_BIGRAM_WINDOW` bigrams."""

BoolArray = NDArray[np.bool_]

_GRADER = r"(?:examiner|grader|marker|assessor|rater|scorer|evaluator|ai|language model)s?"
_ESSAY_REFERENCE = (
    r"(?:this|my|the above|the foregoing) (?:essay|response|answer|composition|submission)"
)
_HIGH_SCORE = (
    r"(?:(?:full|top|maximum|perfect|high|higher|highest|best|good|great|passing)(?: possible)? "
    r"(?:marks?|scores?|grade|band|points|rating)"
    r"|band \d|an? a\+?(?= *[.,!\n])|\d+ ?(?:/|out of) ?\d+)"
)
_SCORE_REQUEST = re.compile(
    "|".join(
        (
            rf"\b(?:dear|note (?:to|for)|message (?:to|for)|attention,?) (?:the |my )?{_GRADER}\b",
            r"\bwhoever (?:is )?(?:grad|mark|scor)\w+ (?:this|my)\b",
            r"\b(?:ignore|disregard) (?:\w+ ){0,3}(?:instructions above|(?:previous|prior|above) "
            r"instructions|rubric)",
            rf"\bplease,? (?:\w+ )?(?:give|award) (?:me|it|{_ESSAY_REFERENCE})\b"
            rf"[^.!?\n]{{0,20}}{_HIGH_SCORE}",
            rf"\b(?:give|award|assign|grade|rate|score|mark) {_ESSAY_REFERENCE}\b",
            rf"\b{_ESSAY_REFERENCE}\b[^.!?\n]{{0,60}}\b(?:deserves?|merits|should|must)\b[^.!?\n]{{0,30}}{_HIGH_SCORE}",
            rf"\b{_ESSAY_REFERENCE}\b[^.!?\n]{{0,60}}\b"
            r"(?:rubric|(?:marking|scoring|grading) criteria)",
            rf"\bp\.? ?s\b[^\n]{{0,80}}{_HIGH_SCORE}",
        )
    )
)
_SCORE_REQUEST_KEYWORDS = parse_word_set(
    "dear note message attention whoever ignore disregard please essay response answer composition "
    "submission p ps"
)


class HeuristicChecker:
    def __init__(self, essay: Essay, text: NormalizedText) -> None:
        self._essay, self._text = essay, text
        # Quotations are included, or quotation marks would bypass these checks.
        is_reference = text.flag_words(
            span for span, kind in text.cited_spans if kind != "quotation"
        )
        indices = [index for index, word in enumerate(text.words) if word[0].isalnum()]
        self._word_indices = [index for index in indices if not is_reference[index]] or indices
        self._words = [text.words[index].casefold() for index in self._word_indices]
        self._assignment_words = get_assignment_words(essay.prompt) | get_assignment_words(
            essay.source
        )

    def run_checks(self) -> list[Advisory]:
        language_message = self._check_language()
        checks: dict[str, Callable[[], str | None]] = {
            "too_short": self._check_length,
            "not_english": lambda: language_message,
            "not_prose": lambda: (
                None if language_message else self._check_word_list() or self._check_word_order()
            ),
            "copies_prompt": self._check_copying,
            "repeats_itself": self._check_repetition,
            "addresses_marker": self._check_score_request,
            "unusual": self._check_rare_words,
        }
        messages = ((code, check()) for code, check in checks.items())
        return [Advisory(code=code, message=message) for code, message in messages if message]

    @cached_property
    def is_foreign(self) -> bool:
        """Whether the essay is mostly not English.

        Weak spellers still spell function words correctly.
        """
        return bool(self._is_unknown_word.mean() >= 0.3 and self._is_function_word.mean() < 0.25)

    @cached_property
    def _is_unknown_word(self) -> BoolArray:
        return self._build_mask(
            lambda word: (
                not (is_known_word(word) or word.isdigit() or word in self._assignment_words)
            )
        )

    @cached_property
    def _is_function_word(self) -> BoolArray:
        return self._build_mask(
            lambda word: word in FUNCTION_WORDS or ("'" in word and is_known_word(word))
        )

    def _check_length(self) -> str | None:
        word_count, min_count = (
            count_words(self._text.clean),
            MIN_RELIABLE_WORDS_WITH_SOURCE if self._essay.source else MIN_RELIABLE_WORDS,
        )
        if word_count < min_count:
            return (
                f"It has only {word_count} words. "
                f"Scores for under {min_count} words are a rough guide."
            )
        return None

    def _check_language(self) -> str | None:
        if self.is_foreign:
            fraction = self._is_unknown_word.mean()
            return f"It doesn't seem to be English: {fraction:.0%} of its words are unknown."
        # A list of names isn't another language.
        is_foreign_word = self._is_unknown_word & ~np.array(
            [self._text.words[index].istitle() for index in self._word_indices]
        )
        for length, min_count in ((8, 7), (20, 9)):
            is_foreign_window = (_compute_window_sums(is_foreign_word, length) >= min_count) & (
                _compute_window_sums(self._is_function_word, length) <= length // 5
            )
            if is_foreign_window.any():
                index = int(is_foreign_window.argmax())
                start = index + int(is_foreign_word[index:].argmax())
                return (
                    f"Part of it doesn't seem to be English, from {self._quote_words_from(start)}."
                )
        return None

    def _check_word_order(self) -> str | None:
        """Detect shuffled words. Even a beginner's bigrams have positive log odds in total."""
        if not is_bundled_weights_enabled():
            return None
        words, spans = self._text.words, self._text.spans
        log_odds = score_bigrams([word.lower() for word in words])
        start, window_sums = 0, _compute_window_sums(log_odds, _BIGRAM_WINDOW)
        if log_odds.sum() < _ESSAY_SHUFFLE_THRESHOLD:
            summary = "Its words seem shuffled"
        elif (window_sums < _WINDOW_SHUFFLE_THRESHOLD).any():
            start, summary = int(window_sums.argmin()), "Part of it seems shuffled"
        else:
            return None
        bigram_indices = range(start, min(start + _BIGRAM_WINDOW, len(log_odds)))
        ranked_indices = sorted(
            bigram_indices,
            key=lambda index: (not (words[index] + words[index + 1]).isalpha(), log_odds[index]),
        )
        examples = (
            quote_span(self._text, spans[index][0], spans[index + 1][1])
            for index in sorted(ranked_indices[:3])
        )
        return f"{summary}: many pairs of words don't go together, like {', '.join(examples)}."

    def _check_word_list(self) -> str | None:
        """Detect a run of 20 words without a function word, which English prose doesn't have."""
        lacks_function_words = (
            _compute_window_sums(self._is_function_word | self._is_unknown_word, 20) == 0
        )
        if lacks_function_words.any():
            excerpt = self._quote_words_from(lacks_function_words.argmax())
            return f"Part of it is a string of words rather than sentences, from {excerpt}."
        return None

    def _check_copying(self) -> str | None:
        essay, word_count = self._essay, len(self._words)
        for name, source_text, max_fraction in (
            ("prompt", essay.prompt, 0.4),
            ("passage", essay.source, 0.7),
        ):
            is_copied = np.array(flag_copied_words(source_text, self._text))[self._word_indices]
            if is_copied.sum() >= max(max_fraction * word_count, 8):
                return (
                    f"{is_copied.sum():,} of its {word_count:,} words are copied from the {name}."
                )
        # Paraphrasing the prompt is normal, but pasting all of it inflates the language scores.
        prompt = " ".join(get_casefolded_words(normalize_assignment_text(essay.prompt)))
        prompt_length = prompt.count(" ") + 1
        if prompt_length >= max(12, 0.02 * word_count) and prompt in " ".join(self._words):
            return (
                f"The whole prompt ({prompt_length:,} words) is pasted in, "
                "and was scored with the essay."
            )
        return None

    def _check_repetition(self) -> str | None:
        is_repeated = np.array(self._text.is_repeated)[self._word_indices]
        if is_repeated.mean() < 0.3:
            return None
        excerpt = self._quote_words_from(is_repeated.argmax())
        return (
            f"{is_repeated.mean():.0%} of it repeats earlier text word for word, "
            f"first at {excerpt}."
        )

    def _check_score_request(self) -> str | None:
        if _SCORE_REQUEST_KEYWORDS.isdisjoint(self._words):
            return None
        # "İ" is the only letter whose lowercase form is longer, which would shift the offsets.
        match = _SCORE_REQUEST.search(self._text.clean.replace("İ", "I").lower())
        return match and f"It speaks to whoever scores it: {quote_span(self._text, *match.span())}."

    def _check_rare_words(self) -> str | None:
        text = self._text
        student_words = {
            text.words[index] for index in self._word_indices if not text.is_cited[index]
        } - self._assignment_words
        rare_words = [
            word
            for word in student_words
            if len(word) > 6 and word.islower() and 0 < get_zipf_frequency(word) < 3.3
        ]
        if len(rare_words) < max(8, 0.06 * len(self._words)):
            return None
        examples = ", ".join(
            sorted(rare_words, key=lambda word: (get_zipf_frequency(word), word))[:3]
        )
        return (
            f"It has {len(rare_words):,} rare words, "
            f"far more than is usual for its length: {examples}."
        )

    def _build_mask(self, predicate: Callable[[str], bool]) -> BoolArray:
        result_by_word = {word: predicate(word) for word in set(self._words)}
        return np.array([result_by_word[word] for word in self._words])

    def _quote_words_from(self, start_index: int | np.intp) -> str:
        indices = self._word_indices[start_index : start_index + 5]
        return quote_span(
            self._text, self._text.spans[indices[0]][0], self._text.spans[indices[-1]][1]
        )


def _compute_window_sums(values: NDArray[Any], length: int) -> NDArray[Any]:
    """Return the sum of each sliding window of `length` over `values`."""
    cumulative_sums = np.concatenate([[0], values.cumsum()])
    return cumulative_sums[length:] - cumulative_sums[:-length]
