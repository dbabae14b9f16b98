"""Call a function of `database_snapshot.py` in an installation's process."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]


def build_call_command(function_name):
    code = (
        f"import sys; sys.path.append({str(REPOSITORY_ROOT)!r}); "
        f"from tests.end_to_end import database_snapshot; database_snapshot.{function_name}()"
    )
    return ["traitmark", "shell", "-v0", "-c", code]


def call_in_installation(installation, function_name):
    installation.run(*build_call_command(function_name))
