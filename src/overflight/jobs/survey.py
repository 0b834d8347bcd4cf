"""A batch of scenes as one survey: only inside named areas, each object once, counted by scene and area."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from overflight.errors import InputError, UsageError
from overflight.geometry import Mask, Window
from overflight.imagery.sources import is_video
from overflight.outputs.counts import CountsTable
from overflight.picture import Picture
from overflight.result import AreaCount, Result
from overflight.text import counted

if TYPE_CHECKING:
    from overflight.ground.areas import Overlap

_MASK_SIDE_PX = 1024


class Survey:
    def __init__(
        self, within: Path | None, counts: Path | None, inputs: Sequence[str], note: Callable[[str], None]
    ) -> None:
        if (within or counts) and (video := next(filter(is_video, inputs), None)):
            raise UsageError(f"{video}: --within and --counts are for pictures and rasters, not for video")
        if counts and counts.suffix.lower() != ".csv":
            raise UsageError(f"{counts}: --counts writes a file that ends in .csv")
        self._counts, self._note, self._is_batch = counts, note, len(inputs) > 1
        self._table = CountsTable(inputs)
        self._dates: dict[str, str | None] = {}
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
        """The outcomes without repeats and without what lies outside the areas.

        A dated raster waits, closed, for the others: a later one may show an airplane whole that it cuts.
        """
        waiting: list[Result] = []
        undated: list[Result] = []
        for outcome in outcomes:
            if isinstance(outcome, InputError):
                yield self._failed(outcome)
            elif outcome.detections is None or outcome.frame is not None:
                yield outcome
            else:
                is_part = self._is_batch and _is_map(outcome.picture)
                if is_part and not outcome.picture.date:
                    undated.append(outcome)
                if waiting or (is_part and outcome.picture.date):
                    waiting.append(outcome)
                else:
                    yield self._finished(outcome, np.ones(len(outcome.detections), bool))
        kept = _first_sightings([one for one in waiting if one.picture.date and _is_map(one.picture)])
        for result in waiting:
            with result.picture:
                yield self._finished(result, kept.get(result, np.ones(len(result.detections or ()), bool)))
        # A wrong date, such as that of an export, would else take airplanes out of the counts unseen.
        if dates := sorted({str(result.picture.date) for result, mask in kept.items() if not mask.all()}):
            self._note(
                f"Scenes of one date ({', '.join(dates)}) are taken as one acquisition,"
                f" which leaves out {counted(_repeats(kept), 'second sighting')}."
            )
        if repeats := _repeats(_first_sightings(undated)):
            self._note(
                f"Scenes with no date overlap, and repeat {repeats:,} of each other's detections."
                " If they are parts of one acquisition, give --date to have each once;"
                " if not, put each one's date in its name."
            )

    def write_counts(self, classes: Sequence[str]) -> Path | None:
        """The file, if one was asked for and written."""
        return self._counts if self._counts and self._table.write(self._counts, classes) else None

    def _finished(self, result: Result, is_first: Mask) -> Result | InputError:
        picture, found = result.picture, result.detections
        assert found is not None
        if self._areas is None and self._counts is None:
            return result if is_first.all() else replace(result, detections=found[is_first])
        try:
            seen = self._seen(picture)
        except InputError as error:
            return self._failed(error)
        inside = self._areas.holding(found.lonlat) if self._areas else np.ones((1, len(found)), bool)

        counts: dict[str, AreaCount | None] = dict.fromkeys(self._area_names)
        for name, members in zip(self._area_names, inside, strict=True):
            share, probes_seen = seen.get(name, (0.0, None))
            if share or members.any():
                by_class = np.bincount(found.class_ids[members & is_first], minlength=len(found.classes))
                by_label = dict(zip(found.classes, by_class.tolist(), strict=True))
                elsewhere = int((members & ~is_first).sum())
                self._table.add(picture.name, picture.date, name, share, by_label, elsewhere)
                counts[name] = AreaCount(int(by_class.sum()), share, probes_seen)
            else:
                self._table.add_uncovered(picture.name, picture.date, name)
        if self._areas is None:
            return replace(result, detections=found[is_first])
        names = np.array(self._area_names)
        areas = np.array(["; ".join(names[holders]) for holders in inside.T], np.str_)
        found = replace(found, columns={**found.columns, "area": areas})[is_first & inside.any(axis=0)]
        return replace(result, detections=found, counts=counts)

    def _seen(self, picture: Picture) -> dict[str, tuple[float, Mask | None]]:
        if self._areas is None:
            valid = _coarse_valid(picture, picture.bounds)
            return {"": (1.0 if valid is None else float(valid.mean()), None)}
        overlaps = self._areas.overlaps(picture).items()
        return {name: _seen_of(picture, overlap) for name, overlap in overlaps}

    def _failed(self, error: InputError) -> InputError:
        for name in self._area_names:
            self._table.add_failed(error.source, self._dates.get(error.source), name, error.cause)
        return error


def _is_map(picture: Picture) -> bool:
    if not (picture.placement and picture.gsd_m):
        return False
    from overflight.ground.maps import MapPlacement

    return isinstance(picture.placement, MapPlacement)


def _first_sightings(results: Sequence[Result]) -> dict[Result, Mask]:
    if len(results) < 2:
        return {}
    from overflight.tracking.acquisitions import first_sightings

    parts = [(result.picture, result.detections) for result in results if result.detections is not None]
    return dict(zip(results, first_sightings(parts), strict=True))


def _repeats(kept: dict[Result, Mask]) -> int:
    return sum(int((~mask).sum()) for mask in kept.values())


def _coarse_valid(picture: Picture, window: Window) -> Mask | None:
    step = math.ceil(max(window.width, window.height) / _MASK_SIDE_PX)
    return picture.read(window, (math.ceil(window.width / step), math.ceil(window.height / step))).valid


def _seen_of(picture: Picture, overlap: "Overlap") -> tuple[float, Mask]:
    """The share of an area that has valid pixels, and which of its probes do."""
    import shapely

    window = overlap.window
    valid = _coarse_valid(picture, window)
    probes_seen = window.holds(overlap.probes_px)
    if valid is None:
        return overlap.share, probes_seen
    zoom = np.divide(valid.shape[::-1], (window.width, window.height))
    columns, rows = ((overlap.probes_px[probes_seen] - window[:2]) * zoom).astype(np.intp).T
    probes_seen[probes_seen] = valid[rows, columns]
    x = window.x_min + (np.arange(valid.shape[1]) + 0.5) * window.width / valid.shape[1]
    y = window.y_min + (np.arange(valid.shape[0]) + 0.5) * window.height / valid.shape[0]
    inside = shapely.intersects_xy(overlap.outline_px, x, y[:, None])
    return overlap.share * float(valid[inside].mean() if inside.any() else valid.mean()), probes_seen
