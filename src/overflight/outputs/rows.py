"""A result as the fields that every table, map layer and API answer shares."""

from typing import Any

import numpy as np

from overflight.detections import Detections
from overflight.geometry import Floats, centres
from overflight.ground.camera import CameraPlacement
from overflight.ground.scale import distances_m
from overflight.picture import Placement
from overflight.result import Result
from overflight.scene import Scene, SceneMap
from overflight.text import printable

Columns = dict[str, list[Any]]
"""Lists of equal length, of text, numbers and truth values; None where a value is unknown."""

BOX_FIELDS = ("x_min", "y_min", "x_max", "y_max")
DETECTION_FIELDS = ("image", "label", "score", *BOX_FIELDS, "longitude", "latitude")
SCENE_FIELDS = ("image", "label", "score")


def columns_of(result: Result, top: int = 1) -> Columns:
    """A row for each detection, for each cell of a scene map, or for the scene with its `top` classes."""
    picture = result.picture
    if result.detections is not None:
        own = _detection_columns(result.detections)
    elif result.scene_map is not None:
        own = _detection_columns(cells_of(result.scene_map, picture.width, picture.height))
    elif result.scene is not None:
        own = _scene_columns(result.scene, top)
        if picture.placement is not None:
            own |= _position_columns(picture.placement, np.array([[picture.width, picture.height]]) / 2)
    else:
        raise ValueError("the result holds neither detections nor a scene")
    count = len(own["label"])
    time_s = None if result.time_s is None else round(result.time_s, 3)
    shared = {"frame": result.frame, "time": time_s, "date": picture.date}
    return {
        "image": [printable(picture.name)] * count,
        **own,
        **{name: [value] * count for name, value in shared.items() if value is not None},
    }


def rows_of(result: Result, top: int = 1) -> list[dict[str, Any]]:
    return as_rows(columns_of(result, top))


def as_rows(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def cells_of(scene_map: SceneMap, width: int, height: int) -> Detections:
    """The cells that have data, as labelled boxes."""
    rows, columns = np.nonzero(scene_map.class_ids >= 0)
    xyxy = np.stack([columns, rows, columns + 1, rows + 1], axis=1) * np.tile(scene_map.cell_px, 2)
    return Detections(
        np.minimum(xyxy, (width, height, width, height)),
        scene_map.scores[rows, columns],
        scene_map.class_ids[rows, columns],
        scene_map.classes,
        scene_map.placement,
    )


def listed(values: Any, decimals: int = 3) -> list[Any]:
    """An array as plain values, with None for NaN."""
    values = np.asarray(values)
    if values.dtype.kind != "f":
        return values.tolist()
    rounded = values.astype(np.float64).round(decimals)
    unknown = ~np.isfinite(rounded)
    return (np.where(unknown, np.array(None), rounded) if unknown.any() else rounded).tolist()


def _detection_columns(found: Detections) -> Columns:
    xyxy = found.xyxy.astype(np.float64)
    columns: Columns = {
        "label": [found.classes[class_id] for class_id in found.class_ids.tolist()],
        "score": listed(found.scores, 4),
        **dict(zip(BOX_FIELDS, listed(xyxy.T, 2), strict=True)),
        "longitude": [None] * len(found),
        "latitude": [None] * len(found),
    }
    if found.placement is not None and len(found):
        columns |= _position_columns(found.placement, centres(xyxy)) | _size_columns(found.placement, xyxy)
    return columns | {name: listed(values, 8) for name, values in found.columns.items()}


def _scene_columns(scene: Scene, top: int) -> Columns:
    columns: Columns = {"label": [scene.label], "score": [round(scene.score, 4)]}
    if top > 1:
        for rank, (label, score) in enumerate(list(scene.probabilities.items())[:top], start=1):
            columns |= {f"label_{rank}": [label], f"score_{rank}": [round(score, 4)]}
    return columns


def _position_columns(placement: Placement, pixels_xy: Floats) -> Columns:
    longitudes, latitudes = listed(placement.lonlat(pixels_xy).T, 8)
    columns = {"longitude": longitudes, "latitude": latitudes}
    if isinstance(placement, CameraPlacement):
        columns["position_of"] = [None if known is None else placement.position_of for known in longitudes]
    return columns | {"approximate": [True] * len(pixels_xy)} if placement.approximate else columns


def _size_columns(placement: Placement, xyxy: Floats) -> Columns:
    """Each box's sides on the WGS 84 ellipsoid, measured through its centre."""
    if isinstance(placement, CameraPlacement) and placement.position_of == "drone":
        return {}
    x, y = centres(xyxy).T
    ends = np.stack([xyxy[:, 0], y, xyxy[:, 2], y, x, xyxy[:, 1], x, xyxy[:, 3]], axis=1)
    lonlat = placement.lonlat(ends.reshape(-1, 2))
    widths, heights = listed(distances_m(lonlat[::2], lonlat[1::2]).reshape(-1, 2).T, 2)
    return {"width_m": widths, "height_m": heights}
