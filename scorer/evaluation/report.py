"""Render an evaluation as one HTML file with no scripts or external resources."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise
from typing import Self

from jinja2 import Environment, PackageLoader, StrictUndefined

from scorer.evaluation import thresholds
from scorer.evaluation.metrics import METRIC_LABELS
from scorer.evaluation.results import AgreementMetrics, Evaluation, MetricEstimate

MAX_UNSCORED_LISTED = 50
_MAX_TICKS = 9


@dataclass(frozen=True)
class Axis:
    """A plot axis that maps the range `low` to `high` onto 0 to 1."""

    low: float
    high: float

    @classmethod
    def from_estimates(
        cls, measures: Iterable[MetricEstimate | None], low: float, high: float
    ) -> Self:
        """Return an axis from `low` to `high`, extended to include every interval in `measures`."""
        bounds = [
            bound
            for estimate in measures
            if estimate
            for bound in (estimate.value, estimate.low, estimate.high)
            if bound is not None
        ]
        return cls(min([low, *bounds]), max([high, *bounds]))

    def normalize_value(self, value: float) -> float:
        return round((value - self.low) / (self.high - self.low), 4)


@dataclass(frozen=True)
class Scatter:
    """Data for a scatter plot of human against model scores, with marginal distributions."""

    axis: Axis
    ticks: list[float]
    slot: float
    """The distance between adjacent scores, as a fraction of the axis."""
    cells: list[tuple[float, float, int]]
    human_counts: Counter[float]
    model_counts: Counter[float]

    @classmethod
    def from_metrics(cls, metrics: AgreementMetrics) -> Self:
        human_counts, model_counts = Counter[float](), Counter[float]()
        for y_true, y_pred, count in metrics.counts:
            human_counts[y_true] += count
            model_counts[y_pred] += count
        levels = sorted(human_counts | model_counts)
        step = min(
            (upper_level - lower_level for lower_level, upper_level in pairwise(levels)),
            default=1.0,
        )
        axis = Axis(levels[0] - step / 2, levels[-1] + step / 2)
        count = round((levels[-1] - levels[0]) / step) + 1
        ticks = [levels[0] + index * step for index in range(0, count, -(-count // _MAX_TICKS))]
        return cls(axis, ticks, 1 / count, metrics.counts, human_counts, model_counts)


def format_metric(value: float | None, signed: bool = False) -> str:
    return "n/a" if value is None else f"{value:{'+' if signed else ''}z.3f}"


def format_essay_counts(evaluation: Evaluation) -> str:
    """Return a sentence with the counts of compared, unscored and unlabeled essays."""
    reasons = Counter(essay.code.replace("_", " ") for essay in evaluation.unscored)
    clauses = [f"Compared {evaluation.compared:,} of {evaluation.essays:,} essays"]
    if reasons:
        reason_counts = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())
        clauses.append(f"{reasons.total():,} could not be scored ({reason_counts})")
    if evaluation.unlabelled:
        clauses.append(f"{evaluation.unlabelled:,} had no human score")
    return "; ".join(clauses) + "."


def format_threshold_summary(evaluation: Evaluation) -> str:
    if not evaluation.checks:
        return "Nothing could be compared."
    check_count, failed_count = len(evaluation.checks), len(evaluation.missed)
    outcome = (
        f"Misses {failed_count} of {check_count}" if failed_count else f"Meets all {check_count}"
    )
    return f"{outcome} limits for operational use."


def get_metric_headings(evaluation: Evaluation) -> dict[str, str]:
    """Return the heading of each metric that at least one row of `evaluation` has."""
    metric_names = {name for metrics in evaluation.rows for name in metrics.measures}
    return {name: heading for name, heading in METRIC_LABELS.items() if name in metric_names}


def load_report_styles() -> str:
    return (files(__package__) / "templates/report.css").read_text()


def html_report(
    evaluation: Evaluation, *, data: str = "", notes: Sequence[str] = (), stylesheet: str = ""
) -> str:
    """Render `evaluation` as HTML, with all text escaped.

    `data` names the dataset, and `notes` appear under the summary. If a site's CSP forbids inline
    styles, serve `load_report_styles()` and pass its URL as `stylesheet`.
    """
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "metric": format_metric,
        "thousands": "{:,}".format,
        "number": "{:g}".format,
    }
    environment.filters["select_metric"] = lambda scale_metrics, name: [
        metrics.measures.get(name) for metrics in scale_metrics
    ]
    environment.globals |= {"Axis": Axis, "Scatter": Scatter, "limits": thresholds}
    return environment.get_template("report.html").render(
        evaluation=evaluation,
        data=data,
        notes=notes,
        stylesheet=stylesheet,
        essay_counts=format_essay_counts(evaluation),
        threshold_summary=format_threshold_summary(evaluation),
        headings=get_metric_headings(evaluation),
        max_unscored_listed=MAX_UNSCORED_LISTED,
    )
