"""Ways to vary a square training picture. Each takes uint8 RGB and returns it at `side_px`."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from overflight.geometry import Rgb
from overflight.imagery.array import resized
from overflight.picture import Pixels

_PAPER_NOISE_LEVELS = (6, 18)
_PAPER_CONTRAST_AND_BRIGHTNESS = ((1.4, 0.6), (0.8, 1.2))


def unchanged(rgb: Rgb, side_px: int) -> Rgb:
    return resized(Pixels(rgb), (side_px, side_px)).rgb


def as_in_paper(rgb: Rgb, side_px: int, rng: Generator) -> Rgb:
    """One of 20 variants, drawn afresh: the original, 5 geometric, 2 photometric and 12 compound ones."""
    variant = rng.integers(20)
    if 1 <= variant <= 5:
        zoom = rng.uniform(0.8, 1.25)
        return warped(rgb, side_px, rng, zoom=zoom, degrees=rng.uniform(0, 360), shift=0.1)
    rgb = unchanged(rgb, side_px)
    if variant == 0:
        return rgb
    if variant == 6:
        return blurred(rgb, rng.uniform(0.5, 1.2))
    if variant >= 8:
        rgb = np.ascontiguousarray(np.rot90(rgb, int(rng.integers(1, 4))))
    if variant < 14:
        return noisy(rgb, rng.choice(_PAPER_NOISE_LEVELS), rng)
    contrast, brightness = rng.choice(_PAPER_CONTRAST_AND_BRIGHTNESS)
    return toned(rgb, contrast=contrast, gains=np.full(3, brightness))


def widely(rgb: Rgb, side_px: int, rng: Generator) -> Rgb:
    """The same ground from another height, in another light, through another sensor."""
    zoom = log_uniform(0.85, 1.3, rng) if rng.random() < 0.65 else log_uniform(0.38, 1.6, rng)
    degrees = rng.uniform(0, 360) if rng.random() < 0.5 else 90 * rng.integers(4)
    return as_another_sensor(warped(rgb, side_px, rng, zoom=zoom, degrees=degrees, shift=0.12), rng)


def as_another_sensor(rgb: Rgb, rng: Generator) -> Rgb:
    if rng.random() < 0.8:
        rgb = toned(
            rgb,
            contrast=log_uniform(0.6, 1.6, rng),
            gains=log_uniform(0.62, 1.4, rng) * np.exp(rng.normal(0, 0.06, 3)),
            saturation=0 if rng.random() < 0.05 else log_uniform(0.6, 2.2, rng),
        )
    if rng.random() < 0.15:
        rgb = blurred(rgb, rng.uniform(0.4, 1.0))
    elif rng.random() < 0.3:
        sharpening = rng.uniform(0.3, 1.2)
        rgb = np.asarray(cv2.addWeighted(rgb, 1 + sharpening, blurred(rgb, 1), -sharpening, 0))
    return noisy(rgb, rng.uniform(1, 6), rng) if rng.random() < 0.1 else rgb


def warped(rgb: Rgb, side_px: int, rng: Generator, *, zoom: float, degrees: float, shift: float) -> Rgb:
    """Flipped half the time, turned, scaled and shifted; ground past the edge is mirrored."""
    # Warping does not average, so a separate step shrinks the picture, as in inference.
    side = len(rgb)
    centre = (side - 1) / 2
    matrix = cv2.getRotationMatrix2D((centre, centre), float(degrees), zoom)
    matrix[:, 2] += rng.uniform(-shift, shift, 2) * side
    turned = cv2.warpAffine(rgb, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)
    small = unchanged(np.asarray(turned), side_px)
    return np.asarray(cv2.flip(small, 1)) if rng.random() < 0.5 else small


def toned(rgb: Rgb, *, contrast: float, gains: np.ndarray, saturation: float = 1) -> Rgb:
    """Saturation, contrast about the picture's mean colour, then each channel's gain, in one pass."""
    colours = saturation * np.eye(3) + (1 - saturation) / 3
    offset = (1 - contrast) * colours @ cv2.mean(rgb)[:3]
    return np.asarray(cv2.transform(rgb, gains[:, None] * np.column_stack([contrast * colours, offset])))


def blurred(rgb: Rgb, sigma_px: float) -> Rgb:
    return np.asarray(cv2.GaussianBlur(rgb, (0, 0), sigma_px))


def noisy(rgb: Rgb, sigma: float, rng: Generator) -> Rgb:
    return (rgb + float(sigma) * rng.standard_normal(rgb.shape, np.float32)).clip(0, 255).astype(np.uint8)


def log_uniform(low: float, high: float, rng: Generator) -> float:
    """A factor that is as likely to halve as to double."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))
