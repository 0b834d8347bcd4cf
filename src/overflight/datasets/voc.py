"""Pascal VOC: an XML file for each picture."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from overflight.datasets.labels import (
    Box,
    LabelError,
    Labels,
    Reading,
    class_name,
    enclosing,
    number,
    read_bytes,
)
from overflight.datasets.listing import Listing, is_label_folder

MAX_XML_MB = 32


def read_voc(path: Path, listing: Listing, reading: Reading) -> None:
    data = read_bytes(path, MAX_XML_MB)
    root = _parsed(data)
    if root.tag.casefold() != "annotation":
        if is_label_folder(path.parent.name) or root.tag == "annotations":
            raise LabelError("is not Pascal VOC: export the labels as VOC, YOLO or COCO", f"<{root.tag}>")
        return
    stated_name = root.findtext("filename") or ""
    picture = listing.picture_of(path, stated_name)
    # <filename> is often stale, and may name a picture that has labels of its own.
    if not picture and (named := listing.picture_named(stated_name, path)):
        picture = None if path.with_stem(named.stem).exists() else named
    if picture is None:
        reading.note(path, "its picture is missing, so its labels are left out")
        return
    # Only the original challenge is known to count pixels from 1; labelling tools count from 0.
    first_px = int("VOC20" in (root.findtext("source/database") or ""))
    boxes = [_box(element, place, first_px) for place, element in enumerate(root.iter("object"), 1)]
    reading.labels.append(Labels(picture, path, "Pascal VOC", boxes, stated_size=_size(root)))


def _parsed(data: bytes) -> Element:
    try:
        return ElementTree.fromstring(data.lstrip(b" \t\r\n"))
    except ElementTree.ParseError as error:
        cause = str(error).partition(":")[0]
        raise LabelError("is not valid XML", cause, error.position[0]) from None
    except DefusedXmlException:
        raise LabelError("declares XML entities, which are never expanded") from None
    except (ValueError, LookupError) as error:
        raise LabelError("is not Unicode text: save it as UTF-8", error) from None


def _box(element: Element, place: int, first_px: int) -> Box:
    try:
        sides = [element.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
        if None in sides:
            raise LabelError("an object has no <bndbox> with xmin, ymin, xmax and ymax")
        left, top, right, bottom = enclosing([number(side) for side in sides])
        name = class_name(element.findtext("name") or "")
    except LabelError as error:
        raise LabelError(error.cause, f"object {place} {error.detail}".strip()) from None
    difficult = (element.findtext("difficult") or "").strip().casefold() in ("1", "true")
    return Box(name, (left - first_px, top - first_px, right, bottom), difficult)


def _size(root: Element) -> tuple[float, float] | None:
    try:
        return number(root.findtext("size/width")), number(root.findtext("size/height"))
    except LabelError:
        return None
