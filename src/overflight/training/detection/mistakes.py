"""Where a network proposed what is not there. It is shown these places again."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from overflight.geometry import Floats, Ints, centres, longer_sides, sizes
from overflight.training.detection.views import Places, Views, mapped

LEAST_MISTAKE = 0.05
"""A score on bare ground that is worth noting."""
_CAPACITY, _RECENT = 300_000, 20_000


class Mistakes:
    """A ring of the latest ones. A network's own training finds them, at no extra cost."""

    def __init__(self) -> None:
        self.patch_ids = np.zeros(_CAPACITY, np.int32)
        self.xyxy = np.zeros((_CAPACITY, 4), np.float32)
        self.zooms = np.zeros(_CAPACITY, np.float32)
        self.urgencies = np.zeros(_CAPACITY, np.float32)
        """Each is drawn in proportion to this."""
        self.count = np.zeros(1, np.int64)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return dict(vars(self))

    def add(self, views: Views, view_ids: Ints, xyxy: Floats, scores: Floats) -> None:
        """Each box is in the pixels of its view."""
        sound = sizes(xyxy).min(axis=1) > 2
        to_patch = views.to_patch[view_ids[sound]]
        rows = (self.count + np.arange(len(to_patch))) % _CAPACITY
        self.patch_ids[rows], self.xyxy[rows] = (
            views.patch_ids[view_ids[sound]],
            mapped(xyxy[sound], to_patch),
        )
        self.zooms[rows] = np.abs(np.linalg.det(to_patch[:, :, :2])) ** -0.5
        self.urgencies[rows] = scores[sound] ** 2
        self.count += len(rows)

    def places(self, count: int, patch_ids: Ints, side_px: int, rng: Generator) -> Places:
        """For views that show recent ones about as they were made: `count` of them, or none."""
        rows = self.draw(count, patch_ids, rng, _RECENT)
        zooms = self.zooms[rows] * np.exp(rng.normal(0, 0.12, len(rows)))
        offsets = rng.uniform(-0.25, 0.25, (len(rows), 2)) * side_px / zooms[:, None]
        return Places(self.patch_ids[rows], centres(self.xyxy[rows]) + offsets, zooms)

    def drop_repeats(self) -> None:
        """Of the mistakes at one place and size, only the latest is still drawn."""
        rows = self._latest(_CAPACITY)[::-1]
        octaves = np.log2(longer_sides(self.xyxy[rows])).round()
        cells = centres(self.xyxy[rows]) // (0.7 * 2 ** octaves[:, None])
        places = np.column_stack([self.patch_ids[rows], octaves, cells])
        self.urgencies[np.delete(rows, np.unique(places, axis=0, return_index=True)[1])] = 0

    def _latest(self, most: int) -> Ints:
        return np.arange(max(0, self.count[0] - most), self.count[0]) % _CAPACITY

    def draw(self, count: int, patch_ids: Ints, rng: Generator, latest: int = _CAPACITY) -> Ints:
        """Rows among the `latest` that lie in these patches: `count` of them, or none if too few do."""
        rows = self._latest(latest)
        rows = rows if len(rows) <= 40_000 else rows[rng.integers(8) :: 8]
        rows = rows[np.isin(self.patch_ids[rows], patch_ids, kind="table")]
        if len(rows) < max(4 * count, 1):
            return rows[:0]
        reach = np.cumsum(self.urgencies[rows], dtype=np.float64)
        return rows[np.searchsorted(reach, rng.random(count) * reach[-1])]
