"""The first look's batches and loss."""

from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from overflight.geometry import Floats, centres, longer_sides, sizes
from overflight.training.detection import views as viewing
from overflight.training.detection.ground import Ground
from overflight.training.detection.mistakes import Mistakes
from overflight.training.detection.views import Labels, Places
from overflight.training.photometric import through_another_sensor
from overflight.training.twolook.drawn import add_drawn_airplane
from overflight.training.twolook.networks import STRIDE_PX, FirstLook
from overflight.training.twolook.overlap import iou_and_giou
from overflight.training.twolook.scouting import LIKELY_UNLABELLED, Scout

VIEW_PX = 160
BOX_PX = (8.0, 96.0)
_CELL_CENTRES = np.arange(STRIDE_PX / 2, VIEW_PX, STRIDE_PX, dtype=np.float32)
_SHOWN_PX = (10.0, 100.0)
# An object past the second size belongs to a coarser level, and its parts are mere ground at this one.
_LEARNED_PX, _TOO_LARGE_PX = (6.0, 112.0), 150.0
_ENLARGED_PX = (110.0, 320.0)
_AT_OBJECTS, _AT_ENLARGED, _AT_MISTAKES, _OBLIQUE = 0.5, 0.06, 0.2, 0.35
_MISTAKES_A_STEP = 24


class FirstLessons:
    def __init__(
        self, network: FirstLook, ground: Ground, mistakes: Mistakes, batch_size: int, drawn_share: float
    ) -> None:
        self._network, self._ground, self._mistakes, self._size = network, ground, mistakes, batch_size
        self._classes, self._drawn_share = network.score.out_channels, drawn_share
        self._scout = Scout(network, ground, mistakes)

    def batch(self, rng: Generator, step: int) -> list[NDArray[Any]]:
        ground = self._ground
        ground.go_to(step)
        again = self._mistakes.places(round(_AT_MISTAKES * self._size), ground.shift.patch_ids, VIEW_PX, rng)
        self._fresh_count = self._size - len(again.zooms)
        at_objects, enlarged = max(1, round(_AT_OBJECTS * self._size)), round(_AT_ENLARGED * self._size)
        places = Places.joined(
            viewing.at_objects(ground, at_objects, VIEW_PX, _SHOWN_PX, rng),
            viewing.at_objects(ground, enlarged, VIEW_PX, _ENLARGED_PX, rng),
            viewing.anywhere(ground, self._fresh_count - at_objects - enlarged, VIEW_PX, rng),
            again,
        )
        views = self._views = viewing.turned(places, VIEW_PX, rng.random(self._size) < _OBLIQUE, rng)
        tiles, targets = [], []
        for index in range(self._size):
            rgb, labels = viewing.pixels_of(ground, views, index), viewing.labels_of(ground, views, index)
            if index < at_objects and rng.random() < self._drawn_share:
                labels = add_drawn_airplane(rgb, labels, rng)
            tiles.append(through_another_sensor(rgb, rng, keep_colours=self._classes > 1))
            targets.append(self._targets(labels))
        complete = [ground.patches[patch_id].sample.fully_labelled for patch_id in views.patch_ids]
        return [
            np.stack(tiles),
            views.oblique,
            np.array(complete),
            *map(np.stack, zip(*targets, strict=True)),
        ]

    def _targets(self, labels: Labels) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """For each cell: the scores to give, the box to name, and whether its score counts."""
        cells = len(_CELL_CENTRES) ** 2
        scores = np.zeros((cells, self._classes), np.float32)
        sides = longer_sides(labels.xyxy)
        shown = sides < _TOO_LARGE_PX
        if not (shown | labels.ignored).any():
            return scores, np.zeros((cells, 4), np.float32), np.ones(cells, np.bool_)
        skipped = labels.ignored | (shown & ((sides < _LEARNED_PX[0]) | (sides > _LEARNED_PX[1])))
        offsets = np.abs(_CELL_CENTRES[:, None] - centres(labels.xyxy).T[:, None])  # (x and y, cell, box)
        # Of an object that is a little too large only the middle is skipped, so that its tail is no object.
        spans = sizes(labels.xyxy).T * np.where(labels.ignored, 1, 0.4)
        in_x, in_y = (offsets < (spans[:, None] + STRIDE_PX) / 2) & skipped
        # The cell nearest to a centre scores 1, however far off it is.
        squares = offsets**2 - offsets.min(axis=1, keepdims=True) ** 2
        bell_x, bell_y = np.exp(-squares / (2 * np.maximum(0.11 * sides, 4.5) ** 2)) * (shown & ~skipped)
        bells = (bell_y[:, None] * bell_x).reshape(cells, -1)
        owners, every = bells.argmax(axis=1), np.arange(cells)
        heights = bells[every, owners]
        scores[every, labels.class_ids[owners]] = np.where(heights > 0.02, heights, 0)
        return scores, labels.xyxy[owners], (heights > 0.3) | ~(in_y @ in_x.T).ravel()

    def loss(
        self, tiles: Tensor, oblique: Tensor, complete: Tensor, scores: Tensor, boxes: Tensor, counts: Tensor
    ) -> Tensor:
        logits, predicted = self._network.raw(tiles)
        chances, heights = logits.sigmoid(), scores.amax(dim=2)
        stray = chances.detach().amax(dim=2) * (heights == 0) * counts
        counts = counts & (complete[:, None] | (stray < LIKELY_UNLABELLED))
        focal = (
            functional.binary_cross_entropy_with_logits(logits, scores, reduction="none")
            * (scores - chances) ** 2
        )
        score_loss = (focal.sum(dim=2) * counts).sum() / (heights.sum() + 1)

        near = heights > 0.2
        own, true, weights = predicted[near], boxes[near], heights[near]
        # A turned box's size is an estimate, so it teaches less.
        weights = weights * torch.where(oblique, 0.3, 1.0)[:, None].expand_as(near)[near]
        box_loss = ((1 - iou_and_giou(own, true)[1]) * weights).sum() / (weights.sum() + 1)
        # A mistake that was shown again is not noted again, or a few would crowd out the rest.
        self._scout.note(self._views, stray[: self._fresh_count], predicted.detach(), _MISTAKES_A_STEP)
        return score_loss + 0.7 * box_loss
