"""Line charts as SVG, which needs no plotting library and follows the page's colours."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from overflight.evaluation.curves import Curve
from overflight.reports.page import write_page

Points = Sequence[tuple[float, float]]

_MOST_POINTS = 300


@dataclass(frozen=True)
class Axis:
    """Round values that enclose the data."""

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, values: Sequence[float]) -> "Axis":
        low, high = min(values, default=0), max(values, default=1)
        rough = (high - low or abs(high) or 1) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls(tuple(round(count * step, 12) for count in range(first, last + 1)))

    def share(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


class Chart:
    """What the template `chart.svg` draws. `y_range` is a span that the y axis must at least cover."""

    def __init__(
        self, title: str, x_label: str, lines: Mapping[str, Points], y_range: Sequence[float] = ()
    ) -> None:
        self.title, self.x_label = title, x_label
        finite = {name: [point for point in line if np.isfinite(point).all()] for name, line in lines.items()}
        self.lines = {name: _thinned(line) for name, line in finite.items() if line}
        points = [point for line in self.lines.values() for point in line]
        self.x = Axis.around([0, *(x for x, _ in points)])
        self.y = Axis.around([*y_range, *(y for _, y in points)])


def write_chart(path: Path, chart: Chart) -> None:
    write_page(path, "chart.svg", chart=chart)


def precision_recall_points(curve: Curve) -> Points:
    """In percent."""
    return list(zip((100 * curve.recall).tolist(), (100 * curve.precision).tolist(), strict=True))


def _thinned(line: Points) -> Points:
    """Means of neighbouring points, where there are more than a chart can show."""
    if len(line) <= _MOST_POINTS:
        return line
    return [tuple(part.mean(axis=0).tolist()) for part in np.array_split(np.array(line), _MOST_POINTS)]
