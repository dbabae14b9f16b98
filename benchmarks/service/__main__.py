"""Measure `traitmark up` on its own PostgreSQL and Redis, with default settings and real essays.

    python -m benchmarks.service [PART...] [--scale FRACTION]

The parts run in a fixed order on one installation, so that each one's essays count towards the
memory run. Each part's function gives its method. PostgreSQL waits for the disk at each commit, and
the client shares the machine. The exit status is 1 if a figure misses its goal.
"""

import argparse
import sys

from benchmarks.installation import open_benchmark_environment, print_progress
from benchmarks.reporting import Measurement, print_measurements

PARTS = ("latency", "rate", "limits", "import", "load", "load-pages", "memory")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--scale", type=float, default=1, help="of every count, for a trial")
    options = parser.parse_args()
    if unknown_parts := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {min(unknown_parts)}")
    measurements = []
    with open_benchmark_environment() as environment:
        from benchmarks.service import load, scoring
        from benchmarks.service.harness import ServiceHarness

        part_functions = {
            "latency": scoring.measure_latency,
            "rate": scoring.measure_throughput,
            "limits": load.measure_rate_limits,
            "import": load.measure_import_interference,
            "load": load.measure_api_spike,
            "load-pages": load.measure_page_spike,
            "memory": scoring.measure_memory,
        }
        print_progress("Starting the service, and loading every bundled rubric's model")
        with ServiceHarness(environment, options.scale) as harness:
            for name in PARTS:
                if name in (options.parts or PARTS):
                    print_progress(f"Part: {name}")
                    try:
                        for measurement in part_functions[name](harness):
                            print_progress(str(measurement))
                            measurements.append(measurement)
                    except AssertionError as error:  # The other parts can still be measured.
                        measurements.append(
                            Measurement(f"The part `{name}`", str(error), "it runs", False)
                        )
    return print_measurements(measurements)


if __name__ == "__main__":
    sys.exit(main())
