"""Column roles and cell parsing for a rubric's score columns."""

from scorer.documents import normalize_column_name, parse_number
from scorer.documents.column_roles import (
    ESSAY_ROLES,
    PERSON_ROLES,
    STUDENT_ID,
    Role,
    is_prose,
    split_words,
)
from scorer.rubrics import Rubric, Trait

_RESERVED_NAMES = {role.name for role in (*ESSAY_ROLES, *PERSON_ROLES, STUDENT_ID)}
_SCORE_SUFFIXES = ("", "score", "band", "mark", "grade", "points", "rating")


def build_trait_roles(rubric: Rubric, *, is_required: bool = True) -> list[Role]:
    """Return a role for each trait, in order. It matches the trait's name or label."""
    roles = []
    for trait in rubric.traits:
        stems = ["".join(split_words(text)) for text in (trait.name, trait.label)]
        roles.append(
            Role(
                f"{trait.name}_score" if trait.name in _RESERVED_NAMES else trait.name,
                trait.label,
                tuple(stem + suffix for suffix in _SCORE_SUFFIXES for stem in stems if stem),
                value_validator=lambda cell: not is_prose(cell),
                is_required=is_required,
                keys=(normalize_column_name(trait.name), normalize_column_name(trait.label)),
            )
        )
    return roles


def parse_score(trait: Trait, cell: str) -> float:
    """Parse `cell` as a score for `trait`; return NaN if it is empty.

    Values between steps are allowed, since they may be the mean of two raters. Raises `ValueError`
    for a non-numeric or out-of-range value.
    """
    try:
        value = parse_number(cell)
    except ValueError as error:
        raise ValueError(f"{trait.name}: {error}") from error
    if value is not None and not trait.min <= value <= trait.max:
        raise ValueError(f"{trait.name} is {value:g}, outside {trait.min:g} to {trait.max:g}.")
    return float("nan") if value is None else value
