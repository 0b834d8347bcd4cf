"""Labelled pictures, whatever format they came in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from overflight.geometry import Floats, Ints, Mask, Window

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
Progress = Callable[[int, int, str], None]
"""Gets the steps done, the steps in all, and what they are."""


@dataclass(frozen=True)
class Problem:
    """Something wrong with a file of a data set, and what became of it."""

    path: Path
    cause: str
    """The same words for every file with this fault, so that they can be counted."""
    detail: str = ""
    line: int | None = None
    fatal: bool = False
    """True where going on would mean guessing what the labels are."""
    pictures: tuple[Path, ...] = ()
    """Those in which it can be seen."""

    def __str__(self) -> str:
        place = f"{self.path}, line {self.line}" if self.line else str(self.path)
        return f"{place}: {self.cause} ({self.detail})" if self.detail else f"{place}: {self.cause}"


@dataclass(frozen=True, eq=False)
class Sample:
    """A picture, or a block of one, with its labels. Boxes are in pixels of the whole upright picture."""

    path: Path
    region: Window
    """The ground that the labels cover. Nothing outside it is trained on or scored."""
    split: Split
    xyxy: Floats = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    class_ids: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    ignored: Mask = field(default_factory=lambda: np.zeros(0, np.bool_))
    """Boxes that count neither way: crowds, and objects marked difficult."""
    scene_id: int | None = None
    """The class of the whole picture, in a classification set."""
    fully_labelled: bool = True
    """False where objects may lack a label: a map layer with no ground marked as reviewed."""
    split_given: bool = True
    """False where the data named no split, so that `split` is our choice."""
    image_id: int | str | None = None
    """The picture's id in a COCO file, by which other tools' predictions name it."""


@dataclass(frozen=True, eq=False)
class Dataset:
    task: Literal["detect", "classify"]
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    roots: tuple[Path, ...]
    problems: tuple[Problem, ...] = ()
    formats: tuple[str, ...] = ()
    category_names: Mapping[int | str, str] = field(default_factory=dict)
    """The class that each number in COCO or YOLO labels stands for; empty where two files disagree."""
    label_files: frozenset[Path] = frozenset()

    def split(self, name: Split) -> "Dataset":
        return replace(self, samples=tuple(sample for sample in self.samples if sample.split == name))
