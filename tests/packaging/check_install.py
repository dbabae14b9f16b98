"""Install from a wheel and from git, and run the demo outside the checkout.

Slow, so pytest collects it only by name: `make test-install`. Both install the last commit.
"""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installation import temporary_installation

REPOSITORY_ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_runs_demo(source, tmp_path):
    def run_command(*command):
        subprocess.run(command, check=True, cwd=tmp_path)

    python = tmp_path / "venv/bin/python"
    run_command(sys.executable, "-m", "venv", "venv")
    package = f"git+{REPOSITORY_ROOT.as_uri()}"
    if source == "wheel":
        run_command("git", "clone", "--quiet", REPOSITORY_ROOT, "clone")
        run_command(python, "-m", "pip", "wheel", "--quiet", "--no-deps", "./clone")
        (package,) = tmp_path.glob("*.whl")
    constraints = REPOSITORY_ROOT / "constraints.txt"
    run_command(
        python, "-m", "pip", "install", "--quiet", "--no-compile", "-c", constraints, package
    )

    with temporary_installation(tmp_path, python=python) as installation:
        installation.start_services("--demo")
        assert {submission["status"] for submission in installation.wait_until_scored(1)} == {
            "scored"
        }
        for path in ("/sign-in/", "/static/core/base.css", "/api/v1/docs/"):
            assert installation.request("GET", path)[0] == 200
