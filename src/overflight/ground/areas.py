"""Named areas of ground, and how much of each a picture shows."""

import functools
import math
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from overflight.errors import InputError
from overflight.geometry import Floats, Mask, Window, areas, corners
from overflight.ground.layers import Layer, layer_names, read_layer
from overflight.ground.maps import MapPlacement
from overflight.picture import Picture

_NAME_FIELDS = ("name", "title", "label", "icao")
_OUTLINE_STEPS = 128
_PROBES_A_SIDE = 48
_SLIVER_PX = 0.25
# A shape near the antimeridian may be written a turn to either side.
_TURNS = np.array([[0, 0], [-360, 0], [360, 0]])


class Overlap(NamedTuple):
    """The part of an area that lies inside a picture's edges."""

    share: float
    """Of the whole area."""
    window: Window
    outline_px: shapely.Geometry
    probes_px: Floats
    """(N, 2) points spread evenly over the whole area, the same for every picture; NaN outside this one."""


class Areas:
    """The polygons of every layer in a file. Those of one name make one area."""

    def __init__(self, path: Path) -> None:
        pieces = defaultdict(list)
        others = 0
        for layer in (read_layer(path, name) for name in layer_names(path)):
            is_polygon = shapely.area(shapely.make_valid(layer.geometries)) > 0
            if is_polygon.any() and not is_polygon.all():
                number = int(is_polygon.argmin()) + 1
                raise InputError(path, f"feature {number} is not a polygon, so nothing can lie within it")
            if is_polygon.any():
                for number, (name, shape) in enumerate(zip(_names(layer), layer.geometries, strict=True), 1):
                    pieces[name or f"area {others + number}"].append(shapely.make_valid(shape))
                others += len(layer.geometries)
        if not pieces:
            raise InputError(path, "holds no polygons: give points and lines a buffer first")
        self.names = tuple(pieces)
        self._shapes = np.array([shapely.union_all(shapes) for shapes in pieces.values()])
        self._tree = shapely.STRtree(self._shapes)
        self._probes = functools.cache(lambda index: _spread_over(self._shapes[index]))

    def holding(self, lonlat: Floats) -> Mask:
        """(areas, N) which of the (N, 2) positions lie in each area."""
        inside = np.zeros((len(self.names), len(lonlat)), bool)
        for turn in _TURNS:
            points, holders = self._tree.query(shapely.points(lonlat + turn), "intersects")
            inside[holders, points] = True
        return inside

    def overlaps(self, picture: Picture) -> dict[str, Overlap]:
        """By name, for the areas that reach into the picture."""
        footprint = _footprint(picture)
        overlaps = {}
        for index in sorted(self._tree.query(footprint, "intersects").tolist()):
            part = shapely.intersection(self._shapes[index], footprint)
            outline_px = shapely.box(*picture.bounds)
            probes = self._probes(index)
            probes_px = np.full(probes.shape, np.nan)
            if part.area > 0 and isinstance(picture.placement, MapPlacement):
                is_inside = shapely.intersects_xy(footprint, probes)
                probes_px[is_inside] = picture.placement.pixels_xy(probes[is_inside])
                dense = shapely.segmentize(part, part.length / _OUTLINE_STEPS)
                outline_px = shapely.make_valid(shapely.transform(dense, picture.placement.pixels_xy))
            x_min, y_min, x_max, y_max = outline_px.bounds
            window = Window(math.floor(x_min), math.floor(y_min), math.ceil(x_max), math.ceil(y_max))
            window = window.within(picture.bounds)
            # An area that only abuts the picture reaches into it by a rounding error.
            if part.area > 0 and not window.is_empty and not outline_px.buffer(-_SLIVER_PX).is_empty:
                share = _true_area(part) / _true_area(self._shapes[index])
                overlaps[self.names[index]] = Overlap(min(share, 1.0), window, outline_px, probes_px)
        return overlaps


def _names(layer: Layer) -> list[str]:
    fields = {name.lower(): values for name, values in layer.fields.items()}
    texts = [values for values in fields.values() if values.dtype == object]
    # A field that tells the features apart: "kind" would make one area of every airfield.
    distinct = [values for values in texts if len(set(map(str, values))) == len(values)]
    named = [values for name, values in fields.items() if name.endswith("name") and values.dtype == object]
    others = [*named, *distinct, fields.get("id", [None] * len(layer.geometries))]
    choices: list[Any] = [fields[name] for name in _NAME_FIELDS if name in fields] or others[:1]
    return [next(filter(None, map(_text, values)), "") for values in zip(*choices, strict=True)]


def _text(value: object) -> str:
    return "" if value is None or value != value else str(value).strip()


def _spread_over(shape: shapely.Geometry) -> Floats:
    """A grid on each polygon, all of one pitch."""
    polygons = shapely.get_parts(shape)
    bounds = shapely.bounds(polygons)
    pitch = math.sqrt(areas(bounds).sum()) / _PROBES_A_SIDE
    grids = [
        np.mgrid[west + pitch / 2 : east : pitch, south + pitch / 2 : north : pitch].reshape(2, -1).T
        for west, south, east, north in bounds
    ]
    points = np.concatenate([*grids, shapely.get_coordinates(shape.representative_point())])
    return points[shapely.intersects_xy(shape, points)]


def _footprint(picture: Picture) -> shapely.Geometry:
    edge = shapely.LinearRing(corners(np.array([picture.bounds], np.float64))[0])
    edge_px = shapely.get_coordinates(shapely.segmentize(edge, edge.length / _OUTLINE_STEPS))
    lonlat = picture.placement.lonlat(edge_px) if picture.placement else np.zeros((0, 2))
    lonlat = lonlat[np.isfinite(lonlat).all(axis=1)]
    if len(lonlat) < 4:
        raise InputError(picture.name, "has no position on the map, so --within cannot be applied to it")
    lonlat[:, 0] = np.unwrap(lonlat[:, 0], period=360)
    return shapely.union_all(shapely.make_valid(shapely.polygons(lonlat + _TURNS[:, None])))


def _true_area(shape: shapely.Geometry) -> float:
    """In a projection that keeps the ratios of areas."""
    return shapely.transform(shape, lambda xy: np.column_stack([xy[:, 0], np.sin(np.radians(xy[:, 1]))])).area
