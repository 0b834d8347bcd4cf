"""Drawn ground that belongs to no class: desert, mountains, open sea, cloud and blank frames.

A network that has seen only its classes names everything with confidence. These teach it to say `unknown`.
"""

import numpy as np
from numpy.random import Generator

from overflight.geometry import Floats
from overflight.training.classification.textures import (
    ROCK,
    SAND,
    SCRUB,
    WATER,
    WHITE,
    bent,
    blend,
    colour,
    fractal,
    grain,
    shading,
)


def wilderness(side_px: int, rng: Generator) -> Floats:
    kinds = (mountains, desert, sea, _cloud, _one_colour)
    paint = kinds[rng.choice(len(kinds), p=(0.44, 0.33, 0.1, 0.1, 0.03))]
    return paint(side_px, rng)


def mountains(side: int, rng: Generator) -> Floats:
    stretch = rng.uniform(1, 2.5) if rng.random() < 0.4 else 1
    heights = fractal(side, rng, cells=rng.uniform(2, 9), roughness=rng.uniform(0.4, 0.62), ridged=True)
    heights = bent(heights, rng, stretch)
    cover = fractal(side, rng, roughness=rng.uniform(0.6, 0.95)) + rng.uniform(-1.5, 1.5) * heights
    ground = blend(colour(ROCK + SCRUB, rng), colour(ROCK + SCRUB + SAND[2:], rng), cover, rng)
    if rng.random() < 0.3:  # Dry river beds in the valleys, or snow on the ridges.
        ground = blend(ground, colour(SAND + WHITE, rng), rng.choice((-2, 2)) * heights - 3, rng)
    return ground * shading(heights, rng.uniform(0.08, 0.4), rng) * grain(side, 0.08, rng)


def desert(side: int, rng: Generator) -> Floats:
    stretch = rng.uniform(1, 5)
    patches = bent(fractal(side, rng, roughness=rng.uniform(0.55, 0.9)), rng, stretch)
    ground = blend(colour(SAND, rng), colour(SAND + ROCK, rng), patches - rng.uniform(0, 1.5), rng)
    dunes = fractal(side, rng, cells=rng.uniform(3, 24), roughness=rng.uniform(0.2, 0.6), ridged=True)
    return ground * shading(bent(dunes, rng, stretch), rng.uniform(0.01, 0.14), rng) * grain(side, 0.04, rng)


def sea(side: int, rng: Generator) -> Floats:
    waves = bent(fractal(side, rng, cells=rng.uniform(10, 50), roughness=0.7), rng, rng.uniform(1, 4))
    water = colour(WATER, rng) * (1 + rng.uniform(0, 0.1) * fractal(side, rng, roughness=0.5)[..., None])
    water = water * shading(waves, rng.uniform(0, 0.2), rng)
    return blend(water, colour(WHITE, rng), 4 * waves - rng.uniform(9, 20), rng)


def _cloud(side: int, rng: Generator) -> Floats:
    density = fractal(side, rng, cells=rng.uniform(2, 6), roughness=rng.uniform(0.45, 0.65))
    cloud = colour(WHITE, rng) * shading(density, rng.uniform(0, 0.1), rng)
    return blend(colour(WATER + SCRUB + ROCK, rng), cloud, density + rng.uniform(0, 2), rng)


def _one_colour(side: int, rng: Generator) -> Floats:
    return rng.uniform(0, 255, rng.choice((1, 3))) + np.zeros((side, side, 3), np.float32)


def blank(side: int, rng: Generator) -> Floats:
    """A lens cap, a blown exposure, or static: no class in anybody's data."""
    level, noise = rng.choice(((0, 0), (0, 0), (4, 3), (255, 0), (128, 70)))
    return level + noise * rng.standard_normal((side, side, 3), np.float32)
