"""Select the words that get a mark, from the error head's probabilities."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from scorer.encoder.pooling import EncoderOutput
from scorer.english.dictionary import get_zipf_frequency, has_spelling_variant, is_known_word
from scorer.english.ngrams import flag_borrowed_words, get_assignment_words, get_casefolded_words
from scorer.marks import edit_tags
from scorer.marks.corrections import Correction, CorrectionBuilder
from scorer.marks.explanations import get_inflections, is_punctuation
from scorer.results import Essay, Mark

ERROR_THRESHOLD = 0.57
"""The minimum error probability for a mark."""
SUGGESTION_THRESHOLD = 0.4
"""The minimum probability of one tag for its replacement to be suggested."""

_NEIGHBOR_RATIO = 0.4
"""The minimum ratio of a tag's probability on a neighbor to that on the word, to span both."""
_UNKNOWN_WORD_THRESHOLD = 0.05
"""The error threshold for a word that is not in the dictionary."""
_SENTENCE_ENDS = frozenset(".!?")
_TWO_WORD_TAGS = {edit_tags.JOIN, edit_tags.HYPHEN, edit_tags.ORDER, edit_tags.FRAGMENT}
_MULTI_WORD_TAGS = _TWO_WORD_TAGS | {
    edit_tags.DELETE,
    edit_tags.PHRASE,
    edit_tags.RUN_ON,
    edit_tags.SPACE,
}
_EQUIVALENT_TAGS = [
    [f"{edit_tags.FORM}:{form}" for form in forms] for forms in (("NNS", "VBZ"), ("NN", "VB"))
]
_SUBSTITUTION_TAGS = {
    edit_tags.SPELL,
    edit_tags.DERIVE,
    edit_tags.REPLACE,
    edit_tags.PHRASE,
    edit_tags.SPLIT,
}


def find_marks(
    encoder_output: EncoderOutput, essay: Essay, threshold: float = ERROR_THRESHOLD
) -> list[Mark]:
    """Return non-overlapping marks in text order, with offsets into the original text."""
    return [mark for mark, _ in iter_scored_marks(encoder_output, essay, threshold)]


def iter_scored_marks(
    encoder_output: EncoderOutput, essay: Essay, threshold: float = ERROR_THRESHOLD
) -> Iterator[tuple[Mark, float]]:
    """Yield each mark of `find_marks` with the probability of its tag."""
    previous_end, cited_spans = 0, [span for span, _ in encoder_output.text.cited_spans]
    for correction, probability in _MarkDetector(
        encoder_output, essay, threshold
    ).iter_corrections():
        start, end = encoder_output.text.get_original_span(correction.start, correction.end)
        index = bisect_left(cited_spans, (correction.end, 0))
        is_cited = index > 0 and correction.start < cited_spans[index - 1][1]
        if (
            start >= previous_end
            and not is_cited
            and correction.suggestion
            != encoder_output.text.clean[correction.start : correction.end]
        ):
            previous_end = end
            kind, message, suggestion = (
                correction.kind,
                correction.explanation,
                correction.suggestion,
            )
            yield (
                Mark(start=start, end=end, kind=kind, message=message, suggestion=suggestion),
                probability,
            )


class _MarkDetector:
    def __init__(self, encoder_output: EncoderOutput, essay: Essay, threshold: float) -> None:
        self._words = encoder_output.text.words
        self._probabilities, self._tag_names = encoder_output.tags, encoder_output.tag_names
        self._threshold = threshold
        self._error_probabilities = 1 - encoder_output.tags[:, 0]
        self._best_tags = encoder_output.tags[:, 1:].argmax(axis=1) + 1
        self._is_borrowed = flag_borrowed_words(essay, encoder_output.text)
        self._is_cited = encoder_output.text.is_cited
        self._assignment_words = get_assignment_words(essay.prompt) | get_assignment_words(
            essay.source
        )
        self._builder = CorrectionBuilder(
            encoder_output.text,
            self._assignment_words | set(get_casefolded_words(encoder_output.text)),
        )

    def iter_corrections(self) -> Iterator[tuple[Correction, float]]:
        previous_end = 0
        for index in np.flatnonzero(
            self._error_probabilities >= min(_UNKNOWN_WORD_THRESHOLD, self._threshold)
        ).tolist():
            if index < previous_end or not (tag := self._select_tag(index)):
                continue
            words = self._get_word_range(index, tag, previous_end)
            correction = self._builder.build_correction(words, tag)
            if correction.suggestion is None and not self._is_error(index):
                continue  # not in the dictionary and with no close match: probably a technical term
            previous_end = words.stop
            probability = float(self._get_correction_probability(index))
            is_confident = tag == edit_tags.SPELL or probability >= SUGGESTION_THRESHOLD
            yield (
                correction
                if is_confident or correction.suggestion is None
                else correction.drop_suggestion(),
                probability,
            )

    def _get_correction_probability(self, index: int) -> float:
        tag = self._tag_names[self._best_tags[index]]
        equivalent_tags = next((group for group in _EQUIVALENT_TAGS if tag in group), [tag])
        return sum(
            self._probabilities[index, self._tag_names.index(tag_name)]
            for tag_name in equivalent_tags
            if tag_name in self._tag_names
        )

    def _select_tag(self, index: int) -> str | None:
        """Return the error tag for the word at `index`, or None if it gets no mark."""
        word, tag = self._words[index], self._tag_names[self._best_tags[index]]
        name = edit_tags.get_base_tag(tag)
        if self._is_borrowed[index] or (word == "\n" and name != edit_tags.INSERT):
            return None
        if (
            index
            and self._is_cited[index - 1]
            and (name == edit_tags.INSERT or is_punctuation(word))
        ):
            return None  # The punctuation after a citation or a URL follows a style guide.
        is_misspelled = word.isalpha() and word.isascii() and not is_known_word(word)
        if name in _SUBSTITUTION_TAGS and self._is_protected(index, tag, is_misspelled):
            return None
        if is_misspelled and word.islower() and tag in _SUBSTITUTION_TAGS - {edit_tags.SPLIT}:
            return edit_tags.SPELL
        if self._error_probabilities[index] < self._threshold or self._is_spelling_variant(
            word, tag
        ):
            return None
        if tag == edit_tags.RUN_ON and not _SENTENCE_ENDS.isdisjoint(
            self._words[max(index - 1, 0) : index + 1]
        ):
            return edit_tags.SPACE  # the period is present, as in "here.There"
        # A dictionary word is a word-choice error, not a misspelling.
        return edit_tags.REPLACE if tag == edit_tags.SPELL and not is_misspelled else tag

    def _is_protected(self, index: int, tag: str, is_misspelled: bool) -> bool:
        """Return whether the word at `index` is exempt from spelling correction.

        Proper nouns and the assignment's words are exempt.
        """
        word = self._words[index]
        if is_misspelled or tag == edit_tags.SPELL:
            return word in self._builder.proper_nouns or word.lower() in self._assignment_words
        return False

    def _is_spelling_variant(self, word: str, tag: str) -> bool:
        """Return whether `tag` would change a valid British or American spelling of `word`."""
        name, _, form = tag.partition(":")
        if name == edit_tags.FORM and form in ("VBD", "VBN"):
            spellings = get_inflections(word.lower(), form)
            # The inflection tables also have rare forms, such as the nautical "payed".
            return (
                word.lower() in spellings
                and get_zipf_frequency(word) > get_zipf_frequency(spellings[0]) - 1.5
            )
        return tag in (
            edit_tags.SPELL,
            edit_tags.DERIVE,
            edit_tags.REPLACE,
        ) and has_spelling_variant(word)

    def _get_word_range(self, index: int, tag: str, previous_end: int) -> range:
        """Return the range of words that the mark at `index` covers. Some tags span several."""
        if tag not in _MULTI_WORD_TAGS:
            return range(index, index + 1)
        column = self._probabilities[:, self._best_tags[index]]

        def is_available(neighbor: int) -> bool:
            return (
                neighbor >= previous_end
                and self._words[neighbor] != "\n"
                and not self._is_borrowed[neighbor]
            )

        start, stop = index, index + 1
        if tag == edit_tags.RUN_ON:
            if is_punctuation(self._words[index]):
                return range(index, stop + is_available(stop))
            return range(index - (is_available(index - 1) and self._words[index - 1] == ","), stop)
        while is_available(stop) and self._is_error(stop) and self._select_tag(stop) == tag:
            stop += 1
        if tag in _TWO_WORD_TAGS and stop - start == 1:
            neighbors = [neighbor for neighbor in (index - 1, stop) if is_available(neighbor)]
            best_neighbor = max(neighbors, key=lambda neighbor: column[neighbor], default=index)
            if column[best_neighbor] >= _NEIGHBOR_RATIO * column[index]:
                start, stop = min(best_neighbor, index), max(best_neighbor, index) + 1
        return range(start, stop)

    def _is_error(self, index: int) -> bool:
        return bool(self._error_probabilities[index] >= self._threshold)
