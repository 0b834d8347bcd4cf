"""The objects found in one picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overflight.geometry import Floats, Ints, centres
from overflight.picture import Placement


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays with a row for each object. Index it as you would a NumPy array."""

    xyxy: Floats
    """(N, 4) left, top, right and bottom, in pixels of the upright picture."""
    scores: Floats
    class_ids: Ints
    classes: tuple[str, ...]
    placement: Placement | None = field(default=None, repr=False)
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Further facts, a value for each object, such as `track`."""

    @classmethod
    def empty(cls, classes: tuple[str, ...]) -> "Detections":
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.intp), classes)

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        """One or more sets of detections from the same picture, as one."""
        first = parts[0]
        if len(parts) == 1:
            return first
        return replace(
            first,
            xyxy=np.concatenate([part.xyxy for part in parts]),
            scores=np.concatenate([part.scores for part in parts]),
            class_ids=np.concatenate([part.class_ids for part in parts]),
            columns={name: np.concatenate([part.columns[name] for part in parts]) for name in first.columns},
        )

    @property
    def labels(self) -> NDArray[np.str_]:
        return np.array(self.classes, dtype=np.str_)[self.class_ids]

    @property
    def lonlat(self) -> Floats:
        """(N, 2) WGS 84 longitude and latitude of each box's centre; NaN where unknown."""
        if self.placement is None or not len(self):
            return np.full((len(self), 2), np.nan)
        return self.placement.lonlat(centres(self.xyxy.astype(np.float64)))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> "Detections":
        rows: Any = [index] if isinstance(index, int | np.integer) else index
        return Detections(
            self.xyxy[rows],
            self.scores[rows],
            self.class_ids[rows],
            self.classes,
            self.placement,
            {name: values[rows] for name, values in self.columns.items()},
        )
