"""Comment rules for an essay's vocabulary and phrases."""

import re
from collections import Counter
from collections.abc import Iterator

from scorer.comments.aspects import Aspect
from scorer.comments.candidates import (
    MEDIUM_SCORE,
    CommentCandidate,
    ImprovementSuggestion,
    StrengthComment,
    format_list,
)
from scorer.comments.discourse_markers import (
    ADDITION_MARKERS,
    CONTRAST_MARKERS,
    RESULT_MARKERS,
    SEQUENCE_MARKERS,
    parse_phrases,
)
from scorer.comments.essay_statistics import EssayStatistics
from scorer.english.dictionary import get_zipf_frequency
from scorer.english.ngrams import get_assignment_words, iter_ngrams
from scorer.english.words import get_content_stems, is_content_word, stem_word

_LESS_COMMON_ZIPF_RANGE = (2.8, 4.2)
_COMMON_ZIPF = 5.0
_SUFFIX = re.compile(r"(?:ing|ed|er|es|s|ly)$")
_LINKS = {
    *ADDITION_MARKERS,
    *CONTRAST_MARKERS,
    *SEQUENCE_MARKERS,
    *RESULT_MARKERS,
    "conclusion",
    "nowadays",
    "alright",
}
_VAGUE_WORD_ALTERNATIVES = {
    "good": "useful, kind or enjoyable",
    "bad": "harmful, unfair or poor",
    "nice": "friendly, pleasant or generous",
    "big": "major, serious or huge",
    "important": "essential, valuable or serious",
    "thing": "naming what you mean",
    "things": "naming what you mean",
    "stuff": "naming what you mean",
    "a lot of": "many, much or a real number",
    "very": "one stronger word, such as huge for very big",
    "really": "one stronger word, such as delighted for really happy",
    "get": "receive, become or reach",
}
_COLLOCATIONS = parse_phrases(
    "take advantage of, take care of, take part in, take responsibility, take the time, take a "
    "break, take a risk, take risks, take action, take into account, make a difference, make a "
    "decision, make decisions, make sure, make an effort, make mistakes, make a mistake, make "
    "friends, make progress, make a living, pay attention, keep in touch, keep in mind, keep up "
    "with, keep track of, come up with, get used to, get along with, get rid of, give up, look "
    "forward to, look after, deal with, depend on, depends on, rely on, focus on, lead to, leads "
    "to, figure out, find out, point out, end up, catch up, in the long run, in the first place, "
    "at the same time, point of view, face to face, on their own, on your own, on my own, sooner "
    "or later, step by step, comfort zone, peer pressure, daily life, common sense, a wide range "
    "of, a variety of, when it comes to, as long as, as soon as, in charge of, aware of, "
    "responsible for, interested in, proud of, capable of, spend time, waste of time, free time, "
    "hard work, work hard, solve problems, the rest of, no matter what, instead of, in order to"
)


def generate_candidates(statistics: EssayStatistics) -> Iterator[CommentCandidate]:
    assignment_words = get_assignment_words(statistics.essay.prompt) | get_assignment_words(
        statistics.essay.source
    )
    topic_stems = set(get_content_stems(assignment_words))
    student_words = {
        word: indices
        for word, indices in statistics.positions.items()
        if is_content_word(word) and stem_word(word) not in topic_stems
        if any(statistics.cased_words[index].islower() for index in indices)
    }
    yield from _find_range_strengths(statistics, student_words)
    yield from _find_vague_words(statistics)
    yield from _find_overused_word(statistics, student_words)
    yield from _check_phrases(statistics, student_words)


def _find_range_strengths(
    statistics: EssayStatistics, student_words: dict[str, list[int]]
) -> Iterator[StrengthComment]:
    # A word next to other errors is often itself a mistake for another word.
    word_count = len(statistics.words)
    error_free_words = [
        word
        for word, (index, *_) in student_words.items()
        if len(word) >= 6
        and get_zipf_frequency(word) > _LESS_COMMON_ZIPF_RANGE[0]
        and word not in _LINKS
        if statistics.is_error_free(range(max(index - 2, 0), min(index + 3, word_count)))
    ]
    rarest_words = sorted(
        error_free_words, key=lambda word: _get_root_frequency(word) - 0.15 * min(len(word), 11)
    )
    rarest_words = list({stem_word(word): word for word in rarest_words}.values())[:3]
    rarest_words = [word for word in rarest_words if _get_root_frequency(word) < _COMMON_ZIPF]
    if not rarest_words:
        return
    excerpt = format_list([statistics.quote_words(student_words[word][0]) for word in rarest_words])
    if len(rarest_words) > 1 and all(
        _get_root_frequency(word) < _LESS_COMMON_ZIPF_RANGE[1] for word in rarest_words
    ):
        yield StrengthComment(
            Aspect.WORDS, 0.7, f"You use less common words, such as {excerpt}.", MEDIUM_SCORE
        )
    yield StrengthComment(Aspect.WORDS, 0.3, f"You go beyond the simplest words with {excerpt}.")


def _get_root_frequency(word: str) -> float:
    """Return the highest Zipf frequency of `word` and its root, so "letting" ranks as "let"."""
    root = _SUFFIX.sub("", word)
    return max(
        map(get_zipf_frequency, (word, root, f"{root}e", root[:-1] * (root[-1:] == root[-2:-1])))
    )


def _find_vague_words(statistics: EssayStatistics) -> Iterator[ImprovementSuggestion]:
    for vague_word, alternatives in _VAGUE_WORD_ALTERNATIVES.items():
        matches = statistics.find_phrases([vague_word])
        if error_free_matches := [words for words in matches if statistics.is_error_free(words)]:
            word = statistics.quote_words(error_free_matches[0])
            sentence_label = statistics.describe_sentence(
                statistics.get_sentence(error_free_matches[0].start)
            )
            yield ImprovementSuggestion(
                Aspect.PHRASES if " " in vague_word else Aspect.WORDS,
                min(
                    0.1 + 25 * (len(error_free_matches) - 1) / max(statistics.word_count, 200), 0.6
                ),
                f"You use {word} {len(matches):,} times." if len(matches) > 2 else "",
                f"In {sentence_label}, find something more exact than {word}. Try {alternatives}.",
                f"Replace {word} with something more exact: try {alternatives}.",
            )


def _find_overused_word(
    statistics: EssayStatistics, student_words: dict[str, list[int]]
) -> Iterator[ImprovementSuggestion]:
    word = max(
        (word for word in student_words if word not in _VAGUE_WORD_ALTERNATIVES),
        key=lambda candidate: len(student_words[candidate]),
        default="",
    )
    if len(indices := student_words.get(word, [])) >= 3 and get_zipf_frequency(word):
        excerpt = statistics.quote_words(
            next(index for index in indices if statistics.cased_words[index].islower())
        )
        yield ImprovementSuggestion(
            Aspect.WORDS,
            min(13 * len(indices) / max(statistics.word_count, 200), 0.55),
            f"You use {excerpt} {len(indices):,} times.",
            f"Where {excerpt} comes twice close together, say it another way or leave one out.",
            f"Find other ways to say {excerpt}, which you use {len(indices):,} times.",
        )


def _check_phrases(
    statistics: EssayStatistics, student_words: dict[str, list[int]]
) -> Iterator[CommentCandidate]:
    word_count = len(statistics.words)
    collocations = statistics.deduplicate_matches(
        words
        for words in statistics.find_phrases(_COLLOCATIONS)
        if statistics.is_error_free(range(max(words.start - 1, 0), min(words.stop + 1, word_count)))
    )
    if excerpts := [
        statistics.quote_words(words) for words in sorted(collocations, key=len, reverse=True)[:3]
    ]:
        label = "natural phrases, such as" if len(excerpts) > 1 else "the natural phrase"
        yield StrengthComment(Aspect.PHRASES, 0.6, f"You use {label} {format_list(excerpts)}.")

    for trigram, count in Counter(iter_ngrams(statistics.words, 3)).most_common(5):
        matches = statistics.find_phrases([" ".join(trigram)]) if count >= 3 else []
        if (
            len(matches) >= 3
            and any(word in student_words for word in trigram)
            and statistics.is_error_free(matches[0])
        ):
            phrase = statistics.quote_words(matches[0])
            yield ImprovementSuggestion(
                Aspect.PHRASES,
                min(35 * len(matches) / max(statistics.word_count, 200), 0.6),
                f"The phrase {phrase} comes {len(matches):,} times.",
                f"Keep {phrase} where it works best, and say it in new words elsewhere.",
                f"Say {phrase} in new words: it comes {len(matches):,} times.",
            )
            break

    candidate_words = [
        word
        for word in student_words
        if len(word) > 5 and get_zipf_frequency(word) and word not in _VAGUE_WORD_ALTERNATIVES
    ]
    if keyword := max(candidate_words, key=lambda word: len(student_words[word]), default=""):
        word = statistics.quote_words(student_words[keyword][0])
        recommendation = (
            f"Look up {word} in a learner's dictionary, and use a phrase from its examples."
        )
        yield ImprovementSuggestion(Aspect.PHRASES, 0.08, "", recommendation, recommendation)
        recommendation = (
            f"Look up words that mean nearly the same as {word}, and choose the most exact."
        )
        yield ImprovementSuggestion(Aspect.WORDS, 0.05, "", recommendation, recommendation)
