"""One number for each object that several photos of a flight show."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from overflight.detections import Detections
from overflight.geometry import Floats, centres, longer_sides
from overflight.ground.camera import Pose, offsets_m
from overflight.ground.scale import distances_m
from overflight.picture import Picture
from overflight.tracking.motion import Features, Glimpse, matched, moved
from overflight.tracking.pairing import Spots, are_alike, distances, ground_costs, pairs

ONE_FLIGHT = timedelta(hours=1)

_GLIMPSE_PX = 1024
_MOST_MATCHED = 6
_LEAST_REACH_M = 150
_REACH_HEIGHTS = 4
_REACH = 0.6
_POSE_DOUBT_M = 20
_HEIGHT_DOUBT = 0.6


@dataclass(frozen=True)
class _Photo:
    pose: Pose
    found: Detections
    spots: Spots | None
    features: Features


class PhotoTracker:
    """Near photos are laid over each other by their pixels, which a wrong height does not disturb.

    Where their pixels do not match, the objects' positions on the ground decide.
    """

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._photos: list[_Photo] = []

    def update(self, picture: Picture, pose: Pose, found: Detections) -> Detections:
        """`found` with a `track` column."""
        column = np.full(len(found), None, object)
        found = replace(found, columns={**found.columns, "track": column})
        if not len(found):
            return found
        photo = _Photo(pose, found, None if pose.missing else Spots.of(found, pose), _features(picture))
        neighbours = self._neighbours(pose)
        motions = [
            _overlay(other, photo) if rank < _MOST_MATCHED else None for rank, other in enumerate(neighbours)
        ]
        told_apart: set[tuple[int, int]] = set()
        for other, motion in sorted(zip(neighbours, motions, strict=True), key=lambda pair: pair[1] is None):
            numbers, costs = other.found.columns["track"].tolist(), _costs(photo, other, motion)
            for row, index in pairs(costs):
                number = numbers[index]
                if column[row] is None and number not in column and (row, number) not in told_apart:
                    column[row] = number
            if motion is not None:
                told_apart.update((row, numbers[index]) for row, index in np.argwhere(costs >= 1).tolist())
        column[:] = [number or next(self._numbers) for number in column]
        self._photos.append(photo)
        return found

    def _neighbours(self, pose: Pose) -> list[_Photo]:
        """The flight's photos that may show the same ground, nearest first."""
        flight = [photo for photo in self._photos if _is_one_flight(photo.pose, pose)]
        places = np.array([(photo.pose.longitude, photo.pose.latitude) for photo in flight]).reshape(-1, 2)
        apart_m = np.linalg.norm(offsets_m(places, pose), axis=1)
        reach_m = max(_LEAST_REACH_M, _REACH_HEIGHTS * (pose.height_m or 0))
        return [flight[index] for index in np.argsort(apart_m, kind="stable") if apart_m[index] <= reach_m]


def _is_one_flight(first: Pose, second: Pose) -> bool:
    if first.taken is None or second.taken is None:
        return first.taken is second.taken
    return abs(first.taken - second.taken) <= ONE_FLIGHT


def _features(picture: Picture) -> Features:
    shrink = max(1, max(picture.width, picture.height) / _GLIMPSE_PX)
    size = max(1, round(picture.width / shrink)), max(1, round(picture.height / shrink))
    return Glimpse(picture.read(size=size).rgb, (picture.width, picture.height)).features


def _overlay(known: _Photo, new: _Photo) -> Floats | None:
    """The motion from one photo to the other, unless their poses rule it out: airport stands look alike."""
    motion = matched(known.features, new.features)
    if (
        motion is None
        or known.found.placement is None
        or new.found.placement is None
        or not (known.spots and new.spots)
    ):
        return motion
    xy = known.features.xy.mean(axis=0, keepdims=True)
    claims = known.found.placement.lonlat(xy), new.found.placement.lonlat(moved(xy, motion)[0])
    flown_m = np.linalg.norm(offsets_m(np.array([new.pose.longitude, new.pose.latitude]), known.pose))
    return None if distances_m(*claims)[0] > _POSE_DOUBT_M + _HEIGHT_DOUBT * flown_m else motion


def _costs(new: _Photo, known: _Photo, motion: Floats | None) -> Floats:
    if motion is None:
        if new.spots is None or known.spots is None:
            return np.zeros((0, 0))
        return ground_costs(new.spots, known.spots, new.pose)
    xy, zooms = moved(centres(known.found.xyxy), motion)
    sides_px, known_px = longer_sides(new.found.xyxy), longer_sides(known.found.xyxy) * zooms
    costs = distances(centres(new.found.xyxy), xy) / (_REACH * np.maximum(sides_px[:, None], known_px))
    is_possible = (new.found.class_ids[:, None] == known.found.class_ids) & are_alike(sides_px, known_px)
    return np.where(is_possible, costs, np.inf)
