"""Make one detection of the several that tiles, levels and parts give for an object."""

from collections.abc import Sequence

import cv2
import numpy as np

from overflight.detections import Detections
from overflight.geometry import Floats, Ints, Mask, areas, centres, intersections
from overflight.models.card import Card

INSIDE_SHARE = 0.7  # The share of a box that lies in another, if it is a part of that object.
_ROWS_AT_ONCE = 256
_MANY = 1500


def thinned(xyxy: Floats, scores: Floats, iou: float) -> Ints:
    """The rows that non-maximum suppression keeps. Among very many boxes, it may leave a few twins."""
    if len(xyxy) <= _MANY:
        return _strongest(xyxy, scores, iou)
    return np.concatenate([rows[_strongest(xyxy[rows], scores[rows], iou)] for rows in _neighbourhoods(xyxy)])


def _neighbourhoods(xyxy: Floats) -> list[Ints]:
    """The rows, in groups of at most `_MANY` that lie together. Comparing all boxes would take n² steps."""
    middles = centres(xyxy)

    def halved(rows: Ints) -> list[Ints]:
        if len(rows) <= _MANY:
            return [rows]
        rows = rows[np.argsort(middles[rows, np.ptp(middles[rows], axis=0).argmax()], kind="stable")]
        return halved(rows[: len(rows) // 2]) + halved(rows[len(rows) // 2 :])

    return halved(np.arange(len(xyxy)))


def _strongest(xyxy: Floats, scores: Floats, iou: float) -> Ints:
    """Non-maximum suppression: the rows to keep, best first."""
    xywh = xyxy.astype(np.float64)
    xywh[:, 2:] -= xywh[:, :2]
    return np.asarray(cv2.dnn.NMSBoxes(xywh, scores, 0.0, iou), np.intp)  # type: ignore[arg-type]


def distinct(found: Detections, card: Card) -> Detections:
    """Each object once, best first, whatever classes its boxes were given."""
    if len(found) <= _MANY:
        return _distinct(found, card)
    return joined_at_seams([_distinct(found[rows], card) for rows in _neighbourhoods(found.xyxy)], card)


def _distinct(found: Detections, card: Card) -> Detections:
    assert card.detecting is not None
    found = found[_strongest(found.xyxy, found.scores, card.detecting.nms_iou)]
    solid = [class_id for class_id, facts in enumerate(card.classes) if not facts.nests]
    return found[~_are_parts(found, solid)] if solid and len(found) > 1 else found


def joined_at_seams(parts: Sequence[Detections], card: Card) -> Detections:
    """Join the detections of a picture's parts. Only those that reach another part's are compared."""
    filled = [part for part in parts if len(part)] or list(parts[:1])
    if len(filled) == 1:
        return filled[0]
    reaches = np.array([[*part.xyxy[:, :2].min(axis=0), *part.xyxy[:, 2:].max(axis=0)] for part in filled])
    shared = np.concatenate([(intersections(part.xyxy, reaches) > 0).sum(axis=1) > 1 for part in filled])
    found = Detections.joined(filled)
    found = Detections.joined([found[~shared], _distinct(found[shared], card)])
    return found[np.argsort(-found.scores, kind="stable")]


def _are_parts(found: Detections, solid_classes: list[int]) -> Mask:
    """Which boxes lie inside another of their class, or around one, that scores higher.

    The higher score wins, so that a doubtful large box never removes a sure small one. `found` is best first.
    """
    box_areas, class_ids = areas(found.xyxy), found.class_ids.tolist()
    is_part = np.zeros(len(found), np.bool_)
    for start in range(0, len(found), _ROWS_AT_ONCE):
        rows, better = slice(start, start + _ROWS_AT_ONCE), slice(0, start + _ROWS_AT_ONCE)
        shared = intersections(found.xyxy[rows], found.xyxy[better])
        nested = shared > INSIDE_SHARE * np.minimum(box_areas[rows, None], box_areas[better])
        rows_here, others = nested.nonzero()
        for row, other in zip((start + rows_here).tolist(), others.tolist(), strict=True):
            if other < row and class_ids[row] == class_ids[other] and not is_part[other]:
                is_part[row] = class_ids[row] in solid_classes
    return is_part
