"""One number for each object in a video, while the camera moves."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overflight.detections import Detections
from overflight.geometry import Floats, Ints, Mask, Window, centres, longer_sides
from overflight.ground.camera import CameraPlacement
from overflight.tracking.motion import moved
from overflight.tracking.pairing import Spots, are_alike, distances, ground_costs, pairs

MEMORY_S = 30.0
"""How long an object that is out of sight keeps its number."""
CONFIRMING_SIGHTINGS = 4
LATE_FRAMES = 2 * CONFIRMING_SIGHTINGS
"""How many frames back a new number is written."""

_DOUBT_S = 2.0
_COAST_S = 2.0
_SLOW_FRAME_S = 0.1
_SPEED_SMOOTHING_S = 0.2
_REACH = 0.6
_DRIFT = 0.03
_EDGE_PX = 2

_TRACK = np.dtype(
    [
        ("xy", np.float64, 2),
        ("side_px", np.float64),
        ("px_a_s", np.float64, 2),  # over the ground
        ("carried_px", np.float64),  # by the camera's motion alone, since it was last seen
        ("seen_s", np.float64),
        ("class_id", np.intp),
        ("evidence", np.float64),
        ("is_whole", bool),
        ("number", np.intp),  # 0 until it is confirmed
        ("waiting", object),  # until then, the cells of earlier `track` columns that will take its number
    ]
)


class Tracker:
    """Objects are expected where the camera's motion has carried them, or where their own speed has.

    An object gets its number once it has been seen a few times more than missed, so a flicker gets none.
    The number is then also written into the `track` column of its earlier sightings.
    """

    def __init__(self, numbers: Iterator[int], step_s: float = 0.0) -> None:
        """`step_s` is the usual time between two calls of `update`."""
        self._numbers = numbers
        self._step_s = step_s
        self._time_s, self._last_step_s = -step_s, step_s
        self._tracks = np.zeros(0, _TRACK)
        self._spots: dict[int, tuple[Floats, float, int]] = {}

    def follow(self, motion: Floats | None) -> None:
        """Take the camera's motion since the last call; None for a cut."""
        if motion is None:
            self._tracks = self._tracks[self._tracks["seen_s"] == self._time_s]
            return
        tracks = self._tracks
        xy, zooms = moved(tracks["xy"], motion)
        tracks["carried_px"] += np.linalg.norm(xy - tracks["xy"], axis=1)
        tracks["px_a_s"] = moved(tracks["xy"] + tracks["px_a_s"], motion)[0] - xy
        tracks["xy"] = xy
        tracks["side_px"] *= zooms
        self._tracks = tracks[np.isfinite(zooms)]

    def update(self, found: Detections, bounds: Window, time_s: float) -> Detections:
        """`found` with a `track` column, which holds None for an object that is not yet confirmed."""
        # A frame that stands for more time counts for more, so that `--every 1` needs one sighting.
        # The first frame after a lost link does not.
        step_s = time_s - self._time_s
        weight = max(1.0, min(step_s, self._last_step_s) / _SLOW_FRAME_S)
        self._forget(time_s)
        self._time_s, self._last_step_s = time_s, step_s
        owners = self._owners(found)
        is_whole = ((found.xyxy - np.array(bounds)) * (1, 1, -1, -1) > _EDGE_PX).all(axis=1)
        self._observe(owners, found, is_whole)

        tracks = self._tracks
        is_missed = (tracks["seen_s"] < time_s) & bounds.holds(tracks["xy"])
        tracks["evidence"][is_missed] = np.maximum(
            tracks["evidence"][is_missed] - weight, -CONFIRMING_SIGHTINGS
        )
        tracks["evidence"][owners] += weight * np.where(is_whole, 1, 0.5)
        column = np.array([number or None for number in tracks["number"][owners].tolist()], object)
        for row in np.flatnonzero(tracks["number"][owners] == 0):
            tracks["waiting"][owners[row]].append((column, row))
        self._confirm(owners, found)
        return replace(found, columns={**found.columns, "track": column})

    def finish(self) -> None:
        """At a video's end, confirm what there was no time to doubt."""
        tracks = self._tracks
        sightings = np.array([len(waiting) for waiting in tracks["waiting"]])
        is_likely = (sightings > 1) | (self._time_s == 0)
        for index in np.flatnonzero(
            is_likely & (tracks["seen_s"] == self._time_s) & (tracks["evidence"] > 0)
        ):
            if not tracks["number"][index]:
                self._number(int(index), next(self._numbers))

    def _forget(self, time_s: float) -> None:
        patience_s = np.maximum(np.where(self._tracks["number"] > 0, MEMORY_S, _DOUBT_S), 3 * self._step_s)
        is_recent = self._tracks["seen_s"] == self._time_s
        self._tracks = self._tracks[is_recent | (time_s - self._tracks["seen_s"] <= patience_s)]

    def _owners(self, found: Detections) -> Ints:
        """The index of each detection's track, which is made if there is none."""
        tracks, xy, sides_px = self._tracks, centres(found.xyxy), longer_sides(found.xyxy)
        unseen_s = self._time_s - tracks["seen_s"]
        coasted_xy = tracks["xy"] + tracks["px_a_s"] * np.minimum(unseen_s, _COAST_S)[:, None]
        larger_px = np.maximum(sides_px[:, None], tracks["side_px"])
        reach_px = _REACH * larger_px + np.minimum(_DRIFT * tracks["carried_px"], larger_px)
        costs = np.fmin(distances(xy, tracks["xy"]), distances(xy, coasted_xy)) / reach_px
        # Among those in reach, a track that is confirmed and was just seen comes first.
        handicap = np.where(tracks["number"] > 0, 0, 0.2) + 0.2 * np.minimum(unseen_s / _COAST_S, 1)
        is_possible = (found.class_ids[:, None] == tracks["class_id"]) & are_alike(
            sides_px, tracks["side_px"]
        )
        owners = np.full(len(found), -1)
        for row, index in pairs(np.where(is_possible & (costs < 1), 0.6 * costs + handicap, np.inf)):
            owners[row] = index

        is_new = owners < 0
        if is_new.any():
            new = np.zeros(int(is_new.sum()), _TRACK)
            new["xy"], new["class_id"], new["seen_s"] = xy[is_new], found.class_ids[is_new], self._time_s
            for track in new:
                track["waiting"] = deque(maxlen=LATE_FRAMES)
            owners[is_new] = len(tracks) + np.arange(len(new))
            self._tracks = np.concatenate([tracks, new])
        return owners

    def _observe(self, owners: Ints, found: Detections, is_whole: Mask) -> None:
        seen, xy = self._tracks[owners], centres(found.xyxy)
        unseen_s = (self._time_s - seen["seen_s"])[:, None]
        px_a_s = (xy - seen["xy"] + _SPEED_SMOOTHING_S * seen["px_a_s"]) / (unseen_s + _SPEED_SMOOTHING_S)
        # A box that the frame's edge cuts says little of where its object's centre is.
        is_measured = is_whole & seen["is_whole"]
        seen["px_a_s"][is_measured] = px_a_s[is_measured]
        is_better = is_whole | ~seen["is_whole"]
        is_better |= np.linalg.norm(xy - seen["xy"], axis=1) > seen["side_px"] / 3
        seen["xy"][is_better] = xy[is_better]
        seen["side_px"] = np.where(
            is_whole, longer_sides(found.xyxy), np.maximum(seen["side_px"], longer_sides(found.xyxy))
        )
        seen["carried_px"][is_better] = 0
        seen["is_whole"] |= is_whole
        seen["seen_s"] = self._time_s
        self._tracks[owners] = seen

    def _confirm(self, owners: Ints, found: Detections) -> None:
        seen = self._tracks[owners]
        rows = np.flatnonzero((seen["number"] == 0) & (seen["evidence"] >= CONFIRMING_SIGHTINGS))
        placement = found.placement
        if not isinstance(placement, CameraPlacement) or placement.pose.missing:
            for row in rows:
                self._number(owners[row], next(self._numbers))
            return
        spots = Spots.of(found, placement.pose)
        earlier = (
            self._met_before(Spots._make(values[rows] for values in spots), placement) if len(rows) else {}
        )
        for index, row in enumerate(rows):
            self._number(owners[row], earlier.get(index) or next(self._numbers))
        for number, *spot in zip(self._tracks["number"][owners].tolist(), *spots, strict=True):
            if number and np.isfinite(spot[1]):
                self._spots[number] = (spot[0], spot[1], spot[2])

    def _met_before(self, spots: Spots, placement: CameraPlacement) -> dict[int, int]:
        """The numbers of forgotten objects that stood where these stand: the drone has come back."""
        in_sight = set(self._tracks["number"][self._time_s - self._tracks["seen_s"] <= _DOUBT_S].tolist())
        numbers = [number for number in self._spots if number not in in_sight]
        if not numbers:
            return {}
        columns: Iterator[NDArray[Any]] = map(
            np.array, zip(*map(self._spots.__getitem__, numbers), strict=True)
        )
        costs = ground_costs(spots, Spots(*columns), placement.pose)
        return {row: numbers[column] for row, column in pairs(costs)}

    def _number(self, index: int, number: int) -> None:
        tracks = self._tracks
        # An earlier track of the same object has drifted off it.
        tracks["xy"][tracks["number"] == number] = np.nan
        tracks["number"][index] = number
        for column, row in tracks["waiting"][index]:
            column[row] = number
        tracks["waiting"][index].clear()
