"""Name a large raster's ground cell by cell, each as wide as the pictures that the model learned from."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from overflight.detections import Detections
from overflight.errors import InputError
from overflight.geometry import Window
from overflight.imagery.array import cut, resized
from overflight.inference.classifier import Classifier
from overflight.models.card import Card
from overflight.picture import Picture
from overflight.scene import UNKNOWN, SceneMap

LEAST_CELL_PX = 32
# For a model that does not know its ground scale: the side of the chips in most scene data sets,
# and a side well beyond any such chip.
_PLAIN_CELL_PX = 256
_PLAIN_MAP_PX = 2048
_PART_PX = 4096
_LEAST_VALID_SHARE = 0.5


def wants_map(classifier: Classifier, picture: Picture) -> bool:
    return is_mapped(classifier.card, picture)


def is_mapped(card: Card, picture: Picture) -> bool:
    """Whether a picture of known scale shows too much ground to be one scene."""
    assert card.classifying is not None
    if picture.gsd_m is None:
        return False
    if card.classifying.ground_m is None:
        return max(picture.width, picture.height) > _PLAIN_MAP_PX
    ground_m = max(picture.width * picture.gsd_m[0], picture.height * picture.gsd_m[1])
    return ground_m >= 2 * card.classifying.ground_m


def cell_px_of(card: Card, picture: Picture) -> tuple[int, int]:
    """A cell's width and height; it is square on the ground."""
    assert card.classifying is not None
    ground_m, gsd_m = card.classifying.ground_m, picture.gsd_m or (1.0, 1.0)
    if ground_m is None or picture.gsd_m is None:
        ground_m = _PLAIN_CELL_PX * max(gsd_m)
    if round(ground_m / max(gsd_m)) < LEAST_CELL_PX:
        raise InputError(
            picture.name,
            f"too coarse for a scene map: a pixel is {max(gsd_m):.3g} m on the ground, and this model's"
            f" cells of {ground_m:.3g} m need {ground_m / LEAST_CELL_PX:.2g} m or finer",
        )
    return round(ground_m / gsd_m[0]), round(ground_m / gsd_m[1])


def map_scene(
    classifier: Classifier, picture: Picture, progress: Callable[[int, int], None] | None = None
) -> SceneMap:
    parts, found = map_parts(classifier, picture), []
    for part in parts:
        found.append(map_part(classifier, picture, part))
        if progress:
            progress(len(found), len(parts))
    return joined_map(classifier, picture, found)


def map_parts(classifier: Classifier, picture: Picture) -> list[Window]:
    """Blocks of whole cells that fit in memory."""
    cell_width, cell_height = cell_px_of(classifier.card, picture)
    width = picture.width if picture.in_strips else math.ceil(_PART_PX / cell_width) * cell_width
    height = math.ceil(_PART_PX**2 / max(width, _PART_PX) / cell_height) * cell_height
    return [
        Window(x, y, x + width, y + height).within(picture.bounds)
        for y in range(0, picture.height, height)
        for x in range(0, picture.width, width)
    ]


def map_part(classifier: Classifier, picture: Picture, part: Window) -> Detections:
    """A box for each cell of `part` that is mostly valid."""
    cell_width, cell_height = cell_px_of(classifier.card, picture)
    classes, side = classes_of(classifier), classifier.input_px

    def view_of(cell: Window) -> Window:
        """A cell that the raster's edge cuts short is judged with the ground before it, to keep the scale."""
        x_min, y_min = min(cell.x_min, cell.x_max - cell_width), min(cell.y_min, cell.y_max - cell_height)
        return cell._replace(x_min=x_min, y_min=y_min).within(picture.bounds)

    window = view_of(part)
    zoom = np.tile([min(1, side / cell_width), min(1, side / cell_height)], 2)
    pixels = picture.read(window, (math.ceil(window.width * zoom[0]), math.ceil(window.height * zoom[1])))

    def inside(view: Window) -> Window:
        x_min, y_min, x_max, y_max = ((np.subtract(view, window[:2] * 2)) * zoom).tolist()
        return Window(int(x_min), int(y_min), math.ceil(x_max - 1e-6), math.ceil(y_max - 1e-6))

    cells, scenes = [], []
    for y in range(part.y_min, part.y_max, cell_height):
        for x in range(part.x_min, part.x_max, cell_width):
            cell = Window(x, y, x + cell_width, y + cell_height).within(part)
            valid = cut(pixels, inside(cell)).valid
            if valid is None or valid.mean() >= _LEAST_VALID_SHARE:
                cells.append(cell)
                scenes.append(classifier(resized(cut(pixels, inside(view_of(cell))), (side, side)).rgb))
    return Detections(
        np.array(cells, np.float32).reshape(-1, 4),
        np.array([scene.score for scene in scenes], np.float32),
        np.array([classes.index(scene.label) for scene in scenes], np.intp),
        classes,
    )


def joined_map(classifier: Classifier, picture: Picture, found: Sequence[Detections]) -> SceneMap:
    cell_px = cell_px_of(classifier.card, picture)
    shape = math.ceil(picture.height / cell_px[1]), math.ceil(picture.width / cell_px[0])
    class_ids, scores = np.full(shape, -1, np.int16), np.zeros(shape, np.float32)
    for cells in found:
        columns, rows = (cells.xyxy[:, :2].astype(np.intp) // cell_px).T
        class_ids[rows, columns], scores[rows, columns] = cells.class_ids, cells.scores
    return SceneMap(class_ids, scores, classes_of(classifier), cell_px, picture.placement)


def classes_of(classifier: Classifier) -> tuple[str, ...]:
    return (*classifier.card.class_names, UNKNOWN)
