"""Small pictures of labelled ground, with the labels drawn in."""

import cv2
import numpy as np

from overflight.datasets.dataset import Sample
from overflight.geometry import Floats, Rgb, Window, centres, longer_sides
from overflight.imagery.opening import open_picture

CROP_PX = 192
LABEL_COLOUR = (64, 224, 128)

_CONTEXT = 2.5
_LEAST_SIDE_PX = 64


def crop_around(sample: Sample, xyxy: Floats, colour: tuple[int, int, int] = LABEL_COLOUR) -> Rgb:
    """The ground around one box, which is drawn boldly, with the labels near it."""
    x, y = centres(xyxy[None])[0].round().astype(int).tolist()
    reach_px = round(max(_CONTEXT * longer_sides(xyxy[None])[0], _LEAST_SIDE_PX) / 2)
    canvas, window = _shown(sample, Window(x, y, x, y).grown(reach_px), CROP_PX)
    _draw(canvas, window, xyxy[None], colour, 2)
    return canvas


def whole_sample(sample: Sample, side_px: int = CROP_PX) -> Rgb:
    return _shown(sample, sample.region, side_px)[0]


def _shown(sample: Sample, wanted: Window, side_px: int) -> tuple[Rgb, Window]:
    with open_picture(sample.path) as picture:
        window = wanted.within(picture.bounds)
        zoom = side_px / max(window.width, window.height)
        size = max(1, round(window.width * zoom)), max(1, round(window.height * zoom))
        canvas = np.array(picture.read(window, size).rgb, order="C")
    _draw(canvas, window, sample.xyxy[window.holds(centres(sample.xyxy))], LABEL_COLOUR, 1)
    return canvas, window


def _draw(canvas: Rgb, window: Window, xyxy: Floats, colour: tuple[int, int, int], line_px: int) -> None:
    zoom = max(canvas.shape[:2]) / max(window.width, window.height)
    for left, top, right, bottom in ((xyxy - window[:2] * 2) * zoom).round().astype(int).tolist():
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, line_px)
