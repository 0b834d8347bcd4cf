"""A data set's pictures as the squares that a classifier sees, in bounded memory."""

from collections.abc import Sequence

import numpy as np

from overflight.datasets.dataset import Sample
from overflight.geometry import Floats, Rgb
from overflight.imagery.opening import open_picture
from overflight.inference.classifier import square_views
from overflight.models.engines import Runner

KEPT_BYTES = 1 << 30
_BATCH_SIZE = 16


class Squares:
    """Those that do not fit in `kept_bytes` are decoded each time."""

    def __init__(self, samples: Sequence[Sample], side_px: int, kept_bytes: int = KEPT_BYTES) -> None:
        self.side_px = side_px
        self._views = [
            (sample, view)
            for sample in samples
            for view in square_views(sample.region.width, sample.region.height)
        ]
        self.class_ids = np.array([sample.scene_id for sample, _ in self._views], np.int64)
        self._room = kept_bytes // (3 * side_px**2)
        self._kept: dict[int, Rgb] = {}

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, index: int) -> Rgb:
        if index in self._kept:
            return self._kept[index]
        sample, view = self._views[index]
        with open_picture(sample.path) as picture:
            rgb = picture.read(view, (self.side_px, self.side_px)).rgb.copy()  # A view would keep it all.
        if len(self._kept) < self._room:
            self._kept[index] = rgb
        return rgb

    def scores(self, run: Runner) -> Floats:
        """(N, classes), from a deployed classifier."""
        indices = range(len(self))
        batches = (indices[start : start + _BATCH_SIZE] for start in indices[::_BATCH_SIZE])
        return np.concatenate(
            [run(pictures=np.stack([self[index] for index in batch]))[0] for batch in batches]
        )

    def accuracy(self, run: Runner) -> float:
        return float(np.mean(self.scores(run).argmax(axis=1) == self.class_ids))
