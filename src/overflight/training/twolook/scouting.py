"""Find the first look's mistakes: in its own training batches, and later on fresh views of the ground."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from overflight.geometry import Floats, ious
from overflight.training.detection import views as viewing
from overflight.training.detection.ground import Ground
from overflight.training.detection.mistakes import LEAST_MISTAKE, Mistakes
from overflight.training.detection.views import Places, Views
from overflight.training.photometric import through_another_sensor
from overflight.training.precision import as_tensor, mixed_precision
from overflight.training.twolook.networks import STRIDE_PX, FirstLook

LIKELY_UNLABELLED = 0.5
"""On ground that nobody has reviewed, a first look's "mistake" this sure may well be an object."""
MOST_URGENT_BESIDE_OBJECTS = 0.4
"""Sure mistakes there are mostly look-alikes, such as jet bridges, but the surest only lack their labels."""
_FOUND_IOU, _IGNORED_IOU = 0.5, 0.1
_EXPLORED_VIEWS, _EXPLORED_PX, _EXPLORED_MISTAKES = 6, 192, 12
_EXPLORED_BOX_PX = (10.0, 150.0)


class Scout:
    def __init__(self, network: FirstLook, ground: Ground, mistakes: Mistakes) -> None:
        self._network, self._ground, self._mistakes = network, ground, mistakes
        self._is_complete = np.array([patch.sample.fully_labelled for patch in ground.patches])

    def explore(self, rng: Generator) -> None:
        """Note what the finished first look proposes in vain, which is what the second will have to judge."""
        ground = self._ground
        places = Places.joined(
            viewing.at_objects(ground, 1, _EXPLORED_PX, _EXPLORED_BOX_PX, rng),
            viewing.anywhere(ground, _EXPLORED_VIEWS - 1, _EXPLORED_PX, rng),
        )
        views = viewing.turned(places, _EXPLORED_PX, rng.random(_EXPLORED_VIEWS) < 0.35, rng)
        tiles = [viewing.pixels_of(ground, views, index) for index in range(_EXPLORED_VIEWS)]
        tiles = [through_another_sensor(rgb, rng) for rgb in tiles]
        device = self._network.score.weight.device
        with torch.no_grad(), mixed_precision(device):
            scores, boxes = self._network(as_tensor(np.stack(tiles), device))
        peaks, xyxy = self._peaks(views, scores.amax(dim=2)), boxes.cpu().numpy()
        for index in np.flatnonzero(ground.has_objects[views.patch_ids]).tolist():
            cells, labels = np.flatnonzero(peaks[index]), viewing.labels_of(ground, views, index)
            overlaps = ious(xyxy[index, cells], labels.xyxy) / np.where(
                labels.ignored, _IGNORED_IOU, _FOUND_IOU
            )
            peaks[index, cells] *= overlaps.max(axis=1, initial=0) < 1
        self._keep(views, peaks, xyxy, _EXPLORED_MISTAKES)

    def note(self, views: Views, stray_scores: Tensor, boxes: Tensor, most: int) -> None:
        """Keep the surest peaks of (views, cells) scores that should have been 0."""
        self._keep(views, self._peaks(views, stray_scores), boxes.cpu().numpy(), most)

    def _peaks(self, views: Views, scores: Tensor) -> Floats:
        maps = scores.unflatten(1, (views.side_px // STRIDE_PX, -1))
        peaks = (maps * (maps == functional.max_pool2d(maps, 3, 1, 1))).flatten(1).cpu().numpy()
        is_known = self._is_complete[views.patch_ids[: len(peaks)], None] | (peaks < LIKELY_UNLABELLED)
        return np.asarray(peaks * (is_known & (peaks > LEAST_MISTAKE)))

    def _keep(self, views: Views, peaks: Floats, xyxy: Floats, most: int) -> None:
        indices, cells = np.nonzero(peaks)
        surest = np.argsort(-peaks[indices, cells])[:most]
        indices, cells = indices[surest], cells[surest]
        limits = np.where(self._ground.has_objects[views.patch_ids[indices]], MOST_URGENT_BESIDE_OBJECTS, 1)
        # A new mistake's urgency is the square of its score.
        self._mistakes.add(views, indices, xyxy[indices, cells], peaks[indices, cells].clip(max=limits**0.5))
