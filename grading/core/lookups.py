"""Lookups in which an integer beyond the 64-bit range matches no row.

Django handles this for `pk=`. For a foreign key or an `in` list, the SQLite driver would raise.
"""

from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import models
from django.db.models.fields.related_lookups import RelatedExact, RelatedIn
from django.db.models.lookups import In


def _is_out_of_range(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > models.BigIntegerField.MAX_BIGINT


def _drop_out_of_range(values: Any) -> Any:
    return (
        [value for value in values if not _is_out_of_range(value)]
        if isinstance(values, list)
        else values
    )


class OverflowSafeRelatedExact(RelatedExact):
    def process_rhs(self, compiler: Any, connection: Any) -> Any:
        if _is_out_of_range(self.rhs):
            raise EmptyResultSet
        return super().process_rhs(compiler, connection)


class OverflowSafeRelatedIn(RelatedIn):
    def get_prep_lookup(self) -> Any:
        return _drop_out_of_range(super().get_prep_lookup())


class OverflowSafeIn(In):
    def get_prep_lookup(self) -> Any:
        return _drop_out_of_range(super().get_prep_lookup())


def register_lookups() -> None:
    models.ForeignKey.register_lookup(OverflowSafeRelatedExact)
    models.ForeignKey.register_lookup(OverflowSafeRelatedIn)
    models.IntegerField.register_lookup(OverflowSafeIn)
