"""A saved review: one picture's boxes, each with what a person decided about it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from overflight.detections import Detections
from overflight.errors import InputError, UsageError
from overflight.files import written_whole
from overflight.geometry import Window, ious
from overflight.picture import Picture

REVIEW_SUFFIX = ".review.json"

Verdict = Literal["unchecked", "accepted", "rejected"]
Box = tuple[float, float, float, float]

_SAME_OBJECT_IOU = 0.5
_LOOK_REACH_PX = 256
_LOOK_CELLS = 8
# Grey levels by which decoders, or a lossy copy of the same picture, may differ.
_LOOK_TOLERANCE = 8


class Mark(Struct, frozen=True):
    xyxy: Box
    label: str
    score: float | None = None
    """None for a box that a person drew."""
    verdict: Verdict = "unchecked"


class Review(Struct, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    picture: str
    """Its path, from the folder of the review's file."""
    width: int
    height: int
    look: Annotated[bytes, Meta(min_length=_LOOK_CELLS**2, max_length=_LOOK_CELLS**2)]
    """A grey thumbnail of the picture's middle, to notice when another takes its name."""
    classes: tuple[str, ...]
    min_score: float
    """Unchecked boxes count as labels from this score up, as the person saw them."""
    marks: tuple[Mark, ...] = ()

    def __post_init__(self) -> None:
        for mark in self.marks:
            x_min, y_min, x_max, y_max = mark.xyxy
            if not (0 <= x_min < x_max <= self.width and 0 <= y_min < y_max <= self.height):
                raise UsageError(f"the box {list(mark.xyxy)} is empty, or reaches outside the picture")
            if mark.label not in self.classes:
                raise UsageError(f"{mark.label!r} is not one of the classes {', '.join(self.classes)}")

    def picture_path(self, review_path: Path) -> Path:
        return review_path.parent / self.picture

    def shows(self, picture: Picture) -> bool:
        """Whether this is the picture that was reviewed."""
        if (picture.width, picture.height) != (self.width, self.height):
            return False
        then, now = (np.frombuffer(look, np.uint8).astype(int) for look in (self.look, look_of(picture)))
        return bool(np.abs(then - now).mean() <= _LOOK_TOLERANCE)

    def kept(self) -> Detections:
        """The labels: accepted and drawn boxes, and unchecked ones that reach `min_score`."""
        found = Detections(
            np.array([mark.xyxy for mark in self.marks], np.float32).reshape(-1, 4),
            np.array([1.0 if mark.score is None else mark.score for mark in self.marks], np.float32),
            np.array([self.classes.index(mark.label) for mark in self.marks], np.intp),
            self.classes,
        )
        verdicts = np.array([mark.verdict for mark in self.marks], np.str_)
        return found[
            (verdicts == "accepted") | ((verdicts == "unchecked") & (found.scores >= self.min_score))
        ]

    def changed(self, changes: Iterable[Mark], min_score: float) -> "Review":
        """Each change sets the verdict on the same box, or adds its own. A drawn box stays while accepted."""
        marks = {(mark.xyxy, mark.label): mark for mark in self.marks}
        marks |= {(mark.xyxy, mark.label): mark for mark in changes}
        left = tuple(mark for mark in marks.values() if mark.score is not None or mark.verdict == "accepted")
        return replace(self, marks=left, min_score=min_score)

    def with_detections(self, found: Detections) -> "Review":
        """New detections in place of the unchecked boxes. Each checked box replaces its best match."""
        xyxy = np.clip(found.xyxy, 0, [self.width, self.height] * 2)
        fresh = list(map(Mark, map(tuple, xyxy.tolist()), found.labels.tolist(), found.scores.tolist()))
        checked = {(mark.xyxy, mark.label): mark for mark in self.marks if mark.verdict != "unchecked"}
        free = np.array([(mark.xyxy, mark.label) not in checked for mark in fresh], np.bool_)
        marks = [checked.pop((mark.xyxy, mark.label), mark) for mark in fresh]
        for mark in checked.values() if fresh else ():
            overlaps = ious(np.array([mark.xyxy]), xyxy)[0] * (free & (found.labels == mark.label))
            if overlaps.max() >= _SAME_OBJECT_IOU:
                free[best := int(overlaps.argmax())] = False
                marks[best] = mark
        marks += checked.values()
        classes = dict.fromkeys([*found.classes, *(mark.label for mark in marks)])
        return replace(self, classes=tuple(classes), marks=tuple(dict.fromkeys(marks)))


def look_of(picture: Picture) -> bytes:
    x, y = picture.width // 2, picture.height // 2
    middle = Window(x, y, x + 1, y + 1).grown(_LOOK_REACH_PX).within(picture.bounds)
    return picture.read(middle, (_LOOK_CELLS, _LOOK_CELLS)).rgb.mean(axis=2).astype(np.uint8).tobytes()


def read_review(path: Path) -> Review:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=Review)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(path, f"is not a saved review: {error}") from error


def write_review(path: Path, review: Review) -> None:
    with written_whole(path) as draft:
        draft.write_bytes(msgspec.json.encode(review))
