"""COCO: one JSON file for many pictures."""

import math
import re
from pathlib import Path

import msgspec

from overflight.datasets.dataset import Split
from overflight.datasets.labels import (
    PICTURE_NOT_FOUND,
    Box,
    LabelError,
    Labels,
    Reading,
    class_name,
    enclosing,
    number,
    read_text,
    turned,
)
from overflight.datasets.listing import Listing, is_label_folder, split_named

MAX_JSON_MB = 1024
_ENOUGH_TO_TELL = 10


class _Image(msgspec.Struct, gc=False):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: list[float] | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")
    iscrowd: bool | None = False
    ignore: bool | None = False
    attributes: object = None


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _Coco(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] | None = None
    info: object = None


def pictures_folder(path: Path) -> Path:
    """Where `detect` puts the pictures of the COCO file that it writes."""
    return path.with_name(f"{path.name[: -len('.coco.json')]}.images")


def split_in_name(path: Path) -> Split | None:
    return next(filter(None, map(split_named, re.split(r"[^a-zA-Z0-9]", path.stem))), None)


def read_coco(path: Path, listing: Listing, reading: Reading) -> None:
    text = read_text(path, MAX_JSON_MB)
    if path != listing.given and not ('"images"' in text and re.search('"(categories|bbox)"', text)):
        if '"shapes"' in text or (is_label_folder(path.parent.name) and listing.picture_of(path)):
            raise LabelError("is not COCO: export the labels as VOC, YOLO or COCO")
        return
    try:
        coco = msgspec.json.decode(text, type=_Coco, strict=False)
    except msgspec.DecodeError as error:
        raise LabelError("is not a COCO data set", error) from None
    if coco.annotations is None:
        reading.note(path, "holds no annotations, so its pictures are left out")
        return
    names = {str(category.id): class_name(category.name) for category in coco.categories}
    boxes: dict[str, list[Box]] = {str(image.id): [] for image in coco.images}
    if len(boxes) < len(coco.images) or any(names[str(c.id)] != class_name(c.name) for c in coco.categories):
        raise LabelError("two images or two categories have the same id")
    for place, annotation in enumerate(coco.annotations):
        where = f"annotations[{place}]"
        if str(annotation.image_id) not in boxes:
            raise LabelError("an annotation's image is not listed", f"{where}, image {annotation.image_id}")
        if (name := names.get(str(annotation.category_id))) is None:
            raise LabelError("an annotation's category is not listed", f"{where}, {annotation.category_id}")
        ignored = bool(annotation.iscrowd or annotation.ignore)
        boxes[str(annotation.image_id)].append(Box(name, _xyxy(annotation, where), ignored))
    if _holds_corners(coco):
        raise LabelError("each bbox reads as two corners, where COCO has left, top, width and height")

    split = split_in_name(path) or listing.split_of(path)
    beside = pictures_folder(path) / path.name if pictures_folder(path).is_dir() else path
    reading.note_if_model_labelled(path, isinstance(coco.info, dict) and coco.info.get("description"))
    for image in coco.images:
        picture = listing.picture_named(image.file_name, beside, split)
        if picture is None:
            reading.note(path, PICTURE_NOT_FOUND, image.file_name[:100])
            continue
        size = (image.width, image.height) if image.width and image.height else None
        found = boxes[str(image.id)]
        reading.labels.append(
            Labels(picture, path, "COCO", found, split, stated_size=size, image_id=image.id)
        )
    reading.categories.update((category.id, names[str(category.id)]) for category in coco.categories)


def _holds_corners(coco: _Coco) -> bool:
    """A common slip of converters. Every box then fits its picture as corners, and many do not as sizes."""
    sizes = {str(image.id): (image.width or math.inf, image.height or math.inf) for image in coco.images}
    count = overshoots = 0
    for annotation in coco.annotations or ():
        if annotation.bbox:
            (left, top, right, bottom), (width, height) = annotation.bbox, sizes[str(annotation.image_id)]
            if not (left < right <= width + 1 and top < bottom <= height + 1):
                return False
            count += 1
            overshoots += left + right > 1.1 * width or top + bottom > 1.1 * height
    return count >= _ENOUGH_TO_TELL and overshoots > count / 5


def _xyxy(annotation: _Annotation, where: str) -> tuple[float, float, float, float]:
    if annotation.bbox:
        if len(annotation.bbox) != 4 or min(annotation.bbox[2:]) < 0:
            raise LabelError("a bbox must be left, top, width and height", f"{where}: {annotation.bbox}")
        left, top, width, height = annotation.bbox
        points = [left, top, left + width, top + height]
    else:
        try:
            outlines = msgspec.json.decode(annotation.segmentation, type=list[list[float]])
        except msgspec.DecodeError:
            outlines = []
        points = [value for outline in outlines for value in outline]
        if not points or any(len(outline) % 2 for outline in outlines):
            raise LabelError("an annotation has neither a bbox nor an outline", where)
    if not all(abs(value) < 1e9 for value in points):
        raise LabelError("a coordinate is out of range", where)
    return turned(enclosing(points), _rotation(annotation, where))


def _rotation(annotation: _Annotation, where: str) -> float:
    """CVAT writes a turned box as it was before the turn. An outline is written where it lies."""
    written = isinstance(annotation.attributes, dict) and annotation.attributes.get("rotation")
    if not written or re.search(rb"\d", memoryview(annotation.segmentation)):
        return 0
    try:
        return number(str(written))
    except LabelError:
        raise LabelError("a box's rotation is not a number of degrees", where) from None
