"""Results drawn on pictures: boxes, a scene's name, a scene map."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from overflight.detections import Detections
from overflight.geometry import Rgb
from overflight.picture import Picture
from overflight.result import Result
from overflight.scene import UNKNOWN, SceneMap
from overflight.text import printable

Colour = tuple[int, int, int]

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_INK: Colour = (16, 20, 26)
_GREY: Colour = (170, 170, 170)
_GOLDEN_TURN = 0.381966
_SMALLEST_BOX_PX = 6


def colour_of(label: str, classes: Sequence[str]) -> Colour:
    """A light colour, far from those of the classes beside it, and the same in every output."""
    if label == UNKNOWN or label not in classes:
        return _GREY
    index = classes.index(label)
    hue, saturation = (0.14 + index * _GOLDEN_TURN) % 1, (0.9, 0.65, 0.45)[index % 3]
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb(hue, saturation, 1))
    return red, green, blue


def overview(picture: Picture, longest_side_px: int) -> Rgb:
    """The whole picture, reduced if it is larger."""
    scale = min(1, longest_side_px / max(picture.width, picture.height))
    return picture.read(
        size=(max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    ).rgb


def drawn(rgb: Rgb, result: Result, top: int = 1) -> Rgb:
    """A copy of `rgb`, which shows all of the result's picture at any size, with the result on it."""
    canvas = np.array(rgb, order="C")
    height, width = canvas.shape[:2]
    zoom = np.array([width / result.picture.width, height / result.picture.height])
    text_px = int(np.clip(max(width, height) / 110, 10, 60))
    if result.scene_map is not None:
        _draw_map(canvas, result.scene_map, zoom, text_px)
    if result.detections is not None:
        _draw_boxes(canvas, result.detections, zoom, text_px)
    if scene := result.scene:
        runners_up = list(scene.probabilities.items())[scene.label != UNKNOWN : top] if top > 1 else []
        first = scene.label if scene.label == UNKNOWN else f"{scene.label} {scene.score:.2f}"
        lines = [(first, scene.label), *((f"{label} {score:.2f}", label) for label, score in runners_up)]
        _draw_legend(
            canvas, [(text, colour_of(label, scene.classes)) for text, label in lines], text_px * 3 // 2
        )
    return canvas


def _draw_boxes(canvas: Rgb, found: Detections, zoom: np.ndarray, text_px: int) -> None:
    xyxy = found.xyxy * np.tile(zoom, 2)
    growth = np.maximum(_SMALLEST_BOX_PX - (xyxy[:, 2:] - xyxy[:, :2]), 0) / 2
    boxes = (xyxy + np.hstack([-growth, growth])).round().astype(int).tolist()
    colours = [colour_of(label, found.classes) for label in found.classes]
    tracks = found.columns["track"].tolist() if "track" in found.columns else [None] * len(found)
    rows = zip(boxes, found.class_ids.tolist(), found.scores.tolist(), tracks, strict=True)
    for (left, top, right, bottom), class_id, score, track in reversed(list(rows)):
        line_px = max(1, min(round(text_px / 7), (right - left) // 12))
        cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), colours[class_id], line_px)
        short = f"{score:.2f}" if track is None else f"#{track}"
        # A caption much wider than its box would hide the neighbours.
        if right - left >= 2 * text_px:
            full = f"{found.classes[class_id]} {short}"
            fits = len(found.classes) > 1 or len(full) * text_px * 0.7 <= right - left
            _draw_tag(
                canvas, full if fits else short, left - line_px // 2, top, colours[class_id], text_px, True
            )


def _draw_map(canvas: Rgb, scene_map: SceneMap, zoom: np.ndarray, text_px: int) -> None:
    cell_width, cell_height = scene_map.cell_px * zoom
    last_row, last_column = np.array(scene_map.class_ids.shape) - 1
    rows = np.minimum(((np.arange(canvas.shape[0]) + 0.5) / cell_height).astype(int), last_row)
    columns = np.minimum(((np.arange(canvas.shape[1]) + 0.5) / cell_width).astype(int), last_column)
    colours = [colour_of(label, scene_map.classes) for label in scene_map.classes]
    cells = np.array([*colours, (0, 0, 0)], np.uint8)[scene_map.class_ids]
    cv2.addWeighted(canvas, 0.6, cells[rows].take(columns, axis=1), 0.4, 0, canvas)
    present = np.unique(scene_map.class_ids[scene_map.class_ids >= 0]).tolist()
    _draw_legend(canvas, [(scene_map.classes[index], colours[index]) for index in present], text_px)


def _draw_legend(canvas: Rgb, lines: list[tuple[str, Colour]], text_px: int) -> None:
    y = 0
    for text, colour in lines:
        y += _draw_tag(canvas, text, 0, y, colour, text_px, False)


def _draw_tag(canvas: Rgb, text: str, x: int, y: int, colour: Colour, text_px: int, above: bool) -> int:
    """Draw `text` on a coloured ground, inside the canvas, and return its height."""
    text = printable(text)
    weight = max(1, text_px // 12)
    scale = cv2.getFontScaleFromHeight(_FONT, text_px, weight)
    padding = text_px // 4
    width = cv2.getTextSize(text, _FONT, scale, weight)[0][0] + 2 * padding
    height = text_px + 2 * padding
    x, y = max(0, min(x, canvas.shape[1] - width)), max(0, y - height * above)
    cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, cv2.FILLED)
    cv2.putText(canvas, text, (x + padding, y + text_px), _FONT, scale, _INK, weight, cv2.LINE_AA)
    return height
