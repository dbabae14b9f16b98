"""The `score` command: score documents, directories, archives and tables."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scorer.bundles import DEFAULT_MODEL
from scorer.cli.console import show_progress, stderr_console
from scorer.cli.options import (
    ColumnOption,
    EncodingOption,
    HeaderRowOption,
    SheetOption,
    build_table_options,
)
from scorer.documents import Problem, read_document, read_essays
from scorer.documents.csv_escaping import escape_csv_formula
from scorer.model import load
from scorer.progress import ProgressUpdate
from scorer.results import Result
from scorer.rubrics import Rubric

ModelOption = Annotated[
    str, typer.Option(metavar="NAME|DIR", help="A bundled model, or a bundle's folder.")
]


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


def score(
    inputs: Annotated[
        list[Path], typer.Argument(help="Documents, folders, zips, or tables with an essay a row.")
    ],
    model: ModelOption = DEFAULT_MODEL,
    prompt: Annotated[str, typer.Option(help="The question, for essays that have none.")] = "",
    reference: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A model answer.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="The passage that the essays respond to."),
    ] = None,
    format: Annotated[Format, typer.Option(help="jsonl has the whole results.")] = Format.TABLE,
    column: ColumnOption = None,
    encoding: EncodingOption = "",
    sheet: SheetOption = "",
    header_row: HeaderRowOption = None,
) -> None:
    """Score essays. A file or row that can't be read is named, and the exit status is then 1."""
    options = build_table_options(column, encoding, sheet, header_row)
    reference_text, source_text = (
        _read_optional_document(reference),
        _read_optional_document(source),
    )
    essays, problem_count = [], 0
    for essay_or_problem in read_essays(inputs, options):
        if isinstance(essay_or_problem, Problem):
            stderr_console.print(f"{essay_or_problem.location}: {essay_or_problem.message}")
            problem_count += 1
        else:
            essays.append(
                replace(
                    essay_or_problem,
                    prompt=essay_or_problem.prompt or prompt,
                    reference=reference_text,
                    source=source_text,
                )
            )
    if not essays:
        sys.exit("Error: no essay was found in the input.")

    scoring_model = load(model)
    results = _track_progress(scoring_model.stream(essays), len(essays))
    if format is Format.JSONL:
        for result in results:
            print(json.dumps(result.model_dump()))
    elif format is Format.CSV:
        _write_csv(scoring_model.rubric, results)
    else:
        _print_table(scoring_model.rubric, list(results))
    raise typer.Exit(1 if problem_count else 0)


def _read_optional_document(path: Path | None) -> str:
    return read_document(path.read_bytes(), path.name) if path else ""


def _track_progress(results: Iterable[Result], total: int) -> Iterator[Result]:
    with show_progress() as progress:
        for completed_count, result in enumerate(results, 1):
            progress(ProgressUpdate("Scoring", completed_count, total))
            yield result


def _format_scores(rubric: Rubric, result: Result) -> list[str]:
    """Return the overall score and each trait's score as strings, empty if `result` is unscored."""
    if result.overall is None:
        return [""] * (len(rubric.traits) + 1)
    values = [result.overall, *(result.traits[trait.name].score for trait in rubric.traits)]
    return [f"{value:g}" for value in values]


def _write_csv(rubric: Rubric, results: Iterable[Result]) -> None:
    csv_writer = csv.writer(sys.stdout, lineterminator="\n")
    names = [escape_csv_formula(trait.name) for trait in rubric.traits]
    csv_writer.writerow(["id", "overall", *names, "marks", "advisories"])
    for result in results:
        codes = " ".join(advisory.code for advisory in result.advisories)
        csv_writer.writerow(
            [
                escape_csv_formula(result.id),
                *_format_scores(rubric, result),
                len(result.marks),
                codes,
            ]
        )


def _print_table(rubric: Rubric, results: list[Result]) -> None:
    def build_printable_text(value: str) -> Text:
        return Text("".join(char if char.isprintable() else " " for char in value))

    table = Table(box=None, pad_edge=False)
    table.add_column("Essay")
    for label in ("Overall", *(trait.label for trait in rubric.traits), "Marks"):
        table.add_column(build_printable_text(label), justify="right")
    for result in results:
        table.add_row(
            build_printable_text(result.id), *_format_scores(rubric, result), str(len(result.marks))
        )
    console = Console(width=10_000)  # never shorten an id or a score to fit
    console.print(table)
    for result in results:
        for advisory in result.advisories:
            console.print(build_printable_text(f"{result.id}: {advisory.message}"))
