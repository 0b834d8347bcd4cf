"""Ways to vary a square training picture."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from overflight.geometry import Floats, Rgb
from overflight.imagery.array import resized
from overflight.picture import Pixels
from overflight.training.photometric import blurred, log_uniform, noisy, through_another_sensor, toned

_PAPER_NOISE_LEVELS = (6, 18)
_PAPER_CONTRAST_AND_BRIGHTNESS = ((1.4, 0.6), (0.8, 1.2))


class View(NamedTuple):
    rgb: Rgb
    source: Floats
    """(2, 3): where each point of the view lies in the picture. Both run from -1 to 1, edge to edge."""


Augmentation = Callable[[Rgb, int, Generator], View]
"""Gets a picture and the side of the view to make of it."""


def unchanged(rgb: Rgb, side_px: int, rng: Generator | None = None) -> View:
    return View(resized(Pixels(rgb), (side_px, side_px)).rgb, np.eye(2, 3, dtype=np.float32))


def geometric(rgb: Rgb, side_px: int, rng: Generator) -> View:
    zoom = rng.uniform(0.8, 1.25)
    return warped(rgb, side_px, zoom, rng.uniform(0, 360), rng.uniform(-0.1, 0.1, 2), rng.random() < 0.5)


def photometric(rgb: Rgb, side_px: int, rng: Generator) -> View:
    view = unchanged(rgb, side_px)
    is_blurred = rng.random() < 0.2
    return view._replace(
        rgb=blurred(view.rgb, rng.uniform(0.5, 1.2)) if is_blurred else _spoilt(view.rgb, rng)
    )


def compound(rgb: Rgb, side_px: int, rng: Generator) -> View:
    view = warped(rgb, side_px, degrees=90 * int(rng.integers(1, 4)))
    return view._replace(rgb=_spoilt(view.rgb, rng))


def as_in_paper(rgb: Rgb, side_px: int, rng: Generator) -> View:
    """One of 20 variants, drawn afresh: the original, 5 geometric, 2 photometric and 12 compound ones."""
    kinds = (unchanged, geometric, photometric, compound)
    return kinds[rng.choice(len(kinds), p=np.array([1, 5, 2, 12]) / 20)](rgb, side_px, rng)


def widely(rgb: Rgb, side_px: int, rng: Generator) -> View:
    """The same ground from another height, in another light, through another sensor."""
    zoom = log_uniform(0.92, 1.25, rng) if rng.random() < 0.72 else log_uniform(0.42, 1.5, rng)
    degrees = rng.uniform(0, 360) if rng.random() < 0.5 else 90 * int(rng.integers(4))
    view = warped(rgb, side_px, zoom, degrees, rng.uniform(-0.08, 0.08, 2), rng.random() < 0.5)
    if rng.random() < 0.2:
        return view
    return view._replace(rgb=through_another_sensor(view.rgb, rng, keep_colours=True))


AUGMENTATIONS: dict[str, Augmentation] = {
    "none": unchanged,
    "geometric": geometric,
    "photometric": photometric,
    "compound": compound,
    "paper": as_in_paper,
    "wide": widely,
}


def warped(
    rgb: Rgb,
    side_px: int,
    zoom: float = 1,
    degrees: float = 0,
    shift: Floats | tuple[float, float] = (0, 0),
    flip: bool = False,
) -> View:
    """`shift` is in picture widths. Ground past the edge is mirrored."""
    source = np.asarray(cv2.getRotationMatrix2D((0, 0), float(degrees), 1 / zoom), np.float32)
    source[:, 0] *= -1 if flip else 1
    source[:, 2] = 2 * np.asarray(shift)
    side, centre = len(rgb), (len(rgb) - 1) / 2
    in_pixels = source.copy()
    in_pixels[:, 2] = centre + source[:, 2] * side / 2 - source[:, :2].sum(axis=1) * centre
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    turned = cv2.warpAffine(rgb, in_pixels, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
    # Warping does not average, so a separate step shrinks the picture, as in inference.
    return View(unchanged(np.asarray(turned), side_px).rgb, source)


def _spoilt(rgb: Rgb, rng: Generator) -> Rgb:
    if rng.random() < 0.5:
        return noisy(rgb, rng.choice(_PAPER_NOISE_LEVELS), rng)
    contrast, brightness = rng.choice(_PAPER_CONTRAST_AND_BRIGHTNESS)
    return toned(rgb, contrast=contrast, gains=np.full(3, brightness))
