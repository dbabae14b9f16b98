"""Parsing of a row's name and account cells, and detection of label and total rows."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scorer.documents.cell_parsing import is_missing
from scorer.documents.column_roles import (
    EMAIL_ADDRESS,
    FIRST_NAME,
    LAST_NAME,
    PERSON_ROLES,
    STUDENT_ID,
    build_word_set,
    split_words,
)

_MAX_CELL_LENGTH = 1_000
_TOTAL_WORDS = build_word_set(
    "total totals subtotal average averages avg median printed generated exported"
)
_LABEL_WORDS = _TOTAL_WORDS | build_word_set(
    "mean maximum minimum highest lowest sum count number deviation stdev std dev sd range points "
    "possible score scores marks grade grades date due weight weighting percent percentage class "
    "period section group block year term semester cohort homeroom overall summary end enrolled "
    "students pupils males females boys girls absent withdrawn inactive posting muted category "
    "notes continued"
)
_MODIFIER_WORDS = build_word_set(
    "max min mark high low page no of out in on the for all per and student standard grand manual "
    "report list roll size course assignment available one two three four five six"
)
"""Words that count as a label only with a label word or a number: "Max" and "Mark" are names."""
_TEST_ACCOUNTS = {
    ("test", "student"),
    ("student", "test"),
    ("demo", "student"),
    ("student", "demo"),
    ("zzdemo", "zzstudent"),
}
_EMAIL_PLACEHOLDERS = {"anonymous", "no email", "unknown", "tbc", "tbd", "0"}
_LIST_NUMBER_PATTERN = re.compile(r"^\d{1,3}[.)] ")
_NAME_AND_EMAIL_PATTERN = re.compile(r"(?P<name>[^<>@]*)<(?P<address>[^<>]+@[^<>]+)>;?")


@dataclass(frozen=True)
class Person:
    name: str = ""
    username: str = ""
    email: str = ""
    student_id: str = ""


def parse_person(values: Mapping[str, str]) -> Person:
    """Return a `Person` from `values`, a row's cells keyed by role name."""
    name, first_name, last_name, username, email, student_id = (
        normalize_cell(values.get(role.name, "")) for role in (*PERSON_ROLES, STUDENT_ID)
    )
    if is_missing(email) or email.casefold() in _EMAIL_PLACEHOLDERS:
        email = ""
    if match := _NAME_AND_EMAIL_PATTERN.fullmatch(name):
        name, email = match["name"].strip(' "'), email or match["address"]
    # "Na" and "Nan" are names, so only punctuation and "N/A" count as a missing name.
    name, first_name, last_name = (
        name_part
        if any(map(str.isalnum, name_part)) and name_part.casefold() not in ("n/a", "#n/a")
        else ""
        for name_part in (name, first_name, last_name)
    )
    name = _join_name(_LIST_NUMBER_PATTERN.sub("", name), first_name, last_name)
    if match := _NAME_AND_EMAIL_PATTERN.fullmatch(email):
        name, email = name or match["name"].strip(' "'), match["address"]
    if len(addresses := EMAIL_ADDRESS.findall(email)) == 1:
        email = addresses[0]
    # Brightspace prefixes ids with "#", so that spreadsheets keep them as text.
    username, student_id = (
        "" if is_missing(value) and not value.isalpha() else value.removeprefix("#")
        for value in (username, student_id)
    )
    return Person(name, username, email, student_id)


def normalize_cell(cell: str) -> str:
    text = cell[:_MAX_CELL_LENGTH].replace("\u200b", "").replace("\ufeff", "")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def find_label_rows(rows: Sequence[Mapping[str, str]]) -> set[int]:
    """Return the indexes of the rows, keyed by role name, that are labels, totals or test users."""
    parsed_rows = [parse_person(row) for row in rows]
    indexes = {index for index, person in enumerate(parsed_rows) if _is_label(person)}
    # If rows have two name cells and an account, a single cell outside their block is a label.
    complete_indexes = [
        index
        for index, (row, person) in enumerate(zip(rows, parsed_rows, strict=True))
        if (person.email or person.username)
        and all(row.get(role.name, "").strip() for role in (FIRST_NAME, LAST_NAME))
    ]
    if complete_indexes:
        first_column = next(role for role in rows[0] if role in (FIRST_NAME.name, LAST_NAME.name))
        for index in (*range(complete_indexes[0]), *range(complete_indexes[-1] + 1, len(rows))):
            if [role for role, cell in rows[index].items() if cell.strip()] == [first_column]:
                indexes.add(index)
    return indexes


def is_label_text(text: str) -> bool:
    words = split_words(text)
    if not words:
        return False
    if ":" in text.partition("(")[0] or not _TOTAL_WORDS.isdisjoint(words):
        return True
    has_number = any(word.isdecimal() for word in words)
    if has_number and (words[0] in _LABEL_WORDS or words[0] == "page"):
        return True
    return (words[0].isdecimal() or not _LABEL_WORDS.isdisjoint(words)) and all(
        word in _LABEL_WORDS or word in _MODIFIER_WORDS or word.isdecimal() or len(word) == 1
        for word in words
    )


def _is_label(person: Person) -> bool:
    if person.username.casefold().endswith("_previewuser"):  # Blackboard's test account.
        return True
    if "@" in person.email or "@" in person.username:
        return False
    if split_words(person.name) in _TEST_ACCOUNTS:
        return True
    identifiers = [text for text in (person.name, person.username, person.email) if text]
    texts = [text for text in identifiers if any(map(str.isalpha, text))]
    if not texts:
        return bool(person.name) and not person.username
    # A username may start with a digit, which a name doesn't.
    is_login = not person.username[:1].isalpha() or any(map(str.isdigit, person.username))
    if person.username in texts and is_login and " " not in person.username:
        return False
    return all(map(is_label_text, texts))


def _join_name(name: str, first_name: str, last_name: str) -> str:
    """Return the full name. If `first_name` or `last_name` is empty, `name` may supply it."""
    name_part = first_name or last_name
    if name and not (first_name and last_name):
        if set(name_part.casefold().split()) <= set(name.casefold().replace(",", " ").split()):
            return name
        first_name, last_name = first_name or name, last_name or name
    return f"{first_name} {last_name}".strip()
