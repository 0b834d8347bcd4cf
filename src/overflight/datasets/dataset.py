"""Labelled pictures, whatever format they came in."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from overflight.geometry import Floats, Ints, Mask, Window

Split = Literal["train", "val", "test"]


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


@dataclass(frozen=True, eq=False)
class Dataset:
    task: Literal["detect", "classify"]
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    roots: tuple[Path, ...]

    def split(self, name: Split) -> "Dataset":
        return replace(self, samples=tuple(sample for sample in self.samples if sample.split == name))
