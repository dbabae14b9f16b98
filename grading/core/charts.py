"""Maps data values to SVG coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

type Point = tuple[float, float]


@dataclass(frozen=True)
class PlotArea:
    """An SVG view box. The y axis points down."""

    width: float
    height: float
    margin: float = 0

    def get_x(self, fraction: float) -> float:
        return round(self.margin + fraction * (self.width - 2 * self.margin), 1)

    def get_y(self, fraction: float) -> float:
        return round(self.margin + (1 - fraction) * (self.height - 2 * self.margin), 1)

    def plot_series(self, fractions: Sequence[float], single_x: float = 0.5) -> list[Point]:
        """Return evenly spaced points at `fractions` of the height, or one point at `single_x`."""
        last_index = len(fractions) - 1
        return [
            (self.get_x(index / last_index if last_index else single_x), self.get_y(fraction))
            for index, fraction in enumerate(fractions)
        ]
