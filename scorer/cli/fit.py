"""The `fit` command: fit a bundle to a rubric from a small labeled dataset."""

from pathlib import Path
from typing import Annotated

import typer

from scorer.bundles import CARD_FILE, check_output_directory
from scorer.cli.console import show_progress, stderr_console
from scorer.cli.options import (
    ColumnOption,
    EncodingOption,
    HeaderRowOption,
    SheetOption,
    build_table_options,
)
from scorer.cli.train import DataArgument, OutOption, RubricOption
from scorer.datasets import read_dataset
from scorer.results import Advisory
from scorer.rubrics import load_rubric
from scorer.validation import validate_essay
lazy from scorer.fitting.text_fitting import fit_essays


def fit(
    data: DataArgument,
    out: OutOption,
    rubric: RubricOption = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Hold out whole groups, such as students."),
    ] = None,
    work: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the essays' vectors for the next fit.")
    ] = None,
    column: ColumnOption = None,
    encoding: EncodingOption = "",
    sheet: SheetOption = "",
    header_row: HeaderRowOption = None,
) -> None:
    """Fit a model to any rubric from a few marked essays, in seconds."""
    check_output_directory(out)
    options = build_table_options(column, encoding, sheet, header_row)
    dataset = read_dataset(data, load_rubric(rubric) if rubric else None, options=options)
    for essay in dataset.essays:
        if isinstance(advisory := validate_essay(essay.text), Advisory):
            stderr_console.print(f"Left out essay {essay.id}. {advisory.message}")

    with show_progress() as progress:
        fitted_model = fit_essays(dataset, group=group, cache_directory=work, progress=progress)
    fitted_model.write_bundle(out)
    stderr_console.print(
        f"Read {len(dataset):,} rows and fitted to {fitted_model.manifest.data[0]}"
    )
    stderr_console.print(fitted_model.manifest.summary)
    for trait in fitted_model.rubric.traits:
        metrics = fitted_model.agreement[trait.name]
        summary = (
            f"QWK {metrics.qwk:.2f}, the same score on {metrics.exact:.0%} "
            f"of {metrics.essays:,} essays."
        )
        stderr_console.print(f"  {trait.label}: {metrics.reason or summary}")
    stderr_console.print(f"Wrote {out}. Its card is {out / CARD_FILE}.")
