"""Results as shapes on the ground: what the map formats are written from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import InputError
from overflight.geometry import Floats, corners
from overflight.outputs.flight_map import FlightMap
from overflight.outputs.rows import BOX_FIELDS, Columns, columns_of
from overflight.outputs.run import Run, Write
from overflight.picture import Placement
from overflight.result import Result

Shapes = NDArray[Any]
"""Shapely geometries; None where a feature has no position."""


@dataclass(frozen=True)
class Features:
    layer: str
    shapes: Shapes
    """In the pixels of `placement`, or in WGS 84 where there is none."""
    columns: Columns
    placement: Placement | None = None

    @property
    def crs(self) -> str:
        return self.placement.crs if self.placement else "EPSG:4326"

    def in_crs(self) -> Shapes:
        return _moved(self.shapes, self.placement.map_xy) if self.placement else self.shapes

    def in_lonlat(self) -> Shapes:
        return _moved(self.shapes, self.placement.lonlat) if self.placement else self.shapes


@contextmanager
def features_writer(run: Run, add: Callable[[Features], None]) -> Iterator[Write]:
    flight = FlightMap(run.top)

    def write(result: Result) -> None:
        if flight.takes(result):
            flight.add(result)
        else:
            add(features_of(result, run.top))

    yield write
    for layer in flight.layers():
        add(Features(*layer))


def features_of(result: Result, top: int = 1) -> Features:
    """A polygon for each detection, each stretch of one kind of ground, or a scene's whole picture."""
    picture = result.picture
    if picture.placement is None:
        raise InputError(
            picture.name,
            "cannot go on a map, because it has no position (no georeferencing, no world file with a .prj,"
            " and no GPS tags); .csv and .json give pixels",
        )
    if result.detections is not None:
        layer, shapes, columns = "detections", _boxes(result.detections.xyxy), columns_of(result)
        columns |= {name: columns.get(name, [None] * len(shapes)) for name in ("width_m", "height_m")}
    elif result.scene_map is not None:
        from overflight.outputs.scene_polygons import scene_polygons

        layer, (shapes, columns) = "scenes", scene_polygons(result)
    else:
        layer, shapes, columns = "scenes", _boxes(np.array([picture.bounds])), columns_of(result, top)
    own = {name: values for name, values in columns.items() if name not in ("image", *BOX_FIELDS)}
    source = {"source": columns["image"], "date": [picture.date] * len(shapes)}
    return Features(layer, shapes, own | source, picture.placement)


def _boxes(xyxy: Floats) -> Shapes:
    return shapely.polygons(corners(xyxy.astype(np.float64)))


def _moved(shapes: Shapes, move: Callable[[Floats], Floats]) -> Shapes:
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    if not len(xy):
        return shapes
    xy = move(xy)
    is_unknown = ~(np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1]))
    moved = shapely.set_coordinates(shapes.copy(), np.where(is_unknown[:, None], 0, xy))
    moved[owners[is_unknown]] = None
    return moved
