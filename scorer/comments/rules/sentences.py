"""Comment rules for sentence length and structure."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean, pstdev

from scorer.comments.aspects import Aspect
from scorer.comments.candidates import (
    MEDIUM_SCORE,
    CommentCandidate,
    ImprovementSuggestion,
    StrengthComment,
)
from scorer.comments.essay_statistics import EssayStatistics, Sentence

_LONG_SENTENCE_WORDS = 45
_SHORT_SENTENCE_WORDS = 11
_SUBORDINATORS = (
    "although",
    "even though",
    "unless",
    "whereas",
    "while",
    "which",
    "if",
    "when",
    "because",
)


def generate_candidates(statistics: EssayStatistics) -> Iterator[CommentCandidate]:
    if sentences := statistics.student_sentences:
        yield from _find_strengths(statistics, sentences)
        yield from _check_lengths(statistics, sentences)
        yield from _check_openings(statistics)
        yield from _suggest_proofreading(statistics, sentences)


def _find_strengths(
    statistics: EssayStatistics, sentences: list[Sentence]
) -> Iterator[StrengthComment]:
    lengths = [len(sentence) for sentence in statistics.sentences if sentence.is_terminated]
    if (
        len(lengths) >= 5
        and max(lengths) < _LONG_SENTENCE_WORDS
        and pstdev(lengths) >= 6
        and min(lengths) > 2
    ):
        text = f"Your sentences vary in length, from {min(lengths)} words to {max(lengths)}."
        yield StrengthComment(Aspect.SENTENCES, 0.6, text, min_score=MEDIUM_SCORE)
    subordinator_matches = [
        (words, sentence)
        for subordinator in _SUBORDINATORS
        for words in statistics.find_phrases([subordinator])
        if 8 <= len(sentence := statistics.get_sentence(words.start)) < _LONG_SENTENCE_WORDS
        # A sentence-initial subordinate clause is a fragment unless a comma leads to a main clause.
        if words.start not in statistics.sentence_starts
        or (
            subordinator not in ("which", "because", "while")
            and not statistics.is_contiguous(sentence.words)
        )
    ]
    for words, sentence in subordinator_matches:
        if sentence.is_terminated and statistics.is_error_free(sentence.words):
            text = (
                f"You join two ideas with {statistics.quote_words(words)} in "
                f"{statistics.describe_sentence(sentence)}."
            )
            yield StrengthComment(Aspect.SENTENCES, 0.65 if len(sentence) < 30 else 0.5, text)
            return
    if matches := statistics.find_phrases(_SUBORDINATORS):
        text = (
            f"You try longer sentences, with joining words like "
            f"{statistics.quote_words(matches[0])}."
        )
        yield StrengthComment(Aspect.SENTENCES, 0.2, text)


def _check_lengths(
    statistics: EssayStatistics, sentences: list[Sentence]
) -> Iterator[ImprovementSuggestion]:
    longest_sentence = max(sentences, key=len)
    if len(longest_sentence) >= _LONG_SENTENCE_WORDS:
        sentence_label = statistics.describe_sentence(longest_sentence)
        yield ImprovementSuggestion(
            Aspect.SENTENCES,
            min(len(longest_sentence) / 110, 1),
            f"One sentence runs to {len(longest_sentence):,} words.",
            f"Split {sentence_label}, so that each new sentence holds one idea.",
            f"Split {sentence_label}: it has {len(longest_sentence):,} words.",
        )
    short_pairs = [
        (previous_sentence, next_sentence)
        for previous_sentence, next_sentence in pairwise(sentences)
        if previous_sentence.words.stop == next_sentence.words.start
        and previous_sentence.paragraph == next_sentence.paragraph
        if max(len(previous_sentence), len(next_sentence)) <= _SHORT_SENTENCE_WORDS
    ]
    if short_pairs:
        mean_length = fmean(map(len, statistics.sentences))
        sentence_label = statistics.describe_sentence(short_pairs[0][0])
        yield ImprovementSuggestion(
            Aspect.SENTENCES,
            0.5 if mean_length < _SHORT_SENTENCE_WORDS else 0.15,
            f"Your sentences have about {mean_length:.0f} words each."
            if mean_length < _SHORT_SENTENCE_WORDS
            else "",
            f"Try joining {sentence_label} to the next one, "
            "with a word like because, although or which.",
            f"Join {sentence_label} to the short one after it.",
        )
    elif len(sentences) >= 4 and min(map(len, statistics.sentences)) > _SHORT_SENTENCE_WORDS:
        recommendation = (
            f"After {statistics.describe_sentence(longest_sentence)}, "
            "add a very short sentence to make your point stand out."
        )
        yield ImprovementSuggestion(Aspect.SENTENCES, 0.14, "", recommendation, recommendation)
    recommendation = (
        f"Write {statistics.describe_sentence(longest_sentence)} in a different order, "
        "and keep the clearer version."
    )
    yield ImprovementSuggestion(Aspect.SENTENCES, 0.05, "", recommendation, recommendation)


def _check_openings(statistics: EssayStatistics) -> Iterator[ImprovementSuggestion]:
    indices_by_word = defaultdict(list)
    for index in sorted(statistics.sentence_starts):
        indices_by_word[statistics.words[index]].append(index)
    word, indices = max(
        indices_by_word.items(), key=lambda word_and_indices: len(word_and_indices[1])
    )
    fraction = len(indices) / len(statistics.sentences)
    if len(indices) >= 4 and fraction >= (0.35 if word == "the" else 0.2):
        excerpt = statistics.quote_words(indices[0])
        alternatives = "a time, a place or a reason"
        yield ImprovementSuggestion(
            Aspect.SENTENCES,
            min(1.4 * fraction, 0.6),
            f"Of your {len(statistics.sentences):,} sentences, "
            f"{len(indices):,} start with {excerpt}.",
            f"Take two sentences that start with {excerpt}, "
            f"and open them with {alternatives} instead.",
            f"Vary how your sentences open: {len(indices):,} start with {excerpt}.",
        )


def _suggest_proofreading(
    statistics: EssayStatistics, sentences: list[Sentence]
) -> Iterator[ImprovementSuggestion]:
    """Yield low-weight fallback suggestions for the accuracy aspects."""
    sentence_label = statistics.describe_sentence(max(sentences, key=len))
    recommendations = {
        Aspect.GRAMMAR: (
            "The corrections can miss things. "
            f"In {sentence_label}, check each verb against its subject."
        ),
        Aspect.PUNCTUATION: (
            f"Read {sentence_label} aloud, and check that its commas fall where you pause."
        ),
        Aspect.SPELLING: "Read your essay backwards, word by word, to catch any spelling mistake.",
        Aspect.CAPITALS: "Read through once just for capitals, looking at names and first words.",
    }
    for rank, (aspect, recommendation) in enumerate(recommendations.items()):
        yield ImprovementSuggestion(aspect, 0.04 - 0.01 * rank, "", recommendation, recommendation)
