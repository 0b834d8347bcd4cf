"""A jet airliner as it looks from above, drawn by code."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from overflight.geometry import Floats, Rgb, Window

SHADOW_XY = np.array([0.55, -0.7])
"""Where the shadow of a point falls, for each unit of its height."""

Colour = tuple[int, int, int]

_OVERSAMPLING = 4

# Outlines of the right half, in lengths of the airplane: forward of its middle, then out from its axis.
_FUSELAGE = [
    (0.5, 0),
    (0.485, 0.018),
    (0.45, 0.037),
    (0.39, 0.05),
    (-0.22, 0.05),
    (-0.36, 0.036),
    (-0.5, 0.008),
]
_WING = [(0.15, 0), (0.11, 0.06), (-0.115, 0.47), (-0.16, 0.475), (-0.07, 0.17), (-0.07, 0)]
_FLAPS = [(-0.035, 0), (-0.035, 0.17), (-0.14, 0.46), (-0.16, 0.475), (-0.07, 0.17), (-0.07, 0)]
_TAILPLANE = [(-0.35, 0), (-0.465, 0.165), (-0.5, 0.17), (-0.465, 0)]
_FIN = [(-0.29, 0), (-0.36, 0.011), (-0.49, 0.007), (-0.5, 0)]
_COCKPIT = [(0.462, 0), (0.447, 0.027), (0.435, 0.027), (0.448, 0)]
_ENGINE = np.array([(0.07, -0.026), (0.07, 0.026), (0, 0.027), (-0.05, 0.012), (-0.05, -0.012), (0, -0.027)])


def draw_airplane(
    rgb: Rgb, centre_xy: ArrayLike, length_px: float, heading_deg: float, livery: Colour, engines: int = 2
) -> Floats:
    """Draw it with its shadow, wholly inside `rgb`, and return its box. Headings run clockwise from up."""
    reach = math.ceil(length_px * 0.75)
    x, y = np.asarray(centre_xy).round().astype(int).tolist()
    window = Window(x, y, x, y).grown(reach)
    side = 2 * reach * _OVERSAMPLING
    canvas = cv2.resize(rgb[window.slices], (side, side), interpolation=cv2.INTER_NEAREST)

    sine, cosine = math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg))
    scale = length_px * _OVERSAMPLING
    to_canvas = np.array([[sine, -cosine], [cosine, sine]]) * scale

    def placed(outline: ArrayLike, shadow_of_height: ArrayLike = 0) -> Floats:
        return (
            np.asarray(outline) @ to_canvas
            + side / 2
            + np.outer(np.asarray(shadow_of_height), SHADOW_XY) * scale
        )

    def fill(target: np.ndarray, points: Floats, colour: Colour) -> None:
        cv2.fillPoly(target, [points.round().astype(np.int32)], colour)

    mounts = [(0.085, 0.155)] if engines == 2 else [(0.075, 0.17), (0.005, 0.3)]
    parts: list[tuple[ArrayLike, Colour]] = [
        *((_ENGINE + np.array([forward, way * out]), livery) for forward, out in mounts for way in (-1, 1)),
        (_whole(_WING), (214, 217, 221)),
        (_whole(_FLAPS), (190, 194, 200)),
        (_whole(_TAILPLANE), (222, 224, 228)),
        (_whole(_FUSELAGE), (205, 208, 214)),
        (_whole(_FUSELAGE) * (1, 0.78), (240, 241, 243)),
        (_whole(_FUSELAGE) * (0.98, 0.45), (254, 254, 252)),
        (_whole(_COCKPIT), (70, 80, 95)),
        (_whole(_FIN), livery),
    ]

    shadow = np.zeros((side, side), np.uint8)
    for outline, _ in parts:
        fill(shadow, placed(outline, 0.085), (255, 255, 255))
    fin_sideways = [(-0.29, 0), (-0.44, 0), (-0.5, 0), (-0.47, 0)]
    fill(shadow, placed(fin_sideways, [0.1, 0.25, 0.25, 0.1]), (255, 255, 255))
    cv2.copyTo(cv2.multiply(canvas, (0.36, 0.39, 0.47, 0)), shadow, canvas)
    for outline, colour in parts:
        fill(canvas, placed(outline), colour)
    rgb[window.slices] = cv2.resize(canvas, (2 * reach, 2 * reach), interpolation=cv2.INTER_AREA)

    points = np.concatenate([placed(outline) for outline, _ in parts]) / _OVERSAMPLING + window[:2]
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def _whole(right_half: ArrayLike) -> Floats:
    half = np.asarray(right_half, np.float64)
    return np.concatenate([half, half[::-1] * (1, -1)])
