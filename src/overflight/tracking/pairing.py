"""Which sighting is which known object."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from overflight.detections import Detections
from overflight.geometry import Floats, Ints, centres, corners
from overflight.ground.camera import Pose, offsets_m

# What a drone's satellite fix, and its height and angles, may be off by between two looks.
_FIX_ERROR_M = 4.0
_AIM_ERROR = 0.1


class Spots(NamedTuple):
    """Objects on the ground, NaN where they have no position."""

    lonlat: Floats
    spans_m: Floats
    class_ids: Ints

    @classmethod
    def of(cls, found: Detections, pose: Pose) -> "Spots":
        assert found.placement is not None
        xyxy = found.xyxy.astype(np.float64)
        outline_m = offsets_m(found.placement.lonlat(corners(xyxy).reshape(-1, 2)), pose).reshape(-1, 4, 2)
        spans_m = np.linalg.norm(outline_m[:, 2] - outline_m[:, 3], axis=1)
        return cls(found.placement.lonlat(centres(xyxy)), spans_m, found.class_ids)


def distances(first_xy: Floats, second_xy: Floats) -> Floats:
    """(N, M)."""
    return np.hypot(first_xy[:, 0, None] - second_xy[:, 0], first_xy[:, 1, None] - second_xy[:, 1])


def are_alike(first_sides: Floats, second_sides: Floats) -> Floats:
    """(N, M) True where two sizes could be one object's, whole or cut by the picture's edge."""
    return np.abs(np.log(first_sides[:, None] / second_sides)) < np.log(3)


def ground_costs(new: Spots, known: Spots, pose: Pose) -> Floats:
    """(N, M) under 1 where two spots may be one object, given how well a drone knows its own pose."""
    new_m, known_m = offsets_m(new.lonlat, pose), offsets_m(known.lonlat, pose)
    error_m = _FIX_ERROR_M + _AIM_ERROR * np.linalg.norm(new_m, axis=1, keepdims=True)
    costs = distances(new_m, known_m) / (error_m + np.maximum(new.spans_m[:, None], known.spans_m) / 3)
    return np.where(new.class_ids[:, None] == known.class_ids, costs, np.inf)


def pairs(costs: Floats) -> Iterator[tuple[int, int]]:
    """Rows and columns whose cost is under 1, cheapest first, each at most once."""
    rows, columns = np.nonzero(costs < 1)
    order = np.argsort(costs[rows, columns], kind="stable")
    taken_rows, taken_columns = set(), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in taken_rows and column not in taken_columns:
            taken_rows.add(row)
            taken_columns.add(column)
            yield row, column
