"""What a label file says, before it is checked against its picture."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from overflight.datasets.dataset import Problem, Split
from overflight.geometry import Window
from overflight.text import printable

MAX_BOXES_A_PICTURE = 1_000_000
MAX_LABEL_FILE_MB = 128
MAX_LINE_CHARACTERS = 1_000_000
MAX_CLASSES = 10_000
MAX_NAME_CHARACTERS = 200
LAYER_SUFFIXES = (".geojson", ".gpkg", ".shp")
LAYER_FORMAT = "map layer"
SPLITS_FILE = "splits.json"
UNLABELLED_FILE = "unlabelled.geojson"
"""Where a run lists detections that have no label."""
PICTURE_MISSING = "its picture is missing, so its labels are left out"
PICTURE_NOT_FOUND = "names a picture that is not in the data set"
MODEL_LABELLED = "model-labelled"
"""What the data sets that `detect` writes say of themselves."""
_AIRPLANE = frozenset({"aircraft", "aeroplane", "airplane", "plane"})


class Box(NamedTuple):
    name: str
    xyxy: tuple[float, float, float, float]
    ignored: bool = False
    line: int | None = None


@dataclass
class Labels:
    picture: Path
    source: Path
    """The file that they were read from."""
    format: str
    boxes: list[Box] = field(default_factory=list)
    split: Split | None = None
    fractions: bool = False
    """True where boxes are fractions of the picture's width and height."""
    stated_size: tuple[float, float] | None = None
    regions: Sequence[Window] | None = None
    """The ground that is labelled, where that is not the whole picture."""
    fully_labelled: bool = True
    scene: str | None = None
    image_id: int | str | None = None


class LabelError(Exception):
    """A label file cannot be read without guessing."""

    def __init__(self, cause: str, detail: object = "", line: int | None = None) -> None:
        super().__init__(cause)
        self.cause, self.detail, self.line = cause, str(detail)[:300], line


@dataclass
class Reading:
    """All that the readers have found under one path."""

    labels: list[Labels] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    categories: set[tuple[int | str, str]] = field(default_factory=set)
    """Each number that COCO or YOLO labels give a class, with its name."""

    def note(
        self, path: Path, cause: str, detail: object = "", line: int | None = None, on: Path | None = None
    ) -> None:
        """`on` is the picture in which the problem can be seen."""
        self.problems.append(Problem(path, cause, str(detail), line, pictures=(on,) if on else ()))

    def note_if_model_labelled(self, path: Path, description: object) -> None:
        if isinstance(description, str) and MODEL_LABELLED in description:
            self.note(
                path,
                f"is {MODEL_LABELLED}: until it is corrected, a score only shows agreement with that model",
            )

    @contextmanager
    def file(self, path: Path) -> Iterator[None]:
        """Record a fault in the block as a fatal problem of `path`, and go on to the next file."""
        try:
            yield
        except LabelError as error:
            self.problems.append(Problem(path, error.cause, error.detail, error.line, fatal=True))
        except OSError as error:
            self.problems.append(Problem(path, "cannot be read", error.strerror or "", fatal=True))
        except RecursionError:
            self.problems.append(Problem(path, "is nested too deeply", fatal=True))


def class_name(written: str, line: int | None = None) -> str:
    """A class of objects as we name it: the usual words for an airplane are one class."""
    name = unicodedata.normalize("NFC", written.strip()[: 4 * MAX_NAME_CHARACTERS])
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise LabelError(f"a class's name must have 1 to {MAX_NAME_CHARACTERS} characters", name[:40], line)
    if printable(name) != name:
        raise LabelError("a class's name holds a control character", printable(name), line)
    return "airplane" if name.casefold() in _AIRPLANE else name


def check_file(path: Path, limit_mb: int = MAX_LABEL_FILE_MB) -> None:
    if not path.is_file():
        raise LabelError("is not a regular file")
    if path.stat().st_size > limit_mb << 20:
        raise LabelError(f"is over the limit of {limit_mb} MB for such a file")


def read_bytes(path: Path, limit_mb: int = MAX_LABEL_FILE_MB) -> bytes:
    check_file(path, limit_mb)
    return path.read_bytes()


def read_text(path: Path, limit_mb: int = MAX_LABEL_FILE_MB) -> str:
    data = read_bytes(path, limit_mb)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LabelError("is not Unicode text: save it as UTF-8", line=line) from None


def read_lines(path: Path, most: int, limit_mb: int = MAX_LABEL_FILE_MB) -> list[str]:
    """Without the blank ones at the end."""
    text = read_text(path, limit_mb).rstrip()
    lines = re.split(r"\r\r?\n|\n|\r", text, maxsplit=most) if text else []
    if len(lines) > most:
        raise LabelError(f"is over the limit of {most:,} lines for such a file")
    if max(map(len, lines), default=0) > MAX_LINE_CHARACTERS:
        raise LabelError(f"is over the limit of {MAX_LINE_CHARACTERS:,} characters a line")
    return lines


def enclosing(coordinates: Sequence[float]) -> tuple[float, float, float, float]:
    """The upright box around points given as x, y, x, y..."""
    xs, ys = coordinates[0::2], coordinates[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def turned(xyxy: tuple[float, float, float, float], degrees: float) -> tuple[float, float, float, float]:
    """The upright box around one that is turned about its centre."""
    if not degrees % 180:
        return xyxy
    left, top, right, bottom = xyxy
    x, y, across, down = (left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = across * cos + down * sin, across * sin + down * cos
    return x - across, y - down, x + across, y + down


def number(written: str | None, line: int | None = None) -> float:
    """A coordinate. No label format groups thousands, so a comma is a decimal one."""
    try:
        value = float((written or "").replace(",", "."))
    except ValueError:
        raise LabelError("a coordinate is not a number", repr(written or "")[:40], line) from None
    if not abs(value) < 1e9:
        raise LabelError("a coordinate is out of range", value, line)
    return value
