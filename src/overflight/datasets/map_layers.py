"""Labels drawn in a GIS: which raster each lies on, and how several layers add up."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from overflight.datasets.checking import unreadable
from overflight.datasets.labels import LAYER_FORMAT, LAYER_SUFFIXES, Box, LabelError, Labels, Reading
from overflight.datasets.layer_features import REVIEWED, Features, Shapes, read_features
from overflight.datasets.listing import Listing, folded
from overflight.datasets.reviewed_ground import reviewed_windows
from overflight.errors import InputError
from overflight.geometry import Floats, Window, areas, longer_sides, sizes
from overflight.ground.maps import MapPlacement
from overflight.imagery.opening import open_picture

_SAME_GROUND_SHARE = 0.8
_SAME_OBJECT_IOU = 0.5
_LEAST_PX = 0.5
_LEAST_VISIBLE = 0.2
"""A raster that shows less of an object counts it neither way."""
_WIDEST_SPREAD = 3
"""One object's parts span at most this many times the largest of them."""


@dataclass(frozen=True, eq=False)
class _Raster:
    path: Path
    bounds: Window
    placement: MapPlacement

    def in_pixels(self, shapes: Shapes) -> Shapes:
        """A point that has no place in the raster's system lands far outside it."""
        return shapely.transform(
            shapes, lambda lonlat: np.nan_to_num(self.placement.pixels_xy(lonlat), nan=-1e8).clip(-1e8, 1e8)
        )

    @cached_property
    def footprint(self) -> shapely.Geometry:
        """A box around it in WGS 84; across the antimeridian it goes round the world."""
        edge = shapely.get_coordinates(shapely.segmentize(shapely.box(*self.bounds), max(self.bounds) / 8))
        lonlat: Floats = self.placement.lonlat(edge)
        (west, south), (east, north) = np.fmin.reduce(lonlat), np.fmax.reduce(lonlat)
        return (
            shapely.box(west, south, east, north)
            if east - west < 180
            else shapely.box(-180, south, 180, north)
        )


@dataclass(kw_only=True)
class _Drawn(Labels):
    """What one layer holds on one raster."""

    raster: _Raster
    title: str
    outlines: list[shapely.Geometry] = field(default_factory=list)
    """Reviewed ground, in pixels."""


class _Rasters:
    """The georeferenced pictures that layers may have been drawn on."""

    def __init__(self, paths: Sequence[Path], reading: Reading, *, were_named: bool) -> None:
        self.were_named = were_named
        self.by_path: dict[Path, _Raster] = {}
        self.by_stem: dict[str, list[_Raster]] = defaultdict(list)
        for path in paths:
            try:
                with open_picture(path) as picture:
                    if isinstance(picture.placement, MapPlacement):
                        self.by_path[path] = _Raster(path, picture.bounds, picture.placement)
                        self.by_stem[folded(path.stem)].append(self.by_path[path])
            except InputError as error:
                reading.problems.append(unreadable(error))
        self.all = list(self.by_path.values())
        self.footprints = shapely.STRtree([raster.footprint for raster in self.all])


def read_map_layers(paths: Sequence[Path], listing: Listing, reading: Reading, named: Sequence[Path]) -> None:
    """Add each layer's labels apart, for `join_layers`. If the user `named` rasters, no other is used."""
    rasters = _Rasters(named or listing.pictures, reading, were_named=bool(named))
    if not rasters.all and listing.given not in paths:
        for path in paths:
            reading.note(path, "is a map layer with no georeferenced raster here, so it is left out")
        return
    folders = {path.parent for path in paths}
    beside = [
        p for p in listing.ending(*LAYER_SUFFIXES) if folded(p.stem) == REVIEWED and p.parent in folders
    ]
    asked_for: dict[Path, Path] = {}
    for path in dict.fromkeys([*paths, *beside]):
        with reading.file(path):
            for features in read_features(path, rasters.by_stem, reading):
                for drawn in _placed(features, rasters, listing, reading):
                    if listing.was_asked_for(path):
                        asked_for[drawn.picture] = path
                    elif not drawn.boxes:  # Reviewed ground goes along with the layer that was named.
                        drawn.source = asked_for.get(drawn.picture, path)
                    reading.labels.append(drawn)


def join_layers(reading: Reading) -> None:
    """Make one set of labels of all the layers on a raster, on the ground that any marks as reviewed."""
    on_raster: dict[Path, list[_Drawn]] = defaultdict(list)
    for one in reading.labels:
        if isinstance(one, _Drawn):
            on_raster[one.picture].append(one)
    reading.labels = [one for one in reading.labels if not isinstance(one, _Drawn)]
    any_reviewed = any(one.outlines for layers in on_raster.values() for one in layers)
    labelled = shapely.STRtree(
        [ls[0].raster.footprint for ls in on_raster.values() if any(o.boxes for o in ls)]
    )
    for path, layers in on_raster.items():
        raster, outlines = layers[0].raster, [outline for one in layers for outline in one.outlines]
        joined = replace(
            next((one for one in layers if one.boxes), layers[0]), boxes=_added_up(layers, reading)
        )
        nearby = labelled.geometries[labelled.query(raster.footprint)]
        if outlines and not joined.boxes and any(_same_ground(raster.footprint, other) for other in nearby):
            reading.note(path, "shows a labelled raster's ground and has no labels itself, so it is left out")
        elif outlines:
            reading.labels.append(replace(joined, regions=list(reviewed_windows(outlines, raster.bounds))))
        elif any_reviewed:
            reading.note(path, "has no reviewed ground, so it is left out")
        else:
            cause = f"no ground is marked as `{REVIEWED}`, so objects with no label may count as mistakes"
            reading.note(joined.source, cause)
            reading.labels.append(replace(joined, fully_labelled=False))


def _added_up(layers: Sequence[_Drawn], reading: Reading) -> list[Box]:
    """ships.shp and tanks.shp add up. Layers that label the same object are versions, and must agree."""
    kept: list[_Drawn] = []
    for layer in (one for one in layers if one.boxes):
        other, shared = next(((one, n) for one in kept if (n := _matches(layer, one))), (None, 0))
        if other is None:
            kept.append(layer)
            continue
        with reading.file(layer.source):
            if not _is_copy(layer, other):
                detail = f"{shared:,} in {layer.title} and in {other.title} of {other.source.name}"
                raise LabelError("two layers label the same objects: keep the right one", detail)
    return [box for layer in kept for box in layer.boxes]


def _matches(first: _Drawn, second: _Drawn) -> int:
    """How many of the first's boxes the second has too."""
    one, other = (np.array([box.xyxy for box in drawn.boxes]) for drawn in (first, second))
    rows, others = shapely.STRtree(shapely.box(*other.T)).query(shapely.box(*one.T))
    one, other = one[rows], other[others]
    shared = areas(np.hstack([np.maximum(one, other)[:, :2], np.minimum(one, other)[:, 2:]]))
    return len(np.unique(rows[shared >= _SAME_OBJECT_IOU * (areas(one) + areas(other) - shared)]))


def _is_copy(first: _Drawn, second: _Drawn) -> bool:
    """As the same detections are in a GeoPackage and in GeoJSON."""
    return [box.name for box in first.boxes] == [box.name for box in second.boxes] and np.allclose(
        [box.xyxy for box in first.boxes], [box.xyxy for box in second.boxes], rtol=0, atol=0.5
    )


def _placed(features: Features, rasters: _Rasters, listing: Listing, reading: Reading) -> Iterator[_Drawn]:
    path = features.path
    drawn_on: dict[int, _Raster] = {}
    for raster, rows in _candidates(features, rasters, listing, reading).items():
        shapes = raster.in_pixels(features.shapes[rows])
        xyxy = shapely.bounds(shapes)
        cut = xyxy.clip(0, raster.bounds[2:] * 2)
        # A shape that is snapped to the raster's edge crosses it by rounding alone.
        inside = (sizes(cut) >= _LEAST_PX).all(axis=1) | (cut == xyxy).all(axis=1)
        slivers = (areas(cut) < _LEAST_VISIBLE * areas(xyxy))[inside].tolist()
        rows, shapes = np.array(rows, np.intp)[inside].tolist(), shapes[inside]
        drawn = _Drawn(raster.path, path, LAYER_FORMAT, raster=raster, title=features.title)
        for row, shape, name, is_sliver in zip(rows, shapes, features.names[rows], slivers, strict=True):
            other = drawn_on.setdefault(row, raster)
            if name == REVIEWED:
                drawn.outlines.append(shape)
                continue
            if other is not raster and _same_ground(other.footprint, raster.footprint):
                cause = (
                    "a feature lies on two rasters of one ground: name the right one, or put it in `source`"
                )
                raise LabelError(cause, f"{other.path.name} and {raster.path.name}")
            if _is_scattered(shape):
                cause = "a feature's parts lie far apart: give each object a feature of its own"
                raise LabelError(cause, f"a {name} of layer {features.title}")
            drawn.boxes.append(Box(name, shape.bounds, ignored=is_sliver))
        if rows or not len(features.shapes):
            yield drawn
    if lost := len(features.shapes) - len(drawn_on):
        cause = "features lie on no georeferenced raster here, and are left out: name their raster too"
        reading.note(path, cause, f"{lost:,} of {len(features.shapes):,}")


def _candidates(
    features: Features, rasters: _Rasters, listing: Listing, reading: Reading
) -> dict[_Raster, list[int]]:
    """The rows that may lie on each raster, going by `source`, the file's name and then the place."""
    sources = set(filter(None, features.sources))
    pictures = {source: listing.picture_named(source, features.path) for source in sources}
    found_on = {s: rasters.by_path[p] for s, p in pictures.items() if p is not None and p in rasters.by_path}
    if len(sources) == 1 and not found_on and rasters.were_named:
        reading.note(
            features.path, "names a raster that is not here, so it goes by place", min(sources)[:100]
        )
        sources = set()
    namesakes = [] if sources else rasters.by_stem.get(folded(features.path.stem), [])
    rows_on: dict[_Raster, list[int]] = {raster: [] for raster in namesakes}
    meant = set(found_on.values())
    for row, index in rasters.footprints.query(features.shapes).T.tolist():
        raster, source = rasters.all[index], features.sources[row]
        if source in sources:
            fits = found_on.get(source) is raster
        else:
            fits = raster in namesakes if namesakes else not _is_other_view(raster, meant)
        if fits:
            rows_on.setdefault(raster, []).append(row)
    return rows_on


def _is_other_view(raster: _Raster, meant: Collection[_Raster]) -> bool:
    """Whether it is only another view of a raster that the layer names."""
    return raster not in meant and any(_same_ground(raster.footprint, one.footprint) for one in meant)


def _is_scattered(shape: shapely.Geometry) -> bool:
    if shapely.get_num_geometries(shape) < 2:
        return False
    sides = longer_sides(shapely.bounds([shape, *shapely.get_parts(shape)]))
    return bool(sides[0] > _WIDEST_SPREAD * np.nanmax(sides[1:]))


def _same_ground(first: shapely.Geometry, second: shapely.Geometry) -> bool:
    return bool(first.intersection(second).area > _SAME_GROUND_SHARE * min(first.area, second.area))
