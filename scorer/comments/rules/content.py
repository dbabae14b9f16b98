"""Comment rules for an essay's ideas, and its use of the prompt and the source.

Keywords show that an example is introduced, not that it is good, so the comments claim no more.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from scorer.comments.aspects import Aspect
from scorer.comments.candidates import (
    CommentCandidate,
    ImprovementSuggestion,
    StrengthComment,
    format_list,
)
from scorer.comments.discourse_markers import (
    CONTRAST_MARKERS,
    COUNTERARGUMENT_MARKERS,
    EXAMPLE_MARKERS,
    OPINION_MARKERS,
    RESULT_MARKERS,
    is_argumentative,
)
from scorer.comments.essay_statistics import EssayStatistics, count_paragraph_words
from scorer.english.dictionary import get_zipf_frequency
from scorer.english.ngrams import normalize_assignment_text
from scorer.english.prompts import get_topic_words
from scorer.english.words import get_content_stems, stem_word

_MIN_DEVELOPED_WORDS = 45
# For each requirement: a pattern for the prompt, and a pattern that nearly any answer matches.
_REQUIREMENT_PATTERNS = {
    "solutions": (
        r"solutions?\b|\bsolved?\b|what (?:measures|steps)|can be done",
        r"solution|solv|measure|should|must|could|tackl|address|prevent",
    ),
    "causes": (r"\bcauses\b|reasons for (?!your)", r"cause|reason|due to|factor|since|result"),
    "the disadvantages": (
        r"disadvantages|drawbacks",
        r"disadvantage|drawback|downside|negative|problem|harm|demerit|\bcons\b|\bbad|risk",
    ),
    "both views": (
        r"both (?:these |of these )?(?:views|sides)",
        r"other hand|however|others|while|whereas|although|contra|\bbut\b",
    ),
    "your own opinion": (
        r"your (?:own )?(?:opinion|view)|do you (?:agree|think)",
        r"\b(?:i|my|me|should|must|opinion|believed?|agreed?|outweighs?|conclu\w+)\b",
    ),
}


def generate_candidates(statistics: EssayStatistics) -> Iterator[CommentCandidate]:
    if statistics.student_sentences:
        yield from _find_strengths(statistics)
        yield from _check_development(statistics)
        yield from _check_source_use(statistics)
        yield from _check_prompt_coverage(statistics)


def _find_strengths(statistics: EssayStatistics) -> Iterator[StrengthComment]:
    for phrases, weight, prefix in (
        (EXAMPLE_MARKERS, 0.6, "You bring in an example in"),
        (OPINION_MARKERS, 0.5, "You give your own view in"),
        (("because", *RESULT_MARKERS), 0.4, "You explain why in"),
    ):
        if matches := [
            words for words in statistics.find_phrases(phrases) if statistics.is_error_free(words)
        ]:
            sentence_label = statistics.describe_sentence(statistics.get_sentence(matches[0].start))
            yield StrengthComment(Aspect.IDEAS, weight, f"{prefix} {sentence_label}.")


def _check_development(statistics: EssayStatistics) -> Iterator[ImprovementSuggestion]:
    sentences = statistics.student_sentences
    body_paragraphs = statistics.paragraphs[1:-1]
    shortest_paragraph = min(body_paragraphs, key=count_paragraph_words, default=None)
    sentence_label = statistics.describe_sentence(
        shortest_paragraph[0] if shortest_paragraph else sentences[len(sentences) // 2]
    )
    if statistics.word_count < (
        80 if statistics.essay.source or not is_argumentative(statistics) else 180
    ):
        yield ImprovementSuggestion(
            Aspect.IDEAS,
            0.8,
            f"You wrote {statistics.word_count} words.",
            f"Say more after {sentence_label}: add a detail, and explain why it matters.",
            "Write more: give each point a detail, and explain why it matters.",
        )
    elif (
        shortest_paragraph
        and count_paragraph_words(shortest_paragraph) < _MIN_DEVELOPED_WORDS
        and len(statistics.paragraphs) <= 7
    ):
        opening_excerpt = statistics.quote_opening(shortest_paragraph[0])
        yield ImprovementSuggestion(
            Aspect.IDEAS,
            0.4,
            "One of your middle paragraphs has only "
            f"{count_paragraph_words(shortest_paragraph)} words.",
            f"Develop the paragraph that starts {opening_excerpt} "
            "with a detail and an explanation.",
            f"Add a detail to the paragraph that starts {opening_excerpt}.",
        )
    if is_argumentative(statistics) and not statistics.find_phrases(EXAMPLE_MARKERS):
        yield ImprovementSuggestion(
            Aspect.IDEAS,
            0.45,
            "Nothing is introduced with words like for example or such as.",
            f"After {sentence_label}, add one real case: who, where, and what happened?",
            f"Support {sentence_label} with a real example.",
        )
    if is_argumentative(statistics) and not statistics.find_phrases(
        (*COUNTERARGUMENT_MARKERS, *CONTRAST_MARKERS)
    ):
        recommendation = (
            "Think what someone who disagrees with you would say, and answer them in a sentence."
        )
        yield ImprovementSuggestion(Aspect.IDEAS, 0.25, "", recommendation, recommendation)
    if examples := statistics.find_phrases(EXAMPLE_MARKERS):
        sentence_label = statistics.describe_sentence(statistics.get_sentence(examples[-1].start))
        recommendation = (
            f"Look again at {sentence_label}. Does your reader see what its example proves?"
        )
    else:
        recommendation = f"After {sentence_label}, add one exact detail that supports it."
    yield ImprovementSuggestion(Aspect.IDEAS, 0.1, "", recommendation, recommendation)


def _check_source_use(statistics: EssayStatistics) -> Iterator[CommentCandidate]:
    if not statistics.essay.source:
        return
    groups = groupby(range(len(statistics.words)), key=statistics.is_from_source.__getitem__)
    if quoted_runs := [list(words) for is_quoted, words in groups if is_quoted]:
        first_run = quoted_runs[0][:8]
        excerpt = statistics.quote_words(range(first_run[0], first_run[-1] + 1))
        yield StrengthComment(Aspect.IDEAS, 0.7, f"You draw on the passage's own words: {excerpt}.")
        recommendation = f"Explain in your own words what {excerpt} shows."
        yield ImprovementSuggestion(Aspect.IDEAS, 0.2, "", recommendation, recommendation)
    else:
        recommendation = (
            "Quote a line from the passage that supports your answer, and say what it shows."
        )
        yield ImprovementSuggestion(Aspect.IDEAS, 0.5, "", recommendation, recommendation)


def _check_prompt_coverage(statistics: EssayStatistics) -> Iterator[CommentCandidate]:
    last_sentence = statistics.describe_sentence(statistics.student_sentences[-1])
    recommendation = f"Read the question again, and check that {last_sentence} helps to answer it."
    yield ImprovementSuggestion(Aspect.TASK, 0.07, "", recommendation, recommendation)

    prompt = normalize_assignment_text(statistics.essay.prompt)
    topic_stems = {stem_word(word) for word in get_topic_words(statistics.essay.prompt)}
    index_by_shared_stem = {
        stem_word(word): indices[0]
        for word, indices in statistics.positions.items()
        if word.isalpha() and stem_word(word) in topic_stems and get_zipf_frequency(word)
    }
    if len(index_by_shared_stem) >= 2:
        keyword_indices = sorted(
            index_by_shared_stem.values(),
            key=lambda index: -_compute_keyness(statistics, statistics.words[index]),
        )[:3]
        excerpt = format_list([statistics.quote_words(index) for index in sorted(keyword_indices)])
        yield StrengthComment(Aspect.TASK, 0.45, f"You take up the prompt's key words {excerpt}.")

    for requirement, (prompt_pattern, answer_pattern) in _REQUIREMENT_PATTERNS.items():
        if re.search(prompt_pattern, prompt.clean, re.I) and not re.search(
            answer_pattern, statistics.text.clean, re.I
        ):
            recommendation = (
                f"The prompt asks for {requirement}. Make that part of your answer easy to find."
            )
            yield ImprovementSuggestion(
                Aspect.TASK,
                0.85,
                "",
                recommendation,
                f"Answer the part of the prompt about {requirement}.",
            )
    used_stems = set(get_content_stems(statistics.positions))
    for question in (prompt.clean[start:end] for start, end in prompt.sentences):
        keywords = (
            get_topic_words(question) if question.endswith("?") and len(question) < 200 else ()
        )
        if len(keywords) >= 2 and used_stems.isdisjoint(map(stem_word, keywords)):
            recommendation = (
                f"Make sure that you answer this part of the prompt: "
                f"{_replace_double_quotes(question)}"
            )
            observation = f"Your essay doesn't mention {format_list(keywords[:3], 'or')}."
            yield ImprovementSuggestion(
                Aspect.TASK, 0.75, observation, recommendation, recommendation
            )


def _compute_keyness(statistics: EssayStatistics, word: str) -> float:
    return len(statistics.positions[word]) * (7 - get_zipf_frequency(word)) ** 2


def _replace_double_quotes(question: str) -> str:
    """Return `question` with single quotes. Double quotes are reserved for essay excerpts."""
    return question.replace('"', "'")
