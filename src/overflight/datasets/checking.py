"""Hold labels against their picture, and make samples of them."""

from collections.abc import Mapping

import numpy as np

from overflight.datasets.dataset import Problem, Sample
from overflight.datasets.labels import MAX_BOXES_A_PICTURE, LabelError, Labels, Reading
from overflight.geometry import Floats, areas, sizes
from overflight.picture import Picture

_OVERSHOOT_PX = 4
"""Labelling tools overshoot an edge by this much, and nobody needs to hear of it."""


def sample_of(labels: Labels, picture: Picture, class_ids: Mapping[str, int], reading: Reading) -> Sample:
    """The whole picture, with its boxes cut to its edges."""
    if len(labels.boxes) > MAX_BOXES_A_PICTURE:
        raise LabelError(f"is over the limit of {MAX_BOXES_A_PICTURE:,} boxes a picture")
    limits = np.array([picture.width, picture.height] * 2, np.float64)
    written = np.array([box.xyxy for box in labels.boxes], np.float64).reshape(-1, 4)
    if labels.fractions:
        written *= limits
    xyxy = written.clip(0, limits)
    overshoots = np.abs(written - xyxy).max(axis=1, initial=0) > _OVERSHOOT_PX
    _check_size(labels, picture, bool(overshoots.any()), reading)

    kept, seen = [], set()
    is_flat, is_outside = sizes(written).min(axis=1, initial=1) <= 0, areas(xyxy) <= 0
    for row, box in enumerate(labels.boxes):
        cause = ""
        if is_flat[row]:
            cause = "a box has no area, so it is left out"
        elif is_outside[row]:
            cause = "a box lies outside its picture, so it is left out"
        elif box[:2] in seen:
            cause = "a box is given twice, and counts once"
        else:
            kept.append(row)
            seen.add(box[:2])
            cause = "a box reaches outside its picture, and is cut to fit" if overshoots[row] else ""
        if cause:
            detail = f"{_shown(written[row])} on {labels.picture.name}, {picture.width}×{picture.height}"
            reading.problems.append(Problem(labels.source, cause, detail, box.line))
    if labels.boxes and is_outside.all() and not is_flat.all():
        raise LabelError("every box lies outside its picture", labels.picture.name)
    return Sample(
        labels.picture,
        picture.bounds,
        labels.split or "train",
        xyxy[kept].astype(np.float32),
        np.array([class_ids[labels.boxes[row].name] for row in kept], np.intp),
        np.array([labels.boxes[row].ignored for row in kept], np.bool_),
        None if labels.scene is None else class_ids[labels.scene],
        labels.fully_labelled,
        labels.split is not None,
        labels.image_id,
    )


def _check_size(labels: Labels, picture: Picture, overshoots: bool, reading: Reading) -> None:
    if not labels.boxes:
        return
    size, stated = (picture.width, picture.height), labels.stated_size
    orientation = getattr(picture, "orientation", 1)
    if stated is None or min(stated) <= 0 or stated == size:
        if orientation in range(2, 9) and (stated is None or orientation < 5 or size[0] == size[1]):
            cause = "its picture is turned by an EXIF tag: see with `inspect --out` that the boxes sit right"
            reading.note(labels.source, cause, labels.picture.name)
        return
    detail = f"{stated[0]:g}×{stated[1]:g}, but {labels.picture.name} is {size[0]}×{size[1]} upright"
    if stated == size[::-1] and (overshoots or orientation in range(5, 9)):
        raise LabelError("was made on a differently rotated picture", detail)
    if overshoots:
        raise LabelError("was made on a picture of another size", detail)
    reading.note(
        labels.source, "states a size that is not its picture's; the boxes are taken as written", detail
    )


def _shown(xyxy: Floats) -> str:
    return ",".join(f"{value:.0f}" for value in xyxy)
