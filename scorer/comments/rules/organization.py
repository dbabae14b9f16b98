"""Comment rules for an essay's linking words and paragraphs."""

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
    BACK_REFERENCE_MARKERS,
    BASIC_MARKERS,
    CONCLUSION_MARKERS,
    CONTRAST_MARKERS,
    EXAMPLE_MARKERS,
    RESULT_MARKERS,
    SEQUENCE_MARKERS,
    is_argumentative,
)
from scorer.comments.essay_statistics import EssayStatistics, count_paragraph_words

_LINK_ALTERNATIVES = {
    "because": "since, as or therefore",
    "but": "however or although",
    "so": "therefore or as a result",
    "also": "in addition or another reason is",
    "however": "yet, although or even so",
    "for example": "for instance or such as",
    "then": "after that or later",
}
_INTRA_SENTENCE_LINKS = {"such as", "an example", "not only"}
_ENUMERATORS = {"second", "secondly", "third", "thirdly", "next", "lastly"}
_MIN_MULTI_PARAGRAPH_WORDS = 150
_LONG_PARAGRAPH_WORDS = 200


def generate_candidates(statistics: EssayStatistics) -> Iterator[CommentCandidate]:
    sequence_markers = [
        words
        for words in statistics.find_phrases(SEQUENCE_MARKERS)
        if words.start in statistics.sentence_starts
    ]
    other_markers = statistics.find_phrases(
        (
            *ADDITION_MARKERS,
            *CONTRAST_MARKERS,
            *RESULT_MARKERS,
            *EXAMPLE_MARKERS,
            *CONCLUSION_MARKERS,
        )
    )
    links_by_start = {
        words.start: words for words in sorted([*sequence_markers, *other_markers], key=len)
    }
    links = [links_by_start[start] for start in sorted(links_by_start)]
    yield from _find_link_strengths(statistics, links)
    if len(statistics.student_sentences) >= 2:
        yield from _suggest_links(statistics, links, sequence_markers)
    yield from _find_overused_linking_words(statistics)
    yield from _check_paragraphs(statistics, sequence_markers)
    yield from _check_conclusion(statistics)


def _find_link_strengths(
    statistics: EssayStatistics, links: list[range]
) -> Iterator[StrengthComment]:
    error_free_links = statistics.deduplicate_matches(filter(statistics.is_error_free, links))
    error_free_links = [
        words
        for words in error_free_links
        if statistics.get_phrase(words) not in _INTRA_SENTENCE_LINKS
    ]
    if len(error_free_links) >= 2:
        examples = (
            error_free_links
            if len(error_free_links) < 3
            else [
                error_free_links[0],
                error_free_links[len(error_free_links) // 2],
                error_free_links[-1],
            ]
        )
        excerpt = format_list([statistics.quote_words(words) for words in examples])
        yield StrengthComment(
            Aspect.LINKS, 0.7, f"You signal your steps with links such as {excerpt}."
        )
    elif basic_links := [
        *error_free_links,
        *statistics.deduplicate_matches(
            filter(statistics.is_error_free, statistics.find_phrases(BASIC_MARKERS))
        ),
    ]:
        excerpt = format_list([statistics.quote_words(words) for words in basic_links[:2]])
        yield StrengthComment(Aspect.LINKS, 0.3, f"You connect ideas with {excerpt}.")


def _suggest_links(
    statistics: EssayStatistics, links: list[range], sequence_markers: list[range]
) -> Iterator[ImprovementSuggestion]:
    linked_starts = {
        words.start
        for words in (*links, *statistics.find_phrases((*BASIC_MARKERS, *BACK_REFERENCE_MARKERS)))
    } & statistics.sentence_starts
    unlinked_sentences = [
        sentence
        for sentence in statistics.student_sentences[1:]
        if sentence.words[0] not in linked_starts
    ]
    first_words = {paragraph[0].words[0] for paragraph in statistics.paragraphs[1:]}
    transitions = [
        sentence for sentence in unlinked_sentences if sentence.words[0] in first_words
    ] or unlinked_sentences[len(unlinked_sentences) // 2 :]
    if transitions:
        has_few_links = len(statistics.deduplicate_matches(links)) < min(
            statistics.word_count // 100, 3
        )
        sentence_label = statistics.describe_sentence(transitions[0])
        yield ImprovementSuggestion(
            Aspect.LINKS,
            0.5 if has_few_links else 0.12,
            f"In {statistics.word_count:,} words, there is room for more linking phrases."
            * has_few_links,
            f"Show how {sentence_label} follows from what comes before it. "
            "Does it add, contrast or explain?",
            f"Link {sentence_label} to the idea before it.",
        )
    enumerators = [
        words for words in sequence_markers if statistics.get_phrase(words) in _ENUMERATORS
    ]
    if enumerators := list(filter(statistics.is_error_free, enumerators)):
        excerpt = statistics.quote_words(enumerators[0])
        yield ImprovementSuggestion(
            Aspect.LINKS,
            0.2,
            "",
            f"{excerpt} only counts your points. Try a link that says how this point builds on the "
            "last one.",
            f"Replace {excerpt} with words that point back to your last idea.",
        )
    if (
        statistics.word_count >= _MIN_MULTI_PARAGRAPH_WORDS
        and is_argumentative(statistics)
        and not statistics.find_phrases(RESULT_MARKERS)
    ):
        sentence_label = statistics.describe_sentence(
            statistics.student_sentences[len(statistics.student_sentences) // 2]
        )
        recommendation = (
            f"After {sentence_label}, show what follows from it. "
            "Start with As a result or This means."
        )
        yield ImprovementSuggestion(Aspect.LINKS, 0.16, "", recommendation, recommendation)


def _find_overused_linking_words(statistics: EssayStatistics) -> Iterator[ImprovementSuggestion]:
    for link, alternatives in _LINK_ALTERNATIVES.items():
        matches = statistics.find_phrases([link])
        rate = 100 * len(matches) / statistics.word_count
        if len(matches) >= 5 and rate >= 1.2:
            excerpt = statistics.quote_words(matches[0])
            yield ImprovementSuggestion(
                Aspect.LINKS,
                min(0.15 + 0.15 * rate, 0.6),
                f"You use {excerpt} {len(matches):,} times.",
                f"Where {excerpt} links two ideas, sometimes try {alternatives}.",
                f"Vary your links: {excerpt} comes {len(matches):,} times.",
            )


def _check_paragraphs(
    statistics: EssayStatistics, sequence_markers: list[range]
) -> Iterator[CommentCandidate]:
    paragraphs = statistics.paragraphs
    if not paragraphs:
        return
    longest_paragraph = max(paragraphs, key=count_paragraph_words)
    if (
        len(paragraphs) == 1
        and count_paragraph_words(longest_paragraph) >= _MIN_MULTI_PARAGRAPH_WORDS
    ) or count_paragraph_words(longest_paragraph) >= _LONG_PARAGRAPH_WORDS:
        inner_range = range(longest_paragraph[0].words.stop + 20, longest_paragraph[-1].words.start)
        transitions = [
            statistics.get_sentence(words.start)
            for words in sequence_markers
            if words.start in inner_range
        ]
        location = (
            f", for example at {statistics.quote_opening(transitions[0])}" if transitions else ""
        )
        is_single_block = len(paragraphs) == 1
        target = (
            "your essay"
            if is_single_block
            else f"the paragraph that starts {statistics.quote_opening(longest_paragraph[0])}"
        )
        yield ImprovementSuggestion(
            Aspect.STRUCTURE,
            0.7 if is_single_block else 0.35,
            "Your essay is one block of text."
            if is_single_block
            else f"One paragraph has {count_paragraph_words(longest_paragraph):,} words.",
            f"Start a new paragraph wherever a new idea begins in {target}{location}.",
            f"Split {target} into paragraphs, with one main idea in each.",
        )
    elif len(paragraphs) >= 3:
        single_sentence_paragraphs = [
            paragraph
            for paragraph in paragraphs[1:-1]
            if len(paragraph) == 1 and count_paragraph_words(paragraph) < 30
        ]
        if len(single_sentence_paragraphs) >= 2:
            opening_excerpt = statistics.quote_opening(single_sentence_paragraphs[0][0])
            yield ImprovementSuggestion(
                Aspect.STRUCTURE,
                0.4,
                "Several paragraphs have only one sentence.",
                f"Build up the paragraph that starts {opening_excerpt}, "
                "or join it to its neighbour.",
                "Group sentences about the same idea into one paragraph.",
            )
        else:
            is_count_exact = len(paragraphs) == statistics.text.clean.count("\n")
            text = f"You divide your essay into {f'{len(paragraphs)} ' * is_count_exact}paragraphs."
            yield StrengthComment(Aspect.STRUCTURE, 0.4, text)
        opening_excerpt = statistics.quote_opening(paragraphs[1][0])
        recommendation = (
            f"Check that every sentence in the paragraph that starts {opening_excerpt} "
            "serves one idea."
        )
        yield ImprovementSuggestion(Aspect.STRUCTURE, 0.06, "", recommendation, recommendation)


def _check_conclusion(statistics: EssayStatistics) -> Iterator[CommentCandidate]:
    conclusion_markers = [
        words
        for words in statistics.find_phrases(CONCLUSION_MARKERS)
        if words.start > 0.6 * len(statistics.words)
    ]
    if conclusion_markers:
        text = (
            "You tell your reader that the end is near, "
            f"with {statistics.quote_words(conclusion_markers[0])}."
        )
        yield StrengthComment(Aspect.STRUCTURE, 0.5, text, min_score=MEDIUM_SCORE / 2)
    elif (
        statistics.word_count >= _MIN_MULTI_PARAGRAPH_WORDS
        and is_argumentative(statistics)
        and statistics.student_sentences
    ):
        yield ImprovementSuggestion(
            Aspect.STRUCTURE,
            0.22,
            "",
            f"You end with {statistics.describe_sentence(statistics.student_sentences[-1])}. "
            "Make sure that your ending brings your main points together.",
            "Check that your last sentences sum up your view.",
        )
