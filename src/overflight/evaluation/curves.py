"""Precision against recall, and the area under it."""

from dataclasses import dataclass

import numpy as np

from overflight.geometry import Floats, Ints, Mask

_RECALL_POINTS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class Curve:
    """What each threshold would report at IoU 0.5, from the highest threshold down."""

    scores: Floats
    hits: Ints
    false_alarms: Ints
    labels: int

    @classmethod
    def of(cls, scores: Floats, hit: Mask, stray: Mask, labels: int) -> "Curve":
        order = np.argsort(-scores, kind="stable")
        order = order[(hit | stray)[order]]
        # No threshold parts detections of equal score.
        last_of_equals = np.diff(scores[order], append=-np.inf) != 0
        return cls(
            scores[order][last_of_equals],
            np.cumsum(hit[order])[last_of_equals],
            np.cumsum(stray[order])[last_of_equals],
            labels,
        )

    @property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def recall(self) -> Floats:
        return self.hits / max(self.labels, 1)

    @property
    def best_min_score(self) -> float | None:
        """The threshold of best F1, halfway to the next detection; None if nothing was found."""
        if not self.hits.any():
            return None
        best = int(np.argmax(self.hits / (self.hits + self.false_alarms + self.labels)))
        return float((self.scores[best] + np.append(self.scores, 0)[best + 1]) / 2)


def average_precision(hits: Floats, misses: Floats, labels: float, *, all_points: bool = False) -> float:
    """COCO's 101-point AP, or VOC's all-point AP; NaN with no labels.

    `hits` and `misses` hold how many times each detection, best first, counts as right and as wrong.
    """
    if not labels:
        return np.nan
    steps = np.flatnonzero(hits)
    found = np.cumsum(hits[steps])
    precision = found / (found + np.cumsum(misses)[steps])
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    if all_points:
        return float(envelope @ hits[steps] / labels)
    return float(np.append(envelope, 0)[np.searchsorted(found / labels, _RECALL_POINTS)].mean())
