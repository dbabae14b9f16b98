"""Make the offline kit, then install it and run the demo where there is no network.

Slow, so pytest collects it only by name: `make test-install`.
"""

import socket
import subprocess
import sys
from pathlib import Path

from tests.end_to_end.compose import find_executable
from tests.end_to_end.remote_call import REPOSITORY_ROOT
from tests.support.installation import temporary_installation

OFFLINE_KIT_DIRECTORY = REPOSITORY_ROOT / "dist/offline"


def test_offline_kit_installs_and_scores_without_network(tmp_path):
    subprocess.run(["make", "--old-file=install", "offline-kit"], cwd=REPOSITORY_ROOT, check=True)
    sandbox_command = [
        find_executable("bwrap", "bubblewrap"),
        "--dev-bind",
        "/",
        "/",
        "--unshare-net",
    ]
    command = [*sandbox_command, sys.executable, "-m", "tests.packaging.check_offline", tmp_path]
    subprocess.run(command, cwd=REPOSITORY_ROOT, check=True)


def install_and_score(directory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    python = directory / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", directory / "venv"], check=True)
    install_arguments = [
        "install",
        "--quiet",
        "--no-compile",
        "--no-index",
        *OFFLINE_KIT_DIRECTORY.glob("wheels/*.whl"),
    ]
    subprocess.run([python, "-m", "pip", *install_arguments], check=True)

    offline_environment = {
        "HF_HUB_CACHE": str(OFFLINE_KIT_DIRECTORY / "models"),
        "HF_HUB_OFFLINE": "1",
    }
    with temporary_installation(
        directory, python=python, HOME=str(directory), **offline_environment
    ) as installation:
        installation.environment.pop("TRAITMARK_CACHE", None)
        installation.start_services("--demo")
        assert {submission["status"] for submission in installation.wait_until_scored(1)} == {
            "scored"
        }


if __name__ == "__main__":
    install_and_score(Path(sys.argv[1]))
