"""Where the first look proposed what is not there. Both looks are shown these places again."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from overflight.geometry import Floats, Ints, centres, longer_sides

_CAPACITY = 300_000


class Mistakes:
    """A ring of the latest ones. The first look's own training finds them, at no extra cost."""

    def __init__(self) -> None:
        self.patch_ids = np.zeros(_CAPACITY, np.int32)
        self.xyxy = np.zeros((_CAPACITY, 4), np.float32)
        self.zooms = np.zeros(_CAPACITY, np.float32)
        self.urgencies = np.zeros(_CAPACITY, np.float32)
        """Each is drawn in proportion to this."""
        self.count = np.zeros(1, np.int64)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return dict(vars(self))

    def add(self, patch_ids: Ints, xyxy: Floats, zooms: Floats, urgencies: Floats) -> None:
        rows = (self.count + np.arange(len(patch_ids))) % _CAPACITY
        self.patch_ids[rows], self.xyxy[rows] = patch_ids, xyxy
        self.zooms[rows], self.urgencies[rows] = zooms, urgencies
        self.count += len(patch_ids)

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
        if len(rows) < 4 * count:
            return rows[:0]
        reach = np.cumsum(self.urgencies[rows], dtype=np.float64)
        return rows[np.searchsorted(reach, rng.random(count) * reach[-1])]
