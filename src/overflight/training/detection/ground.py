"""The training pictures as patches that are decoded when needed, within a bound on memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from overflight.datasets.dataset import Sample
from overflight.geometry import Floats, Ints, Mask, Window, centres, longer_sides
from overflight.imagery.opening import open_picture
from overflight.inference.pyramid import Pyramid
from overflight.inference.tiles import cores

MAX_PIXELS_IN_MEMORY = 640_000_000
"""With their pyramids, 2.6 GB."""
_PATCH_PX, _MAX_MARGIN_PX = 4096, 1024
_STEPS_A_SHIFT = 1000


class Patch(NamedTuple):
    """A sample, or a part of a large one. Boxes are in the patch's own pixels."""

    sample: Sample
    window: Window
    xyxy: Floats
    class_ids: Ints
    ignored: Mask
    own: Mask
    """The boxes to learn from here. The others are ignored, or lie mostly in a neighbouring patch."""


class Shift(NamedTuple):
    """The patches that are in memory together, and their objects."""

    patch_ids: Ints
    patch_chances: Floats
    object_ids: Ints
    """Each below `Ground.object_count`, and the same in every shift."""
    object_patch_ids: Ints
    object_xyxy: Floats
    object_chances: Floats


class Ground:
    def __init__(self, samples: Sequence[Sample], seed: int) -> None:
        self.patches = [patch for sample in samples for patch in _patches(sample)]
        self.sizes = np.array([(patch.window.width, patch.window.height) for patch in self.patches])
        self.has_objects = np.array([patch.own.any() for patch in self.patches])
        self._first_object_ids = np.cumsum([0, *(patch.own.sum() for patch in self.patches)])
        self.object_count = int(self._first_object_ids[-1])
        self._shift_count = math.ceil(self.sizes.prod(axis=1).sum() / MAX_PIXELS_IN_MEMORY)
        self._order = np.random.default_rng(seed).permutation(len(self.patches))
        self._pyramids: dict[int, Pyramid] = {}
        self._shift_number = 0
        self.shift = self._shift(0)

    def go_to(self, step: int) -> None:
        """Data that does not fit in memory takes turns, in shifts."""
        number = step // _STEPS_A_SHIFT % self._shift_count
        if number != self._shift_number:
            self._pyramids.clear()
            self._shift_number, self.shift = number, self._shift(number)

    def pyramid(self, patch_id: int) -> Pyramid:
        if patch_id not in self._pyramids:
            patch = self.patches[patch_id]
            with open_picture(patch.sample.path) as picture:
                self._pyramids[patch_id] = Pyramid(picture.read(patch.window).rgb.copy())
        return self._pyramids[patch_id]

    def _shift(self, number: int) -> Shift:
        labelled, empty = (self._order[self.has_objects[self._order] == wanted] for wanted in (True, False))
        labelled = labelled[number % len(labelled) :: self._shift_count]
        empty = empty[number :: self._shift_count]
        # Empty ground gets half of the draws, unless there is very little of it.
        areas = [np.sqrt(self.sizes[ids].prod(axis=1)) for ids in (labelled, empty)]
        boost = np.clip(areas[0].sum() / max(areas[1].sum(), 1), 0, 4)
        patch_chances = np.concatenate([areas[0], boost * areas[1]])

        patches = [self.patches[patch_id] for patch_id in labelled]
        counts = np.array([patch.own.sum() for patch in patches])
        class_ids = np.concatenate([patch.class_ids[patch.own] for patch in patches])
        # Objects of rare classes, and those in sparse pictures, are drawn more often.
        object_chances = np.bincount(class_ids)[class_ids] ** -0.6 * np.repeat(counts, counts) ** -0.3
        return Shift(
            np.concatenate([labelled, empty]),
            patch_chances / patch_chances.sum(),
            np.concatenate([np.arange(*self._first_object_ids[one : one + 2]) for one in labelled]),
            np.repeat(labelled, counts),
            np.concatenate([patch.xyxy[patch.own] for patch in patches]),
            object_chances / object_chances.sum(),
        )


def _patches(sample: Sample) -> list[Patch]:
    margin_px = int(np.clip(longer_sides(sample.xyxy).max(initial=0), 128, _MAX_MARGIN_PX))
    patches = []
    for core in cores(sample.region, (_PATCH_PX, _PATCH_PX), margin_px, 1):
        window = core.grown(margin_px).within(sample.region)
        near = ((sample.xyxy[:, 2:] > window[:2]) & (sample.xyxy[:, :2] < window[2:])).all(axis=1)
        xyxy, ignored = sample.xyxy[near], sample.ignored[near]
        own = core.grown(1).holds(centres(xyxy)) & ~ignored
        local = (xyxy - window[:2] * 2).astype(np.float32)
        patches.append(Patch(sample, window, local, sample.class_ids[near], ignored, own))
    return patches
