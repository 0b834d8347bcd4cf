"""Turn a sensor's values into the 8-bit ones that the networks know, the same way across a whole scene."""

import functools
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

        self._direct = sample.dtype == np.uint16
        # No sensor fills 16 bits: such a picture was already made for a screen.
        self._is_for_screen = (
            self._direct and np.median(values) > _LEVELS / 16 and values.max() > _LEVELS * 0.75
        )
        if self._is_for_screen:
            self.black, self.white = np.zeros_like(dark), np.full_like(dark, _LEVELS - 1)

    def __call__(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """(H, W, bands) values as uint8."""
        if self._is_for_screen:
            return (values >> 8).astype(np.uint8)
        bands = [self._shown(values[..., band], band) for band in range(len(self.black))]
        return np.asarray(cv2.merge(bands), np.uint8).reshape(values.shape)

    def _shown(self, values: NDArray[Any], band: int) -> NDArray[np.uint8]:
        if self._direct:
            return _table(self.black[band], self._span[band], self._gamma)[values]
        span = (_LEVELS - 1) / _HEADROOM
        with np.errstate(all="ignore"):
            levels = np.subtract(values, self.black[band], dtype=np.float32)
            levels *= span / self._span[band]
        np.fmin(np.fmax(levels, 0, out=levels), _LEVELS - 1, out=levels)
        return _table(0, span, self._gamma)[levels.astype(np.uint16)]


# Kept here and not in each `Stretch`, of which a batch may hold thousands.
@functools.lru_cache(maxsize=128)
def _table(black: float, span: float, gamma: float) -> NDArray[np.uint8]:
    """The tone of every 16-bit level."""
    tone = np.maximum((np.arange(_LEVELS) - black) / span, 0) ** gamma * _SHOULDER
    above = np.maximum(tone - _SHOULDER, 0)
    tone += (1 - _SHOULDER) * np.tanh(above / (1 - _SHOULDER)) - above
    return np.rint(tone * 255).astype(np.uint8)
