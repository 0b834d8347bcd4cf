"""A detector's mistakes as small pictures."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from overflight.evaluation.detection import Mistake
from overflight.geometry import Rgb, Window, centres, longer_sides
from overflight.imagery.opening import open_picture

THUMBNAIL_PX = 192

_SHEET_COLUMNS = 6
_CONTEXT = 2.5
_LEAST_SIDE_PX = 64
_COLOURS = {"false alarm": (255, 64, 64), "missed": (255, 208, 0), "label": (64, 224, 128)}


def mistake_picture(mistake: Mistake) -> Rgb:
    """The ground around a mistake, with its box and the labels near it."""
    box = mistake.xyxy[None]
    x, y = centres(box)[0].round().astype(int).tolist()
    reach_px = round(max(_CONTEXT * longer_sides(box)[0], _LEAST_SIDE_PX) / 2)
    with open_picture(mistake.sample.path) as picture:
        window = Window(x, y, x, y).grown(reach_px).within(picture.bounds)
        zoom = THUMBNAIL_PX / max(window.width, window.height)
        size = max(1, round(window.width * zoom)), max(1, round(window.height * zoom))
        canvas = np.array(picture.read(window, size).rgb, order="C")
    labels = mistake.sample.xyxy[window.holds(centres(mistake.sample.xyxy))]
    for boxes, kind, line_px in ((labels, "label", 1), (box, mistake.kind, 2)):
        for left, top, right, bottom in ((boxes - window[:2] * 2) * zoom).round().astype(int).tolist():
            cv2.rectangle(canvas, (left, top), (right, bottom), _COLOURS[kind], line_px)
    return canvas


def mistake_sheet(mistakes: Sequence[Mistake]) -> Rgb:
    """The mistakes side by side, in rows, on white."""
    pitch_px = THUMBNAIL_PX + 4
    rows = max(1, math.ceil(len(mistakes) / _SHEET_COLUMNS))
    sheet = np.full((rows * pitch_px, _SHEET_COLUMNS * pitch_px, 3), 255, np.uint8)
    for index, rgb in enumerate(map(mistake_picture, mistakes)):
        top, left = (pitch_px * place + 2 for place in divmod(index, _SHEET_COLUMNS))
        sheet[top : top + rgb.shape[0], left : left + rgb.shape[1]] = rgb
    return sheet
