"""A WSGI wrapper that reports each response's query count in a header."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db import connection

from grading.wsgi import application as traitmark

QUERY_COUNT_HEADER = "X-Queries"


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    queries = []

    def record_query(execute_query: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        queries.append(sql)
        return execute_query(sql, *arguments)

    def start_response_with_count(
        status: str, headers: list[tuple[str, str]], error: Any = None
    ) -> Any:
        return start_response(status, [*headers, (QUERY_COUNT_HEADER, str(len(queries)))], error)

    with connection.execute_wrapper(record_query):
        return traitmark(environ, start_response_with_count)
