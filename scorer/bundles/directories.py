"""Create a bundle's directory atomically."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from scorer.errors import BundleError


def check_output_directory(output_directory: Path) -> None:
    """Raise `BundleError` unless `output_directory` is absent or empty."""
    if output_directory.exists() and (
        not output_directory.is_dir() or any(output_directory.iterdir())
    ):
        raise BundleError(
            f"{output_directory} already exists. Give a new folder, or remove that one first."
        )


@contextmanager
def create_directory_atomically(output_directory: Path) -> Iterator[Path]:
    """Yield a temporary directory that is renamed to `output_directory` on success."""
    check_output_directory(output_directory)
    target = output_directory.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".bundle-", dir=target.parent) as temporary_directory:
        directory = Path(temporary_directory, "bundle")
        directory.mkdir()
        yield directory
        directory.replace(target)
