"""Hold labels against their picture, and make samples of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from overflight.datasets.blocks import part_of
from overflight.datasets.dataset import SPLITS, Dataset, Problem, Progress, Sample
from overflight.datasets.labels import MAX_BOXES_A_PICTURE, MAX_CLASSES, LabelError, Labels, Reading
from overflight.errors import InputError, UsageError
from overflight.geometry import Floats, sizes
from overflight.imagery.opening import open_picture
from overflight.picture import Picture

UNREADABLE = "cannot be read, so it is left out"

_SAME_BOX_PX = 1.5
_OVERSHOOT_PX = 4
"""Labelling tools overshoot an edge by this much, and nobody needs to hear of it."""


def checked(reading: Reading, roots: tuple[Path, ...], progress: Progress) -> Dataset:
    scenes = {one.scene for one in reading.labels}
    if None in scenes and len(scenes) > 1:
        folder = next(one.picture.parent for one in reading.labels if one.scene)
        raise UsageError(
            f"{folder} has no boxes and reads as a class of scenes, which cannot be mixed with boxes;"
            " pictures with no objects go to `train --background`"
        )
    names = {box.name for one in reading.labels for box in one.boxes} | set(filter(None, scenes))
    if len(names) > MAX_CLASSES:
        raise InputError(roots[0], f"has {len(names):,} classes, over the limit of {MAX_CLASSES:,}")
    classes = tuple(sorted(names or {name for _, name in reading.categories}))
    class_ids = {name: index for index, name in enumerate(classes)}
    reading.problems += _spelled_twice(classes, roots[0])
    versions: dict[Path, list[Labels]] = defaultdict(list)
    for one in reading.labels:
        versions[one.picture].append(one)
    samples: list[Sample] = []
    for done, (path, labels) in enumerate(versions.items(), 1):
        try:
            with reading.file(labels[0].source), open_picture(path) as picture:
                samples += _samples_of(labels, picture, class_ids, reading)
        except InputError as error:
            reading.problems.append(unreadable(error))
        progress(done, len(versions), "opening pictures")
    category_names = dict(reading.categories)
    return Dataset(
        "classify" if any(scenes) else "detect",
        classes,
        tuple(samples),
        roots,
        tuple(dict.fromkeys(reading.problems)),
        tuple(sorted({one.format for one in reading.labels})),
        category_names if len(category_names) == len(reading.categories) else {},
        frozenset(one.source for one in reading.labels),
    )


def unreadable(error: InputError) -> Problem:
    return Problem(Path(error.source), UNREADABLE, error.cause)


def _spelled_twice(classes: Sequence[str], root: Path) -> Iterator[Problem]:
    first: dict[str, str] = {}
    for name in classes:
        if (other := first.setdefault(name.casefold().replace("_", " ").replace("-", " "), name)) != name:
            yield Problem(root, "two classes differ only in spelling, and stay apart", f"{other}, {name}")


def _samples_of(
    versions: Sequence[Labels], picture: Picture, class_ids: Mapping[str, int], reading: Reading
) -> list[Sample]:
    """A picture that several files label counts once, if they agree. A person's review overrules the rest."""
    splits = sorted({one.split for one in versions if one.split}, key=SPLITS.index)
    if len(splits) > 1:
        reading.note(
            versions[0].picture, "is listed in two splits, and is kept in the first", ", ".join(splits)
        )
    versions = [one for one in versions if one.format == "review"] or versions
    labels = replace(versions[0], split=splits[0] if splits else None)
    sample = _whole(labels, picture, class_ids, reading)
    for other in versions[1:]:
        with reading.file(other.source):
            if not _agree(sample, _whole(other, picture, class_ids, reading)):
                detail = f"{labels.picture.name}, also in {labels.source}"
                raise LabelError("a picture has two different sets of labels: pass the right ones", detail)
    if labels.regions is None:
        return [sample]
    parts = [part_of(sample, region) for region in labels.regions]
    if outside := int((~sample.ignored).sum() - sum((~part.ignored).sum() for part in parts)):
        cause = "labels outside the reviewed ground are left out"
        reading.note(labels.source, cause, f"{outside:,} on {labels.picture.name}")
    return parts


def _agree(first: Sample, second: Sample) -> bool:
    """As the same labels do after rounding by another format. Each side is compared in sorted order."""
    if first.scene_id != second.scene_id or sorted(first.class_ids) != sorted(second.class_ids):
        return False
    one, other = (np.sort(s.xyxy + s.class_ids[:, None] * 1e9, axis=0) for s in (first, second))
    return bool((np.abs(one - other) <= _SAME_BOX_PX).all())


def _whole(labels: Labels, picture: Picture, class_ids: Mapping[str, int], reading: Reading) -> Sample:
    """The whole picture, with its boxes cut to its edges."""
    if len(labels.boxes) > MAX_BOXES_A_PICTURE:
        raise LabelError(f"is over the limit of {MAX_BOXES_A_PICTURE:,} boxes a picture")
    limits = np.array([picture.width, picture.height] * 2, np.float64)
    written = np.array([box.xyxy for box in labels.boxes], np.float64).reshape(-1, 4)
    if labels.fractions:
        written *= limits
    elif written.any() and np.abs(written).max() < 1.5:
        raise LabelError(
            "boxes are fractions of the picture, where this format has pixels", labels.picture.name
        )
    xyxy = written.clip(0, limits)
    overshoots = np.abs(written - xyxy).max(axis=1, initial=0) > _OVERSHOOT_PX
    _check_size(labels, picture, bool(overshoots.any()), reading)

    kept, seen = [], set()
    is_flat, is_outside = (sizes(one.astype(np.float32)).min(axis=1) <= 0 for one in (written, xyxy))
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
            reading.note(labels.source, cause, detail, box.line, labels.picture)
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
            reading.note(labels.source, cause, labels.picture.name, on=labels.picture)
        return
    detail = f"{stated[0]:g}×{stated[1]:g}, but {labels.picture.name} is {size[0]}×{size[1]} upright"
    if stated == size[::-1] and (overshoots or orientation in range(5, 9)):
        raise LabelError("was made on a differently rotated picture", detail)
    # Boxes that fit a picture of the same shape may well have been drawn before it was resized.
    same_shape = abs(stated[0] * size[1] - stated[1] * size[0]) <= max(*size, *stated)
    fit_it = all(x <= stated[0] + _OVERSHOOT_PX and y <= stated[1] + _OVERSHOOT_PX for x, y in _ends(labels))
    if overshoots or (same_shape and fit_it and abs(stated[0] - size[0]) > _OVERSHOOT_PX):
        raise LabelError("was made on a picture of another size", detail)
    cause = "states a size that is not its picture's; the boxes are taken as written"
    reading.note(labels.source, cause, detail, on=labels.picture)


def _ends(labels: Labels) -> Iterator[tuple[float, float]]:
    return (box.xyxy[2:] for box in labels.boxes)


def _shown(xyxy: Floats) -> str:
    return ",".join(f"{value:.0f}" for value in xyxy)
