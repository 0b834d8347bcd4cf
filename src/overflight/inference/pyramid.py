"""A picture in memory at ever coarser scales, and square crops of it."""

import cv2
import numpy as np

from overflight.geometry import Floats, Rgb


class Pyramid:
    def __init__(self, rgb: Rgb) -> None:
        self._levels = [rgb]

    def level(self, halvings: int) -> Rgb:
        """The picture at exactly 1 / 2**halvings of its scale."""
        while len(self._levels) <= halvings:
            finer = self._levels[-1]
            if min(finer.shape[:2]) < 2:
                finer = np.pad(finer, ((0, 1), (0, 1), (0, 0)))
            halved = cv2.resize(finer, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._levels.append(np.asarray(halved))
        return self._levels[halvings]

    def cut(self, crop_to_picture: Floats, out: Rgb) -> None:
        """Fill each of the (N, S, S, 3) `out` through its (2, 3) affine map. Beyond the picture is black."""
        linear = crop_to_picture[:, :, :2]
        shrinks = np.hypot(linear[:, 0, 0], linear[:, 1, 0])
        halvings = np.log2(np.maximum(shrinks, 1)).astype(np.intp)
        maps = crop_to_picture / (1 << halvings)[:, None, None]
        # OpenCV counts from the centres of pixels, and we from their corners.
        maps[:, :, 2] += (maps[:, :, 0] + maps[:, :, 1] - 1) / 2
        size, flags = (out.shape[2], out.shape[1]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        self.level(int(halvings.max(initial=0)))
        for crop, matrix, level in zip(out, maps, halvings.tolist(), strict=True):
            cv2.warpAffine(self._levels[level], matrix, size, crop, flags)
