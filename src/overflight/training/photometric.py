"""The same ground in another light, through another sensor. Each function takes and returns uint8 RGB."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from overflight.geometry import Rgb

# Past the first mean, pale objects begin to vanish in white. Past the second, their shadows do too.
_BRIGHTEST_MEAN, _OVEREXPOSED_MEAN = 205, 250


def toned(rgb: Rgb, *, contrast: float, gains: np.ndarray, saturation: float = 1) -> Rgb:
    """Saturation, contrast about the picture's mean colour, then each channel's gain, in one pass."""
    colours = saturation * np.eye(3) + (1 - saturation) / 3
    offset = (1 - contrast) * colours @ cv2.mean(rgb)[:3]
    return np.asarray(cv2.transform(rgb, gains[:, None] * np.column_stack([contrast * colours, offset])))


def blurred(rgb: Rgb, sigma_px: float) -> Rgb:
    return np.asarray(cv2.GaussianBlur(rgb, (0, 0), sigma_px))


def sharpened(rgb: Rgb, amount: float) -> Rgb:
    return np.asarray(cv2.addWeighted(rgb, 1 + amount, blurred(rgb, 1), -amount, 0))


def noisy(rgb: Rgb, sigma: float, rng: Generator) -> Rgb:
    """Uniform noise, which is drawn ten times faster than normal noise."""
    noise = np.frombuffer(rng.bytes(rgb.size), np.uint8).reshape(rgb.shape)
    gain = float(sigma) * math.sqrt(12) / 255
    return np.asarray(cv2.addWeighted(rgb, 1, noise, gain, -127.5 * gain))


def compressed(rgb: Rgb, quality: int) -> Rgb:
    return np.asarray(
        cv2.imdecode(cv2.imencode(".jpg", rgb, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], cv2.IMREAD_COLOR)
    )


def log_uniform(low: float, high: float, rng: Generator) -> float:
    """A factor that is as likely to halve as to double."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def through_another_sensor(rgb: Rgb, rng: Generator, *, keep_colours: bool = False) -> Rgb:
    """For detectors. `keep_colours` is for classes that colour alone may tell apart."""
    tone, grey, negative, focus, damage = rng.random(5)
    if tone < 0.85:
        # A negative turns pale objects on dark ground into the rarer dark ones on pale ground.
        sign = -1 if negative < 0.05 and not keep_colours else 1
        mean = cv2.mean(rgb)[1] + 1
        dimmest, brightest = 0.55, min(1.4, _BRIGHTEST_MEAN / mean)
        if tone < 0.08:
            dimmest, brightest = brightest, min(2, _OVEREXPOSED_MEAN / mean)
        rgb = toned(
            rgb,
            contrast=sign * log_uniform(0.6, 1.5, rng),
            gains=log_uniform(dimmest, brightest, rng) * np.exp(rng.normal(0, 0.05, 3)),
            saturation=0 if grey < 0.08 and not keep_colours else log_uniform(0.5, 2, rng),
        )
    if focus < 0.12:
        rgb = blurred(rgb, rng.uniform(0.4, 1.1))
    elif focus < 0.35:
        rgb = sharpened(rgb, rng.uniform(0.3, 1.5))
    if damage < 0.08:
        return noisy(rgb, rng.uniform(2, 8), rng)
    return compressed(rgb, int(rng.integers(35, 85))) if damage < 0.18 else rgb
