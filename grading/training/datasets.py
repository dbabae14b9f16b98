"""Reads and validates uploaded tables of labeled essays, and stores their rows."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from statistics import fmean
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from grading.accounts.models import User
from grading.assignments.models import Rubric
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.strings import sanitize_text
from grading.courses.models import StagedTable
from grading.courses.tables.staging import (
    EXPIRED_MESSAGE,
    build_staged_table,
    read_staged_table,
    save_options,
)
from grading.training.models import Table, TableRow
from scorer.data import add_criterion_columns, build_trait_roles, parse_score
from scorer.documents import (
    MISSING_VALUES,
    NAME_ROLES,
    PERSON_ROLES,
    PROMPT,
    STUDENT_ID,
    TEXT,
    MappedTable,
    Role,
    Row,
    TableOptions,
    normalize_column_name,
)
from scorer.results import MAX_CHARACTERS, MAX_WORDS, MIN_WORDS
from scorer.rubrics import Trait
from scorer.text import count_words
lazy from scorer.splits import hash_text

GROUP_COLUMNS = (
    *("group", "gender", "sex", "race", "ethnicity", "race_ethnicity", "ses", "ell"),
    *("first_language", "l1", "disability"),
)
MAX_STORED_PROBLEMS = 200


def build_roles(rubric: Rubric) -> list[Role]:
    return [TEXT, *build_trait_roles(rubric.spec), PROMPT, *PERSON_ROLES, STUDENT_ID]


def stage_table(file: UploadedFile, student_column: str = "") -> StagedTable:
    """Return the upload as an unsaved `StagedTable`."""
    options = TableOptions({STUDENT_ID.name: student_column} if student_column else {})
    name = (file.name or "")[:255]
    return build_staged_table(StagedTable.Purpose.TRAINING, None, name, file.read(), options)


def add_table(
    rubric: Rubric, file: UploadedFile, student_column: str = "", group_columns: Sequence[str] = ()
) -> Table:
    return store_table(rubric, stage_table(file, student_column), group_columns)


def store_table(
    rubric: Rubric, staged_table: StagedTable, group_columns: Sequence[str] = ()
) -> Table:
    """Store the valid rows of `staged_table`, replacing those of any earlier import of it.

    The table is ready for training once it has no unresolved problem.
    """
    mapped_table = read_staged_table(
        staged_table, build_roles(rubric), transform=add_criterion_columns
    )
    if not mapped_table.rows and not mapped_table.problems:
        raise ServiceError(
            f"{staged_table} has a header and no essays.", code="empty", field="file"
        )
    group_keys = _select_group_keys(mapped_table, group_columns)
    traits = list(zip(rubric.spec.traits, build_trait_roles(rubric.spec), strict=True))
    problems = [(problem.row_number, problem.message) for problem in mapped_table.problems]
    rows, user_ids = [], get_user_ids_by_name()
    for row in mapped_table.rows:
        scores, errors = _validate_row(mapped_table.get_values(row), traits)
        if errors:
            problems.append((row.number, " ".join(errors)))
        else:
            rows.append(_build_row(mapped_table, row, scores, group_keys, user_ids))
    first_problems = sorted(problems)[:MAX_STORED_PROBLEMS]
    values = {
        "name": staged_table.name,
        "rubric": rubric,
        "scales": serialize_scales(rubric),
        "student_column": sanitize_text(", ".join(_get_student_keys(mapped_table)))[:255],
        "group_columns": group_keys,
        "essays": len(rows),
        "scores": list(_summarize_scores(rubric, rows)),
        "problems": [
            (row_number, sanitize_text(message)) for row_number, message in first_problems
        ],
        "problem_count": len(problems),
        "is_ready": not problems,
    }
    with transaction.atomic():
        if staged_table.pk is None:
            staged_table.save()
        elif StagedTable.objects.filter(pk=staged_table.pk).select_for_update().values_list("pk"):
            save_options(staged_table)
        else:
            raise ConflictError(EXPIRED_MESSAGE, code="stale")
        if Table.objects.filter(source=staged_table, runs__isnull=False).exists():
            raise ConflictError("A run has used this table, so it can't be changed.", code="in_use")
        table, _ = Table.objects.update_or_create(source=staged_table, defaults=values)
        table.rows.only("pk").delete()
        for table_row in rows:
            table_row.table = table
        TableRow.objects.bulk_create(rows, batch_size=500)
    return table


def skip_invalid_rows(table: Table) -> None:
    if not table.essays:
        raise ConflictError("Every row has a problem, so nothing would be left.", code="empty")
    table.is_ready = True
    table.save(update_fields=["is_ready"])


def delete_sources(tables: Sequence[Table]) -> None:
    """Delete the uploaded files, after which the tables' columns can't be changed."""
    source_ids = [table.source_id for table in tables if table.source_id]
    StagedTable.objects.filter(pk__in=source_ids).only("pk").delete()


def serialize_scales(rubric: Rubric) -> dict[str, list[float]]:
    """Return `rubric.scales` with lists for tuples, to compare with a JSON column."""
    return {name: list(scale) for name, scale in rubric.scales.items()}


def get_user_ids_by_name() -> dict[str, int]:
    """Return user ids by username, and by each email address or name that only one user has."""
    users = list(User.objects.values_list("pk", "username", "email", "name"))
    aliases = [(_normalize_cell(text), pk) for pk, _, *texts in users for text in set(texts)]
    counts = Counter(alias for alias, _ in aliases)
    user_ids = {alias: pk for alias, pk in aliases if counts[alias] == 1}
    user_ids |= {_normalize_cell(username): pk for pk, username, *_ in users}
    user_ids.pop("", None)
    return user_ids


def get_author_aliases(user: User) -> list[str]:
    """Return the `TableRow.writer` values that identify `user` in rows older than the account."""
    aliases = {_normalize_cell(text) for text in (user.username, user.email, user.name)} - {""}
    is_used = TableRow.objects.filter(student=None, writer__in=aliases).exists()
    return [name for name, pk in get_user_ids_by_name().items() if pk == user.pk] if is_used else []


def _get_student_keys(table: MappedTable) -> list[str]:
    """Return the columns that `TableRow.writer` comes from, in the order of `_build_row`."""
    columns = table.layout.columns
    for names in (["student_id"], ["username"], ["email"], [role.name for role in NAME_ROLES]):
        if keys := [columns[name] for name in names if name in columns]:
            return keys
    return []


def _select_group_keys(table: MappedTable, headers: Sequence[str]) -> list[str]:
    """Return the keys of `headers` or, if there are none, of the `GROUP_COLUMNS` present."""
    available_keys = [key for key in table.columns if key not in table.layout.columns.values()]
    keys = list(dict.fromkeys(filter(None, map(normalize_column_name, headers))))
    for key in keys:
        if key not in available_keys:
            message = f"There is no column '{key}'. Besides those in use, the table has: "
            message += sanitize_text(", ".join(available_keys)) or "nothing"
            raise ServiceError(f"{message}.", code="invalid", field="group_columns")
    return keys or [key for key in GROUP_COLUMNS if key in available_keys]


def _validate_row(
    values: Mapping[str, str], traits: Sequence[tuple[Trait, Role]]
) -> tuple[dict[str, float], list[str]]:
    scores, errors = {}, []
    for trait, role in traits:
        try:
            if not math.isnan(score := parse_score(trait, values[role.name])):
                scores[trait.name] = score
        except ValueError as error:
            errors.append(f"{str(error).rstrip('.')}.")
    if not scores and not errors:
        errors.append("It has no score.")
    text = values[TEXT.name]
    if len(text) > MAX_CHARACTERS or (word_count := count_words(text)) > MAX_WORDS:
        errors.append(f"The essay is over {MAX_WORDS:,} words or {MAX_CHARACTERS:,} characters.")
    elif word_count < MIN_WORDS:
        errors.append(f"An essay needs at least {MIN_WORDS} words, and this has {word_count}.")
    return scores, errors


def _build_row(
    table: MappedTable,
    row: Row,
    scores: dict[str, float],
    group_keys: Sequence[str],
    user_ids: Mapping[str, int],
) -> TableRow:
    essay = table.get_essay(row)
    name, username, email, student_id = map(_normalize_cell, astuple(table.get_person(row)))
    aliases = list(filter(None, (student_id, username, email, name)))
    matches = {user_ids[alias] for alias in aliases if alias in user_ids}
    # Another column ties the row to an account only if the columns don't disagree.
    fallback_id = min(matches) if len(matches) == 1 else None
    author_name = aliases[0] if aliases else ""
    return TableRow(
        number=row.number,
        text=sanitize_text(essay.text),
        digest=hash_text(essay.text),
        prompt=sanitize_text(essay.prompt),
        writer=author_name,
        student_id=user_ids.get(author_name, fallback_id),
        scores=scores,
        groups={key: _normalize_cell(row.cells[key]) for key in group_keys},
    )


def _normalize_cell(cell: str) -> str:
    text = " ".join(sanitize_text(cell).casefold().split())
    return "" if text in MISSING_VALUES else text


def _summarize_scores(rubric: Rubric, rows: Sequence[TableRow]) -> Iterator[dict[str, Any]]:
    for trait in rubric.spec.traits:
        scores = [row.scores[trait.name] for row in rows if trait.name in row.scores]
        stats = {"low": min(scores), "high": max(scores), "mean": fmean(scores)} if scores else {}
        yield {"name": trait.name, "label": trait.label, "count": len(scores), **stats}
