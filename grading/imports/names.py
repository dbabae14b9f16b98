"""Normalizes personal names, and finds the students that a name may refer to."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import regex

MAX_NAME_WORDS = 7
FIELD_SEPARATOR = regex.compile(r" \p{Pd} ")
"""Separates a name from a title or a group, as in "First Last - Title"."""

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")
_SUFFIXES = frozenset({"jr", "sr", "ii", "iii", "iv"})
_CONCATENATED_SUFFIX = regex.compile(r"(jr|sr|iii)$")
"""Excludes "ii" and "iv", in which given names end too."""


def split_words(text: str) -> list[str]:
    """Return the words of `text`, without case, punctuation or Latin accents."""
    return _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())))


def normalize_name(text: str) -> str:
    return "".join(split_words(text))


@dataclass(frozen=True)
class _ParsedName:
    parts: tuple[str, ...]
    """Normalized, with the given name first. A hyphenated name is one part."""
    suffix: str

    @classmethod
    def from_text(cls, text: str) -> _ParsedName:
        fields = [
            list(filter(None, map(normalize_name, field.split()))) for field in text.split(",")
        ]
        suffix = ""
        for field in fields:
            if field and field[-1] in _SUFFIXES and sum(map(len, fields)) > 2:
                suffix = field.pop()
                break
        return cls(
            tuple(name_part for field in fields[1:] + fields[:1] for name_part in field), suffix
        )

    def generate_short_forms(self) -> Iterator[_ParsedName]:
        """Yield the name with and without its suffix, and with each middle name kept, abbreviated
        or omitted.
        """
        if not 2 <= len(self.parts) <= MAX_NAME_WORDS:
            return
        first_name, *middle_names, last_name = self.parts
        for middle_forms in product(*((name_part, name_part[0], "") for name_part in middle_names)):
            for suffix in {self.suffix, ""}:
                yield _ParsedName((first_name, *filter(None, middle_forms), last_name), suffix)

    def generate_keys(self) -> Iterator[str]:
        """Yield each rotation of the concatenated parts, with the suffix in either position."""
        for index in range(len(self.parts)):
            given_name, family_name = "".join(self.parts[:index]), "".join(self.parts[index:])
            yield family_name + given_name + self.suffix
            yield family_name + self.suffix + given_name


@dataclass(frozen=True)
class NameMatches:
    """The ids of matching students, grouped by match type."""

    exact_ids: frozenset[int]
    variant_ids: frozenset[int]
    """The names differ only by a middle name or a suffix that one of them lacks."""
    partial_ids: frozenset[int]
    """One name is part of the other, such as a given name alone or one of two family names."""


class NameIndex:
    def __init__(self, names: Mapping[int, str]) -> None:
        self._ids_by_exact_key: dict[str, set[int]] = defaultdict(set)
        self._ids_by_short_key: dict[str, set[int]] = defaultdict(set)
        self._ids_by_partial_key: dict[str, set[int]] = defaultdict(set)
        self._ids_by_suffixless_key: dict[str, set[int]] = defaultdict(set)
        self._ids_by_parsed_name: dict[_ParsedName, set[int]] = defaultdict(set)
        for student_id, name in names.items():
            self._add_name(student_id, name)

    def find_matches(self, text: str) -> NameMatches:
        key, parsed_name = normalize_name(text), _ParsedName.from_text(text)
        exact_ids = frozenset(self._ids_by_exact_key.get(key, ()))
        variant_ids, partial_ids = (
            set(self._ids_by_short_key.get(key, ())),
            set(self._ids_by_partial_key.get(key, ())),
        )
        if not exact_ids:
            if not FIELD_SEPARATOR.search(text):
                for short_form in parsed_name.generate_short_forms():
                    variant_ids.update(self._ids_by_parsed_name.get(short_form, ()))
            if suffix_match := _CONCATENATED_SUFFIX.search(key):
                variant_ids.update(self._ids_by_suffixless_key.get(key[: suffix_match.start()], ()))
            for length in range(2, min(len(parsed_name.parts), MAX_NAME_WORDS)):
                partial_ids.update(
                    self._ids_by_parsed_name.get(_ParsedName(parsed_name.parts[:length], ""), ())
                )
                partial_ids.update(
                    self._ids_by_parsed_name.get(_ParsedName(parsed_name.parts[-length:], ""), ())
                )
        return NameMatches(
            exact_ids,
            frozenset(variant_ids - exact_ids),
            frozenset(partial_ids - variant_ids - exact_ids),
        )

    def find_ids(self, key: str) -> set[int]:
        """Return the ids of the students whose normalized full name or short form is `key`."""
        return {*self._ids_by_exact_key.get(key, ()), *self._ids_by_short_key.get(key, ())}

    def _add_name(self, student_id: int, name: str) -> None:
        words, parsed_name = split_words(name), _ParsedName.from_text(name)
        if not words:
            return
        self._ids_by_parsed_name[parsed_name].add(student_id)
        rotations = ("".join(words[index:] + words[:index]) for index in range(len(words)))
        for key in (*rotations, *parsed_name.generate_keys()):
            self._ids_by_exact_key[key].add(student_id)
            if not parsed_name.suffix:
                self._ids_by_suffixless_key[key].add(student_id)
        for short_form in parsed_name.generate_short_forms():
            for key in short_form.generate_keys():
                self._ids_by_short_key[key].add(student_id)
        for word in words:
            self._ids_by_partial_key[word].add(student_id)
        for word in words[1:]:
            self._ids_by_partial_key[words[0] + word].add(student_id)
            self._ids_by_partial_key[word + words[0]].add(student_id)
