"""Noise, relief and colours, for drawing ground. Pictures are float (side, side, 3), from 0 to 255."""

import cv2
import numpy as np
from numpy.random import Generator

from overflight.geometry import Floats

SAND = ((225, 190, 145), (215, 140, 95), (190, 175, 145), (245, 215, 175), (165, 125, 95))
ROCK = ((130, 115, 95), (95, 90, 75), (150, 140, 120), (110, 85, 70), (70, 70, 65), (175, 150, 120))
SCRUB = ((45, 70, 45), (70, 85, 65), (30, 50, 40), (95, 100, 70))
WATER = ((15, 35, 70), (25, 70, 90), (10, 20, 35), (45, 110, 125), (60, 85, 80), (40, 70, 130))
WHITE = ((245, 245, 248), (215, 220, 228))


def fractal(side: int, rng: Generator, *, roughness: float, cells: float = 2, ridged: bool = False) -> Floats:
    """(side, side) noise of mean 0 and deviation 1, whose coarsest features are side / `cells` wide."""
    total, strength = np.zeros((side, side), np.float32), 1.0
    while strength == 1 or cells < side:
        coarse = rng.standard_normal((round(cells) + 1,) * 2, np.float32)
        octave = cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
        total += strength * (-np.abs(octave) if ridged else octave)
        cells, strength = cells * 2, strength * roughness
    return _standard(total)


def bent(field: Floats, rng: Generator, stretch: float) -> Floats:
    """Stretched along some direction and made to wander, which hides the noise's grid."""
    side = len(field)
    angle = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    y, x = np.indices(field.shape, np.float32) - side / 2
    wander = rng.uniform(0.005, 0.03) * side * fractal(side, rng, cells=4, roughness=0.45)
    along = (cos * x + sin * y + wander.T) / stretch + side / 2
    across = cos * y - sin * x + wander + side / 2
    return np.asarray(cv2.remap(field, along, across, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT))


def shading(heights: Floats, depth: float, rng: Generator) -> Floats:
    """(side, side, 1) factors: slopes that face the sun are bright."""
    down, right = np.gradient(heights)
    facing = _standard(np.asarray(rng.normal() * down + rng.normal() * right))
    return (1 + 1.5 * depth * np.tanh(facing * rng.uniform(0.5, 1.2)))[..., None]


def grain(side: int, most: float, rng: Generator) -> Floats:
    return 1 + rng.uniform(0, most) * rng.standard_normal((side, side, 1), np.float32)


def blend(first: Floats, second: Floats, field: Floats, rng: Generator) -> Floats:
    share = 0.5 + 0.5 * np.tanh(rng.uniform(0.3, 1.5) * field)
    return first + share[..., None] * (second - first)


def colour(palette: tuple[tuple[int, int, int], ...], rng: Generator) -> Floats:
    return (rng.choice(palette) * rng.uniform(0.85, 1.12) + rng.normal(0, 4, 3)).astype(np.float32)


def _standard(field: Floats) -> Floats:
    return (field - field.mean()) / (field.std() + 1e-6)
