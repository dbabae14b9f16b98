"""The `evaluate` command: measure a model's agreement with human scores."""

import os
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import regex
import typer
from rich.console import Console
from rich.table import Table

from scorer import evaluation
from scorer.bundles import DEFAULT_MODEL, Bundle
from scorer.cli.console import show_progress, stderr_console
from scorer.cli.options import (
    ColumnOption,
    EncodingOption,
    HeaderRowOption,
    SheetOption,
    build_table_options,
)
from scorer.cli.score import ModelOption
from scorer.cli.train import DataArgument
from scorer.datasets import Dataset, read_dataset
from scorer.evaluation.bootstrap import DEFAULT_RESAMPLES
from scorer.evaluation.labels import OVERALL_KEY
from scorer.evaluation.llm_client import ChatClient
from scorer.evaluation.llm_judge import DEFAULT_SHOTS, LlmJudge, select_examples
from scorer.evaluation.report import (
    format_essay_counts,
    format_metric,
    format_threshold_summary,
    get_metric_headings,
)
from scorer.evaluation.results import Evaluation, Measures
from scorer.model import Model
from scorer.progress import ProgressUpdate
from scorer.results import Result
from scorer.rubrics import load_rubric

API_KEY_VARIABLE = "TRAITMARK_JUDGE_KEY"
_HELP_PANEL = f"A chat model as the judge (its key, if any, in {API_KEY_VARIABLE})"
_MAX_UNSCORED_LISTED = 5
_GROUP_HEADINGS = {"qwk": "QWK", "rmse": "RMSE", "smd": "SMD", "dsm": "DSM"}


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def _build_judge_option(metavar: str, help: str, min: int | None = None) -> Any:
    return typer.Option(metavar=metavar, help=help, min=min, rich_help_panel=_HELP_PANEL)


def evaluate(
    data: DataArgument,
    model: ModelOption = DEFAULT_MODEL,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", dir_okay=False, help="Also write a report with plots."),
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Compare the groups that it names. Repeatable."),
    ] = None,
    raters: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TRAIT=]COLUMN,COLUMN",
            help="Two raters' scores for a trait, or else overall. Repeatable.",
        ),
    ] = None,
    overall: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The human overall score, if not the traits' mean."),
    ] = None,
    resamples: Annotated[
        int, typer.Option(min=0, max=100_000, help="For the 95% intervals; 0 for none.")
    ] = DEFAULT_RESAMPLES,
    format: Annotated[Format, typer.Option(help="json has every figure.")] = Format.TABLE,
    judge: Annotated[
        str | None,
        _build_judge_option("URL", "Send the essays to this OpenAI-compatible API instead."),
    ] = None,
    judge_model: Annotated[
        str | None, _build_judge_option("NAME", "The chat model to ask.")
    ] = None,
    rubric: Annotated[
        str | None, _build_judge_option("NAME|FILE", "If not that of --model.")
    ] = None,
    examples: Annotated[
        Path | None, _build_judge_option("TABLE", "Scored training essays, for few-shot judging.")
    ] = None,
    shots: Annotated[
        int | None,
        _build_judge_option(
            "N", f"How many examples to show; {DEFAULT_SHOTS} unless given.", min=1
        ),
    ] = None,
    max_tokens: Annotated[
        int | None,
        _build_judge_option("N", "Raise it for a model that reasons before it answers.", min=1),
    ] = None,
    constrain: Annotated[
        bool, typer.Option("--constrain", help="Send a JSON schema.", rich_help_panel=_HELP_PANEL)
    ] = False,
    column: ColumnOption = None,
    encoding: EncodingOption = "",
    sheet: SheetOption = "",
    header_row: HeaderRowOption = None,
) -> None:
    """Measure how well a model agrees with people's scores, on essays that it hasn't seen."""
    if report and not report.resolve().parent.is_dir():
        raise typer.BadParameter(f"There is no folder {report.parent}.", param_hint="--report")
    if report and report.resolve() in [path.resolve() for path in data]:
        raise typer.BadParameter("That would overwrite the data.", param_hint="--report")
    rater_columns = dict(map(_parse_rater_option, raters or []))
    if not judge and any((judge_model, rubric, examples, shots, max_tokens, constrain)):
        raise typer.BadParameter("The judge's options need its address.", param_hint="--judge")
    if shots and not examples:
        raise typer.BadParameter("Few-shot judging needs scored essays.", param_hint="--examples")
    bundle = Bundle.find(model)
    scoring_rubric = load_rubric(rubric) if rubric else bundle.manifest.rubric
    options = build_table_options(column, encoding, sheet, header_row)
    dataset = read_dataset(data, scoring_rubric, partial=True, options=options)

    if judge:
        if not judge_model:
            raise typer.BadParameter("Name the chat model to ask.", param_hint="--judge-model")
        client = ChatClient(judge, judge_model, os.environ.get(API_KEY_VARIABLE, "").strip())
        example_pool = (
            read_dataset([examples], scoring_rubric, options=options) if examples else None
        )
        few_shot_examples = (
            select_examples(example_pool, shots or DEFAULT_SHOTS, dataset.essays)
            if example_pool
            else []
        )
        results = LlmJudge(client, scoring_rubric, few_shot_examples, constrain, max_tokens).stream(
            dataset.essays
        )
    else:
        results = _score_lazily(bundle, dataset)

    metrics = evaluation.evaluate(
        dataset,
        _track_progress(results, len(dataset)),
        groups=group or [],
        raters=rater_columns,
        overall=overall,
        resamples=resamples,
    )
    if format is Format.JSON:
        print(metrics.model_dump_json(indent=1))
    else:
        _print_tables(metrics)
    if report:
        html = evaluation.html_report(metrics, data=", ".join(path.name for path in data))
        report.write_text(html)
        stderr_console.print(f"Wrote {report}.")
    raise typer.Exit(0 if metrics.compared else 1)


def _parse_rater_option(option: str) -> tuple[str, tuple[str, str]]:
    trait, _, column_list = option.rpartition("=")
    columns = [column.strip() for column in column_list.split(",")]
    if len(columns) != 2 or not all(columns):
        hint = "Give two columns, as in rater1,rater2 or grammar=rater1,rater2."
        raise typer.BadParameter(hint, param_hint="--raters")
    return trait.strip() or OVERALL_KEY, (columns[0], columns[1])


def _score_lazily(bundle: Bundle, data: Dataset) -> Iterator[Result]:
    """Yield results lazily, so that an invalid column is reported before the model loads."""
    yield from Model(bundle).stream(data.essays)


def _track_progress(results: Iterable[Result], total_count: int) -> Iterator[Result]:
    with show_progress() as progress:
        progress(ProgressUpdate("Evaluating", 0, total_count))
        for completed_count, result in enumerate(results, 1):
            yield result
            progress(ProgressUpdate("Evaluating", completed_count, total_count))


def _replace_control_characters(text: str) -> str:
    """Replace control characters in `text` with spaces, to block terminal escape sequences."""
    return regex.sub(r"\p{C}", " ", text)


def _print_tables(metrics: Evaluation) -> None:
    console = Console(width=10_000, markup=False, emoji=False, highlight=False)

    def print_table(
        title: str, headings: dict[str, str], rows: Sequence[tuple[str, int, Measures]]
    ) -> None:
        table = Table(title, box=None, pad_edge=False)
        for heading in ("Essays", *headings.values()):
            table.add_column(heading, justify="right")
        for label, essay_count, measures in rows:
            values = (measures[name].value if name in measures else None for name in headings)
            table.add_row(
                _replace_control_characters(label[:60]),
                f"{essay_count:,}",
                *map(format_metric, values),
            )
        if rows:
            console.print(table, "")

    console.print(format_essay_counts(metrics))
    for essay in metrics.unscored[:_MAX_UNSCORED_LISTED]:
        console.print(_replace_control_characters(f"  {essay.id}: {essay.message}"))
    console.print()
    print_table(
        "Score",
        get_metric_headings(metrics),
        [(row.label, row.essays, row.measures) for row in metrics.rows],
    )
    groups = [
        (f"{group.column}: {group.value}", group.essays, group.measures) for group in metrics.groups
    ]
    print_table("Group", _GROUP_HEADINGS, groups)
    for rater_metrics in metrics.raters:
        model_measures = rater_metrics.model | (
            {"prmse": rater_metrics.prmse} if rater_metrics.prmse else {}
        )
        rows = [
            (f"{rater_metrics.label}, rater with rater", rater_metrics.essays, rater_metrics.human),
            (f"{rater_metrics.label}, model with a rater", rater_metrics.essays, model_measures),
        ]
        print_table("Two raters", {"qwk": "QWK", "pearson": "Pearson r", "prmse": "PRMSE"}, rows)
    console.print(format_threshold_summary(metrics))
    for check in metrics.missed:
        value = format_metric(check.value)
        console.print(
            _replace_control_characters(
                f"  {check.subject}: {check.measure} {value}, not {check.limit}"
            )
        )
