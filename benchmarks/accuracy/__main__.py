"""python -m benchmarks.accuracy [PART...] [--work DIR] [--rebuild]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.accuracy import ablation, asap, ellipse, ielts
from benchmarks.accuracy.bench import AccuracyHarness

PARTS = {
    "ellipse": ellipse.run_ellipse,
    "argumentative": asap.run_argumentative,
    "source-dependent": asap.run_source_dependent,
    "ielts": ielts.run_ielts,  # after the three whose predictions give it its profile
    "ablation": ablation.run_ablation,
}

parser = argparse.ArgumentParser(description="Measure the bundled MTAA models.")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--work", type=Path, help="keep encoded essays here for the next run")
parser.add_argument("--rebuild", action="store_true", help="retrain the package's bundles first")
arguments = parser.parse_args()
if unknown_parts := set(arguments.parts) - set(PARTS):
    parser.error(f"unknown part: {', '.join(unknown_parts)}")

with tempfile.TemporaryDirectory() as temporary_directory:
    harness = AccuracyHarness(
        arguments.work or Path(temporary_directory), Path(temporary_directory), arguments.rebuild
    )
    for name, run_part in PARTS.items():
        if name in (arguments.parts or PARTS):
            print(f"\n# {name}")
            run_part(harness)
