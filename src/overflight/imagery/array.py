"""Pictures that are held whole in memory."""

import cv2
import numpy as np

from overflight.errors import InputError
from overflight.geometry import Rgb, Window
from overflight.picture import Picture, Pixels, Placement


class ArrayPicture(Picture):
    """An H×W×3 uint8 RGB array. Reading at full size returns a view of it."""

    def __init__(
        self,
        rgb: Rgb,
        name: str = "array",
        placement: Placement | None = None,
        gsd_m: tuple[float, float] | None = None,
        date: str | None = None,
    ) -> None:
        if rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
            raise InputError(
                name, f"has shape {rgb.shape}, but a picture is (height, width, 3), in RGB order"
            )
        if rgb.dtype != np.uint8:
            raise InputError(name, f"holds {rgb.dtype} values, but a picture is uint8, from 0 to 255")
        # OpenCV would copy a view such as bgr[..., ::-1] at every call.
        packed = rgb.strides[0] >= 3 * rgb.shape[1] and rgb.strides[1:] == (3, 1)
        self._pixels = Pixels(np.asarray(rgb) if packed else np.ascontiguousarray(rgb))
        self.height, self.width = rgb.shape[:2]
        self.name, self.placement, self.gsd_m, self.date = name, placement, gsd_m, date

    def read(self, window: Window | None = None, size: tuple[int, int] | None = None) -> Pixels:
        return resized(cut(self._pixels, window), size)


def cut(pixels: Pixels, window: Window | None) -> Pixels:
    if window is None:
        return pixels
    valid = None if pixels.valid is None else pixels.valid[window.slices]
    return Pixels(pixels.rgb[window.slices], None if valid is None or valid.all() else valid)


def resized(pixels: Pixels, size: tuple[int, int] | None) -> Pixels:
    """`pixels` at `size` = (width, height): averaged where that shrinks them, interpolated otherwise."""
    rgb, valid = pixels
    height, width = rgb.shape[:2]
    if size is None or size == (width, height):
        return pixels
    method = cv2.INTER_AREA if size[0] <= width and size[1] <= height else cv2.INTER_LINEAR
    if valid is not None:
        valid = cv2.resize(valid.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
    return Pixels(np.asarray(cv2.resize(rgb, size, interpolation=method)), valid)
