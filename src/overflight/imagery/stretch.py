"""Turn a sensor's values into the 8-bit ones that the networks know, the same way across a whole scene."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_LEVELS = 1 << 16
_TAILS_PERCENT = (0.1, 99.9)
# Airplanes are white and rare, so what is brighter than the upper tail is compressed, not cut off.
_SHOULDER = 0.88
_HEADROOM = 3.0
# However even the ground, black stays this far below its brightest part: else calm water turns into noise.
_DARKEST_SHARE = 0.25
_LEAST_MEDIAN = 0.3
_LEAST_GAMMA = 0.5


class Stretch:
    """A tone curve for each band, fitted to an (N, bands) sample of a scene's valid pixels."""

    def __init__(self, sample: NDArray[Any]) -> None:
        values = sample.astype(np.float64) if len(sample) else np.zeros((1, sample.shape[1]))
        dark, self.white = np.percentile(values, _TAILS_PERCENT, axis=0)
        self.black = np.minimum(dark, np.abs(self.white) * _DARKEST_SHARE)
        self._span = np.where(self.white > self.black, self.white - self.black, 1)
        # Clouds or snow set the white point and leave the ground dark, as do values linear in light.
        median = np.clip(np.median((values - self.black) / self._span), 1e-3, _LEAST_MEDIAN)
        self._gamma = max(np.log(_LEAST_MEDIAN) / np.log(median), _LEAST_GAMMA)

        levels = np.arange(_LEVELS)
        self._direct = sample.dtype == np.uint16
        if not self._direct:
            self._tables = [self._curve(levels * (_HEADROOM / (_LEVELS - 1)))] * len(self.black)
        elif np.median(values) > _LEVELS / 16 and values.max() > _LEVELS * 0.75:
            # No sensor fills 16 bits: this picture was already made for a screen.
            self.black, self.white = np.zeros_like(dark), np.full_like(dark, _LEVELS - 1)
            self._tables = [(levels >> 8).astype(np.uint8)] * len(self.black)
        else:
            self._tables = [
                self._curve(share) for share in (levels - self.black[:, None]) / self._span[:, None]
            ]

    def __call__(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """(H, W, bands) values as uint8."""
        bands = [table[self._levels(values[..., band], band)] for band, table in enumerate(self._tables)]
        return np.asarray(cv2.merge(bands)).reshape(values.shape)

    def _levels(self, values: NDArray[Any], band: int) -> NDArray[np.uint16]:
        if self._direct:
            return values
        with np.errstate(all="ignore"):
            levels = np.subtract(values, self.black[band], dtype=np.float32)
            levels *= (_LEVELS - 1) / _HEADROOM / self._span[band]
        return np.fmin(np.fmax(levels, 0, out=levels), _LEVELS - 1, out=levels).astype(np.uint16)

    def _curve(self, share: NDArray[Any]) -> NDArray[np.uint8]:
        """`share` is 0 at the black point and 1 at the white point."""
        tone = np.maximum(share, 0) ** self._gamma * _SHOULDER
        above = np.maximum(tone - _SHOULDER, 0)
        tone += (1 - _SHOULDER) * np.tanh(above / (1 - _SHOULDER)) - above
        return np.rint(tone * 255).astype(np.uint8)
