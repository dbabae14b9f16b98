"""Prints measurements beside their goals as a Markdown table."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    label: str
    value_text: str
    goal: str = ""
    is_goal_met: bool = True

    def __str__(self) -> str:
        status = ("yes" if self.is_goal_met else "NO") if self.goal else ""
        return f"| {self.label} | {self.value_text} | {self.goal} | {status} |"


def print_measurements(measurements: Iterable[Measurement]) -> int:
    """Print each row as it is measured. Return the exit status: 1 if a goal is missed."""
    print("| What | Measured | Goal | Met |\n|---|---|---|---|")
    has_missed_goal = False
    for measurement in measurements:
        print(measurement, flush=True)
        has_missed_goal |= not measurement.is_goal_met
    return int(has_missed_goal)
