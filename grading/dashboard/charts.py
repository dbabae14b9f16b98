"""Chart geometry, which the templates render as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

from grading.core.charts import PlotArea
from grading.core.templatetags.core_tags import format_score
from grading.dashboard.statistics import ScoreDistribution

WIDTH = 240
MAX_BAR_HEIGHT = 96
BASELINE = 114
MAX_COLUMNS = 13
MAX_GROUPED_COLUMNS = 8
SPARKLINE_AREA = PlotArea(200, 44, margin=5)


@dataclass(frozen=True)
class HistogramBar:
    """A stacked bar, with `reviewed_count` at the bottom and `proposed_count` above it."""

    label: str
    tick: str
    reviewed_count: int
    proposed_count: int
    x: float
    width: float
    center_x: float
    top: float
    split_y: float
    reviewed_height: float
    proposed_height: float

    @property
    def count(self) -> int:
        return self.reviewed_count + self.proposed_count


@dataclass(frozen=True)
class BarSegment:
    """A segment of a stacked bar. `x` and `width` are percentages of the bar's length."""

    name: str
    count: int
    x: float
    width: float


@dataclass(frozen=True)
class Sparkline:
    """The `points` of an SVG polyline, and the coordinates of its last point."""

    points: str
    x: float
    y: float


def build_histogram(distribution: ScoreDistribution) -> list[HistogramBar]:
    """Return a bar per score level, grouping adjacent levels above `MAX_COLUMNS`."""
    level_count = len(distribution.levels)
    group_size = 1 if level_count <= MAX_COLUMNS else math.ceil(level_count / MAX_GROUPED_COLUMNS)
    groups = list(batched(distribution.levels, group_size))
    counts = [
        (
            sum(score_bin.reviewed for score_bin in group),
            sum(score_bin.proposed for score_bin in group),
        )
        for group in groups
    ]
    unit_height, column_width = MAX_BAR_HEIGHT / max(1, *map(sum, counts)), WIDTH / len(groups)
    return [
        HistogramBar(
            label=" to ".join(
                dict.fromkeys([format_score(group[0].score), format_score(group[-1].score)])
            ),
            tick=format_score(group[0].score) + ("+" if len(group) > 1 else ""),
            reviewed_count=reviewed_count,
            proposed_count=proposed_count,
            x=round((index + 0.12) * column_width, 1),
            width=round(0.76 * column_width, 1),
            center_x=round((index + 0.5) * column_width, 1),
            top=round(BASELINE - (reviewed_count + proposed_count) * unit_height, 1),
            split_y=round(BASELINE - reviewed_count * unit_height, 1),
            reviewed_height=round(reviewed_count * unit_height, 1),
            proposed_height=round(proposed_count * unit_height, 1),
        )
        for index, (group, (reviewed_count, proposed_count)) in enumerate(
            zip(groups, counts, strict=True)
        )
    ]


def build_stacked_bar(**counts: int) -> list[BarSegment]:
    total, segments, x = sum(counts.values()), [], 0.0
    for name, count in counts.items():
        if count:
            segments.append(BarSegment(name, count, round(x, 2), round(100 * count / total, 2)))
            x += 100 * count / total
    return segments


def build_sparkline(fractions: Sequence[float]) -> Sparkline | None:
    """Return a sparkline of `fractions`, each from 0 to 1, or `None` if there are none."""
    points = SPARKLINE_AREA.plot_series(fractions, single_x=0)
    return Sparkline(" ".join(f"{x},{y}" for x, y in points), *points[-1]) if points else None
