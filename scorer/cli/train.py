"""The `train` command: train a bundle from tables of labeled essays and a recipe."""

from pathlib import Path
from typing import Annotated

import typer

from scorer.bundles import CARD_FILE, Bundle
from scorer.cli.console import show_progress, stderr_console
from scorer.cli.options import (
    ColumnOption,
    EncodingOption,
    HeaderRowOption,
    SheetOption,
    build_table_options,
)
from scorer.datasets import read_corrected_texts, read_dataset
from scorer.recipes import list_recipe_names, load_recipe
from scorer.rubrics import load_rubric
lazy from scorer.training import train as training

DataArgument = Annotated[
    list[Path], typer.Argument(help="Tables with an essay a row and a column for each trait.")
]
OutOption = Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the bundle.")]
RubricOption = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="Needed unless the columns match a bundled rubric."),
]


def train(
    data: DataArgument,
    out: OutOption,
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE", help=f"One of {', '.join(list_recipe_names())}.")
    ] = "frozen",
    rubric: RubricOption = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Hold out whole groups, such as prompts or students."),
    ] = None,
    corrections: Annotated[
        list[Path] | None, typer.Option(help="A table of corrected texts, for the error head.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="DIR", help="A bundle whose encoder the heads will use.")
    ] = None,
    work: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep checkpoints and vectors here.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Instead of the recipe's.")] = None,
    column: ColumnOption = None,
    encoding: EncodingOption = "",
    sheet: SheetOption = "",
    header_row: HeaderRowOption = None,
) -> None:
    """Train a model. After an interruption, the same command goes on where it stopped."""
    settings = load_recipe(recipe)
    settings.seed = settings.seed if seed is None else seed
    options = build_table_options(column, encoding, sheet, header_row)
    dataset = read_dataset(data, load_rubric(rubric) if rubric else None, options=options)
    corrected_texts = read_corrected_texts(corrections or [], encoding)

    with show_progress() as progress:
        bundle = training.train_bundle(
            dataset,
            settings,
            out,
            group=group,
            corrected_texts=corrected_texts,
            encoder_bundle=Bundle.find(encoder) if encoder else None,
            work_directory=work,
            progress=progress,
        )
    stderr_console.print(f"Read {len(dataset):,} rows and trained on {bundle.manifest.data[0]}")
    for metric_group in bundle.manifest.metrics:
        values = ", ".join(f"{name} {value:.3f}" for name, value in metric_group.values.items())
        stderr_console.print(f"{metric_group.title}: {values}")
    stderr_console.print(f"Wrote {out}. Its card is {out / CARD_FILE}.")
