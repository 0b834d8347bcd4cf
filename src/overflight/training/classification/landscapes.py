"""Drawn farmland, rivers and coasts, as they look from higher up than UC Merced's pictures were taken.

Zooming out of a close picture of crop rows never shows a pattern of fields, nor out of a bank a meander.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from overflight.geometry import Floats
from overflight.training.classification.textures import (
    ROCK,
    SAND,
    SCRUB,
    WATER,
    WHITE,
    blend,
    colour,
    fractal,
    grain,
)
from overflight.training.classification.wilderness import desert, mountains, sea
from overflight.training.photometric import log_uniform

_CROPS = (*SCRUB, (70, 110, 60), (100, 130, 75), (50, 90, 70), (60, 85, 50))
_SOILS = (*ROCK, (200, 180, 150), (160, 150, 105))
_RIVER_WATER = (*WATER[:3], (50, 70, 65), (70, 95, 85), (135, 125, 95), (85, 105, 120), (25, 35, 35))


def farmland(side: int, rng: Generator) -> Floats:
    span = side * 3 // 2  # Wide enough to turn.
    land = np.empty((span, span, 3), np.float32)
    palette = [colour(_CROPS if rng.random() < 0.6 else _SOILS, rng) for _ in range(rng.integers(2, 7))]
    track, tracked_share, pivots = colour(_SOILS + SCRUB, rng), rng.random(), rng.random() < 0.15
    count = round(log_uniform(5, 120, rng))
    for plot in _plots(land, count, rng):
        plot[:] = palette[rng.integers(len(palette))] * rng.uniform(0.88, 1.12)
        furrows = plot if rng.random() < 0.5 else plot.swapaxes(0, 1)
        furrows *= 1 + rng.uniform(0, 0.06) * rng.standard_normal((len(furrows), 1, 1), np.float32)
        if rng.random() < tracked_share:
            plot[:1] = plot[:, :1] = track
    if pivots:
        radius = int(side / rng.uniform(4, 12))
        for x, y in np.argwhere(rng.random((span // radius // 2,) * 2) < 0.75) * 2 * radius + radius:
            crop = colour(_CROPS + _SOILS[-2:], rng).tolist()
            cv2.circle(land, (int(x), int(y)), radius - 1, crop, cv2.FILLED)
    turn = cv2.getRotationMatrix2D((span / 2, span / 2), rng.uniform(0, 90) * (rng.random() < 0.6), 1)
    turn[:, 2] = turn[:, 2] - (span - side) / 2
    mottle = 1 + rng.uniform(0.01, 0.07) * fractal(side, rng, roughness=0.85)[..., None]
    return cv2.warpAffine(land, turn, (side, side)) * mottle * grain(side, 0.03, rng)


def river(side: int, rng: Generator) -> Floats:
    land = _land(side, rng)
    offset = _across(side, rng, wander=rng.uniform(0.04, 0.22))
    distance = np.abs(offset) / (np.hypot(*np.gradient(offset)) + 1e-4)
    half_width = side * log_uniform(0.015, 0.1, rng) * (1 + 0.2 * fractal(side, rng, cells=3, roughness=0.5))
    if rng.random() < 0.6:
        bank = colour(SAND + SCRUB + SCRUB, rng) * grain(side, 0.2, rng)
        reach = half_width + side * 0.02 * (rng.uniform(0, 2) + fractal(side, rng, cells=4, roughness=0.7))
        land = blend(land, bank, reach - distance, rng)
    return blend(land, colour(_RIVER_WATER, rng) * grain(side, 0.03, rng), 3 * (half_width - distance), rng)


def coast(side: int, rng: Generator) -> Floats:
    inland = _across(side, rng, wander=rng.uniform(0.01, 0.07))
    ripple = fractal(side, rng, cells=6, roughness=0.75)
    shallows = colour(((70, 150, 150), (95, 125, 110), (120, 120, 100), *WATER), rng)
    water = blend(sea(side, rng), shallows, inland * rng.uniform(4, 12) + 1.5, rng)
    breakers = np.sin((inland + 0.012 * ripple) * rng.uniform(30, 80)) + 0.7 * ripple
    water = blend(
        water, colour(WHITE, rng), 2 * breakers + inland * rng.uniform(12, 60) - rng.uniform(0, 2), rng
    )
    dry = colour((SAND[0], *SAND[2:], WHITE[1]), rng) * (1 + 0.025 * ripple[..., None])
    sand = blend(dry * rng.uniform(0.6, 0.95), dry, (inland - rng.uniform(0, 0.12)) * 40, rng)
    ground = blend(water, sand * grain(side, 0.04, rng), (inland + 0.004 * ripple) * 150, rng)
    return blend(ground, _land(side, rng), (inland - rng.uniform(0.1, 0.7) + 0.015 * ripple) * 120, rng)


LANDSCAPES: dict[str, Callable[[int, Generator], Floats]] = {
    "agricultural": farmland,
    "river": river,
    "beach": coast,
}


def _plots(land: Floats, count: int, rng: Generator) -> list[Floats]:
    """About `count` rectangular views that tile `land`."""
    plots = [land]
    for _ in range(count - 1):
        plots.sort(key=np.size)
        largest = plots.pop()
        axis = int(largest.shape[1] * log_uniform(0.5, 2, rng) > largest.shape[0])
        plots += np.split(largest, [round(largest.shape[axis] * rng.uniform(0.25, 0.75))], axis)
    return [plot for plot in plots if plot.size]


def _land(side: int, rng: Generator) -> Floats:
    return (_woods, _woods, farmland, mountains, desert)[rng.integers(5)](side, rng)


def _woods(side: int, rng: Generator) -> Floats:
    clearings = fractal(side, rng, cells=4, roughness=rng.uniform(0.7, 1.05))
    ground = blend(colour(_CROPS, rng), colour(_CROPS + _SOILS, rng), 2 * clearings - rng.uniform(0, 3), rng)
    return ground * grain(side, 0.18, rng)


def _across(side: int, rng: Generator, wander: float) -> Floats:
    """How far each pixel lies from a winding line near the middle, signed, in picture widths."""
    angle = rng.uniform(0, 2 * np.pi)
    y, x = np.indices((side, side), np.float32) / side - 0.5
    winding = wander * fractal(side, rng, cells=rng.uniform(2, 4), roughness=0.25)
    return float(np.cos(angle)) * x + float(np.sin(angle)) * y + rng.uniform(-0.2, 0.2) + winding
