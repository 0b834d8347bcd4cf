"""The second look's batches and loss."""

from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from overflight.geometry import Floats, Ints, Rgb, centres, ious, longer_sides, sizes
from overflight.training.detection import views as viewing
from overflight.training.detection.ground import Ground
from overflight.training.detection.mistakes import Mistakes
from overflight.training.detection.views import Places, Views
from overflight.training.photometric import through_another_sensor
from overflight.training.twolook.decoys import with_decoy
from overflight.training.twolook.drawn import drawn_crops
from overflight.training.twolook.networks import CONTEXT, CROP_PX, TwoLooks
from overflight.training.twolook.overlap import iou_and_giou
from overflight.training.twolook.scouting import MOST_URGENT_BESIDE_OBJECTS, Scout

_AT_OBJECTS, _ANYWHERE, _DECOYS = 0.42, 0.07, 0.65
_OBLIQUE, _COARSENED, _LOOSE, _PARTS = 0.5, 0.25, 0.18, 0.1
# A candidate is plainly ground below the first overlap, and plainly an object above the second.
_GROUND_IOU, _OBJECT_IOU = 0.2, 0.5
_COARSEST_PX = 12
_LIKELY_UNLABELLED = 0.75
# An object that is always missed is drawn this much more often than one that never is. It may be a bad label.
_MOST_REPEATS = 3


class _Truths(NamedTuple):
    """For each candidate, the label that it overlaps most."""

    iou: Floats
    xyxy: Floats
    class_ids: Ints
    ignored: NDArray[np.bool_]


class SecondLessons:
    def __init__(
        self, looks: TwoLooks, ground: Ground, mistakes: Mistakes, batch_size: int, drawn_share: float
    ) -> None:
        self._network, self._ground, self._mistakes, self._size = looks.second, ground, mistakes, batch_size
        self._classes, self._drawn_share = looks.second.score.out_channels, drawn_share
        self._scout = Scout(looks.first, ground, mistakes)
        self.misses = np.full(ground.object_count, 0.5, np.float32)
        """For each object, how far its score has lately fallen short."""

    def batch(self, rng: Generator, step: int) -> list[NDArray[Any]]:
        ground, size, mistakes = self._ground, self._size, self._mistakes
        ground.go_to(step)
        if step == 0:
            mistakes.drop_repeats()
        self._scout.explore(rng)
        at_objects = max(1, round(_AT_OBJECTS * size))
        rows = mistakes.draw(size - at_objects - int(_ANYWHERE * size), ground.shift.patch_ids, rng)
        repeats = np.minimum(1 + 2 * _MOST_REPEATS * self.misses[ground.shift.object_ids], _MOST_REPEATS)
        chances = ground.shift.object_chances * repeats
        objects = rng.choice(len(chances), at_objects, p=chances / chances.sum())
        elsewhere = viewing.anywhere(ground, size - at_objects - len(rows), CROP_PX, rng)
        halves = CROP_PX / CONTEXT / 2 / elsewhere.zooms[:, None]
        patch_ids = np.concatenate(
            [mistakes.patch_ids[rows], ground.shift.object_patch_ids[objects], elsewhere.patch_ids]
        )
        xyxy = np.concatenate(
            [
                _jittered(mistakes.xyxy[rows], np.full(len(rows), 0.06), rng),
                _as_candidates(ground.shift.object_xyxy[objects], rng),
                np.hstack([elsewhere.centres_xy - halves, elsewhere.centres_xy + halves]),
            ]
        )
        # Half of the mistakes are shown as coarsely as they were made.
        zooms = np.ones(size)
        zooms[: len(rows)] = np.where(rng.random(len(rows)) < 0.5, mistakes.zooms[rows].clip(max=1), 1)
        sides = longer_sides(xyxy)
        seen_px = _coarsened(zooms * sides, rng)
        truths = self._truths(patch_ids, xyxy)
        plain = (truths.iou < _GROUND_IOU) | (truths.iou > _OBJECT_IOU)
        places = Places(patch_ids, centres(xyxy), CROP_PX / (CONTEXT * sides))
        views = viewing.turned(places, CROP_PX, plain & (rng.random(size) < _OBLIQUE), rng)
        decoys = (
            (np.arange(size) >= len(rows) + at_objects) & (truths.iou == 0) & (rng.random(size) < _DECOYS)
        )
        crops = np.stack(
            [self._crop(views, index, seen_px[index], decoys[index], rng) for index in range(size)]
        )
        boxes = viewing.mapped(truths.xyxy, viewing.inverted(views.to_patch)) / CROP_PX
        patches = [ground.patches[patch_id] for patch_id in patch_ids]
        self._rows, self._object_ids = rows, ground.shift.object_ids[objects]
        self._may_be_unlabelled = (ground.has_objects[patch_ids] & (truths.iou < 0.02))[: len(rows)]
        batch: list[NDArray[Any]] = [
            crops,
            boxes.astype(np.float32),
            truths.class_ids,
            truths.iou > _GROUND_IOU,
            views.oblique,
            truths.ignored,
            np.array([patch.sample.fully_labelled for patch in patches]),
        ]
        if not (drawn := drawn_crops(ground, round(self._drawn_share * at_objects), rng)):
            return batch
        yes = np.ones(len(drawn), np.bool_)
        more = (*map(np.stack, zip(*drawn, strict=True)), np.zeros(len(drawn), np.intp), yes, ~yes, ~yes, yes)
        return list(map(np.concatenate, zip(batch, more, strict=True)))

    def _truths(self, patch_ids: Ints, xyxy: Floats) -> _Truths:
        count = len(xyxy)
        truths = _Truths(np.zeros(count), xyxy.copy(), np.zeros(count, np.int64), np.zeros(count, np.bool_))
        for index, patch_id in enumerate(patch_ids):
            patch = self._ground.patches[patch_id]
            if len(patch.xyxy):
                overlaps = ious(xyxy[index, None], patch.xyxy)[0]
                best = overlaps.argmax()
                truths.iou[index], truths.xyxy[index] = overlaps[best], patch.xyxy[best]
                truths.class_ids[index] = patch.class_ids[best]
                is_counted = overlaps[~patch.ignored].max(initial=0) > _OBJECT_IOU
                truths.ignored[index] = not is_counted and overlaps[patch.ignored].any()
        return truths

    def _crop(self, views: Views, index: int, seen_px: float, decoy: bool, rng: Generator) -> Rgb:
        """A small object reaches the network enlarged, so its sensor's flaws are applied at its own size."""
        rgb = viewing.pixels_of(self._ground, views, index, int(np.clip(CONTEXT * seen_px, 8, CROP_PX)))
        rgb = with_decoy(rgb, len(rgb) / CONTEXT * rng.uniform(0.75, 1.25), rng) if decoy else rgb
        rgb = through_another_sensor(rgb, rng, keep_colours=self._classes > 1)
        return rgb if len(rgb) == CROP_PX else np.asarray(cv2.resize(rgb, (CROP_PX, CROP_PX)))

    def loss(
        self,
        crops: Tensor,
        boxes: Tensor,
        class_ids: Tensor,
        matched: Tensor,
        oblique: Tensor,
        ignored: Tensor,
        complete: Tensor,
    ) -> Tensor:
        logits, predicted = self._network.raw(crops)
        iou, giou = iou_and_giou(predicted, boxes)
        # The score says whether the box that the network itself gives will count as a find.
        quality = torch.where(oblique, 1.0, ((iou.detach() - 0.35) / 0.25).clamp(0, 1)) * matched
        targets = functional.one_hot(class_ids, self._classes) * quality[:, None]
        fooled = logits.detach().sigmoid().amax(dim=1) * ~matched
        counts = ~ignored & (complete | (fooled < _LIKELY_UNLABELLED))
        errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(dim=1)

        weights = (matched & ~ignored) * torch.where(oblique, 0.2, 1.0)
        box_errors = 1 - giou + (predicted - boxes).abs().sum(dim=1)
        self._rate_mistakes((fooled * counts)[: len(self._rows)].cpu().numpy())
        shortfalls = (targets - logits.detach().sigmoid()).amax(dim=1).clamp(min=0)[len(self._rows) :]
        latest = shortfalls[: len(self._object_ids)].cpu().numpy()
        self.misses[self._object_ids] = 0.7 * self.misses[self._object_ids] + 0.3 * latest
        return (errors * counts).mean() + 0.3 * (box_errors * weights).sum() / (weights.sum() + 1)

    def _rate_mistakes(self, fooled: Floats) -> None:
        """A mistake is drawn more often the more it fools this look."""
        urgencies = self._mistakes.urgencies
        latest = fooled.clip(max=np.where(self._may_be_unlabelled, MOST_URGENT_BESIDE_OBJECTS, 1))
        urgencies[self._rows] = 0.25 * urgencies[self._rows] + 0.75 * (latest + 0.003)


def _coarsened(sides_px: Floats, rng: Generator) -> Floats:
    """The longer sides at which objects are seen, some of them through a coarser sensor."""
    coarser = viewing.log_uniforms(_COARSEST_PX, sides_px.clip(max=CROP_PX / CONTEXT), len(sides_px), rng)
    return np.where(rng.random(len(sides_px)) < _COARSENED, np.minimum(coarser, sides_px), sides_px)


def _as_candidates(xyxy: Floats, rng: Generator) -> Floats:
    """What the first look proposes for objects: mostly a close box, at times a loose one or only a part."""
    kinds = rng.random(len(xyxy))
    candidates = _jittered(xyxy, np.where(kinds < _LOOSE, 0.24, 0.08), rng)
    halves = sizes(xyxy) * rng.uniform(0.12, 0.21, (len(xyxy), 1))
    middles = centres(xyxy) + rng.uniform(-0.36, 0.36, (len(xyxy), 2)) * sizes(xyxy)
    is_part = (kinds > 1 - _PARTS) & (longer_sides(xyxy) > 4 * _COARSEST_PX)
    return np.where(is_part[:, None], np.hstack([middles - halves, middles + halves]), candidates)


def _jittered(xyxy: Floats, spreads: Floats, rng: Generator) -> Floats:
    """Boxes as far off as the first look's, by `spreads` of their size."""
    shifts, swellings = rng.normal(size=(2, len(xyxy), 2)) * spreads[:, None]
    middles = centres(xyxy) + shifts * sizes(xyxy)
    halves = np.maximum(sizes(xyxy), 1) / 2 * np.exp(0.5 * swellings + 1.5 * swellings[:, :1])
    return np.hstack([middles - halves, middles + halves])
