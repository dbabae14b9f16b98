"""Progress reporting on stderr: progress bars on a terminal, periodic log lines otherwise."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from scorer.progress import ProgressCallback, ProgressUpdate

LOG_INTERVAL_SECONDS = 30

stderr_console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    progress_bars = rich.progress.Progress(
        console=stderr_console,
        transient=True,
        redirect_stdout=False,
        disable=not stderr_console.is_terminal,
    )
    task_ids: dict[str, rich.progress.TaskID] = {}
    last_log_time = time.monotonic()

    def report_progress(update: ProgressUpdate) -> None:
        nonlocal last_log_time
        if update.stage not in task_ids:
            task_ids[update.stage] = progress_bars.add_task(update.stage)
        progress_bars.update(task_ids[update.stage], completed=update.done, total=update.total)
        if update.losses or (
            progress_bars.disable and time.monotonic() - last_log_time > LOG_INTERVAL_SECONDS
        ):
            losses = "".join(f", {name} {value:.4f}" for name, value in update.losses.items())
            stderr_console.print(f"{update.stage}: {update.done:,} of {update.total:,}{losses}")
            last_log_time = time.monotonic()

    with progress_bars:
        yield report_progress
