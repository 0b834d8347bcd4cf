"""A flight as map layers: each object once, each photo's scene, and the path coloured by scene."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import InputError
from overflight.geometry import Floats, centres, corners
from overflight.ground.camera import CameraPlacement
from overflight.outputs.drawing import colour_of
from overflight.outputs.rows import BOX_FIELDS, Columns, rows_of
from overflight.outputs.steady_scene import SteadyScene
from overflight.result import Result
from overflight.scene import UNKNOWN
from overflight.text import printable

Row = dict[str, Any]
Layer = tuple[str, NDArray[Any], Columns]
"""A name, shapely geometries in WGS 84 (None where there is no position), and their fields."""

NO_LOG = (
    "cannot go on a map, because it has no subtitles or .SRT file with positions; .csv and .json give pixels"
)

_VERTEX_STEP_S = 0.25
_EDGE_PX = 2
_FOOTPRINT_GRID = np.stack(np.meshgrid(np.linspace(0, 1, 9), np.linspace(0, 1, 33)), axis=-1).reshape(-1, 2)
_OBJECT_FIELDS = ("label", "score", "longitude", "latitude", "position_of", "track", "sightings", "source")


@dataclass
class _Object:
    """Known by its best sighting."""

    badness: float = math.inf
    row: Row = field(default_factory=dict)
    outline: Floats | None = None
    best_score: float = 0.0
    sightings: int = 0


@dataclass
class _Leg:
    row: Row
    lonlat: list[tuple[float, float]]
    last_vertex_s: float = -math.inf


class FlightMap:
    def __init__(self, top: int = 1) -> None:
        self._top = top
        self._objects: dict[int, _Object] | None = None
        self._scenes: list[tuple[shapely.Geometry | None, Row]] = []
        self._legs: list[_Leg] = []
        self._open_leg: _Leg | None = None
        self._steady = SteadyScene()

    @staticmethod
    def takes(result: Result) -> bool:
        """True for a video's frames, and for drone photos, whose detections must have tracks."""
        is_tracked = result.detections is None or "track" in result.detections.columns
        return result.frame is not None or (
            isinstance(result.picture.placement, CameraPlacement) and is_tracked
        )

    def add(self, result: Result) -> None:
        placement = result.picture.placement
        if not isinstance(placement, CameraPlacement):
            raise InputError(result.picture.name, NO_LOG)
        if result.detections is not None:
            self._add_objects(result, placement)
        if result.time_s is not None:
            self._add_to_path(result, placement, result.time_s)
        elif result.scene is not None:
            footprint = placement.lonlat(_FOOTPRINT_GRID * (placement.width, placement.height))
            self._scenes.append((_hull(footprint), _own_fields(rows_of(result, self._top)[0])))

    def layers(self) -> Iterator[Layer]:
        if self._objects is not None:
            objects = [
                (_shape(one), one.row | {"score": one.best_score, "sightings": one.sightings})
                for _, one in sorted(self._objects.items())
            ]
            yield _layer("detections", objects, _OBJECT_FIELDS)
        if self._scenes:
            yield _layer("scenes", self._scenes)
        if self._legs:
            yield _layer("flight_path", [(_line(leg.lonlat), leg.row) for leg in self._legs])

    def _add_objects(self, result: Result, placement: CameraPlacement) -> None:
        found, size = result.detections, np.array([placement.width, placement.height])
        assert found is not None
        self._objects = {} if self._objects is None else self._objects
        # The middle of the picture is where a position errs least, and where the drone is nearest.
        badness = np.linalg.norm(centres(found.xyxy) / size - 0.5, axis=1)
        badness += np.hstack([found.xyxy[:, :2], size - found.xyxy[:, 2:]]).min(axis=1) <= _EDGE_PX
        badness += 2 * (placement.position_of == "drone") + 4 * np.isnan(found.lonlat[:, 0])
        outlines = placement.lonlat(corners(found.xyxy).reshape(-1, 2)).reshape(-1, 4, 2)
        for row, row_badness, outline in zip(rows_of(result), badness, outlines, strict=True):
            if row["track"] is not None:
                one = self._objects.setdefault(row["track"], _Object())
                one.sightings += 1
                one.best_score = max(one.best_score, row["score"])
                if row_badness < one.badness:
                    one.badness, one.row = row_badness, _own_fields(row)
                    one.outline = outline if placement.position_of == "object" else None

    def _add_to_path(self, result: Result, placement: CameraPlacement, time_s: float) -> None:
        if result.frame == 0:
            self._steady, self._open_leg = SteadyScene(), None
        scene = result.scene and self._steady(result.scene, time_s)
        here = placement.pose.longitude, placement.pose.latitude
        if math.isnan(here[0]):
            self._open_leg = None
            return
        label, leg = scene.label if scene else None, self._open_leg
        if leg is not None:
            # The last vertex follows the drone until it is far enough in time from the one before.
            if time_s - leg.last_vertex_s >= _VERTEX_STEP_S:
                leg.lonlat.append(here)
                leg.last_vertex_s = time_s
            leg.lonlat[-1] = here
            leg.row["end_time"] = round(time_s, 3)
        if leg is None or leg.row["scene"] != label:
            colour = colour_of(label or UNKNOWN, scene.classes if scene else ())
            row = {
                **({"label": label} if result.detections is None else {}),
                "scene": label,
                "stroke": "#" + bytes(colour).hex(),
                "start_time": round(time_s, 3),
                "end_time": round(time_s, 3),
                "position_of": "drone",
                "source": printable(result.picture.name),
                "date": result.picture.date,
            }
            self._open_leg = _Leg(row, [here])
            self._legs.append(self._open_leg)


def _own_fields(row: Row) -> Row:
    own = {name: value for name, value in row.items() if name not in ("image", *BOX_FIELDS)}
    return own | {"source": row["image"]}


def _layer(
    name: str, features: list[tuple[shapely.Geometry | None, Row]], fields: Sequence[str] = ()
) -> Layer:
    names = dict.fromkeys([*fields, *(name for _, row in features for name in row)])
    shapes = np.array([shape for shape, _ in features], object)
    return name, shapes, {name: [row.get(name) for _, row in features] for name in names}


def _shape(one: _Object) -> shapely.Geometry | None:
    if one.outline is not None and np.isfinite(one.outline).all():
        return shapely.Polygon(one.outline)
    return None if one.row["longitude"] is None else shapely.Point(one.row["longitude"], one.row["latitude"])


def _hull(lonlat: Floats) -> shapely.Geometry | None:
    """Around the points that have a position. It is a point where only the drone's is known."""
    known = lonlat[np.isfinite(lonlat).all(axis=1)]
    if not len(known):
        return None
    # Past the antimeridian longitudes go on beyond 180, or the hull would span the Earth.
    known[:, 0] = np.unwrap(known[:, 0], period=360)
    return shapely.MultiPoint(known).convex_hull.simplify(1e-8)


def _line(lonlat: list[tuple[float, float]]) -> shapely.Geometry:
    vertices = [here for here, before in zip(lonlat, [None, *lonlat], strict=False) if here != before]
    return shapely.LineString(vertices if len(vertices) > 1 else vertices * 2)
