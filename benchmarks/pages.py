"""Time every page and API list, with 100,000 submissions and 1,000 in one assignment.

    python -m benchmarks.pages [--requests N] [--only TEXT] [--submissions N]

It starts a PostgreSQL and a web server of its own on loopback, and removes them afterwards. Every
route that accepts GET is requested, one request at a time, as the teacher and as a student of the
large assignment, or else as an admin or a partner. The exit status is 1 if one is too slow.
Downloads are timed, but not held to the limit.
"""

import argparse
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import TYPE_CHECKING

import django
from django.core.management import call_command
from django.urls import get_resolver, reverse

from tests.support.installation import temporary_installation
from tests.support.servers import INSTALL_HINT, POSTGRES_BIN_DIRECTORY, run_postgres_server

if TYPE_CHECKING:
    from benchmarks.seed_database import SeedData

LIMIT_MS = 200
WARM_UP_COUNT = 3
QUERY_STRINGS = {
    "reviews:all": ["?show=all", "?q=listener+7"],
    "reviews:queue": ["?show=all&page=20", "?q=breakfast", "?section={section_id}"],
    "reviews:review": ["?show=todo"],
    "api:submissions": ["?page=20"],
}
"""Query strings to time in addition to each route's plain URL."""


@dataclass(frozen=True)
class RouteTiming:
    p95_ms: float
    query_count: int
    is_download: bool


@contextmanager
def serve_seeded_database(submission_count: int) -> Iterator[tuple[SeedData, int]]:
    """Yield the seed data and the port of the server."""
    with run_postgres_server() as postgres, tempfile.TemporaryDirectory() as directory:
        for name in ("REDIS_URL", "TRAITMARK_URL", "TRAITMARK_DEBUG"):
            os.environ.pop(name, None)
        os.environ["DATABASE_URL"] = postgres.create_database("pages")
        os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
        with temporary_installation(directory) as installation:
            os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="grading.settings")
            django.setup()
            from benchmarks.seed_database import seed_database

            call_command("migrate", verbosity=0)
            start_time = time.perf_counter()
            seed_data = seed_database(submission_count)
            print(f"Seeded in {time.perf_counter() - start_time:.0f} s.", file=sys.stderr)
            options = [
                f"--bind=127.0.0.1:{installation.port}",
                "--log-level=error",
                "--no-control-socket",
            ]
            installation.start_server(
                "gunicorn", "benchmarks.query_count_wsgi:application", "--threads=2", *options
            )
            yield seed_data, installation.port


def iter_route_urls(seed_data: SeedData) -> Iterator[tuple[str, str | None]]:
    """Yield each route's name and URL. The URL is None if a parameter has no seeded value."""
    from django.contrib.admindocs.views import extract_views_from_urlpatterns

    for _, pattern, namespaces, url_name in extract_views_from_urlpatterns(
        get_resolver().url_patterns
    ):
        name = ":".join([*(namespaces or []), str(url_name)])
        if name.startswith("admin:") and not name.endswith(("index", "changelist")):
            continue
        parameters = re.findall(r"<(?:\w+:)?(\w+)>", pattern)
        if not seed_data.arguments.keys() >= set(parameters):
            yield name, None
            continue
        url = reverse(
            name, kwargs={parameter: seed_data.arguments[parameter] for parameter in parameters}
        )
        for query in ["", *QUERY_STRINGS.get(name, [])]:
            yield (
                name + query.replace("{section_id}", "N"),
                url + query.format(**seed_data.arguments),
            )


def build_auth_headers(seed_data: SeedData) -> dict[str, dict[str, str]]:
    """Return the authentication headers by role. The API also accepts a session cookie."""
    from benchmarks.seed_course import build_session_header

    headers = {role: build_session_header(user) for role, user in seed_data.users_by_role.items()}
    return headers | {"partner": {"Authorization": f"Bearer {seed_data.partner_token}"}}


def time_route(
    port: int, url: str, headers: Mapping[str, str], request_count: int
) -> RouteTiming | None:
    """Time `request_count` GETs of `url` with `headers`. Return None if the status is not 200."""
    from benchmarks.query_count_wsgi import QUERY_COUNT_HEADER

    seconds = []
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        for _ in range(WARM_UP_COUNT + request_count):
            start_time = time.perf_counter()
            connection.request("GET", url, headers=dict(headers))
            response = connection.getresponse()
            response.read()
            seconds.append(time.perf_counter() - start_time)
            if response.status >= 500:
                raise SystemExit(f"{url} answered {response.status}.")
            if response.status != 200:
                return None
    p95 = sorted(seconds[WARM_UP_COUNT:])[math.ceil(0.95 * request_count) - 1]
    is_download = "Content-Disposition" in response.headers
    return RouteTiming(1000 * p95, int(response.headers[QUERY_COUNT_HEADER]), is_download)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--requests", type=int, default=40, help="for each row; default: 40")
    parser.add_argument("--only", default="", help="routes whose name holds this")
    parser.add_argument("--submissions", type=int, default=100_000)
    options = parser.parse_args()
    if not POSTGRES_BIN_DIRECTORY:
        raise SystemExit(f"This needs PostgreSQL: {INSTALL_HINT}.")
    slow_routes, unmeasured_routes = [], []
    with serve_seeded_database(options.submissions) as (seed_data, port):
        headers_by_role = build_auth_headers(seed_data)
        print("| Route | As | p95, ms | Queries |\n|---|---|---:|---:|")
        for name, url in iter_route_urls(seed_data):
            if options.only not in name:
                continue
            is_measured = False
            for role, headers in headers_by_role.items():
                should_measure = role in ("teacher", "student") or not is_measured
                if (
                    url
                    and should_measure
                    and (timing := time_route(port, url, headers, options.requests))
                ):
                    is_measured, suffix = True, " (a download)" if timing.is_download else ""
                    table_line = (
                        f"| {name}{suffix} | {role} | {timing.p95_ms:.0f} | {timing.query_count} |"
                    )
                    print(table_line, flush=True)
                    if timing.p95_ms > LIMIT_MS and not timing.is_download:
                        slow_routes.append(f"{name} as {role}")
            if not is_measured:
                unmeasured_routes.append(name)
    print("\nNot measured, since they take no GET, or need a secret or a state that isn't seeded:")
    print(", ".join(unmeasured_routes))
    print(f"\nPages and lists over {LIMIT_MS} ms: {', '.join(slow_routes) or 'none'}.")
    return 1 if slow_routes else 0


if __name__ == "__main__":
    sys.exit(main())
