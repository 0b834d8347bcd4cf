"""A classifier's batches: augmented pictures, and drawn ground among them."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from overflight.errors import UsageError
from overflight.geometry import Floats, Ints, Rgb
from overflight.training.classification import teacher
from overflight.training.classification.augmentation import AUGMENTATIONS, View, unchanged
from overflight.training.classification.landscapes import LANDSCAPES
from overflight.training.classification.pictures import Squares
from overflight.training.classification.recipes import SceneRecipe
from overflight.training.classification.wilderness import blank, wilderness
from overflight.training.photometric import through_another_sensor, toned

_NO_MAP = np.zeros((teacher.CHANNELS, teacher.CELLS, teacher.CELLS), np.float16)


class Lessons:
    def __init__(self, squares: Squares, classes: Sequence[str], recipe: SceneRecipe, seed: int) -> None:
        if recipe.landscapes and not set(LANDSCAPES) <= set(classes):
            raise UsageError(
                f"drawn landscapes need the classes {', '.join(LANDSCAPES)}: add --set landscapes=0"
            )
        if recipe.blanks + recipe.wilderness + recipe.landscapes > 0.5:
            raise UsageError("blanks, wilderness and landscapes may fill half of a batch at most")
        self._squares, self._classes, self._recipe, self._seed = squares, classes, recipe, seed
        counts = np.bincount(squares.class_ids)
        # A class that is four times as rare comes twice an epoch.
        repeats = np.sqrt(counts.max() / counts[squares.class_ids]).round().astype(int)
        self._epoch = np.repeat(np.arange(len(squares)), repeats)
        self._order = functools.lru_cache(maxsize=2)(self._shuffled)
        self.maps: Mapping[int, Floats] = {}
        """The teacher's, by picture."""

    @property
    def batches_an_epoch(self) -> float:
        return len(self._epoch) / self._recipe.batch_size

    def batch(self, rng: Generator, step: int, side_px: int) -> tuple[Rgb, Floats, Floats, Floats]:
        """Views, the probabilities wanted of them, the teacher's maps, and where the views lie in those."""
        size = self._recipe.batch_size
        places = (divmod(number, len(self._epoch)) for number in range(step * size, (step + 1) * size))
        lessons = [self._lesson(int(self._order(epoch)[place]), side_px, rng) for epoch, place in places]
        views, class_ids, maps = zip(*lessons, strict=True)
        # Ground of no class wants every class alike, which leaves the best score low.
        wanted = np.full((size, len(self._classes)), 1 / len(self._classes), np.float32)
        for row, class_id in zip(wanted, class_ids, strict=True):
            if class_id is not None:
                row *= self._recipe.smoothing
                row[class_id] += 1 - self._recipe.smoothing
        pictures, sources = map(np.stack, zip(*views, strict=True))
        return pictures, wanted, np.stack(maps), sources

    def _shuffled(self, epoch: int) -> Ints:
        return np.random.default_rng([self._seed, epoch]).permutation(self._epoch)

    def _lesson(self, index: int, side_px: int, rng: Generator) -> tuple[View, int | None, Floats]:
        recipe, draw = self._recipe, rng.random()
        if draw < recipe.blanks:
            return unchanged(_as_rgb(blank(side_px, rng)), side_px), None, _NO_MAP
        if draw < recipe.blanks + recipe.wilderness:
            return _photographed(wilderness(side_px, rng), rng), None, _NO_MAP
        if draw < recipe.blanks + recipe.wilderness + recipe.landscapes:
            name = str(rng.choice(list(LANDSCAPES)))
            return _photographed(LANDSCAPES[name](side_px, rng), rng), self._classes.index(name), _NO_MAP
        view = AUGMENTATIONS[recipe.augmentation](self._squares[index], side_px, rng)
        return view, int(self._squares.class_ids[index]), self.maps.get(index, _NO_MAP)


def _as_rgb(drawing: Floats) -> Rgb:
    return drawing.clip(0, 255).astype(np.uint8)


def _photographed(drawing: Floats, rng: Generator) -> View:
    """Haze makes real ground duller than its colours."""
    rgb = toned(
        _as_rgb(drawing), contrast=rng.uniform(0.45, 1), gains=np.ones(3), saturation=rng.uniform(0.4, 1)
    )
    if rng.random() < 0.6:
        rgb = through_another_sensor(rgb, rng, keep_colours=True)
    return unchanged(rgb, len(rgb))
