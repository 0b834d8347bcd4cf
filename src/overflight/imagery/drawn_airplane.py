"""A jet airliner as it looks from above, drawn by code."""

import math
from collections.abc import Sequence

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
_FIN_SIDEWAYS, _FIN_HEIGHTS = [(-0.29, 0), (-0.44, 0), (-0.5, 0), (-0.47, 0)], [0.1, 0.25, 0.25, 0.1]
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

    sine, cosine = math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg))
    scale = length_px * _OVERSAMPLING
    to_canvas = np.array([[sine, -cosine], [cosine, sine]]) * scale

    def placed(outline: ArrayLike, shadow_of_height: ArrayLike = 0) -> Floats:
        return (
            np.asarray(outline) @ to_canvas
            + side / 2
            + np.outer(np.asarray(shadow_of_height), SHADOW_XY) * scale
        )

    mounts = [(0.085, 0.155)] if engines == 2 else [(0.075, 0.17), (0.005, 0.3)]
    parts: list[tuple[ArrayLike, Colour]] = [
        *((_ENGINE + np.array([forward, way * out]), livery) for forward, out in mounts for way in (-1, 1)),
        (whole_outline(_WING), (214, 217, 221)),
        (whole_outline(_FLAPS), (190, 194, 200)),
        (whole_outline(_TAILPLANE), (222, 224, 228)),
        (whole_outline(_FUSELAGE), (205, 208, 214)),
        (whole_outline(_FUSELAGE) * (1, 0.78), (240, 241, 243)),
        (whole_outline(_FUSELAGE) * (0.98, 0.45), (254, 254, 252)),
        (whole_outline(_COCKPIT), (70, 80, 95)),
        (whole_outline(_FIN), livery),
    ]

    shadows = [placed(outline, 0.085) for outline, _ in parts] + [placed(_FIN_SIDEWAYS, _FIN_HEIGHTS)]
    shapes = [(placed(outline), colour) for outline, colour in parts]
    canvas = painted(rgb[window.slices], _OVERSAMPLING, shadows, (0.36, 0.39, 0.47), shapes)
    rgb[window.slices] = cv2.resize(canvas, (2 * reach, 2 * reach), interpolation=cv2.INTER_AREA)

    points = np.concatenate([shape for shape, _ in shapes]) / _OVERSAMPLING + window[:2]
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def painted(
    ground: Rgb,
    fine: int,
    shadows: Sequence[Floats],
    shade: ArrayLike,
    parts: Sequence[tuple[Floats, ArrayLike]],
) -> Rgb:
    """`ground`, `fine` times as large, dimmed to `shade` in the shadows, under parts of their colours."""
    canvas: Rgb = np.asarray(cv2.resize(ground, None, fx=fine, fy=fine, interpolation=cv2.INTER_NEAREST))
    cv2.copyTo(cv2.multiply(canvas, tuple(np.append(shade, 0))), mask_of(shadows, canvas), canvas)
    for outline, colour in parts:
        _fill(canvas, outline, colour)
    return canvas


def mask_of(outlines: Sequence[Floats], canvas: Rgb) -> Rgb:
    mask = np.zeros(canvas.shape[:2], np.uint8)
    for outline in outlines:
        _fill(mask, outline, [255])
    return mask


def _fill(canvas: Rgb, outline: Floats, colour: ArrayLike) -> None:
    cv2.fillPoly(canvas, [outline.round().astype(np.int32)], np.asarray(colour).tolist())


def whole_outline(right_half: ArrayLike) -> Floats:
    half = np.asarray(right_half, np.float64)
    return np.concatenate([half, half[::-1] * (1, -1)])
