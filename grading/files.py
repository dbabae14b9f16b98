"""Owner-only files in the data directory."""

import secrets
import tempfile
from pathlib import Path

from filelock import FileLock


def write_private_file(path: Path, text: str) -> None:
    """Atomically write `text` to `path`, readable only by its owner."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(text)
    Path(file.name).replace(path)


def get_or_create_secret(path: Path) -> str:
    """Return the secret at `path`, creating it under a file lock if it does not exist."""
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_private_file(path, secrets.token_urlsafe(50))
        return path.read_text().strip()
