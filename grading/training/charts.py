"""Computes line chart coordinates, which `parts/chart.html` renders as SVG."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grading.core.charts import PlotArea, Point

PLOT_AREA = PlotArea(300, 130)
MAX_X_TICKS = 4


@dataclass(frozen=True)
class Chart:
    title: str
    lines: dict[str, list[Point]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def build_line_chart(
    title: str,
    series: Mapping[str, Sequence[Point]],
    format_x_label: Callable[[float], str],
    y_range: Sequence[float] = (0,),
) -> Chart:
    """Return a chart whose y axis spans `y_range` and all points.

    `series` needs at least one point.
    """
    x_values = sorted({x for points in series.values() for x, _ in points})
    y_values = [*y_range, *(y for points in series.values() for _, y in points)]
    y_min, y_max = min(y_values), max(y_values)

    def scale_x(x: float) -> float:
        return PLOT_AREA.get_x(
            (x - x_values[0]) / (x_values[-1] - x_values[0]) if len(x_values) > 1 else 0.5
        )

    def scale_y(y: float) -> float:
        return PLOT_AREA.get_y((y - y_min) / (y_max - y_min or 1))

    return Chart(
        title,
        {name: [(scale_x(x), scale_y(y)) for x, y in points] for name, points in series.items()},
        [(scale_x(x), format_x_label(x)) for x in x_values[:: -(-len(x_values) // MAX_X_TICKS)]],
        [(scale_y(y), f"{y:.3g}") for y in (y_min, (y_min + y_max) / 2, y_max)],
    )


def build_loss_charts(curves: Sequence[Mapping[str, Any]]) -> list[Chart]:
    """Return one chart for each stage in `curves`, a `Run.curves` value."""
    stages: dict[str, dict[str, list[Point]]] = {}
    for point in curves:
        for name, loss in sorted(point["losses"].items()):
            series = stages.setdefault(point["stage"], {})
            series.setdefault(f"{name} loss", []).append((point["step"], loss))
    return [build_line_chart(stage, series, "step {:,}".format) for stage, series in stages.items()]
