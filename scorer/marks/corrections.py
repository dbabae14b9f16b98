"""Convert the error head's tag for a word into an edit of the text."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property

from scorer.english.dictionary import is_known_word
from scorer.marks import edit_tags, explanations, spelling
from scorer.marks.explanations import is_punctuation
from scorer.marks.kinds import ERROR_CATEGORIES
from scorer.text import NormalizedText

_SENTENCE_ENDS = frozenset(".!?\n")
_CLOSING_PUNCTUATION = frozenset(",.;:!?")
_SPACE_BEFORE = re.compile(r" (?=[,.;:!?])")
_NO_SPACE_AFTER = re.compile(r"(?<=[,.;:!?])(?=[^\W\d])")


@dataclass(frozen=True)
class Correction:
    """A mark, in offsets of the normalized text."""

    start: int
    end: int
    kind: str
    message: str = ""
    """The message, which may quote `suggestion`. Empty means the default for `kind`."""
    suggestion: str | None = None

    def drop_suggestion(self) -> Correction:
        return Correction(self.start, self.end, self.kind)

    @property
    def explanation(self) -> str:
        return self.message or ERROR_CATEGORIES[self.kind].message


class CorrectionBuilder:
    """Builds corrections.

    Each tag handler takes the range of word indices and the tag's argument.
    """

    def __init__(self, text: NormalizedText, context_words: Container[str]) -> None:
        self._text, self._words, self._context_words = text, text.words, context_words

    def build_correction(self, words: range, tag: str) -> Correction:
        name, _, argument = tag.partition(":")
        handlers: dict[str, Callable[[range, str], Correction]] = {
            edit_tags.INSERT: self._insert_word,
            edit_tags.DELETE: self._delete_words,
            edit_tags.REPLACE: self._replace_word,
            edit_tags.FORM: self._inflect_word,
            edit_tags.UPPER: self._capitalize_word,
            edit_tags.LOWER: self._convert_to_lowercase,
            edit_tags.SPELL: self._fix_spelling,
            edit_tags.APOSTROPHE: self._fix_apostrophe,
            edit_tags.DERIVE: lambda words, _: self._create_correction(words, "word_form"),
            edit_tags.JOIN: lambda words, _: self._join_words(words, "", "Write this as one word."),
            edit_tags.HYPHEN: lambda words, _: self._join_words(
                words, "-", "Join these with a hyphen."
            ),
            edit_tags.SPLIT: self._split_word,
            edit_tags.SPACE: self._fix_spacing,
            edit_tags.ORDER: lambda words, _: self._create_correction(words, "word_order"),
            edit_tags.RUN_ON: self._fix_run_on,
            edit_tags.FRAGMENT: self._fix_fragment,
        }
        return handlers.get(name, self._rephrase_words)(words, argument)

    def is_sentence_start(self, index: int) -> bool:
        follows_quote = index > 0 and self._words[index - 1] == '"'
        return index == follows_quote or self._words[index - 1 - follows_quote] in _SENTENCE_ENDS

    @cached_property
    def proper_nouns(self) -> frozenset[str]:
        """The words that are capitalized somewhere other than at the start of a sentence."""
        return frozenset(
            word
            for index, word in enumerate(self._words)
            if word[0].isupper() and not (self.is_sentence_start(index) or self._is_all_caps(index))
        )

    def _is_all_caps(self, index: int) -> bool:
        """Return whether the word at `index` is uppercase for emphasis, and not an acronym."""
        context = "".join(self._words[max(index - 2, 0) : index + 3])
        return self._words[index].isupper() and (len(self._words[index]) > 5 or context.isupper())

    def _create_correction(
        self, words: range, kind: str, message: str = "", replacement: str | None = None
    ) -> Correction:
        spans = self._text.spans
        return Correction(spans[words[0]][0], spans[words[-1]][1], kind, message, replacement)

    def _replace_preserving_case(
        self, words: range, kind: str, message: str, replacement: str | None
    ) -> Correction:
        """Return a correction that replaces a word with `replacement`, in that word's case."""
        original_word = self._words[words[0]]
        if not replacement or replacement.lower() == original_word.lower():
            return self._create_correction(words, kind)
        if original_word.isupper() and len(original_word) > 1:
            replacement = replacement.upper()
        elif original_word[0].isupper() and (
            original_word != "I" or self.is_sentence_start(words[0])
        ):
            replacement = _capitalize_first_letter(replacement)
        elif is_punctuation(original_word) and not is_punctuation(replacement):
            replacement = f" {replacement}"
        return self._create_correction(words, kind, message, _capitalize_pronoun_i(replacement))

    def _decapitalize_word(self, word: str) -> str:
        """Return a sentence-initial `word` as it is written mid-sentence."""
        is_common_word = word.istitle() and is_known_word(word) and word not in self.proper_nouns
        return _capitalize_pronoun_i(word.lower()) if is_common_word else word

    def _get_previous_end(self, index: int) -> int:
        """Return the previous word's end offset, or this word's start if it opens a paragraph."""
        is_first = index == 0 or self._words[index - 1] == "\n"
        return self._text.spans[index][0] if is_first else self._text.spans[index - 1][1]

    def _insert_word(self, words: range, replacement: str) -> Correction:
        index = words[0]
        word, start, previous_end = (
            self._words[index],
            self._text.spans[index][0],
            self._get_previous_end(index),
        )
        if not replacement:
            return Correction(start, start, "missing_word")
        replacement = _capitalize_pronoun_i(replacement.replace("' ", "'"))
        kind, message = explanations.explain_insertion(replacement, word.lower())
        if is_punctuation(replacement):
            needs_space = previous_end == start and not is_punctuation(word)
            return Correction(
                previous_end, previous_end, kind, message, replacement + " " * needs_space
            )
        if is_punctuation(word) and word not in '"(':
            return Correction(previous_end, previous_end, kind, message, f" {replacement}")
        if self.is_sentence_start(index) and word[0].isupper():
            return self._create_correction(
                words,
                kind,
                message,
                f"{_capitalize_first_letter(replacement)} {self._decapitalize_word(word)}",
            )
        return Correction(start, start, kind, message, f"{replacement} ")

    def _delete_words(self, words: range, _: str) -> Correction:
        next_index = words[-1] + 1
        original_word, next_word = self._words[words[0]], self._words[next_index]
        kind, message = explanations.explain_deletion(
            original_word.lower() if len(words) == 1 else "several words"
        )
        if self.is_sentence_start(words[0]) and original_word.istitle() and next_word.islower():
            return self._create_correction(
                range(words[0], next_index + 1), kind, message, _capitalize_first_letter(next_word)
            )
        neighbor_offsets = self._get_previous_end(words[0]), self._text.spans[next_index][0]
        deletion = self._create_correction(words, kind, message, "")
        if neighbor_offsets == (deletion.start, deletion.end) and not is_punctuation(next_word):
            return self._create_correction(words, kind, message, " ")
        return deletion

    def _replace_word(self, words: range, replacement: str) -> Correction:
        original_word = self._words[words[0]].lower()
        if not replacement or replacement == original_word:
            return self._create_correction(words, explanations.infer_error_kind(original_word))
        if (original_word, replacement) == (",", ".") and (next_word := self._words[words.stop])[
            0
        ].isalpha():
            if next_word[0].isupper():
                return self._create_correction(words, "run_on", "", replacement)
            return self._fix_run_on(range(words[0], words[0] + 2), "")
        return self._replace_preserving_case(
            words, *explanations.explain_replacement(original_word, replacement), replacement
        )

    def _inflect_word(self, words: range, form: str) -> Correction:
        index = words[0]
        original_word = self._words[index].lower()
        if not form:
            return self._create_correction(words, "word_form")
        preceding_words = [word.lower() for word in self._words[max(index - 3, 0) : index]]
        replacement = next(iter(explanations.get_inflections(original_word, form)), None)
        return self._replace_preserving_case(
            words,
            *explanations.explain_inflection(original_word, form, preceding_words),
            replacement,
        )

    def _capitalize_word(self, words: range, _: str) -> Correction:
        original_word = self._words[words[0]]
        if not original_word[0].islower():
            return self._create_correction(words, "capitals")
        message = "Names, languages, days and months start with a capital letter."
        if _capitalize_pronoun_i(original_word) != original_word:
            message = "The word “I” is always a capital letter."
        elif self.is_sentence_start(words[0]):
            message = "Start a sentence with a capital letter."
        return self._create_correction(
            words, "capitals", message, _capitalize_first_letter(original_word)
        )

    def _convert_to_lowercase(self, words: range, _: str) -> Correction:
        original_word = self._words[words[0]]
        if original_word == original_word.lower():
            return self._create_correction(words, "capitals")
        message = "This is not a name or the start of a sentence, so it needs no capital."
        return self._create_correction(words, "capitals", message, original_word.lower())

    def _fix_spelling(self, words: range, _: str) -> Correction:
        replacement = spelling.suggest_spelling(self._words[words[0]], self._context_words)
        return self._replace_preserving_case(words, "spelling", "", replacement)

    def _fix_apostrophe(self, words: range, _: str) -> Correction:
        original_word = self._words[words[0]]
        replacement = spelling.fix_apostrophe(original_word)
        message = "An apostrophe shows missing letters (don't) or an owner (Sam's book)."
        return self._replace_preserving_case(words, "punctuation", message, replacement)

    def _join_words(self, words: range, separator: str, message: str) -> Correction:
        kind = "punctuation" if separator else "spelling"
        joined_word = separator.join(
            self._words[index] for index in words if self._words[index] != "-"
        )
        if len(words) == 1 or not (separator or is_known_word(joined_word)):
            return self._create_correction(words, kind)
        return self._create_correction(words, kind, message, joined_word)

    def _split_word(self, words: range, _: str) -> Correction:
        replacement = spelling.split_compound(self._words[words[0]])
        return self._replace_preserving_case(
            words, "spelling", "Write this as two words.", replacement
        )

    def _fix_spacing(self, words: range, _: str) -> Correction:
        first_index, last_index, spans = words[0], words[-1], self._text.spans
        start, end = spans[first_index][0], spans[last_index][1]
        if self._words[first_index] in _CLOSING_PUNCTUATION:
            start = self._get_previous_end(first_index)
        # One character of context on each side reveals a missing space at either edge.
        previous_character, next_character = (
            self._text.clean[max(start - 1, 0) : start],
            self._text.clean[end],
        )
        original_text = self._text.clean[start:end]
        replacement = _SPACE_BEFORE.sub("", original_text)
        replacement = " " * (
            previous_character in _CLOSING_PUNCTUATION and replacement[0].isalpha()
        ) + _NO_SPACE_AFTER.sub(" ", replacement + next_character)
        if replacement[:-1] == original_text:
            return self._create_correction(words, "punctuation")
        message = "Put a space after a punctuation mark, and none before it."
        return Correction(start, end, "punctuation", message, replacement[:-1])

    def _fix_run_on(self, words: range, _: str) -> Correction:
        last_word = self._words[words[-1]]
        if is_punctuation(last_word) or self.is_sentence_start(words[0]) or len(words) > 2:
            return self._create_correction(words, "run_on")
        first_index = words[-1] if len(words) == 2 and self._words[words[0]].isalpha() else words[0]
        end = self._text.spans[words[-1]][1]
        return Correction(
            self._get_previous_end(first_index),
            end,
            "run_on",
            "",
            f". {_capitalize_first_letter(last_word)}",
        )

    def _fix_fragment(self, words: range, _: str) -> Correction:
        if len(words) != 2 or self._words[words[0]] != ".":
            return self._create_correction(words, "fragment")
        first_word = self._decapitalize_word(self._words[words[1]])
        separator = "" if first_word in ("because", "and", "if", "when", "that") else ","
        return self._create_correction(words, "fragment", "", f"{separator} {first_word}")

    def _rephrase_words(self, words: range, _: str) -> Correction:
        if len(words) == 1:
            return self._create_correction(
                words, explanations.infer_error_kind(self._words[words[0]].lower())
            )
        message = "These words don't work well together. Try another way to say this."
        return self._create_correction(words, "word_choice", message)


def _capitalize_first_letter(word: str) -> str:
    return word[0].upper() + word[1:]


def _capitalize_pronoun_i(word: str) -> str:
    return _capitalize_first_letter(word) if word == "i" or word.startswith("i'") else word
