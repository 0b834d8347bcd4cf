"""Cut an area into windows that overlap."""

import math
from itertools import pairwise

import cv2
import numpy as np

from overflight.geometry import Rgb, Window
from overflight.models.card import Tiling

# An engine prepares its kernels anew for every shape, so tiles come in few sizes.
_SIZE_STEP_PX, _SHARED_SIZE_STEP_PX = 32, 64


def cores(area: Window, window_size: tuple[int, int], margin_px: int, step_px: int) -> list[Window]:
    """Windows that fill `area` without overlap. Grown by the margin, within `area`, each fits `window_size`,
    starts a multiple of `step_px` from the area's corner, and is about as large as the first."""
    xs = _cuts(area.x_min, area.x_max, window_size[0], margin_px, step_px)
    ys = _cuts(area.y_min, area.y_max, window_size[1], margin_px, step_px)
    return [Window(left, top, right, bottom) for top, bottom in pairwise(ys) for left, right in pairwise(xs)]


def _cuts(start: int, end: int, window_px: int, margin_px: int, step_px: int) -> list[int]:
    if end - start <= window_px:
        return [start, end]
    steps = math.ceil((end - start - 2 * margin_px) / step_px)
    count = math.ceil(steps / max(1, (window_px - 2 * margin_px) // step_px))
    pitch = math.ceil(steps / count) * step_px
    return [start, *range(start + margin_px + pitch, end - margin_px, pitch), end]


def tile_size(window: Window, tiling: Tiling, *, shared: bool) -> tuple[int, int]:
    """The width and height at which the network takes `window`. A `shared` size serves a level's many."""
    if tiling.fixed:
        return tiling.tile_px, tiling.tile_px
    step = math.lcm(tiling.stride_px, _SHARED_SIZE_STEP_PX if shared else _SIZE_STEP_PX)
    return window.width + -window.width % step, window.height + -window.height % step


def padded(rgb: Rgb, size: tuple[int, int]) -> Rgb:
    """`rgb` as a contiguous tile of that width and height, with black to its right and below."""
    right, below = size[0] - rgb.shape[1], size[1] - rgb.shape[0]
    if not below and not right:
        return np.ascontiguousarray(rgb)
    return np.asarray(cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_CONSTANT))
