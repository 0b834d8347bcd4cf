"""Counts by date, and the chart of them."""

import datetime
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from overflight.reports.charts import Axis

MOST_LINES = 8
_MOST_DATE_TICKS = 7


@dataclass(frozen=True)
class DatedCounts:
    dates: list[str]
    series: dict[str, dict[str, int]]
    """Each area's or label's count on the dates when it was seen, largest first."""

    @property
    def lines(self) -> dict[str, list[tuple[str, int]]]:
        return {name: sorted(counts.items()) for name, counts in list(self.series.items())[:MOST_LINES]}

    @property
    def count_axis(self) -> Axis:
        return Axis.around([0, 5, *(max(counts.values()) for counts in self.series.values())])

    def share(self, date: str) -> float:
        """How far from the first date to the last, from 0 to 1."""
        first, this, last = (
            datetime.date.fromisoformat(day).toordinal() for day in (self.dates[0], date, self.dates[-1])
        )
        return (this - first) / (last - first)

    @property
    def date_ticks(self) -> list[str]:
        """Dates of scenes, far enough apart to be read."""
        ticks, last_share = [], -math.inf
        for date in self.dates:
            if self.share(date) - last_share >= 1 / (_MOST_DATE_TICKS + 2):
                ticks.append(date)
                last_share = self.share(date)
        return ticks


def dated_counts(counts: Iterable[tuple[str, Mapping[str, int]]]) -> DatedCounts:
    """Sum each (date, count by series). A series that a date does not name has a gap there, not a 0."""
    series: dict[str, Counter[str]] = defaultdict(Counter)
    dates = set()
    for date, by_series in counts:
        dates.add(date)
        for name, count in by_series.items():
            series[name][date] += count
    largest_first = sorted(series, key=lambda name: -series[name].total())
    return DatedCounts(sorted(dates), {name: dict(series[name]) for name in largest_first})
