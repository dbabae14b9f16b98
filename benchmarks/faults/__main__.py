"""Break a running installation in many ways while essays stream in, and check that none is lost.

    python -m benchmarks.faults [--rounds N] [--seed N] [FAULT...]

docs/architecture.md has the method. The last line gives the counts.
"""

import argparse
import random
import sys

from benchmarks.faults.faults import FAULTS
from benchmarks.installation import open_benchmark_environment, print_log, print_progress

LEASE_SECONDS = 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("faults", nargs="*", help=f"default: all of {', '.join(FAULTS)}")
    parser.add_argument("--rounds", type=int, default=1, help="of every fault; default: 1")
    parser.add_argument("--seed", type=int, default=1, help="for the essays and the faults' order")
    parser.add_argument(
        "--timeout", "--patience", type=int, default=180, help="seconds for any one wait"
    )
    options = parser.parse_args()
    if unknown_names := set(options.faults) - FAULTS.keys():
        parser.error(f"no fault is called {min(unknown_names)}")
    rng, names = random.Random(options.seed), options.faults or list(FAULTS)
    plan = [name for _ in range(options.rounds) for name in rng.sample(names, len(names))]

    completed_count = 0
    with open_benchmark_environment(
        TRAITMARK_LEASE_SECONDS=str(LEASE_SECONDS), TRAITMARK_SWEEP_SECONDS="1"
    ) as environment:
        from benchmarks.faults.audit import audit_submissions
        from benchmarks.faults.runner import FaultRunner

        with FaultRunner(environment, options.seed, options.timeout) as runner:
            try:
                print_progress(
                    "Starting the web server, the sweep, two scoring and two outbox workers"
                )
                runner.start_load()
                for name in plan:
                    print_progress(f"Fault {completed_count + 1} of {len(plan)}: {name}")
                    print(f"{name}: {FAULTS[name](runner)}", flush=True)
                    completed_count += 1
                runner.stop_load()
                is_finished = True
            except AssertionError as error:
                print(f"The run stopped. {error}")
                is_finished = False
            counts = audit_submissions(runner)
        has_passed = is_finished and counts.is_valid
        if not has_passed:
            print_log(environment.installation)
    print(
        f"{'PASSED' if has_passed else 'FAILED'}: {completed_count} of {len(plan)} faults, {counts}"
    )
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
