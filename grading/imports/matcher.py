"""Assigns imported essays to students. An ambiguous essay is left for the teacher to assign."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import regex

from grading.accounts.models import User
from grading.imports.author_identifiers import (
    AuthorIdentifiers,
    extract_author_identifiers,
    is_generic,
)
from grading.imports.models import ImportItem
from grading.imports.names import (
    FIELD_SEPARATOR,
    MAX_NAME_WORDS,
    NameIndex,
    normalize_name,
    split_words,
)

__all__ = ["AuthorIdentifiers", "StudentIndex", "match_items"]

_TOKEN = regex.compile(r"[^\s_()\[\]-]+")
_MIN_NUMERIC_USERNAME_LENGTH = 5
"""A shorter number within a file name is a draft number or part of a date."""
_MAX_LISTED_STUDENTS = 5
_MAX_PATH_DEPTH = 12
_MAX_PATH_WORDS = 100


@dataclass(frozen=True)
class AuthorMatch:
    """The ids of the students that an essay may belong to."""

    authors: frozenset[int] = frozenset()
    """Students that are named as the author."""
    longer_name_matches: frozenset[int] = frozenset()
    """Students with a longer name, which may have been shortened to that of one of `authors`."""
    mentions: frozenset[int] = frozenset()
    """Students that are named partially, or in a position that needn't be the author's."""

    @property
    def candidates(self) -> frozenset[int]:
        return self.authors | self.longer_name_matches | self.mentions

    def __or__(self, other_match: AuthorMatch) -> AuthorMatch:
        authors = self.authors | other_match.authors
        longer_name_matches = (self.longer_name_matches | other_match.longer_name_matches) - authors
        return AuthorMatch(
            authors,
            longer_name_matches,
            (self.mentions | other_match.mentions) - authors - longer_name_matches,
        )

    def to_mentions(self) -> AuthorMatch:
        return AuthorMatch(mentions=self.candidates)


@dataclass(frozen=True)
class NamingConvention:
    """The naming conventions of an import's files, where no LMS named them."""

    shared_title: str = ""
    """A field that most file names have, as Google Classroom's copies of one document do."""
    directory_parents: frozenset[PurePosixPath] = frozenset()
    """The directories that contain a directory for each student."""


class StudentIndex:
    """A course's students, indexed by name, username and email address."""

    def __init__(self, students: Iterable[User]) -> None:
        self.students = {student.pk: student for student in students}
        self._field_cache: dict[str, AuthorMatch] = {}

    @cached_property
    def labels(self) -> dict[int, str]:
        """Each student's name, followed by their username if the name isn't unique."""
        names = {pk: " ".join(str(student).split()) for pk, student in self.students.items()}
        name_counts = Counter(name.casefold() for name in names.values())
        return {
            pk: name
            if name_counts[name.casefold()] == 1
            else f"{name} ({self.students[pk].username})"
            for pk, name in names.items()
        }

    def find_by_label(self, text: str) -> set[int]:
        """Return the ids of the students whose label, or else exact name or login, is `text`."""
        label_matches = {pk for pk, label in self.labels.items() if label == text}
        return label_matches or {
            *self._names.find_matches(text).exact_ids,
            *self._find_logins(text),
        }

    def find_candidates(self, identifiers: AuthorIdentifiers) -> set[int]:
        """Return the ids of all possible authors for `identifiers`."""
        return set(self.match_author(identifiers, NamingConvention()).candidates)

    def match_author(
        self, identifiers: AuthorIdentifiers, convention: NamingConvention
    ) -> AuthorMatch:
        if not _is_searchable(identifiers.path):
            return AuthorMatch()
        identifiers = _upgrade_identifiers(identifiers)
        if identifiers.path and not identifiers.from_lms:
            return self._search_path(PurePosixPath(identifiers.path), convention)
        author_match = self._search_fields(identifiers)
        for component in PurePosixPath(identifiers.path).parts:
            author_match |= self._search_stem(component, shared_title="").to_mentions()
        return author_match

    def detect_naming_convention(
        self, all_identifiers: Iterable[AuthorIdentifiers]
    ) -> NamingConvention:
        paths = [
            PurePosixPath(identifiers.path)
            for identifiers in map(_upgrade_identifiers, all_identifiers)
            if not identifiers.from_lms and identifiers.path and _is_searchable(identifiers.path)
        ]
        split_stems = {tuple(FIELD_SEPARATOR.split(path.stem)) for path in paths}
        title_counts = Counter(
            " - ".join(title_fields)
            for fields in split_stems
            for title_fields, name in ((fields[1:], fields[0]), (fields[:-1], fields[-1]))
            if title_fields
            and self._search_field(name).authors
            and not any(self._search_field(field).authors for field in title_fields)
        )
        title, count = max(title_counts.items(), key=lambda pair: pair[::-1], default=("", 0))
        directories = {directory for path in paths for directory in path.parents}
        return NamingConvention(
            title if count > max(1, len(paths) / 2) else "",
            frozenset(path.parent for path in directories if self._search_field(path.name).authors),
        )

    @cached_property
    def _names(self) -> NameIndex:
        return NameIndex({pk: student.name for pk, student in self.students.items()})

    @cached_property
    def _logins(self) -> dict[str, set[int]]:
        logins = defaultdict(set)
        for pk, student in self.students.items():
            for login in filter(None, (student.username, student.email)):
                logins[login.casefold()].add(pk)
        return logins

    def _find_logins(self, text: str) -> frozenset[int]:
        return frozenset(self._logins.get(text.casefold(), ()))

    def _search_name(self, text: str, *, may_be_login: bool) -> AuthorMatch:
        matches = self._names.find_matches(text)
        exact_ids = (
            matches.exact_ids | self._find_logins(text) if may_be_login else matches.exact_ids
        )
        if exact_ids:
            return AuthorMatch(exact_ids, (matches.variant_ids | matches.partial_ids) - exact_ids)
        if matches.variant_ids:
            return AuthorMatch(matches.variant_ids, matches.partial_ids)
        # A single word is too weak a match to suggest a student, or to erase the file with that
        # student.
        return (
            AuthorMatch(mentions=matches.partial_ids)
            if len(split_words(text)) > 1
            else AuthorMatch()
        )

    def _search_fields(self, identifiers: AuthorIdentifiers) -> AuthorMatch:
        """Intersect the students that match each identifier, or return their union if they
        conflict.
        """
        name_match = self._search_name(identifiers.name, may_be_login=not identifiers.from_lms)
        login_id_sets = list(
            filter(None, map(self._find_logins, (identifiers.username, identifiers.email)))
        )
        if not login_id_sets:
            return name_match
        id_sets = (
            [*login_id_sets, name_match.candidates] if name_match.candidates else login_id_sets
        )
        author_match = AuthorMatch(frozenset.intersection(*id_sets) or frozenset.union(*id_sets))
        name_words = set(split_words(identifiers.name))
        if name_words and not name_match.candidates:
            # The same username may belong to someone else in the LMS.
            for pk in author_match.authors:
                student_words = split_words(self.students[pk].name)
                if student_words and name_words.isdisjoint(student_words):
                    return author_match.to_mentions()
        return author_match

    def _search_path(self, path: PurePosixPath, convention: NamingConvention) -> AuthorMatch:
        author_match = AuthorMatch()
        for directory in path.parent.parts:
            author_match |= self._search_text(directory)
        filename_match = self._search_stem(path.stem, convention.shared_title)
        # In a student's directory the file name is a title, even if they aren't in the course.
        if not convention.directory_parents.isdisjoint(path.parents[1:]):
            filename_match = filename_match.to_mentions()
        return author_match | filename_match

    def _search_stem(self, stem: str, shared_title: str) -> AuthorMatch:
        fields = FIELD_SEPARATOR.split(stem)
        if shared_title:
            for title_fields, name in ((fields[1:], fields[0]), (fields[:-1], fields[-1])):
                if " - ".join(title_fields) == shared_title:
                    return self._search_text(name)
        if (author_match := self._search_text(stem)).authors or shared_title:
            return author_match
        if (first_field_match := self._search_field(fields[0])).authors:
            return first_field_match | self._search_mentions(" ".join(fields[1:]))
        return author_match

    def _search_text(self, text: str) -> AuthorMatch:
        author_match = self._search_field(text)
        return author_match if author_match.authors else author_match | self._search_mentions(text)

    def _search_field(self, text: str) -> AuthorMatch:
        if text not in self._field_cache:
            self._field_cache[text] = self._search_uncached_field(text)
        return self._field_cache[text]

    def _search_uncached_field(self, text: str) -> AuthorMatch:
        """Find an author if `text` is a name or login, with only generic words around it."""
        if (author_match := self._search_candidate(text)).authors:
            return author_match
        tokens = list(_TOKEN.finditer(text))
        specific_indexes = [index for index, token in enumerate(tokens) if not is_generic(token[0])]
        if not specific_indexes:
            for token in tokens:
                if token[0].isdecimal() and len(token[0]) >= _MIN_NUMERIC_USERNAME_LENGTH:
                    author_match |= AuthorMatch(self._find_logins(token[0]))
            return author_match
        start, last_index = tokens[specific_indexes[0]].start(), specific_indexes[-1]
        # The next token may belong to a username, such as "lee_2", or be a family name.
        for token in tokens[last_index + 1 : last_index + 2]:
            extended_text = text[start : token.end()]
            author_match |= AuthorMatch(
                self._names.find_matches(extended_text).exact_ids | self._find_logins(extended_text)
            )
        return author_match | self._search_candidate(text[start : tokens[last_index].end()])

    def _search_candidate(self, text: str) -> AuthorMatch:
        name = text.replace("_", " ")
        name_match = self._search_name(name, may_be_login=False)
        # In a file name, an unknown word between two names needn't be a middle name.
        if not self._names.find_ids(normalize_name(name)):
            words = name.split()
            if len(words) > 3 or not all(word[0].isupper() for word in words):
                name_match = name_match.to_mentions()
        login_ids = self._find_logins(text)
        return name_match | self._search_name(text, may_be_login=True) if login_ids else name_match

    def _search_mentions(self, text: str) -> AuthorMatch:
        """Find each name of two or more words anywhere in `text`."""
        words = split_words(text)
        return AuthorMatch(
            mentions=frozenset(
                pk
                for start in range(len(words))
                for end in range(start + 2, min(start + MAX_NAME_WORDS, len(words)) + 1)
                for pk in self._names.find_ids("".join(words[start:end]))
            )
        )


def match_items(
    import_items: Sequence[ImportItem], student_index: StudentIndex
) -> list[ImportItem]:
    """Set the student of each undecided item, or a note with the reason, and return those items.

    Decided items only count as essays that their students already have.
    """
    undecided_items = [
        import_item
        for import_item in import_items
        if import_item.is_pending and not import_item.chosen
    ]
    decided_items = [
        import_item
        for import_item in import_items
        if import_item.chosen or not import_item.is_pending
    ]
    convention = student_index.detect_naming_convention(
        AuthorIdentifiers(**import_item.clues) for import_item in import_items
    )
    author_matches = [
        student_index.match_author(AuthorIdentifiers(**import_item.clues), convention)
        for import_item in undecided_items
    ]
    essay_counts = Counter(
        import_item.student_id for import_item in decided_items if import_item.student_id
    )
    essay_counts.update(
        min(author_match.authors)
        for author_match in author_matches
        if len(author_match.authors) == 1
    )
    # A student with a longer name is ruled out if another item identifies them unambiguously.
    identified_student_ids = {import_item.student_id for import_item in decided_items} | {
        min(author_match.authors)
        for author_match in author_matches
        if author_match.authors and len(author_match.candidates) == 1
    }
    for import_item, author_match in zip(undecided_items, author_matches, strict=True):
        candidates = author_match.candidates - (
            author_match.longer_name_matches & identified_student_ids
        )
        if author_match.authors and len(candidates) == 1 and essay_counts[min(candidates)] == 1:
            import_item.assign_student(min(candidates))
        else:
            labels = sorted(student_index.labels[pk] for pk in candidates)
            identifiers = _upgrade_identifiers(AuthorIdentifiers(**import_item.clues))
            import_item.assign_student(
                None,
                _build_unmatched_note(identifiers, labels, has_author=bool(author_match.authors)),
            )
    return undecided_items


def _is_searchable(path: str) -> bool:
    """Return whether `path` is within the depth and word limits that bound the matching time."""
    return path.count("/") <= _MAX_PATH_DEPTH and len(split_words(path)) <= _MAX_PATH_WORDS


def _upgrade_identifiers(identifiers: AuthorIdentifiers) -> AuthorIdentifiers:
    """Parse `identifiers.path` again: earlier releases stored only the path for unrecognized LMS
    formats.
    """
    return (
        extract_author_identifiers(identifiers.path)
        if identifiers.path and not identifiers.from_lms
        else identifiers
    )


def _build_unmatched_note(
    identifiers: AuthorIdentifiers, labels: Sequence[str], *, has_author: bool
) -> str:
    if len(labels) > 1:
        return f"It could belong to {' or '.join(labels[:_MAX_LISTED_STUDENTS])}. Choose which."
    if labels and has_author:
        return f"More than one essay here is named for {labels[0]}. Choose which is theirs."
    if labels:
        return f"It may belong to {labels[0]}, but that isn't certain. Choose who wrote it."
    if str(identifiers):
        return f"No student in this course matches “{identifiers}”."
    if identifiers.from_lms:
        return "This download is anonymous. Download it again with names, or choose who wrote it."
    return "Nothing here names a student in this course."
