"""Marks that people paint on the ground, and that a detector has seldom seen: crosses and lettering."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from overflight.geometry import Rgb

_FINE = 3  # Marks are drawn this much finer, then shrunk.


def with_decoy(rgb: Rgb, size_px: float, rng: Generator) -> Rgb:
    """`rgb` with a flat mark of about `size_px` in its middle."""
    side, size = len(rgb) * _FINE, size_px * _FINE
    mark = np.zeros((side, side), np.uint8)
    stroke = max(1, round(size * rng.uniform(0.05, 0.22)))
    if rng.random() < 0.75:
        arms = rng.choice((3, 4, 4, 4, 4, 4, 5, 6, 8))
        for angle in np.arange(arms) * 2 * np.pi / arms:
            tip = side / 2 + (size - stroke) / 2 * np.array([np.cos(angle), np.sin(angle)])
            cv2.line(mark, (side // 2, side // 2), tip.astype(int).tolist(), (255,), stroke)
    else:
        text = "".join(rng.choice(list(string.ascii_uppercase + string.digits), rng.integers(1, 3)))
        scale = size / max(cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 1, 1)[0])
        width, height = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)[0]
        corner = ((side - width) // 2, (side + height) // 2)
        cv2.putText(mark, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (255,), max(1, stroke // 2))
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1)
    cover = cv2.resize(cv2.warpAffine(mark, turn, (side, side)), rgb.shape[:2], interpolation=cv2.INTER_AREA)
    opacity = cover[:, :, None] * (rng.uniform(0.3, 1) / 255)
    paint = rng.uniform(170, 255) * (1 - rng.random() ** 2 * np.array([0, rng.uniform(0.05, 0.3), 0.6]))
    return np.asarray(rgb + (paint - rgb) * opacity).astype(np.uint8)
