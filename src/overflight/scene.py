"""The kind of ground that a picture shows."""

from dataclasses import dataclass

import numpy as np

from overflight.geometry import Floats, Ints
from overflight.picture import Placement

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Scene:
    scores: Floats
    """(C,) the probability of each class."""
    classes: tuple[str, ...]
    min_score: float = 0.0

    @property
    def score(self) -> float:
        """The best class's probability, even where it is too low to name the scene."""
        return float(self.scores.max())

    @property
    def label(self) -> str:
        return self.classes[int(self.scores.argmax())] if self.score >= self.min_score else UNKNOWN

    @property
    def probabilities(self) -> dict[str, float]:
        """Every class's probability, best first."""
        return {self.classes[i]: float(self.scores[i]) for i in np.argsort(-self.scores, kind="stable")}

    def __repr__(self) -> str:
        return f"Scene(label={self.label!r}, score={self.score:.3f})"


@dataclass(frozen=True, eq=False)
class SceneMap:
    """A raster's ground, named cell by cell."""

    class_ids: Ints
    """(rows, columns) indices into `classes`; -1 where the raster has no data."""
    scores: Floats
    classes: tuple[str, ...]
    """The model's classes, then `unknown`."""
    cell_px: tuple[float, float]
    """A cell's width and height in the raster's pixels. The grid starts at its top left corner."""
    placement: Placement | None = None
