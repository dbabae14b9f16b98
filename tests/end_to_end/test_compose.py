"""The production set-up in `docker/`. No image is built: see `compose.py`."""

import json
import os
import re
import signal
import ssl
import stat
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPCookieProcessor, HTTPSHandler, ProxyHandler, Request, build_opener

import psycopg
import pytest

from grading.jobs.services import get_job_classes
from scorer.cli.fetch import fetch
from tests.end_to_end.compose import (
    PUBLIC_URL,
    ComposeProject,
    Container,
    find_executable,
    parse_stage,
)
from tests.end_to_end.remote_call import build_call_command
from tests.support.fixtures import ESSAY
from tests.support.servers import find_free_port, run_postgres_server, wait_until

PASSWORD = "a-password-for-the-admin"


@pytest.fixture
def project(tmp_path):
    return ComposeProject(tmp_path)


def test_configure_creates_required_secrets_once(project):
    env_file = project.directory / ".env"
    env_file.touch()
    assert "run configure.sh first" in project.render_config("compose.yaml").stderr
    env_file.unlink()
    for url in ("", "http://essays.example.edu", f"{PUBLIC_URL}/path", f"{PUBLIC_URL}\nA=b"):
        assert project.run_configure_script(url).returncode == 2 and not env_file.exists()
    assert project.run_configure_script(f"{PUBLIC_URL}/").returncode == 0
    env_text = env_file.read_text()
    assert (
        f"TRAITMARK_URL={PUBLIC_URL}\n" in env_text
        and stat.S_IMODE(env_file.stat().st_mode) == 0o600
    )
    assert project.run_configure_script().returncode == 1 and env_file.read_text() == env_text


def test_compose_has_worker_per_queue_and_gpu_for_encoder_queues(project):
    project.run_configure_script()
    services = project.get_services("compose.yaml", "compose.https.yaml", "compose.gpu.yaml")
    built_services = {name: service for name, service in services.items() if "build" in service}
    commands = [service["command"] for service in built_services.values()]
    assert {command[1] for command in commands if command[0] == "traitmark-worker"} == {
        job_class.queue for job_class in get_job_classes()
    }
    assert ["traitmark", "sweep"] in commands
    assert {name for name in services if "healthcheck" not in services[name]} == {"migrate"}
    assert {name for name in services if "ports" in services[name]} == {"web", "proxy"}
    assert "127.0.0.1" in str(services["web"]["ports"])
    for name, service in built_services.items():
        target = service["build"]["target"]
        assert (target == "cuda") == ("deploy" in service) == (name in ("scoring", "training"))
        assert service["read_only"] and dict(parse_stage(target))["USER"] == "10001"


class Proxy:
    """Caddy with the production Caddyfile. It self-signs the certificate for `localhost`."""

    def __init__(self, project, installation):
        self.url, self.plain_port = f"https://localhost:{find_free_port()}", find_free_port()
        self.directory = directory = installation.directory / "caddy"
        self.file = project.directory / "Caddyfile"
        self.file.write_text(
            self.file.read_text()
            .replace("admin off", f"admin off\ndefault_bind 127.0.0.1\nhttp_port {self.plain_port}")
            .replace("web:8000", f"127.0.0.1:{installation.port}")
            .replace("lb_try_duration 10s", "lb_try_duration 1ms")
        )
        environment = {"HOME": directory, "XDG_DATA_HOME": directory, "TRAITMARK_URL": self.url}
        with installation.log.open("ab") as log_file:
            command = [find_executable("caddy"), "run", "--config", self.file]
            process = subprocess.Popen(
                command, env=environment, stderr=log_file, start_new_session=True
            )
        installation.processes.append(process)
        self.opener = wait_until(self._build_opener, "a certificate")

    def _build_opener(self):
        if list(self.directory.rglob("localhost.crt")):
            tls_context = ssl.create_default_context(cafile=next(self.directory.rglob("root.crt")))
            handlers = ProxyHandler({}), HTTPSHandler(context=tls_context), HTTPCookieProcessor()
            return build_opener(*handlers)

    def open(self, path, form=None, **headers):
        body = form and urlencode(form).encode()
        try:
            return self.opener.open(Request(self.url + path, body, headers))
        except HTTPError as error:
            return error


@pytest.fixture
def dedicated_postgres(needs_servers):
    with run_postgres_server() as server:
        yield server


def test_compose_services_score_essay_over_https(project, embedded, dedicated_postgres, redis):
    fetch()  # As the image's build does. The services then run with downloads switched off.
    embedded.home.mkdir()
    project.run_configure_script()
    proxy = Proxy(project, embedded)
    services = project.get_services()
    settings = services["web"]["environment"]

    dedicated_postgres.stop()
    dedicated_postgres.options += " ".join(["", *services["postgres"]["command"][1:]])
    dedicated_postgres.start()
    with psycopg.connect(dedicated_postgres.get_url("postgres"), autocommit=True) as connection:
        connection.execute("CREATE ROLE traitmark LOGIN")
        connection.execute("CREATE DATABASE traitmark OWNER traitmark")
    redis.stop()
    redis.command += services["redis"]["command"][1:]
    redis.start()

    addresses = {
        "postgres:5432": f"127.0.0.1:{dedicated_postgres.port}",
        "redis:6379": urlsplit(redis.url).netloc,
        "--host=0.0.0.0": "--host=127.0.0.1",
        "--port=8000": f"--port={embedded.port}",
        "127.0.0.1:8000": f"127.0.0.1:{embedded.port}",
        PUBLIC_URL: proxy.url,
    }
    containers = {
        name: Container(name, service, embedded, addresses)
        for name, service in services.items()
        if "build" in service
    }
    web = containers["web"]
    assert web.execute_command("id", "-u") == (0, "10001\n")
    assert web.execute_command("test", "-w", __file__)[0] == 1
    assert containers.pop("migrate").start().wait() == 0
    assert not any(container.is_healthy() for container in containers.values())
    assert web.execute_command(*build_call_command("create_course_data"))[0] == 0
    for container in containers.values():
        container.start()
    for name, container in containers.items():
        wait_until(
            lambda container=container: (
                container.process.poll() is not None or container.is_healthy()
            ),
            name,
            interval=1,
        )
        assert container.process.poll() is None, name
    assert web.execute_command("traitmark", "check", "--deploy", "--fail-level=WARNING")[0] == 0

    # Create the first admin, following the documented steps.
    link = web.execute_command("traitmark", "setup_link")[1].strip().removeprefix(proxy.url)
    page = proxy.open(link)
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    form = {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}
    form["csrfmiddlewaretoken"] = re.search(r'token" value="(\w+)', page.read().decode())[1]
    assert b"You are the admin" in proxy.open(link, form, Origin=proxy.url).read()
    assert proxy.open("/static/core/base.css").status == 200
    assert embedded.request("GET", "/sign-in/")[0] == 301

    tokens = {
        role: f"Token {credentials['token']}" for role, credentials in embedded.credentials.items()
    }
    response = proxy.open(
        "/api/v1/assignments/1/submissions/", {"text": ESSAY}, Authorization=tokens["student"]
    )
    path = f"/api/v1/submissions/{json.load(response)['id']}/"

    def get_finished_submission():
        submission = json.load(proxy.open(path, Authorization=tokens["teacher"]))
        return submission["status"] in ("scored", "failed") and submission

    assert (
        len(wait_until(get_finished_submission, "the result", interval=0.3)["result"]["traits"])
        == 6
    )
    assert proxy.open("/metrics").status == 401
    metrics = proxy.open("/metrics", Authorization=f"Bearer {settings['TRAITMARK_METRICS_TOKEN']}")
    assert b'traitmark_queue_depth{queue="scoring"} 0.0' in metrics.read()
    assert all(container.process.poll() is None for container in containers.values())

    # Cause an error in each server while it handles private data.
    with (
        psycopg.connect(dedicated_postgres.get_url("traitmark")) as connection,
        suppress(psycopg.Error),
    ):
        connection.execute("UPDATE submissions_submission SET student_id = NULL")
    dedicated_postgres.stop()
    assert not web.is_healthy()
    error_response = proxy.open(
        "/api/v1/assignments/1/submissions/", {"text": ESSAY}, Authorization=tokens["student"]
    )
    assert error_response.status == 500
    os.killpg(web.process.pid, signal.SIGKILL)
    web.process.wait()
    assert proxy.open(link, Authorization=tokens["student"], Referer=link).status == 502

    log_text = embedded.log.read_text() + Path(dedicated_postgres.directory, "log").read_text()
    assert all(
        expected_text in log_text
        for expected_text in ("violates not-null", "Internal Server Error", '"status":502')
    )
    for secret in (
        ESSAY[:20],
        PASSWORD,
        link,
        tokens["student"].split()[1],
        settings["POSTGRES_PASSWORD"],
        settings["TRAITMARK_METRICS_TOKEN"],
        (embedded.home / "secret-key").read_text(),
    ):
        assert secret not in log_text
