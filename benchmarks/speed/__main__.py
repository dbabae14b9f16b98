"""python -m benchmarks.speed [PART...] [--essays N]. The exit status is 1 if a goal is missed."""

import argparse
import sys

from benchmarks.reporting import print_measurements
from benchmarks.speed import cpu, drift, gpu

PARTS = {
    "cpu": cpu.measure_cpu_rates,
    "cold": cpu.measure_cold_start,
    "drift": drift.measure_drift,
    "gpu": gpu.measure_gpu_rates,
}

parser = argparse.ArgumentParser(description="Measure the speed of scoring.")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--essays", type=int, default=32, help="in a round, or for a model")
options = parser.parse_args()
if unknown_parts := set(options.parts) - set(PARTS):
    parser.error(f"no part is called {min(unknown_parts)}")
sys.exit(
    print_measurements(
        measurement
        for name in options.parts or PARTS
        for measurement in PARTS[name](options.essays)
    )
)
