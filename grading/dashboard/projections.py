"""Database functions that return a small part of a large JSON column, as JSON text.

Serializing and parsing every essay's whole marks and comments would be most of a dashboard's work.
"""

from typing import Any

from django.db.models import Func, TextField


class _Projection(Func):
    arity = 1
    output_field = TextField()
    sqlite_template: str

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template=self.sqlite_template, **context)


class MarkKinds(_Projection):
    """Extracts the `kind` of each element of a JSON array of marks, in order."""

    template = "jsonb_path_query_array(%(expressions)s, '$[*].kind')::text"
    sqlite_template = (
        "(SELECT json_group_array(json_extract(value, '$.kind')) FROM json_each(%(expressions)s))"
    )


class TraitScores(_Projection):
    """Extracts the `score` of each value in a JSON object of trait results."""

    template = (
        "(SELECT json_object_agg(key, value -> 'score') FROM jsonb_each(%(expressions)s))::text"
    )
    # SQLite writes 15 significant digits. A score has at most 6 decimal places.
    sqlite_template = (
        "(SELECT json_group_object(key, json_extract(value, '$.score')) "
        "FROM json_each(%(expressions)s))"
    )
