"""Checks that no feature's time grows faster than its input."""

import time
from collections.abc import Callable, Iterator

from benchmarks.reporting import Measurement

SIZE_FACTOR = 10
MAX_TIME_FACTOR = 15

Steps = Iterator[tuple[str, Callable[[], object]]]
"""Each feature's name and a callable to time. Code between yields is not timed."""


def measure_growth(steps: Callable[[int], Steps], base_size: int) -> Iterator[Measurement]:
    small_timings, large_timings = (
        dict(_time_steps(steps(size))) for size in (base_size, base_size * SIZE_FACTOR)
    )
    for name, seconds in small_timings.items():
        value_text = (
            f"{seconds:.2f} s for {base_size:,}, {large_timings[name]:.2f} s for "
            f"{base_size * SIZE_FACTOR:,}"
        )
        goal = f"≤ {MAX_TIME_FACTOR} times as long"
        yield Measurement(name, value_text, goal, large_timings[name] <= MAX_TIME_FACTOR * seconds)


def _time_steps(steps: Steps) -> Iterator[tuple[str, float]]:
    for name, step in steps:
        start_time = time.perf_counter()
        step()
        yield name, time.perf_counter() - start_time
