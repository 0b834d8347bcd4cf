"""Find the first look's mistakes: in its own training batches, and later on fresh views of empty ground."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from overflight.training.detection import views as viewing
from overflight.training.detection.ground import Ground
from overflight.training.detection.mistakes import LEAST_MISTAKE, Mistakes
from overflight.training.detection.views import Views
from overflight.training.photometric import through_another_sensor
from overflight.training.precision import as_tensor, mixed_precision
from overflight.training.twolook.networks import STRIDE_PX, FirstLook

LIKELY_UNLABELLED = 0.5
"""Beside labelled objects, a first look's "mistake" this sure is often an object that nobody labelled."""
_EXPLORED_VIEWS, _EXPLORED_PX, _EXPLORED_MISTAKES = 6, 192, 10


class Scout:
    def __init__(self, network: FirstLook, ground: Ground, mistakes: Mistakes) -> None:
        self._network, self._ground, self._mistakes = network, ground, mistakes
        self._is_empty = np.array([one.sample.fully_labelled and not len(one.xyxy) for one in ground.patches])

    def explore(self, rng: Generator) -> None:
        """Most mistakes in training lie beside the objects, but most ground that users search is empty."""
        ground = self._ground
        if not self._is_empty[ground.shift.patch_ids].any():
            return
        places = viewing.anywhere(ground, _EXPLORED_VIEWS, _EXPLORED_PX, rng, among=self._is_empty)
        views = viewing.turned(places, _EXPLORED_PX, rng.random(_EXPLORED_VIEWS) < 0.5, rng)
        tiles = [viewing.pixels_of(ground, views, index) for index in range(_EXPLORED_VIEWS)]
        tiles = [through_another_sensor(rgb, rng) for rgb in tiles]
        device = self._network.score.weight.device
        with torch.no_grad(), mixed_precision(device):
            scores, boxes = self._network(as_tensor(np.stack(tiles), device))
        self.note(views, scores.amax(dim=2), boxes, _EXPLORED_MISTAKES)

    def note(self, views: Views, stray_scores: Tensor, boxes: Tensor, most: int) -> None:
        """Keep the surest peaks of (views, cells) scores that should have been 0."""
        maps = stray_scores.unflatten(1, (views.side_px // STRIDE_PX, -1))
        peaks = (maps * (maps == functional.max_pool2d(maps, 3, 1, 1))).flatten(1).cpu().numpy()
        peaks = peaks * (self._is_empty[views.patch_ids[: len(peaks)], None] | (peaks < LIKELY_UNLABELLED))
        indices, cells = np.nonzero(peaks > LEAST_MISTAKE)
        surest = np.argsort(-peaks[indices, cells])[:most]
        indices, cells = indices[surest], cells[surest]
        self._mistakes.add(views, indices, boxes.cpu().numpy()[indices, cells], peaks[indices, cells])
