"""`.html`: one page with the counts, an overview of each picture, and crops of what was found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from overflight.geometry import Rgb, Window
from overflight.outputs.drawing import colour_of, drawn, overview
from overflight.outputs.rows import BOX_FIELDS, rows_of
from overflight.outputs.run import Run, Write
from overflight.outputs.tally import Count, Tally, areas_in_words, counts_in_words, shares_in_words
from overflight.picture import Picture
from overflight.reports.dates import SceneCounts, dated_counts
from overflight.reports.page import picture_url, write_page
from overflight.result import AreaCount, Result

MOST_OVERVIEWS = 30
MOST_CROPS = 72
"""For each overview."""
MOST_THUMBNAILS = 24
"""For each kind of scene."""

_OVERVIEW_PX = 1600
_CROP_PX = 128
_CROP_CONTEXT = 1.3


@dataclass
class _Sheet:
    """One picture, or a video's busiest frame."""

    count: Count
    overview_url: str
    size: tuple[int, int]
    gsd_m: float | None
    frame: int | None
    found: int
    crops: list[tuple[str, dict[str, Any]]]


@dataclass
class _Report:
    run: Run
    tally: Tally = field(default_factory=Tally)
    sheets: dict[str, _Sheet] = field(default_factory=dict)
    thumbnails: dict[str, list[tuple[str, str, float]]] = field(default_factory=dict)
    dated: list[SceneCounts] = field(default_factory=list)

    def add(self, result: Result) -> None:
        earlier = self.tally.totals.copy()
        count = self.tally.add(result)
        self._illustrate(result, count)
        if count.date and result.detections is not None:
            new = self.tally.totals - earlier
            by_label = {label: AreaCount(new[label], 1) for label in self.run.classes}
            if new or count.frames <= 1:
                self.dated.append(SceneCounts(count.date, result.picture.taken, result.counts or by_label))

    def _illustrate(self, result: Result, count: Count) -> None:
        picture, found = result.picture, len(result.detections or ())
        if result.scene and result.detections is None:
            thumbnails = self.thumbnails.setdefault(result.scene.label, [])
            if len(thumbnails) < MOST_THUMBNAILS and not any(
                name == picture.name for _, name, _ in thumbnails
            ):
                url = picture_url(overview(picture, 2 * _CROP_PX), 75)
                thumbnails.append((url, picture.name, result.scene.score))
        elif sheet := self.sheets.get(picture.name):
            if found > sheet.found:
                self.sheets[picture.name] = _sheet(result, count)
        elif len(self.sheets) < MOST_OVERVIEWS and (
            found or result.scene_map or len(self.run.inputs) <= MOST_OVERVIEWS
        ):
            self.sheets[picture.name] = _sheet(result, count)


@contextmanager
def report_writer(path: Path, run: Run) -> Iterator[Write]:
    report = _Report(run)
    yield report.add
    write_page(
        path,
        "results.html",
        run=run,
        tally=report.tally,
        sheets=report.sheets,
        thumbnails=report.thumbnails,
        by_date=dated_counts(report.dated),
        has_areas=any(count.areas for count in report.tally.counts),
        areas_in_words=areas_in_words,
        in_words=counts_in_words if run.task == "detect" else shares_in_words,
        colour=lambda label: "rgb({}, {}, {})".format(*colour_of(label, run.classes)),
    )


def _sheet(result: Result, count: Count) -> _Sheet:
    picture = result.picture
    rows = sorted(rows_of(result), key=lambda row: -row["score"]) if result.detections else []
    # Evenly through the scores, so that the doubtful ones show as well as the best.
    chosen = [rows[index] for index in np.linspace(0, len(rows) - 1, min(len(rows), MOST_CROPS)).astype(int)]
    return _Sheet(
        count,
        picture_url(drawn(overview(picture, _OVERVIEW_PX), result)),
        (picture.width, picture.height),
        max(picture.gsd_m) if picture.gsd_m else None,
        result.frame,
        len(rows),
        [(picture_url(_crop(picture, *(row[name] for name in BOX_FIELDS))), row) for row in chosen],
    )


def _crop(picture: Picture, left: float, top: float, right: float, bottom: float) -> Rgb:
    """A square around a box, moved in from the picture's edge where it would cross it."""
    side = max(1, min(round(_CROP_CONTEXT * max(right - left, bottom - top)), picture.width, picture.height))
    x = int(np.clip(round((left + right - side) / 2), 0, picture.width - side))
    y = int(np.clip(round((top + bottom - side) / 2), 0, picture.height - side))
    return picture.read(Window(x, y, x + side, y + side), (_CROP_PX, _CROP_PX)).rgb
