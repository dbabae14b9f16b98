"""Runs the Compose services, as parsed by Compose, without a Docker engine.

bubblewrap emulates a container: the image's user, no capabilities, and only `/data` and a private
`/tmp` writable. The services communicate over the host's loopback interface.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from huggingface_hub.constants import HF_HUB_CACHE

from scorer.encoder.export import get_cache_directory
from tests.end_to_end.remote_call import REPOSITORY_ROOT
from tests.support import servers

DOCKERFILE = (REPOSITORY_ROOT / "docker/Dockerfile").read_text()
PUBLIC_URL = "https://essays.example.edu"


def find_executable(name, package=None):
    return shutil.which(name) or servers.skip_or_fail(
        f"Needs {name}: apt-get install {package or name}."
    )


class ComposeProject:
    """A working copy of `docker/`."""

    def __init__(self, directory):
        self.directory = Path(shutil.copytree(REPOSITORY_ROOT / "docker", directory / "docker"))
        (self.directory / ".env").unlink(missing_ok=True)

    def run_configure_script(self, url=PUBLIC_URL):
        return self._run_command("sh", "configure.sh", url)

    def render_config(self, *files):
        """Run `compose config` on `files`, or by default on those listed in `.env`."""
        client = ["docker", "compose"]
        if not shutil.which("docker") or self._run_command(*client, "version").returncode:
            client = [find_executable("docker-compose")]
        return self._run_command(*client, *(f"--file={name}" for name in files), "config")

    def get_services(self, *files):
        process = self.render_config(*files)
        assert process.returncode == 0, process.stderr
        return yaml.safe_load(process.stdout)["services"]

    def _run_command(self, *command):
        environment = {name: os.environ[name] for name in ("PATH", "HOME")}
        environment["DOCKER_HOST"] = f"unix://{self.directory}/no-engine"
        return subprocess.run(
            command, cwd=self.directory, env=environment, capture_output=True, text=True
        )


def parse_stage(name):
    """Return the (instruction, argument) pairs of the Dockerfile stage `name`."""
    text = re.search(rf"^FROM \S+ AS {name}\n(.*?)(?=^FROM|\Z)", DOCKERFILE, re.M | re.S)[1]
    return re.findall(r"^([A-Z]+) (.*)", text.replace("\\\n", ""), re.M)


def get_image_environment(target):
    lines = [
        value
        for instruction, value in parse_stage("base") + parse_stage(target)
        if instruction == "ENV"
    ]
    return dict(pair.split("=", 1) for pair in shlex.split(" ".join(lines)))


class Container:
    def __init__(self, name, service, installation, addresses):
        """`addresses` maps each host and port in `service` to its local replacement."""
        self.service, self.installation, self.addresses = service, installation, addresses
        target = service["build"]["target"]
        user = dict(parse_stage(target))["USER"]
        temporary_directory = installation.directory / f"{name}-tmp"
        temporary_directory.mkdir()
        passwd_file = installation.directory / "passwd"
        passwd_file.write_text(f"traitmark:x:{user}:{user}::/data:/usr/sbin/nologin\n")
        settings = get_image_environment(target) | service["environment"]
        self.environment = {
            name: self._localize_addresses(value) for name, value in settings.items()
        } | {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "HOME": "/data",
            "HF_HUB_CACHE": HF_HUB_CACHE,
        }
        # Mount the host's cache of exported encoders, to avoid a slow export.
        get_cache_directory().mkdir(parents=True, exist_ok=True)
        system_paths = {str(path) for path in Path("/").iterdir()} - {"/data", "/dev", "/tmp"}
        self.sandbox = [
            *(find_executable("bwrap", "bubblewrap"), "--die-with-parent", "--unshare-user"),
            *("--uid", user, "--gid", user, "--cap-drop", "ALL", "--dev", "/dev"),
            *("--bind", temporary_directory, "/tmp"),
            *(
                argument
                for path in [*sorted(system_paths), REPOSITORY_ROOT, sys.prefix, HF_HUB_CACHE]
                for argument in ("--ro-bind-try", path, path)
            ),
            *("--ro-bind", passwd_file, "/etc/passwd", "--bind", installation.home, "/data"),
            *("--bind", get_cache_directory(), self.environment["TRAITMARK_CACHE"]),
            *("--remount-ro", "/", "--chdir", "/data"),
        ]

    def start(self):
        with self.installation.log.open("ab") as log_file:
            self.process = self._spawn_process(
                self.service["command"], stdout=log_file, stderr=log_file
            )
        self.installation.processes.append(self.process)
        return self.process

    def execute_command(self, *command):
        """Run `command` like `docker compose exec`, and return its exit code and output."""
        process = self._spawn_process(command, stdout=subprocess.PIPE, text=True)
        output = process.communicate()[0]
        return process.returncode, output

    def is_healthy(self):
        check_type, *check = self.service["healthcheck"]["test"]
        if check_type == "CMD-SHELL":
            check = ["sh", "-c", check[0].replace("$$", "$")]
        return self.execute_command(*check)[0] == 0

    def _spawn_process(self, command, **options):
        command = [*self.sandbox, *map(self._localize_addresses, command)]
        return subprocess.Popen(command, env=self.environment, start_new_session=True, **options)

    def _localize_addresses(self, text):
        for container_address, local_address in self.addresses.items():
            text = text.replace(container_address, local_address)
        return text
