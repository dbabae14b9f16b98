"""Creates a temporary installation with its own PostgreSQL and Redis for a benchmark."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import django
from django.core.management import call_command

from tests.support import servers
from tests.support.installation import Installation

_INHERITED_VARIABLES = ("TRAITMARK_CACHE", "TRAITMARK_DATA", "TRAITMARK_RUNTIME")
_START_TIME = time.monotonic()


@dataclass(frozen=True)
class BenchmarkEnvironment:
    installation: Installation
    postgres: servers.PostgresServer
    redis: servers.RedisServer


@contextmanager
def open_benchmark_environment(**settings: str) -> Iterator[BenchmarkEnvironment]:
    """Yield a migrated installation with no process running, and set up Django on it.

    Django is set up once per process, so import modules that use models inside the block.
    """
    if servers.IS_EMBEDDED:
        raise SystemExit(f"This needs PostgreSQL and Redis: {servers.INSTALL_HINT}.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    for name in list(os.environ):
        if name.startswith("TRAITMARK_") and name not in _INHERITED_VARIABLES:
            del os.environ[name]  # It may point to a real installation's storage or mail.
    with (
        servers.run_postgres_server(is_durable=True) as postgres,
        servers.run_redis_server() as redis,
        tempfile.TemporaryDirectory(prefix="traitmark-") as directory,
    ):
        installation = Installation(
            directory,
            DATABASE_URL=postgres.create_database("traitmark"),
            REDIS_URL=redis.url,
            PYTHONPATH=os.pathsep.join(sys.path),
            **settings,
        )
        os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="grading.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        try:
            yield BenchmarkEnvironment(installation, postgres, redis)
        except Exception:
            print_log(installation)
            raise
        finally:
            installation.stop()


def print_log(installation: Installation) -> None:
    lines = installation.log.read_text().splitlines() if installation.log.exists() else []
    print("The end of the installation's log:", *lines[-60:], sep="\n", file=sys.stderr)


def print_progress(message: str) -> None:
    print(f"[{time.monotonic() - _START_TIME:4.0f} s] {message}", file=sys.stderr, flush=True)
