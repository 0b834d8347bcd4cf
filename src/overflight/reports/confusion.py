"""A classifier's confusion matrix, as a picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from overflight.evaluation.classification import SceneScores, matching_class
from overflight.geometry import Rgb
from overflight.text import printable

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_INK, _PAPER, _RULE = (23, 32, 43), (255, 255, 255), (225, 229, 234)
_RIGHT, _WRONG, _FOREIGN = (47, 126, 216), (214, 61, 90), (138, 148, 160)
_CELL_PX, _TEXT_PX, _GAP_PX = 30, 11, 8
_MOST_LETTERS = 30
_MOST_SIDE_PX = 6000


def confusion_picture(scores: SceneScores) -> Rgb:
    """A row for each true class and a column for each of the model's, shaded by the row's share."""
    rows, columns = scores.confusion.shape
    cell_px = max(1, min(_CELL_PX, _MOST_SIDE_PX // max(rows, columns)))
    left = _names(["True class", *scores.by_class], cell_px)
    top = np.rot90(_names(["Named as", *scores.model_classes], cell_px, flush_right=False))

    hues = np.full((rows, columns, 3), _WRONG)
    for row, name in enumerate(scores.by_class):
        column = matching_class(name, scores.model_classes)
        hues[row, slice(None) if column is None else column] = _FOREIGN if column is None else _RIGHT
    shares = scores.confusion / scores.confusion.sum(axis=1, keepdims=True)
    # A lone mistake has to be visible too.
    depth = np.where(shares > 0, 0.2 + 0.8 * shares, 0)[..., None]
    cells = (depth * hues + (1 - depth) * _PAPER).astype(np.uint8).repeat(cell_px, 0).repeat(cell_px, 1)
    cells[cell_px - 1 :: cell_px] = cells[:, cell_px - 1 :: cell_px] = _RULE
    for row, column in np.argwhere(scores.confusion).tolist():
        count = str(scores.confusion[row, column])
        text_px = min(_TEXT_PX, cell_px * 6 // (5 * len(count) + 1))
        x = column * cell_px + (cell_px - _width(count, text_px)) // 2
        colour = _PAPER if shares[row, column] > 0.6 else _INK
        _write(cells, count, x, row * cell_px + (cell_px + text_px) // 2, text_px, colour)

    # The headings take the first row and the first column of the names, beside the corner.
    y, x = len(top) + cell_px, left.shape[1] + cell_px
    canvas = np.full((y + len(cells) + _GAP_PX, x + cells.shape[1] + _GAP_PX, 3), _PAPER, np.uint8)
    canvas[len(top) : -_GAP_PX, : left.shape[1]] = left
    canvas[: len(top), left.shape[1] : -_GAP_PX] = top
    canvas[y:-_GAP_PX, x:-_GAP_PX] = cells
    return canvas


def _names(heading_and_names: Sequence[str], line_px: int, *, flush_right: bool = True) -> Rgb:
    lines = [printable(name)[:_MOST_LETTERS] for name in heading_and_names]
    text_px = min(_TEXT_PX, line_px)
    width = max(_width(line, text_px) for line in lines) + 2 * _GAP_PX
    strip = np.full((len(lines) * line_px, width, 3), _PAPER, np.uint8)
    for index, line in enumerate(lines):
        x = width - _GAP_PX - _width(line, text_px) if flush_right else _GAP_PX
        _write(strip, line, x, index * line_px + (line_px + text_px) // 2, text_px, _INK if index else _RIGHT)
    return strip


def _width(text: str, text_px: int) -> int:
    return cv2.getTextSize(text, _FONT, cv2.getFontScaleFromHeight(_FONT, text_px), 1)[0][0]


def _write(canvas: Rgb, text: str, x: int, y: int, text_px: int, colour: tuple[int, int, int]) -> None:
    cv2.putText(
        canvas, text, (x, y), _FONT, cv2.getFontScaleFromHeight(_FONT, text_px), colour, 1, cv2.LINE_AA
    )
