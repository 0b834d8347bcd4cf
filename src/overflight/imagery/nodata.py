"""Tell the ground that a raster does not cover from pixels that merely have its nodata value."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.geometry import Mask

_PROBE_STEP_PX = 8
# A deep shadow can be pure black, and a whole airplane pure white.
_LARGEST_SHADOW_PX = 32**2
_LARGEST_GLARE_PX = 256**2


def valid_by_value(values: NDArray[Any], nodata: float | None, shrink: float = 1) -> Mask | None:
    """False where all bands of the (H, W, bands) `values` hold `nodata`, or one is NaN; None for nowhere."""
    step = _PROBE_STEP_PX
    probes = (values[::step, ::step], values[-1:], values[:, -1:])
    if not any(_empty(probe, nodata).any() for probe in probes):
        return None
    empty = _empty(values, nodata)
    if values.dtype.kind == "u" and not empty.all():
        largest_px = _LARGEST_SHADOW_PX if nodata == 0 else _LARGEST_GLARE_PX
        _clear_specks(empty, largest_px / shrink**2)
    return ~empty if empty.any() else None


def _empty(values: NDArray[Any], nodata: float | None) -> Mask:
    bands = np.moveaxis(values, 2, 0)
    empty = np.full(values.shape[:2], nodata is not None)
    for band in bands if nodata is not None else ():
        empty &= band == nodata
    for band in bands if values.dtype.kind == "f" else ():
        empty |= ~np.isfinite(band)
    return empty


def _clear_specks(empty: Mask, largest_px: float) -> None:
    """Patches that reach the border may go on beyond it, so they stay."""
    height, width = empty.shape
    outlines, nesting = cv2.findContours(empty.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, (*_, parent) in zip(outlines, nesting[0], strict=True):
        x, y, wide, high = cv2.boundingRect(outline)
        is_inside = x > 0 and y > 0 and x + wide < width and y + high < height
        if parent < 0 and is_inside and cv2.contourArea(outline) <= largest_px:
            cv2.drawContours(empty.view(np.uint8), [outline], 0, 0, cv2.FILLED)
