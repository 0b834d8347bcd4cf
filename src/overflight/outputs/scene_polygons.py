"""A scene map as polygons."""

from typing import Any

import numpy as np
import rasterio.features
import shapely
from numpy.typing import NDArray

from overflight.outputs.rows import Columns, listed
from overflight.result import Result
from overflight.text import printable


def scene_polygons(result: Result) -> tuple[NDArray[Any], Columns]:
    """A polygon in pixels for each patch of neighbouring cells of one class, and the patches' fields."""
    picture, scene_map = result.picture, result.scene_map
    assert scene_map is not None
    class_ids = scene_map.class_ids.astype(np.int32)
    patches = list(rasterio.features.shapes(class_ids, class_ids >= 0))
    shapes = np.array([shapely.geometry.shape(outline) for outline, _ in patches], object)

    numbers = np.zeros(class_ids.shape, np.int32)
    if patches:
        rasterio.features.rasterize(zip(shapes, range(1, len(shapes) + 1), strict=True), out=numbers)
    cells = np.bincount(numbers.ravel(), minlength=len(shapes) + 1)[1:]
    scores = np.bincount(numbers.ravel(), scene_map.scores.ravel(), len(shapes) + 1)[1:] / cells
    # A corner at every cell keeps long edges true in another projection, and neighbours meeting.
    in_pixels = shapely.transform(
        shapely.segmentize(shapes, 1), lambda xy: np.minimum(xy * scene_map.cell_px, picture.bounds[2:])
    )
    return in_pixels, {
        "image": [printable(picture.name)] * len(shapes),
        "label": [scene_map.classes[int(class_id)] for _, class_id in patches],
        "score": listed(scores, 4),
        "cells": cells.tolist(),
    }
