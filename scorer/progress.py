"""Progress callbacks for long-running jobs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ProgressUpdate:
    stage: str
    done: int
    total: int
    losses: Mapping[str, float] = field(default_factory=dict)
    """Set at the end of an epoch."""


ProgressCallback = Callable[[ProgressUpdate], None]
"""Called after each step. An exception raised in it stops the job, which can be resumed."""


def ignore_progress(update: ProgressUpdate) -> None:
    """Discard `update`. This is the default progress callback."""
