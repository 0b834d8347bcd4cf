"""Formats with a text file for each picture and a line for each object: YOLO, DOTA, UCAS-AOD and VHR-10."""

import csv
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from overflight.datasets.labels import (
    MAX_BOXES_A_PICTURE,
    PICTURE_MISSING,
    Box,
    LabelError,
    Labels,
    Reading,
    class_name,
    enclosing,
    number,
    read_lines,
)
from overflight.datasets.listing import Listing, is_label_folder, split_named

VHR10_CLASSES = (
    *("airplane", "ship", "storage tank", "baseball diamond", "tennis court"),
    *("basketball court", "ground track field", "harbor", "bridge", "vehicle"),
)
MAX_TEXT_MB = 64
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_VHR10_LINE = re.compile(r"\(([^(),]*),([^(),]*)\)\s*,\s*\(([^(),]*),([^(),]*)\)\s*,\s*(\d{1,9})")
_DOTA_HEADERS = ("imagesource:", "gsd:", "acquisition dates:")
# A YOLO value overshoots 1 by rounding, or by a corner outside the picture, but never by this much.
_LARGEST_FRACTION = 2

ClassNames = Callable[[Path], Mapping[int, str] | None]


def read_text_labels(path: Path, listing: Listing, reading: Reading, names_for: ClassNames) -> None:
    picture = picture_labelled_by(path, listing)
    if picture is None:
        if _holds_labels(path, listing):
            reading.note(path, PICTURE_MISSING)
        return
    labels, has_extra_value = Labels(picture, path, ""), False
    for line, written in enumerate(read_lines(path, MAX_BOXES_A_PICTURE, MAX_TEXT_MB), 1):
        text = written.strip().rstrip(",;\t \x1a")
        if not text or text.casefold().startswith(("#", *_DOTA_HEADERS)):
            continue
        fields = _fields(text)
        kind = _format_of(text, fields, line)
        if labels.format not in ("", kind):
            raise LabelError("mixes two label formats", f"{kind} after {labels.format}", line)
        labels.format = kind
        if kind == "YOLO":
            if len(fields) in (6, 10):
                has_extra_value = bool(fields.pop())
            labels.boxes.append(_yolo(fields, names_for(path), line))
        elif kind == "DOTA":
            labels.boxes.append(_dota(fields, line))
        elif kind == "UCAS-AOD":
            labels.boxes.append(_ucas(fields, path, line))
        else:
            labels.boxes.append(_vhr10(text, line))
    if has_extra_value:
        reading.note(path, "a box's last value is taken for a score or a track, and is not used", on=picture)
    labels.fractions = labels.format == "YOLO"
    reading.labels.append(labels)


def picture_labelled_by(path: Path, listing: Listing) -> Path | None:
    """A picture called test.jpg or classes.jpg does not turn the list of that name into its labels."""
    may_be_list = split_named(path.stem) or path.stem.casefold() in ("classes", "labels")
    return None if may_be_list and not _holds_labels(path, listing) else listing.picture_of(path)


def _holds_labels(path: Path, listing: Listing) -> bool:
    """Tells the labels of a missing picture from a README or a list of names."""
    try:
        text = next(filter(None, map(str.strip, read_lines(path, MAX_BOXES_A_PICTURE, MAX_TEXT_MB))), "")
        if not text:
            return any(map(is_label_folder, listing.folders(path)))
        return text.startswith(_DOTA_HEADERS) or bool(_format_of(text, _fields(text), 1))
    except LabelError:
        return False


def _fields(text: str) -> list[str]:
    """Spreadsheets write tabs, semicolons or commas where these formats have spaces."""
    fields = text.replace(";", " ").replace('"', " ").split()
    # In `0 0,5 0,5 ...` and in DOTA's `10,5 20,5 ...` the commas are decimal.
    if not fields or "," not in fields[0] or (len(fields) >= 5 and not fields[0].endswith(",")):
        return fields
    try:
        return " ".join(next(csv.reader([text], skipinitialspace=True))).split()
    except csv.Error:
        return fields


def _format_of(text: str, fields: list[str], line: int) -> str:
    if text.startswith("("):
        return "VHR-10"
    numbers = next((i for i, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))
    if numbers == 8 < len(fields):
        return "DOTA"
    if numbers < len(fields):
        raise LabelError("a value is not a number", repr(fields[numbers])[:40], line)
    if numbers < 5:
        raise LabelError("a line has too few values for a box", f"{numbers} of at least 5", line)
    if all(abs(number(field, line)) <= _LARGEST_FRACTION for field in fields[1:5]):
        return "YOLO"
    if numbers == 13:
        return "UCAS-AOD"
    cause = "a line is neither YOLO, whose values are fractions, nor DOTA, which names a class"
    raise LabelError(cause, text[:60], line)


def _yolo(fields: list[str], names: Mapping[int, str] | None, line: int) -> Box:
    index, *values = (number(field, line) for field in fields)
    if names is None:
        raise LabelError("YOLO labels need their class names: add a data.yaml or a classes.txt")
    if index not in names:
        raise LabelError("a class number has no name", f"{index:g}, with {len(names)} named", line)
    if len(values) % 2:
        raise LabelError("a YOLO polygon has an x with no y", line=line)
    if any(abs(value) > _LARGEST_FRACTION for value in values):
        raise LabelError("a YOLO polygon's values must be fractions of the picture's size", line=line)
    if len(values) == 4:
        x, y, width, height = values
        if min(width, height) < 0:
            raise LabelError("a box has a negative width or height", line=line)
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return Box(names[int(index)], enclosing(values), line=line)


def _dota(fields: list[str], line: int) -> Box:
    words = fields[8:]
    difficult = words.pop() if len(words) > 1 and words[-1] in ("0", "1", "2") else "0"
    if sum(map(bool, map(_NUMBER.fullmatch, words))) >= 7:
        raise LabelError("two objects stand on one line", line=line)
    corners = [number(field, line) for field in fields[:8]]
    return Box(class_name(" ".join(words), line), enclosing(corners), difficult != "0", line)


def _ucas(fields: list[str], path: Path, line: int) -> Box:
    left, top, width, height = (number(field, line) for field in fields[9:])
    folders = (name for name in path.parts[-2::-1] if not is_label_folder(name) and not split_named(name))
    name = class_name(next(folders).lower(), line)
    return Box(name, enclosing([left, top, left + width, top + height]), line=line)


def _vhr10(text: str, line: int) -> Box:
    found = _VHR10_LINE.fullmatch(text)
    if not found:
        raise LabelError("a VHR-10 line must read (x1,y1),(x2,y2),class", text[:60], line)
    *corners, index = found.groups()
    if not 1 <= int(index) <= len(VHR10_CLASSES):
        raise LabelError("VHR-10's classes are numbered 1 to 10", index, line)
    return Box(VHR10_CLASSES[int(index) - 1], enclosing([number(c, line) for c in corners]), line=line)
