"""An index of an essay's words, sentences and paragraphs, with search and quotation methods."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from scorer.english.ngrams import flag_borrowed_words, flag_copied_words
from scorer.english.quotes import quote_span
from scorer.marks.edit_tags import align_edits
from scorer.results import Essay, Mark
from scorer.text import NormalizedText, count_words

_OPENING_WORDS = 6
_MIN_PARAGRAPH_WORDS = 12


@dataclass(frozen=True)
class Sentence:
    words: range
    """Indices into `EssayStatistics.words`."""
    paragraph: int
    is_terminated: bool
    """Whether it ends in terminal punctuation, unlike a title or a greeting."""

    def __len__(self) -> int:
        return len(self.words)


class EssayStatistics:
    def __init__(
        self,
        essay: Essay,
        text: NormalizedText,
        marks: Sequence[Mark],
        certainty: Mapping[int, float],
    ) -> None:
        self.essay, self.text, self.certainty = essay, text, certainty
        self.word_count = count_words(text.clean)
        self.marks = sorted(
            (mark for mark in marks if 0 <= mark.start <= mark.end <= len(essay.text)),
            key=lambda mark: (mark.start, mark.end),
        )
        self._word_indices = [index for index, word in enumerate(text.words) if word[0].isalnum()]
        self.cased_words = [text.words[index] for index in self._word_indices]
        self.words = [word.lower() for word in self.cased_words]
        """The lowercase words, without punctuation."""
        is_copied, is_dialogue = (
            flag_borrowed_words(essay, text),
            text.flag_words(text.dialogue_spans),
        )
        self._is_cited = [text.is_cited[index] for index in self._word_indices]
        self.is_borrowed = [is_copied[index] or is_dialogue[index] for index in self._word_indices]
        """For each word, whether it is copied from the prompt or source, cited or dialogue."""
        self.positions: defaultdict[str, list[int]] = defaultdict(list)
        for index, word in enumerate(self.words):
            if not self._is_cited[index]:
                self.positions[word].append(index)

    @cached_property
    def is_from_source(self) -> list[bool]:
        """For each word, whether it is part of a quotation from the source passage."""
        is_copied = flag_copied_words(self.essay.source, self.text)
        return [is_copied[index] for index in self._word_indices]

    @cached_property
    def sentences(self) -> list[Sentence]:
        starts = [self.text.spans[index][0] for index in self._word_indices]
        sentences, paragraph = [], 0
        for start, end in self.text.sentences:
            if words := range(bisect_left(starts, start), bisect_left(starts, end)):
                is_terminated = self.text.clean[start:end].rstrip("\"')").endswith((".", "!", "?"))
                sentences.append(Sentence(words, paragraph, is_terminated))
            paragraph += self.text.clean[end] == "\n"
        return sentences

    @cached_property
    def student_sentences(self) -> list[Sentence]:
        """The sentences that comments may cite: no titles, greetings or mostly borrowed ones."""
        return [
            sentence
            for sentence in self.sentences
            if len(sentence) >= (4 if sentence.is_terminated else _MIN_PARAGRAPH_WORDS)
            if 2 * sum(self.is_borrowed[index] for index in sentence.words) < len(sentence)
            # An excerpt is truncated at a line break, and may be too short to identify a sentence.
            if self.quote_opening(sentence).count(" ") >= 2
            and not self._is_cited[sentence.words[0]]
        ]

    @cached_property
    def paragraphs(self) -> list[list[Sentence]]:
        """The body paragraphs, without titles, greetings and signatures."""
        sentences_by_paragraph = defaultdict(list)
        for sentence in self.sentences:
            if all(self._is_cited[index] for index in sentence.words):
                continue
            sentences_by_paragraph[sentence.paragraph].append(sentence)
        return [
            paragraph
            for paragraph in sentences_by_paragraph.values()
            if count_paragraph_words(paragraph) >= _MIN_PARAGRAPH_WORDS
        ]

    @cached_property
    def sentence_starts(self) -> frozenset[int]:
        first_words = (sentence.words[0] for sentence in self.sentences)
        return frozenset(index for index in first_words if not self._is_cited[index])

    @cached_property
    def _error_indices(self) -> frozenset[int]:
        """The indices of words that have a mark, or that precede punctuation with a mark."""
        edits = [(mark.start, mark.end, None) for mark in self.marks]
        word_indices = (index for words, _ in align_edits(self.text, edits) for index in words)
        return frozenset(bisect_left(self._word_indices, index + 1) - 1 for index in word_indices)

    def is_error_free(self, words: Iterable[int]) -> bool:
        """Return whether none of the `words` indices has a mark or is borrowed."""
        return not any(index in self._error_indices or self.is_borrowed[index] for index in words)

    def get_sentence(self, word_index: int) -> Sentence:
        return self.sentences[
            bisect_left(self.sentences, word_index, key=lambda sentence: sentence.words[-1])
        ]

    def find_phrases(self, phrases: Iterable[str]) -> list[range]:
        """Return the word range of each contiguous occurrence of `phrases`, in text order."""
        matches = []
        for phrase in phrases:
            phrase_words = phrase.split()
            for index in self.positions.get(phrase_words[0], ()):
                words = range(index, index + len(phrase_words))
                if self.words[index : words.stop] == phrase_words and self.is_contiguous(words):
                    matches.append(words)
        return sorted(matches, key=lambda words: (words.start, -words.stop))

    def is_contiguous(self, words: range) -> bool:
        """Return whether no punctuation or line break separates `words`."""
        return self._word_indices[words[-1]] - self._word_indices[words[0]] == len(words) - 1

    def get_phrase(self, words: range) -> str:
        return " ".join(self.words[words.start : words.stop])

    def quote_words(self, words: range | int) -> str:
        word_range = range(words, words + 1) if isinstance(words, int) else words
        first_span, last_span = (
            self.text.spans[self._word_indices[index]] for index in (word_range[0], word_range[-1])
        )
        return quote_span(self.text, first_span[0], last_span[1])

    def quote_opening(self, sentence: Sentence) -> str:
        """Quote the first words of `sentence` that aren't cited."""
        start = next(
            (index for index in sentence.words if not self._is_cited[index]), sentence.words[0]
        )
        words = range(start, sentence.words.stop)[:_OPENING_WORDS]
        stop = next((index for index in words[1:] if self._is_cited[index]), words.stop)
        return self.quote_words(range(start, stop))

    def describe_sentence(self, sentence: Sentence) -> str:
        """Return a noun phrase that identifies `sentence` by its opening words."""
        relation = "with" if self._is_cited[sentence.words[0]] else "that starts"
        return f"the sentence {relation} {self.quote_opening(sentence)}"

    def deduplicate_matches(self, matches: Iterable[range]) -> list[range]:
        """Return the first of `matches` for each distinct phrase."""
        first_by_phrase: dict[str, range] = {}
        for words in matches:
            first_by_phrase.setdefault(self.get_phrase(words), words)
        return list(first_by_phrase.values())


def count_paragraph_words(paragraph: Sequence[Sentence]) -> int:
    return sum(map(len, paragraph))
