"""An installation for end-to-end tests, which runs the `traitmark` commands as subprocesses."""

import itertools
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support.servers import find_free_port, wait_until

_database_names = (f"installation_{index}" for index in itertools.count())


class Installation:
    def __init__(self, directory, python=sys.executable, **environment):
        self.directory = Path(directory)
        self.home = self.directory / "home"
        self.log = self.directory / "log"
        self.python = python
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {**os.environ, "TRAITMARK_HOME": str(self.home), **environment}
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)
        self.processes = []

    def spawn_command(self, *command, **environment):
        """Start `command` in a new process group, which `stop` kills."""
        with self.log.open("ab") as log_file:
            process = subprocess.Popen(
                [Path(self.python).with_name(command[0]), *command[1:]],
                cwd=self.directory,
                env=self.environment | environment,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def run(self, *command):
        assert self.spawn_command(*command).wait() == 0, self.log.read_text()

    def start_server(self, *command):
        process = self.spawn_command(*command)

        def is_healthy():
            assert process.poll() is None, self.log.read_text()
            with suppress(OSError):
                return self.request("GET", "/healthz")[0] == 200

        wait_until(is_healthy, "the web server")
        return process

    def start_services(self, *options):
        return self.start_server("traitmark", "up", f"--port={self.port}", *options)

    def stop(self):
        for process in self.processes:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    @property
    def credentials(self):
        return json.loads((self.home / "demo.json").read_text())

    def request(self, method, path, body=None, headers=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def call_api(self, role, path, body=None, method="POST"):
        """Call the API as the demo user `role` and return the JSON.

        Uses GET if `body` is `None`.
        """
        status, response_body = self.request(
            "GET" if body is None else method,
            f"/api/v1/{path}",
            None if body is None else json.dumps(body),
            {
                "Authorization": f"Token {self.credentials[role]['token']}",
                "Content-Type": "application/json",
            },
        )
        assert status < 300, response_body
        return json.loads(response_body)

    def wait_until_scored(self, assignment_id):
        """Wait until the assignment has no pending submissions, and return its submissions."""
        path = f"assignments/{assignment_id}/submissions/"
        for status in ("queued", "scoring") * 2:
            pending_path = f"{path}?status={status}&page_size=1"
            wait_until(
                lambda url=pending_path: not self.call_api("teacher", url)["count"],
                "scoring",
                1800,
                0.3,
            )
        return self.call_api("teacher", f"{path}?page_size=200")["results"]


@contextmanager
def temporary_installation(directory, **options):
    installation = Installation(directory, **options)
    try:
        yield installation
    finally:
        installation.stop()
        if installation.log.exists():
            print(installation.log.read_text())  # pytest shows this when a test fails.


@pytest.fixture
def embedded(tmp_path):
    """An installation with the default configuration, not yet started."""
    with temporary_installation(tmp_path) as installation:
        yield installation


@pytest.fixture
def networked(tmp_path, postgres, redis):
    """An installation on PostgreSQL and Redis, not yet started."""
    database = postgres.create_database(next(_database_names))
    with temporary_installation(
        tmp_path, DATABASE_URL=database, REDIS_URL=redis.url
    ) as installation:
        yield installation


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A shared, running `traitmark up --demo`. Tests must create their own assignments."""
    with temporary_installation(tmp_path_factory.mktemp("demo")) as installation:
        installation.start_services("--demo")
        yield installation
