"""Reads a `StagedTable` with its stored options, and deletes it when it expires."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from grading.core.exceptions import ServiceError
from grading.core.strings import parse_id, sanitize_text
from grading.courses.models import Course, StagedTable
from scorer.documents import (
    ChoiceRequiredError,
    Layout,
    MappedTable,
    Role,
    TableOptions,
    read_mapped_table,
)
from scorer.errors import DocumentError

MAX_AGE = timedelta(hours=23)
"""The hourly cleanup deletes a table within a day of its upload."""
EXPIRED_MESSAGE = "That upload has been used or is no longer kept. Upload the file again."


class TableChoiceError(ServiceError):
    """A parsing option must be chosen.

    `StagedTable.layout` has the alternatives and `StagedTable.error` the message.
    """


def build_staged_table(
    purpose: StagedTable.Purpose,
    course: Course | None,
    name: str,
    data: bytes,
    options: TableOptions | None = None,
) -> StagedTable:
    """Return an unsaved `StagedTable`."""
    return StagedTable(
        purpose=purpose,
        course=course,
        name=sanitize_text(name),
        data=data,
        options=asdict(options or TableOptions()),
    )


def get_staged_tables(purpose: StagedTable.Purpose, course: Course | None) -> QuerySet[StagedTable]:
    unexpired_tables = StagedTable.objects.filter(created_at__gt=timezone.now() - MAX_AGE)
    return unexpired_tables.filter(purpose=purpose, course=course).defer("data").order_by("pk")


def find_staged_table(
    purpose: StagedTable.Purpose, course: Course | None, pk: str
) -> StagedTable | None:
    """Return the unexpired table with `pk`, an unvalidated query parameter, or `None`."""
    return get_staged_tables(purpose, course).filter(pk=parse_id(pk) or 0).first()


def read_staged_table(
    staged_table: StagedTable, roles: Sequence[Role], **arguments: Any
) -> MappedTable:
    """Call `read_mapped_table`, and set the layout and error of `staged_table` without saving."""
    with convert_document_errors(staged_table):
        options = TableOptions(**staged_table.options)
        table = read_mapped_table(
            bytes(staged_table.data), staged_table.name, roles, options, **arguments
        )
    _set_layout(staged_table, table.layout, "")
    return table


@contextmanager
def convert_document_errors(staged_table: StagedTable) -> Iterator[None]:
    """Convert a `DocumentError` to a `ServiceError`, and record a required choice on
    `staged_table`.
    """
    try:
        yield
    except ChoiceRequiredError as error:
        _set_layout(staged_table, error.layout, error.summary)
        raise TableChoiceError(
            sanitize_text(str(error)), code="unreadable", field=error.option
        ) from error
    except DocumentError as error:
        raise ServiceError(sanitize_text(str(error)), code="unreadable", field="file") from error


def save_options(staged_table: StagedTable) -> None:
    """Save the options, layout and error of `staged_table`.

    Does nothing if an erasure has deleted the row.
    """
    values = {name: getattr(staged_table, name) for name in ("options", "layout_json", "error")}
    StagedTable.objects.filter(pk=staged_table.pk).update(**values)


def delete_expired_tables() -> None:
    StagedTable.objects.filter(created_at__lte=timezone.now() - MAX_AGE).only("pk").delete()


def _set_layout(staged_table: StagedTable, layout: Layout, error: str) -> None:
    staged_table.layout_json, staged_table.error = json.dumps(asdict(layout)), sanitize_text(error)
