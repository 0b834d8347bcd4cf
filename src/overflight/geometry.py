"""Boxes and windows. Coordinates are pixels of the upright picture, 0 at its left and top edges."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]
Rgb = NDArray[np.uint8]


class Window(NamedTuple):
    """A rectangle of whole pixels; the maxima are exclusive."""

    x_min: int
    y_min: int
    x_max: int
    y_max: int

    @property
    def width(self) -> int:
        return self.x_max - self.x_min

    @property
    def height(self) -> int:
        return self.y_max - self.y_min

    @property
    def is_empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows, then columns, to index an array with."""
        return slice(self.y_min, self.y_max), slice(self.x_min, self.x_max)

    def grown(self, margin_px: int) -> "Window":
        return Window(
            self.x_min - margin_px, self.y_min - margin_px, self.x_max + margin_px, self.y_max + margin_px
        )

    def snapped(self, step_px: int) -> "Window":
        """Grown to the left and upwards, to start on a grid."""
        return Window(self.x_min - self.x_min % step_px, self.y_min - self.y_min % step_px, *self[2:])

    def within(self, other: "Window") -> "Window":
        """The part that lies in `other`, which may be empty."""
        return Window(
            max(self.x_min, other.x_min),
            max(self.y_min, other.y_min),
            min(self.x_max, other.x_max),
            min(self.y_max, other.y_max),
        )

    def holds(self, xy: Floats) -> Mask:
        """Which of the (N, 2) points lie inside."""
        x, y = xy[:, 0], xy[:, 1]
        return (x >= self.x_min) & (x < self.x_max) & (y >= self.y_min) & (y < self.y_max)


def centres(xyxy: Floats) -> Floats:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def sizes(xyxy: Floats) -> Floats:
    """(N, 2) widths and heights."""
    return xyxy[:, 2:] - xyxy[:, :2]


def longer_sides(xyxy: Floats) -> Floats:
    return np.maximum(xyxy[:, 2] - xyxy[:, 0], xyxy[:, 3] - xyxy[:, 1])


def areas(xyxy: Floats) -> Floats:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def corners(xyxy: Floats) -> Floats:
    """(N, 4, 2): top left, top right, bottom right, bottom left."""
    return xyxy[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def intersections(first: Floats, second: Floats) -> Floats:
    """(N, M) areas that each box of `first` shares with each of `second`."""
    widths = np.minimum(first[:, 2, None], second[:, 2]) - np.maximum(first[:, 0, None], second[:, 0])
    heights = np.minimum(first[:, 3, None], second[:, 3]) - np.maximum(first[:, 1, None], second[:, 1])
    return np.maximum(widths, 0) * np.maximum(heights, 0)


def ious(first: Floats, second: Floats) -> Floats:
    """(N, M) intersection over union."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)
