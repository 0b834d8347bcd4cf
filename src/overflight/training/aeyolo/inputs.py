"""What the network is shown: whole pictures as the paper has them, or crops, which cost less."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from overflight.evaluation.paper_protocol import GREY
from overflight.geometry import Floats, Ints, Mask, Rgb, Window, centres, longer_sides, sizes
from overflight.training.aeyolo.network import STRIDE_PX
from overflight.training.aeyolo.recipes import YoloRecipe
from overflight.training.detection import views as viewing
from overflight.training.detection.ground import Ground
from overflight.training.detection.mistakes import LEAST_MISTAKE, Mistakes
from overflight.training.detection.views import Places, Views
from overflight.training.photometric import through_another_sensor

_AT_OBJECTS, _OBLIQUE = 0.7, 0.3
_CROPS_TO_MEASURE = 1000


class Input(NamedTuple):
    """A square picture and its labels."""

    rgb: Rgb
    xyxy: Floats
    class_ids: Ints
    ignored: Mask
    estimated: Mask
    """The boxes that were turned by other than right angles."""
    fully_labelled: bool


def mosaic(side_px: int, pieces: Sequence[tuple[Input, int, int]]) -> Input:
    """Pieces on grey, each with its left and top edges. The side is rounded up to the stride."""
    side_px += -side_px % STRIDE_PX
    rgb = np.full((side_px, side_px, 3), GREY, np.uint8)
    for piece, left, top in pieces:
        rgb[top : top + piece.rgb.shape[0], left : left + piece.rgb.shape[1]] = piece.rgb
    return Input(
        rgb,
        np.concatenate([piece.xyxy + np.array([left, top] * 2, np.float32) for piece, left, top in pieces]),
        np.concatenate([piece.class_ids for piece, *_ in pieces]),
        np.concatenate([piece.ignored for piece, *_ in pieces]),
        np.concatenate([piece.estimated for piece, *_ in pieces]),
        all(piece.fully_labelled for piece, *_ in pieces),
    )


def _viewed(ground: Ground, views: Views, index: int) -> Input:
    labels = viewing.labels_of(ground, views, index)
    estimated = np.full(len(labels.xyxy), views.oblique[index])
    fully_labelled = ground.patches[views.patch_ids[index]].sample.fully_labelled
    return Input(viewing.pixels_of(ground, views, index), *labels, estimated, fully_labelled)


class Crops:
    """Mosaics of small views, most of them at an object.

    Attention pools over the whole input, and a tile's maxima are higher than a crop's. Mosaics of several
    sizes show the network such maxima at no further cost.
    """

    def __init__(self, ground: Ground, recipe: YoloRecipe, classes: int) -> None:
        self._ground, self._recipe, self._keep_colours = ground, recipe, classes > 1
        self.an_epoch = ground.object_count / _AT_OBJECTS
        self.mistakes = Mistakes()

    def box_sizes(self, rng: Generator) -> Floats:
        views = self._turned(self._fresh_places(_CROPS_TO_MEASURE, rng), rng)
        labels = [viewing.labels_of(self._ground, views, index) for index in range(_CROPS_TO_MEASURE)]
        xyxy = np.concatenate([one.xyxy[~one.ignored] for one in labels])
        return sizes(xyxy[~self._too_small(xyxy)])

    def batch(self, rng: Generator, step: int) -> list[Input]:
        count, crop_px = self._recipe.batch_size, self._recipe.input_px
        wanted = int(self._recipe.mistakes * count)
        again = self.mistakes.places(wanted, self._ground.shift.patch_ids, crop_px, rng)
        self._fresh_count = count - len(again.zooms)
        self._views = self._turned(Places.joined(self._fresh_places(self._fresh_count, rng), again), rng)
        self._order = rng.permutation(count)
        crops = [self._crop(self._views, int(index), rng) for index in self._order]
        side = self._side = self._recipe.mosaics[step % len(self._recipe.mosaics)]
        corners = [(column * crop_px, row * crop_px) for row, column in np.ndindex(side, side)]
        return [
            mosaic(side * crop_px, [(crop, *at) for crop, at in zip(crops[start:], corners, strict=False)])
            for start in range(0, count, side**2)
        ]

    def note(self, stray_scores: Floats, xyxy: Floats) -> None:
        """Keep each crop's surest mistake, from the last batch's (N, P) scores that should have been 0."""
        input_ids, rows = np.nonzero(stray_scores > LEAST_MISTAKE)
        surest = np.argsort(-stray_scores[input_ids, rows])
        input_ids, rows = input_ids[surest], rows[surest]
        boxes, crop_px = xyxy[input_ids, rows], self._recipe.input_px
        cells = (centres(boxes) // crop_px).astype(np.intp).clip(0, self._side - 1)
        slots = (input_ids * self._side + cells[:, 1]) * self._side + cells[:, 0]
        kept = np.unique(slots, return_index=True)[1]
        # A mistake that was shown again is not noted again, or a few would crowd out the rest.
        kept = kept[np.isin(slots[kept], np.flatnonzero(self._order < self._fresh_count))]
        in_crops = boxes[kept] - np.tile(cells[kept] * crop_px, 2)
        self.mistakes.add(
            self._views, self._order[slots[kept]], in_crops, stray_scores[input_ids, rows][kept]
        )

    def _fresh_places(self, count: int, rng: Generator) -> Places:
        crop_px, (least_px, greatest_px) = self._recipe.input_px, self._recipe.box_px
        at_objects = max(1, round(_AT_OBJECTS * count))
        return Places.joined(
            viewing.at_objects(self._ground, at_objects, crop_px, (1.25 * least_px, 1.1 * greatest_px), rng),
            viewing.anywhere(self._ground, count - at_objects, crop_px, rng),
        )

    def _turned(self, places: Places, rng: Generator) -> Views:
        return viewing.turned(places, self._recipe.input_px, rng.random(len(places.zooms)) < _OBLIQUE, rng)

    def _crop(self, views: Views, index: int, rng: Generator) -> Input:
        crop = _viewed(self._ground, views, index)
        rgb = through_another_sensor(crop.rgb, rng, keep_colours=self._keep_colours)
        return crop._replace(rgb=rgb, ignored=crop.ignored | self._too_small(crop.xyxy))

    def _too_small(self, xyxy: Floats) -> Mask:
        return longer_sides(xyxy) < 0.75 * self._recipe.box_px[0]


class Pictures:
    """The paper's inputs. Half are mosaics of four pictures, and the rest one picture, rescaled, on grey."""

    def __init__(self, ground: Ground, recipe: YoloRecipe, seed: int) -> None:
        self._ground, self._recipe, self._seed = ground, recipe, seed
        self.an_epoch = len(ground.patches)

    def box_sizes(self, rng: Generator) -> Floats:
        zooms = self._recipe.input_px / self._ground.sizes.max(axis=1)
        patches = zip(self._ground.patches, zooms, strict=True)
        return np.concatenate([sizes(patch.xyxy[patch.own]) * zoom for patch, zoom in patches])

    def batch(self, rng: Generator, step: int) -> list[Input]:
        patch_ids, count = self._ground.shift.patch_ids, self._recipe.batch_size
        inputs = []
        for number in range(step * count, (step + 1) * count):
            epoch, place = divmod(number, len(patch_ids))
            patch_id = np.random.default_rng([self._seed, epoch]).permutation(patch_ids)[place]
            if rng.random() < 0.5:
                pieces = self._four(rng.permutation([patch_id, *rng.choice(patch_ids, 3)]), rng)
            else:
                pieces = [self._one(patch_id, rng)]
            whole = mosaic(self._recipe.input_px, pieces)
            inputs.append(whole._replace(rgb=_hsv_jittered(whole.rgb, rng)))
        return inputs

    def _one(self, patch_id: int, rng: Generator) -> tuple[Input, int, int]:
        size = self._size(patch_id, rng.uniform(0.25, 2))
        return self._placed(patch_id, (rng.random(2) * (self._recipe.input_px - size)).astype(int), size, rng)

    def _four(self, patch_ids: Ints, rng: Generator) -> list[tuple[Input, int, int]]:
        """Each picture has a corner at the same point, and is cropped by the input's edges."""
        meeting = (rng.uniform(0.3, 0.7, 2) * self._recipe.input_px).astype(int)
        pieces = []
        for patch_id, before in zip(patch_ids, np.ndindex(2, 2), strict=True):
            size = self._size(patch_id, rng.uniform(0.4, 1))
            pieces.append(self._placed(patch_id, meeting - size * before, size, rng))
        return pieces

    def _size(self, patch_id: int, share_of_input: float) -> Ints:
        size = self._ground.sizes[patch_id]
        return np.asarray(np.ceil(size * share_of_input * self._recipe.input_px / size.max()), int)

    def _placed(self, patch_id: int, corner: Ints, size: Ints, rng: Generator) -> tuple[Input, int, int]:
        """What shows of a picture that is resized, flipped half of the time, and laid at `corner`."""
        side_px, own_size = self._recipe.input_px, self._ground.sizes[patch_id]
        to_patch = np.column_stack([np.diag(own_size / size), -corner * own_size / size])
        if rng.random() < 0.5:
            to_patch[0] = (0, 0, own_size[0]) - to_patch[0]
        whole = _viewed(
            self._ground, Views(np.array([patch_id]), to_patch[None], np.zeros(1, bool), side_px), 0
        )
        shown = Window(*corner, *(corner + size)).within(Window(0, 0, side_px, side_px))
        xyxy = whole.xyxy - np.array(shown[:2] * 2, np.float32)
        return whole._replace(rgb=whole.rgb[shown.slices], xyxy=xyxy), shown.x_min, shown.y_min


def _hsv_jittered(rgb: Rgb, rng: Generator) -> Rgb:
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL))
    turned = hue + np.uint8(rng.integers(-25, 26) % 256)
    scaled = [cv2.convertScaleAbs(plane, alpha=1.5 ** rng.uniform(-1, 1)) for plane in (saturation, value)]
    return np.asarray(cv2.cvtColor(cv2.merge([turned, *scaled]), cv2.COLOR_HSV2RGB_FULL))
