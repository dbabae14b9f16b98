"""Measures whole results on a CPU: against the paper's encoder, and from a cold start."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch

import scorer
from benchmarks.reporting import Measurement
from benchmarks.speed.baseline import MAX_LENGTH, build_deberta, load_essays

ROUND_COUNT = 3
TARGET_SPEEDUP = 10


def measure_cpu_rates(count: int) -> Iterator[Measurement]:
    """Measure the default runtime, and then each other runtime."""
    ratio, value_text = _compare_with_baseline(count, "openvino")
    precision = "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"
    yield Measurement(
        f"Whole results, in {precision}",
        value_text,
        f"≥ {TARGET_SPEEDUP} times",
        ratio >= TARGET_SPEEDUP,
    )
    if precision != "fp32":
        yield Measurement("The same in fp32", _compare_with_baseline(count, "openvino-float")[1])
    yield Measurement("The same in int8", _compare_with_baseline(count, "openvino-int8")[1])


def _compare_with_baseline(count: int, runtime: str) -> tuple[float, str]:
    """Return the median of alternating rounds. The baseline's time excludes tokenizing."""
    gc.collect()  # An encoder that is still open would be shared, with its old settings.
    rounds, baseline = [], build_deberta()
    with patch.dict(os.environ, TRAITMARK_RUNTIME=runtime):
        model = scorer.load("ellipse")
        model.score(load_essays()[-count:])
        baseline(torch.ones((1, MAX_LENGTH), dtype=torch.long))
        for index in range(ROUND_COUNT):
            batch = load_essays()[index * count : (index + 1) * count]
            tokens = [model.encoder.splitter.tokenizer.encode(essay.text).ids for essay in batch]
            start_time = time.perf_counter()
            model.score(batch)
            baseline_start_time = time.perf_counter()
            for ids in tokens:
                baseline(torch.tensor([ids[:MAX_LENGTH]]))
            traitmark_rate, baseline_rate = (
                count / (baseline_start_time - start_time),
                count / (time.perf_counter() - baseline_start_time),
            )
            rounds.append((traitmark_rate / baseline_rate, traitmark_rate, baseline_rate))
    ratio, traitmark_rate, baseline_rate = sorted(rounds)[ROUND_COUNT // 2]
    return ratio, f"{ratio:.1f} times: {traitmark_rate:.2f} essays/s against {baseline_rate:.2f}"


def measure_cold_start(_: int) -> Iterator[Measurement]:
    """Time the command on one essay with its prompt and a cached export: the median of five."""
    seconds = []
    with TemporaryDirectory() as directory:
        path = Path(directory, "essay.txt")
        for essay in load_essays()[:6]:
            path.write_text(essay.text)
            command = [sys.executable, "-m", "scorer", "score", path, "--prompt", essay.prompt]
            start_time = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start_time)
    median_seconds = median(seconds[1:])
    yield Measurement(
        "`score` from a new process", f"{median_seconds:.1f} s", "≤ 4 s", median_seconds <= 4
    )
