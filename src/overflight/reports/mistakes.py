"""A detector's mistakes as small pictures."""

import math
from collections.abc import Sequence

import numpy as np

from overflight.evaluation.detection import Mistake
from overflight.geometry import Rgb
from overflight.reports.crops import CROP_PX, crop_around

_SHEET_COLUMNS = 6
_COLOURS = {"false alarm": (255, 64, 64), "missed": (255, 208, 0)}


def mistake_picture(mistake: Mistake) -> Rgb:
    """The ground around a mistake, with its box and the labels near it."""
    return crop_around(mistake.sample, mistake.xyxy, _COLOURS[mistake.kind])


def mistake_sheet(mistakes: Sequence[Mistake]) -> Rgb:
    """The mistakes side by side, in rows, on white."""
    pitch_px = CROP_PX + 4
    rows = max(1, math.ceil(len(mistakes) / _SHEET_COLUMNS))
    sheet = np.full((rows * pitch_px, _SHEET_COLUMNS * pitch_px, 3), 255, np.uint8)
    for index, rgb in enumerate(map(mistake_picture, mistakes)):
        top, left = (pitch_px * place + 2 for place in divmod(index, _SHEET_COLUMNS))
        sheet[top : top + rgb.shape[0], left : left + rgb.shape[1]] = rgb
    return sheet
