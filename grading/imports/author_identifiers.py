"""The author identifiers that an import stores for each file or row."""

from dataclasses import dataclass

import regex

from grading.imports.names import split_words
from scorer.documents import parse_lms_path

MAX_LABEL_LENGTH = 255

_GENERIC_WORD = regex.compile(
    r"\d*|(essays?|papers?|assignments?|homework|hw|coursework|submissions?|drafts?|final|first"
    r"|second|rough|revised|revision|version|v|copy|unit|week|term|task|period|english|writing"
    r"|docx?|pdf)\d*"
)


@dataclass(frozen=True)
class AuthorIdentifiers:
    """The names and ids found for a file or row. `ImportItem.clues` stores these fields as JSON."""

    name: str = ""
    username: str = ""
    email: str = ""
    path: str = ""
    """A file's path. With `from_lms`, only the part before the author's name or username."""
    from_lms: bool = False
    """An LMS wrote `name` and `username`. Its numeric id identifies no user here."""

    def __str__(self) -> str:
        return self.name or self.username or self.email


def is_generic(text: str) -> bool:
    """Return whether `text` has only numbers and generic words such as "essay", and so names no
    author.
    """
    return all(_GENERIC_WORD.fullmatch(word) for word in split_words(text))


def extract_author_identifiers(path: str) -> AuthorIdentifiers:
    lms_path = parse_lms_path(path)
    # "essay_1_2_final.txt" has the form of a Canvas name.
    if lms_path is None or (lms_path.owner.name and is_generic(lms_path.owner.name)):
        return AuthorIdentifiers(path=path)
    username = lms_path.owner.username
    context, _, filename = lms_path.prefix.rpartition("/")
    if lms_path.owner.lms == "blackboard":
        context = f"{context}/{filename.partition('_')[0]}".removeprefix("/")
        # Remove the rest of a title such as "Final_essay_2".
        while "_" in username and is_generic(username.partition("_")[0]):
            username = username.partition("_")[2]
    return AuthorIdentifiers(
        name=lms_path.owner.name[:MAX_LABEL_LENGTH],
        username=username[:MAX_LABEL_LENGTH],
        path=context,
        from_lms=True,
    )
