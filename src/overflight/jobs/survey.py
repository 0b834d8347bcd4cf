"""A batch of scenes as one survey: only inside named areas, each object once, counted by scene and area."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from overflight.errors import InputError, UsageError
from overflight.files import written_whole
from overflight.geometry import Mask, Window
from overflight.imagery.sources import is_video
from overflight.outputs.spreadsheet import opened_sheet
from overflight.picture import Picture
from overflight.result import Result
from overflight.text import printable

if TYPE_CHECKING:
    from overflight.ground.areas import Overlap

COUNT_FIELDS = ("image", "date", "area", "count", "valid_share", "counted_elsewhere", "note")
_MASK_SIDE_PX = 1024

_Row = dict[str, Any]


class Survey:
    def __init__(
        self, within: Path | None, counts: Path | None, inputs: Sequence[str], classes: Sequence[str]
    ) -> None:
        if (within or counts) and (video := next(filter(is_video, inputs), None)):
            raise UsageError(f"{video}: --within and --counts are for pictures and rasters, not for video")
        if counts and counts.suffix.lower() != ".csv":
            raise UsageError(f"{counts}: --counts writes a file that ends in .csv")
        self._counts, self._classes = counts, classes
        self._order = {name: number for number, name in enumerate(inputs)}
        self._dates: dict[str, str | None] = {}
        self._rows: list[tuple[str, list[_Row]]] = []
        self._areas = None
        if within:
            from overflight.ground.areas import Areas

            self._areas = Areas(within)
        self._area_names: Sequence[str] = self._areas.names if self._areas else [""]

    def windows(self, picture: Picture) -> list[Window] | None:
        """Where to search a picture; None for all over."""
        self._dates[picture.name] = picture.date
        if self._areas is None:
            return None
        return [overlap.window for overlap in self._areas.overlaps(picture).values()]

    def counted(self, outcomes: Iterable[Result | InputError]) -> Iterator[Result | InputError]:
        """The outcomes without repeats and without what lies outside the areas. The counts are written last.

        A dated raster waits, closed, for the others: a later one may show an airplane whole that it cuts.
        """
        waiting: list[Result] = []
        for outcome in outcomes:
            if isinstance(outcome, InputError):
                yield self._failed(outcome)
            elif outcome.detections is None or outcome.frame is not None:
                yield outcome
            elif waiting or (len(self._order) > 1 and _may_be_part(outcome.picture)):
                waiting.append(outcome)
            else:
                yield self._finished(outcome, np.ones(len(outcome.detections), bool))
        for result, is_first in zip(waiting, _first_sightings(waiting), strict=True):
            with result.picture:
                yield self._finished(result, is_first)
        if self._counts:
            self._write(self._counts)

    def _finished(self, result: Result, is_first: Mask) -> Result | InputError:
        picture, found = result.picture, result.detections
        assert found is not None
        if self._areas is None and self._counts is None:
            return result if is_first.all() else replace(result, detections=found[is_first])
        try:
            shares = self._valid_shares(picture)
        except InputError as error:
            return self._failed(error)
        inside = self._areas.holding(found.lonlat) if self._areas else np.ones((1, len(found)), bool)

        rows = []
        for name, members in zip(self._area_names, inside, strict=True):
            row = {"date": picture.date, "area": name, "valid_share": round(shares.get(name, 0.0), 4)}
            if shares.get(name) or members.any():
                counts = np.bincount(found.class_ids[members & is_first], minlength=len(self._classes))
                row |= {"count": int(counts.sum()), "counted_elsewhere": int((members & ~is_first).sum())}
                if len(self._classes) > 1:
                    row |= {
                        f"count_{label}": n for label, n in zip(self._classes, counts.tolist(), strict=True)
                    }
            else:
                row["note"] = "not covered"
            rows.append(row)
        self._rows.append((picture.name, rows))
        if self._areas is None:
            return replace(result, detections=found[is_first])
        names = np.array(self._area_names)
        areas = np.array(["; ".join(names[holders]) for holders in inside.T], np.str_)
        found = replace(found, columns={**found.columns, "area": areas})[is_first & inside.any(axis=0)]
        return replace(result, detections=found, counts={row["area"]: row.get("count") for row in rows})

    def _valid_shares(self, picture: Picture) -> dict[str, float]:
        if self._areas is None:
            valid = _coarse_valid(picture, picture.bounds)
            return {"": 1.0 if valid is None else float(valid.mean())}
        overlaps = self._areas.overlaps(picture).items()
        return {name: overlap.share * _valid_share(picture, overlap) for name, overlap in overlaps}

    def _failed(self, error: InputError) -> InputError:
        date = self._dates.get(error.source)
        rows = [{"date": date, "area": name, "note": error.cause} for name in self._area_names]
        self._rows.append((error.source, rows))
        return error

    def _write(self, path: Path) -> None:
        if path.exists() and not any("valid_share" in row for _, rows in self._rows for row in rows):
            return
        fields = [*COUNT_FIELDS, *(f"count_{label}" for label in self._classes if len(self._classes) > 1)]
        with written_whole(path) as draft, opened_sheet(draft, fields) as sheet:
            for image, rows in sorted(self._rows, key=lambda entry: self._order.get(entry[0], math.inf)):
                columns = {field: [row.get(field) for row in rows] for field in fields}
                columns["note"] = [note and printable(note) for note in columns["note"]]
                sheet.add(columns | {"image": [printable(image)] * len(rows)})


def _may_be_part(picture: Picture) -> bool:
    """Whether it is a dated map raster. Without a date, overlapping ones may as well be years apart."""
    if not (picture.date and picture.placement and picture.gsd_m):
        return False
    from overflight.ground.maps import MapPlacement

    return isinstance(picture.placement, MapPlacement)


def _first_sightings(results: Sequence[Result]) -> list[Mask]:
    if not results:
        return []
    from overflight.tracking.acquisitions import first_sightings

    found = {result: result.detections for result in results if result.detections is not None}
    parts = [result for result in found if _may_be_part(result.picture)]
    masks = dict(zip(parts, first_sightings([(part.picture, found[part]) for part in parts]), strict=True))
    return [masks.get(result, np.ones(len(found[result]), bool)) for result in results]


def _coarse_valid(picture: Picture, window: Window) -> Mask | None:
    step = math.ceil(max(window.width, window.height) / _MASK_SIDE_PX)
    return picture.read(window, (math.ceil(window.width / step), math.ceil(window.height / step))).valid


def _valid_share(picture: Picture, overlap: "Overlap") -> float:
    import shapely

    window = overlap.window
    valid = _coarse_valid(picture, window)
    if valid is None:
        return 1.0
    x = window.x_min + (np.arange(valid.shape[1]) + 0.5) * window.width / valid.shape[1]
    y = window.y_min + (np.arange(valid.shape[0]) + 0.5) * window.height / valid.shape[0]
    inside = shapely.intersects_xy(overlap.outline_px, x, y[:, None])
    return float(valid[inside].mean() if inside.any() else valid.mean())
