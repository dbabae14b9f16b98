"""python -m benchmarks.scaling. The exit status is 1 if a feature grows too fast."""

import sys
from functools import partial

from benchmarks.installation import open_benchmark_environment
from benchmarks.reporting import print_measurements
from benchmarks.scaling import measure_growth

with open_benchmark_environment() as environment:
    from benchmarks.scaling import library, service

    environment.installation.start_server(
        "traitmark", "serve", f"--port={environment.installation.port}"
    )
    for _, step in service.iter_service_steps(
        environment.installation, 10
    ):  # Each process's first request is slow.
        step()
    step_groups = (
        (partial(service.iter_service_steps, environment.installation), 200),
        (library.iter_python_steps, 1000),
        (library.iter_command_steps, 60),
    )
    sys.exit(
        print_measurements(
            measurement
            for steps, base_size in step_groups
            for measurement in measure_growth(steps, base_size)
        )
    )
