"""Copies a run's work directory to Django's storage, so that any machine can resume the run.

Directories and stored files are named after the lease token that created them. Orphans may contain
essay vectors, and `delete_orphaned_checkpoints` removes them.
"""

import shutil
import time
import uuid
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from grading.training.models import Run

STORAGE_DIRECTORY = "checkpoints"
CHECKPOINT_SUFFIXES = (".safetensors", ".db")
SAVE_INTERVAL_FACTOR = 10
"""The interval between uploads, as a multiple of the last upload's duration."""


class CheckpointStore:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.root = settings.HOME / "training" / str(run.token)
        self.work_directory = self.root / "work"
        self._saved_mtimes: dict[str, int] = {}
        self._next_save_time = 0.0

    def restore_files(self) -> bool:
        """Create the work directory and download the checkpoints. Return whether there were any."""
        self.root.mkdir(mode=0o700, parents=True)
        self.work_directory.mkdir()
        for name, storage_name in self.run.checkpoints.items():
            path = self.work_directory / Path(name).name
            if default_storage.exists(storage_name):
                with default_storage.open(storage_name) as source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)
                self._saved_mtimes[name] = path.stat().st_mtime_ns
        return bool(self._saved_mtimes)

    def save_changed_files(self) -> None:
        """Upload changed files if an upload is due. Call between steps, when files are complete."""
        if (start_time := time.monotonic()) < self._next_save_time:
            return
        for path in list(self.work_directory.iterdir()):
            if (
                path.suffix in CHECKPOINT_SUFFIXES
                and self._saved_mtimes.get(path.name) != path.stat().st_mtime_ns
            ):
                self._upload_file(path)
        self._next_save_time = start_time + SAVE_INTERVAL_FACTOR * (time.monotonic() - start_time)

    def _upload_file(self, path: Path) -> None:
        with path.open("rb") as file:
            name = default_storage.save(
                f"{STORAGE_DIRECTORY}/{self.run.token}_{uuid.uuid4()}", File(file)
            )
        previous_name = self.run.checkpoints.get(path.name)
        self.run.checkpoints[path.name] = name
        self._saved_mtimes[path.name] = path.stat().st_mtime_ns
        if self.run.filter_claimed().update(checkpoints=self.run.checkpoints) and previous_name:
            default_storage.delete(previous_name)


def delete_orphaned_checkpoints() -> None:
    """Delete stored files and local directories that belong to no lease and no run."""
    # List before querying the runs, so that files created in between aren't treated as orphans.
    directories = list((settings.HOME / "training").glob("*"))
    try:
        files = default_storage.listdir(STORAGE_DIRECTORY)[1]
    except FileNotFoundError:
        files = []
    runs = list(Run.objects.values_list("token", "checkpoints"))
    lease_tokens = {str(token) for token, _ in runs}
    recorded_names = {name for _, checkpoints in runs for name in checkpoints.values()}
    for directory in directories:
        if directory.name not in lease_tokens:
            shutil.rmtree(directory, ignore_errors=True)
    for file in files:
        if (
            file.split("_")[0] not in lease_tokens
            and f"{STORAGE_DIRECTORY}/{file}" not in recorded_names
        ):
            default_storage.delete(f"{STORAGE_DIRECTORY}/{file}")
