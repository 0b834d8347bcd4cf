"""Pascal VOC: an XML file for each picture."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml import DTDForbidden, ElementTree

from overflight.datasets.labels import (
    PICTURE_MISSING,
    Box,
    LabelError,
    Labels,
    Reading,
    class_name,
    enclosing,
    number,
    read_bytes,
    turned,
)
from overflight.datasets.listing import Listing, is_label_folder

MAX_XML_MB = 32
MAX_XML_ELEMENTS = 1_000_000
MAX_XML_DEPTH = 64


class _OtherXmlError(Exception):
    """The root is not <annotation>, so the rest need not be read."""


class _Builder(TreeBuilder):
    _count = _depth = 0

    def start(self, tag: str, attrs: dict[str, str]) -> Element:
        if not self._count and tag.casefold() != "annotation":
            raise _OtherXmlError(tag)
        self._count += 1
        self._depth += 1
        if self._depth > MAX_XML_DEPTH:
            raise LabelError("is nested too deeply")
        if self._count > MAX_XML_ELEMENTS:
            raise LabelError(f"is over the limit of {MAX_XML_ELEMENTS:,} elements")
        return super().start(tag, {})

    def end(self, tag: str) -> Element:
        self._depth -= 1
        return super().end(tag)


def read_voc(path: Path, listing: Listing, reading: Reading) -> None:
    try:
        root = _parsed(read_bytes(path, MAX_XML_MB))
    except _OtherXmlError as tag:
        if is_label_folder(path.parent.name) or str(tag) == "annotations":
            raise LabelError(
                "is not Pascal VOC: export the labels as VOC, YOLO or COCO", f"<{tag}>"
            ) from None
        return
    stated_name = root.findtext("filename") or ""
    picture = listing.picture_of(path, stated_name)
    # <filename> is often stale, and may name a picture that has labels of its own.
    if not picture and (named := listing.picture_named(stated_name, path)):
        picture = None if path.with_stem(named.stem).exists() else named
    if picture is None:
        reading.note(path, PICTURE_MISSING)
        return
    # Only the original challenge is known to count pixels from 1; labelling tools count from 0.
    first_px = int("VOC20" in (root.findtext("source/database") or ""))
    boxes = [_box(element, place, first_px) for place, element in enumerate(root.iter("object"), 1)]
    for place, box in enumerate(boxes):
        if (upright := enclosing(box.xyxy)) != box.xyxy:
            boxes[place] = box._replace(xyxy=upright)
            reading.note(
                path,
                "a box's minimum is above its maximum, so they are swapped",
                f"object {place + 1}",
                on=picture,
            )
    reading.labels.append(Labels(picture, path, "Pascal VOC", boxes, stated_size=_size(root)))


def _parsed(data: bytes) -> Element:
    parser = ElementTree.XMLParser(target=_Builder(), forbid_dtd=True)
    try:
        parser.feed(data.lstrip(b" \t\r\n"))
        return parser.close()
    except ElementTree.ParseError as error:
        cause = str(error).partition(":")[0]
        raise LabelError("is not valid XML", cause, error.position[0]) from None
    except DTDForbidden as error:
        if error.name.casefold() != "annotation":
            raise _OtherXmlError(error.name) from None
        raise LabelError("has a DOCTYPE, whose entities and defaults are never expanded") from None
    except (ValueError, LookupError) as error:
        raise LabelError("is not Unicode text: save it as UTF-8", error) from None


def _box(element: Element, place: int, first_px: int) -> Box:
    try:
        sides = [element.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
        if None in sides:
            raise LabelError("an object has no <bndbox> with xmin, ymin, xmax and ymax")
        left, top, right, bottom = map(number, sides)
        name = class_name(element.findtext("name") or "")
        # CVAT writes a turned box as it was before the turn.
        degrees = number(element.findtext("attributes/attribute[name='rotation']/value") or "0")
    except LabelError as error:
        raise LabelError(error.cause, f"object {place} {error.detail}".strip()) from None
    difficult = (element.findtext("difficult") or "").strip().casefold() in ("1", "true")
    return Box(name, turned((left - first_px, top - first_px, right, bottom), degrees), difficult)


def _size(root: Element) -> tuple[float, float] | None:
    try:
        return number(root.findtext("size/width")), number(root.findtext("size/height"))
    except LabelError:
        return None
