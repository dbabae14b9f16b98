"""Temporary PostgreSQL and Redis servers on free loopback ports."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
import redis

INSTALL_HINT = "apt-get install postgresql redis-server, or brew install postgresql redis"


def _find_postgres_directory():
    initdb_path = shutil.which("initdb")
    candidates = (
        [Path(initdb_path)]
        if initdb_path
        else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    )
    return candidates[-1].parent if candidates else None


POSTGRES_BIN_DIRECTORY = _find_postgres_directory()
IS_EMBEDDED = bool(os.environ.get("TRAITMARK_TEST_EMBEDDED")) or not (
    POSTGRES_BIN_DIRECTORY and shutil.which("redis-server")
)
"""Whether the suite uses SQLite and the filesystem queue instead of PostgreSQL and Redis."""


def skip_or_fail(reason):
    """Skip the test with `reason`, or fail it if `TRAITMARK_TEST_STRICT` is set, as in CI."""
    if os.environ.get("TRAITMARK_TEST_STRICT"):
        pytest.fail(reason)
    pytest.skip(reason)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, description, timeout=300, interval=0.05):
    """Poll `condition()` until it is truthy and return its value. Fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {description}."
        time.sleep(interval)
    return value


class PostgresServer:
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, directory, is_durable):
        self.directory, self.port = directory, find_free_port()
        # Autovacuum can't see a test's rows, and its statistics would lead to very slow plans.
        speed_options = "" if is_durable else "-F -c autovacuum=off"
        self.options = f"-h 127.0.0.1 -p {self.port} -k {directory} {speed_options}"
        if self.user:
            shutil.chown(directory, self.user)
        self._run_program(
            "initdb", "--username=postgres", "--auth=trust", "-E", "UTF8", "--locale=C", "-N"
        )

    def start(self):
        log_option = f"--log={self.directory}/log"
        self._run_program(
            "pg_ctl", "start", "--wait", "--timeout=300", log_option, "-o", self.options
        )

    def stop(self):
        """Stop without a checkpoint, as in a crash. The next start recovers from the WAL."""
        if Path(self.directory, "data/postmaster.pid").exists():
            self._run_program("pg_ctl", "stop", "--mode=immediate")

    def get_url(self, database):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self, name):
        with psycopg.connect(self.get_url("postgres"), autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return self.get_url(name)

    def _run_program(self, program, *arguments):
        command = [POSTGRES_BIN_DIRECTORY / program, "-D", f"{self.directory}/data", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.directory, check=True, stdout=subprocess.DEVNULL
        )


@contextmanager
def run_postgres_server(is_durable=False):
    """Yield a running server. It calls fsync on commit only if `is_durable` is true."""
    with tempfile.TemporaryDirectory(prefix="traitmark-postgres-") as directory:
        server = PostgresServer(directory, is_durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()


class RedisServer:
    def __init__(self, directory):
        port = find_free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port)]
        self.command += ["--save", "", "--dir", directory]

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        wait_until(self._is_ready, "Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, "Redis didn't start."
        with suppress(redis.ConnectionError):
            return self.client.ping()


@contextmanager
def run_redis_server():
    with tempfile.TemporaryDirectory(prefix="traitmark-redis-") as directory:
        server = RedisServer(directory)
        server.start()
        try:
            yield server
        finally:
            server.stop()
