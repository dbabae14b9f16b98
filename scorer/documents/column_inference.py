"""Assigns roles to columns from their headers and a sample of their values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from scorer.documents.cell_parsing import normalize_column_name
from scorer.documents.column_roles import (
    EMAIL,
    NAME,
    NAME_ROLES,
    PROMPT,
    TEXT,
    USERNAME,
    Role,
    build_word_set,
    is_prose,
    is_third_party_header,
    split_words,
)

_ESSAY_WORDS = build_word_set(
    "essay text response answer submission writing composition body story draft"
)
_NON_ESSAY_WORDS = build_word_set(
    "prompt question task topic title instructions description source passage reference right "
    "correct model feedback comment comments evaluation notes note remarks rubric"
)
_NON_NAME_WORDS = _NON_ESSAY_WORDS | {"school", "course", "subject", "city"}
_MAX_LABEL_WORDS = 4
"""A longer header is a form's question, whose words don't describe the column."""
_MIN_LENGTH_RATIO = 1 / 3
_SHORT_ANSWER_WORDS = 50


@dataclass(frozen=True)
class Column:
    key: str
    header: str
    values: Sequence[str]
    """A sample of the column's stripped, non-missing cells."""

    @cached_property
    def words(self) -> tuple[str, ...]:
        return split_words(self.header)

    @cached_property
    def median_word_count(self) -> float:
        return median(len(value.split()) for value in self.values) if self.values else 0

    @property
    def is_constant(self) -> bool:
        return len(self.values) > 1 and len(set(self.values)) == 1

    def is_mostly_matching(self, predicate: Callable[[str], bool]) -> bool:
        return bool(self.values) and 2 * sum(map(predicate, self.values)) >= len(self.values)


def infer_columns(
    columns: Sequence[Column], roles: Sequence[Role], explicit_keys: Mapping[str, str]
) -> dict[str, list[Column]]:
    """Return the candidate columns of each role that is not in `explicit_keys`.

    A role with several candidates is ambiguous.
    """
    unassigned_columns = [column for column in columns if column.key not in explicit_keys.values()]
    candidates: dict[str, list[Column]] = {}

    def assign_role(role: Role, matches: list[Column]) -> None:
        candidates[role.name] = matches
        unassigned_columns[:] = [column for column in unassigned_columns if column not in matches]

    pending_roles = [role for role in roles if role.name not in explicit_keys]
    # "User name" is a username before it is a name.
    for role in sorted(pending_roles, key=lambda role: not role.keys):
        if role is not TEXT:
            assign_role(role, _match_headers(role, unassigned_columns))
    if TEXT in pending_roles:
        assign_role(TEXT, _match_essays(unassigned_columns))
    for role in sorted(pending_roles, key=lambda role: role is not EMAIL):
        has_name = any(
            candidates.get(name_role.name) or explicit_keys.get(name_role.name)
            for name_role in NAME_ROLES
        )
        has_values = any(column.values for column in candidates[role.name])
        if not has_values and not (role.name == NAME.name and has_name):
            assign_role(role, _match_values(role, unassigned_columns) or candidates[role.name])
    if PROMPT in pending_roles and not candidates[PROMPT.name]:
        keys = [
            explicit_keys.get(TEXT.name),
            *(column.key for column in candidates.get(TEXT.name, [])),
        ]
        essay_columns = [column for column in columns if column.key in keys]
        assign_role(PROMPT, _match_numbered_prompt(essay_columns, unassigned_columns))
    return candidates


def _match_headers(role: Role, columns: Sequence[Column]) -> list[Column]:
    ranked_columns = []
    for column in columns:
        if (rank := role.rank_header(column.header)) is None:
            continue
        if (
            role.value_validator
            and column.values
            and not column.is_mostly_matching(role.value_validator)
        ):
            continue
        # An address under "Student" is an email, not an id.
        if role not in (EMAIL, USERNAME) and rank[0] >= 0 and _has_plain_email_addresses(column):
            continue
        is_confirmed = role is not EMAIL or column.is_mostly_matching(lambda value: "@" in value)
        ranked_columns.append(((not column.values, not is_confirmed, rank), column))
    if not ranked_columns:
        return []
    best_rank, best_column = min(ranked_columns, key=lambda pair: pair[0])
    if role.keys:
        return [column for rank, column in ranked_columns if rank == best_rank]
    return [
        column
        for _, column in ranked_columns
        if normalize_column_name(column.header) == normalize_column_name(best_column.header)
    ]


def _has_plain_email_addresses(column: Column) -> bool:
    return column.is_mostly_matching(lambda value: "@" in value and " " not in value)


def _match_values(role: Role, columns: Sequence[Column]) -> list[Column]:
    matches = [
        column
        for column in columns
        if role.value_detector
        and not is_third_party_header(column.header)
        and _NON_NAME_WORDS.isdisjoint(column.words)
        and column.is_mostly_matching(role.value_detector)
        and not column.is_mostly_matching(is_prose)
        and 2 * len(set(column.values)) > len(column.values)
    ]
    return matches if len(matches) == 1 else []


def _match_essays(columns: Sequence[Column]) -> list[Column]:
    """Return the candidate essay columns, preferring non-constant prose, then matching headers."""
    header_matches = [column for column in columns if TEXT.rank_header(column.header) is not None]
    prose_columns = [
        column
        for column in columns
        if column.is_mostly_matching(is_prose)
        and (len(column.words) > _MAX_LABEL_WORDS or _NON_ESSAY_WORDS.isdisjoint(column.words))
    ]
    keyword_matches = [
        column for column in prose_columns if not _ESSAY_WORDS.isdisjoint(column.words)
    ]
    if any(column in prose_columns or not column.values for column in header_matches):
        prose_columns = keyword_matches
    prose_columns = [
        column for column in prose_columns if not column.is_constant
    ] or keyword_matches
    if not prose_columns:
        text_columns = [
            column
            for column in header_matches
            if not column.values
            or column.is_mostly_matching(lambda value: any(map(str.isalpha, value)))
        ]
        max_word_count = max((column.median_word_count for column in text_columns), default=0)
        return [column for column in text_columns if column.median_word_count == max_word_count]
    max_word_count = max(column.median_word_count for column in prose_columns)
    min_word_count = min(_SHORT_ANSWER_WORDS, _MIN_LENGTH_RATIO * max_word_count)
    prose_columns = [
        column for column in prose_columns if column.median_word_count >= min_word_count
    ]
    return (
        [column for column in prose_columns if column in header_matches]
        or [column for column in prose_columns if column in keyword_matches]
        or prose_columns
    )


def _match_numbered_prompt(
    essay_columns: Sequence[Column], columns: Sequence[Column]
) -> list[Column]:
    """Return the prompt column of a Moodle quiz export: "Question 2" for "Response 2"."""
    if len(essay_columns) != 1:
        return []
    return [
        column for column in columns if column.words == ("question", *essay_columns[0].words[-1:])
    ][:1]
