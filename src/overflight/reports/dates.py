"""Counts by date, and the chart of them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from overflight.picture import ONE_PASS
from overflight.reports.charts import Axis
from overflight.result import AreaCount

MOST_LINES = 8
_MOST_DATE_TICKS = 7


class SceneCounts(NamedTuple):
    date: str
    taken: datetime | None
    series: Mapping[str, AreaCount | None]
    """By area or by label; None where the scene does not show it."""


@dataclass(frozen=True)
class DatedCounts:
    dates: list[str]
    """With the time of day, where one day has several passes."""
    series: dict[str, dict[str, AreaCount]]
    """Each area's or label's count on the dates when it was seen, largest first."""

    @property
    def lines(self) -> dict[str, list[tuple[str, AreaCount]]]:
        seen = [(name, sorted(counts.items())) for name, counts in self.series.items() if counts]
        return dict(seen[:MOST_LINES])

    @property
    def count_axis(self) -> Axis:
        return Axis.around([0, 5, *(count.found for line in self.lines.values() for _, count in line)])

    def share(self, date: str) -> float:
        """How far from the first date to the last, from 0 to 1."""
        first, this, last = map(datetime.fromisoformat, (self.dates[0], date, self.dates[-1]))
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


def dated_counts(scenes: Iterable[SceneCounts]) -> DatedCounts:
    """Sum the scenes of each pass. A series that a pass does not show has a gap there, not a 0."""
    series: dict[str, dict[str, AreaCount]] = defaultdict(dict)
    dates = set()
    for date, scene in _passes(scenes):
        dates.add(date)
        for name, count in scene.series.items():
            by_date = series[name]
            if count:
                by_date[date] = by_date[date].joined(count) if date in by_date else count
    largest_first = sorted(series, key=lambda name: -sum(count.found for count in series[name].values()))
    return DatedCounts(sorted(dates), {name: series[name] for name in largest_first})


def _passes(scenes: Iterable[SceneCounts]) -> Iterator[tuple[str, SceneCounts]]:
    """Each scene with the name of its pass. One with no time of day joins its day's first."""
    by_date = defaultdict(list)
    for scene in scenes:
        by_date[scene.date].append(scene)
    for date, of_day in by_date.items():
        starts: list[datetime] = []
        for taken in sorted(scene.taken for scene in of_day if scene.taken):
            if not starts or taken - starts[-1] > ONE_PASS:
                starts.append(taken)
        for scene in of_day:
            if len(starts) < 2:
                yield date, scene
            else:
                start = max(start for start in starts if start <= (scene.taken or starts[0]))
                yield f"{date} {start:%H:%M}", scene
