"""Saves a run's progress to the database, and detects cancellation."""

import time
from typing import Any

from grading.training import runs
from grading.training.models import Run
from scorer.progress import ProgressUpdate

WRITE_INTERVAL_SECONDS = 1.0


class RunInterruptedError(Exception):
    """The run was cancelled, or this worker lost its lease."""


class ProgressReporter:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._stage = ""
        self._stage_start = (0.0, 0)
        self._last_write_time = 0.0

    def __call__(self, update: ProgressUpdate) -> None:
        now, is_new_stage = time.monotonic(), update.stage != self._stage
        if is_new_stage:
            self._stage, self._stage_start = update.stage, (now, update.done)
            runs.append_log(self.run, f"{update.stage}.")
        if update.losses:
            self.run.curves = _append_curve_point(self.run.curves, update)
            losses = ", ".join(f"{name} {loss:.4f}" for name, loss in update.losses.items())
            runs.append_log(
                self.run, f"Step {update.done:,} of {update.total:,}. Losses: {losses}."
            )
        if is_new_stage or update.losses or now - self._last_write_time >= WRITE_INTERVAL_SECONDS:
            self._save_progress(update, now)

    def _save_progress(self, update: ProgressUpdate, now: float) -> None:
        # Measure from this attempt's first step, so that loading and resuming don't skew the rate.
        seconds, steps = now - self._stage_start[0], update.done - self._stage_start[1]
        self._last_write_time = now
        if not self.run.filter_claimed().update(
            stage=update.stage[:100],
            done=update.done,
            total=update.total,
            seconds_left=(update.total - update.done) * seconds / steps if steps > 0 else None,
            curves=self.run.curves,
        ):
            raise RunInterruptedError


def _append_curve_point(
    curves: list[dict[str, Any]], update: ProgressUpdate
) -> list[dict[str, Any]]:
    """Return `curves` with a point for `update`, dropping its stage's points from that step on.

    Steps repeat after a run resumes.
    """
    earlier_points = [
        point for point in curves if point["stage"] != update.stage or point["step"] < update.done
    ]
    return [
        *earlier_points,
        {"stage": update.stage, "step": update.done, "losses": dict(update.losses)},
    ]
