"""Cut an area into windows that overlap."""

import math
from itertools import pairwise

import cv2
import numpy as np

from overflight.geometry import Rgb, Window
from overflight.models.card import Tiling


def cores(area: Window, window_size: tuple[int, int], margin_px: int, step_px: int) -> list[Window]:
    """Windows that fill `area` without overlap. Grown by the margin, within `area`, each fits `window_size`,
    and starts a multiple of `step_px` from the area's corner."""
    xs = _cuts(area.x_min, area.x_max, window_size[0], margin_px, step_px)
    ys = _cuts(area.y_min, area.y_max, window_size[1], margin_px, step_px)
    return [Window(left, top, right, bottom) for top, bottom in pairwise(ys) for left, right in pairwise(xs)]


def _cuts(start: int, end: int, window_px: int, margin_px: int, step_px: int) -> list[int]:
    if end - start <= window_px:
        return [start, end]
    pitch = max(1, (window_px - 2 * margin_px) // step_px) * step_px
    count = math.ceil((end - start - window_px) / pitch)
    return [start, *(start + margin_px + pitch * (i + 1) for i in range(count)), end]


def padded(rgb: Rgb, tiling: Tiling) -> Rgb:
    """`rgb` as a contiguous tile of a size that the network takes, with black to its right and below."""
    height, width = rgb.shape[:2]
    # An engine prepares its kernels anew for every shape, so keep the shapes few.
    step = math.lcm(tiling.stride_px, 32)
    if tiling.fixed:
        below, right = tiling.tile_px - height, tiling.tile_px - width
    else:
        below, right = -height % step, -width % step
    if not below and not right:
        return np.ascontiguousarray(rgb)
    return np.asarray(cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_CONSTANT))
