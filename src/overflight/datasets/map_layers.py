"""Labels drawn in a GIS over rasters, and the ground that is marked as reviewed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.datasets.blocks import largest_rectangle
from overflight.datasets.checking import unreadable
from overflight.datasets.labels import LAYER_SUFFIXES, Box, LabelError, Labels, Reading, class_name
from overflight.datasets.listing import Listing, folded
from overflight.errors import InputError
from overflight.geometry import Floats, Window
from overflight.ground.layers import layer_names, read_layer
from overflight.ground.maps import MapPlacement
from overflight.imagery.opening import open_picture

REVIEWED = "reviewed"
CLASS_FIELDS = ("label", "class", "class_name", "classname", "category", "type", "name")

_CELLS = 96
_LEAST_WINDOW_PX = 48
_WINDOWS_AN_OUTLINE = 32
_SAME_GROUND_SHARE = 0.8

Shapes = NDArray[Any]


@dataclass(frozen=True)
class _Raster:
    path: Path
    bounds: Window
    placement: MapPlacement

    def in_pixels(self, shapes: Shapes) -> Shapes:
        """A point that has no place in the raster's system lands far outside it."""
        return shapely.transform(
            shapes, lambda lonlat: np.nan_to_num(self.placement.pixels_xy(lonlat), nan=-1e8).clip(-1e8, 1e8)
        )

    def footprint(self) -> shapely.Geometry:
        """A box around it in WGS 84; across the antimeridian it goes round the world."""
        edge = shapely.get_coordinates(shapely.segmentize(shapely.box(*self.bounds), max(self.bounds) / 8))
        lonlat: Floats = self.placement.lonlat(edge)
        west, south, east, north = *np.fmin.reduce(lonlat), *np.fmax.reduce(lonlat)
        return (
            shapely.box(west, south, east, north)
            if east - west < 180
            else shapely.box(-180, south, 180, north)
        )


@dataclass(frozen=True)
class _Features:
    shapes: Shapes
    names: NDArray[np.object_]
    sources: list[str]
    """The raster on which `detect` found each; empty for one that was drawn."""


def read_map_layers(paths: Sequence[Path], listing: Listing, reading: Reading) -> None:
    beside = [
        p
        for p in listing.ending(*LAYER_SUFFIXES)
        if folded(p.stem) == REVIEWED and p.parent == paths[0].parent
    ]
    features = {}
    for path in dict.fromkeys([*paths, *beside]):
        with reading.file(path):
            features[path] = _features(path, listing, reading)
    rasters = list(_rasters(listing, reading))
    boxes: dict[_Raster, list[Labels]] = defaultdict(list)
    outlines: dict[_Raster, list[shapely.Geometry]] = defaultdict(list)
    reviewed_in: dict[_Raster, Path] = {}
    footprints = shapely.STRtree([raster.footprint() for raster in rasters])
    for path, found in features.items():
        with reading.file(path):
            for raster, rows, shapes in _placed(path, found, rasters, footprints, listing, reading):
                is_ground = found.names[rows] == REVIEWED
                if is_ground.any():
                    outlines[raster] += shapes[is_ground].tolist()
                    reviewed_in[raster] = path
                xyxy = map(tuple, shapely.bounds(shapes[~is_ground]).tolist())
                _add(boxes[raster], raster, path, list(map(Box, found.names[rows][~is_ground], xyxy)))
    for raster, versions in boxes.items():
        for labels in versions or [Labels(raster.path, reviewed_in[raster], "map layer")]:
            if outlines[raster]:
                labels.regions = list(_windows(outlines[raster], raster.bounds))
            elif any(outlines.values()):
                reading.note(raster.path, "has labels but no reviewed ground, so it is left out")
                continue
            else:
                labels.fully_labelled = False
                cause = f"no ground is marked as `{REVIEWED}`, so objects with no label may count as mistakes"
                reading.note(labels.source, cause)
            reading.labels.append(labels)


def _add(versions: list[Labels], raster: _Raster, path: Path, boxes: list[Box]) -> None:
    """ships.shp and tanks.shp add up; two files of one class are two versions, which must agree."""
    if versions and {box.name for box in boxes}.isdisjoint(box.name for box in versions[0].boxes):
        versions[0].boxes += boxes
    elif boxes:
        versions.append(Labels(raster.path, path, "map layer", boxes))


def _rasters(listing: Listing, reading: Reading) -> Iterator[_Raster]:
    for path in listing.pictures:
        try:
            with open_picture(path) as picture:
                if isinstance(picture.placement, MapPlacement):
                    yield _Raster(path, picture.bounds, picture.placement)
        except InputError as error:
            reading.problems.append(unreadable(error))


def _features(path: Path, listing: Listing, reading: Reading) -> _Features:
    shapes, names, sources = [], [], []
    try:
        layers = {name: read_layer(path, name) for name in layer_names(path)}
    except InputError as error:
        raise LabelError("cannot be read as a map layer", error.cause) from None
    for title, layer in layers.items():
        fields = {name.casefold(): values for name, values in layer.fields.items()}
        count = len(layer.geometries)
        field = next((name for name in CLASS_FIELDS if name in fields and any(_texts(fields[name]))), None)
        if REVIEWED in (folded(title), folded(path.stem)) and (
            field in (None, "name") or "score" not in fields
        ):
            written = [REVIEWED] * count
        elif field:
            written = _texts(fields[field])
        else:
            named_as_raster = folded(title) in {folded(picture.stem) for picture in listing.pictures}
            written = ["object" if named_as_raster else title] * count
        classes = {name for name in written if name and folded(name) != REVIEWED}
        for row, (shape, name, source) in enumerate(
            zip(layer.geometries, written, _texts(fields.get("source", [None] * count)), strict=True)
        ):
            where = f"feature {row + 1} of layer {title}"
            if shape is None or shape.is_empty:
                reading.note(path, "a feature has no shape, so it is left out", where)
                continue
            if shapely.get_dimensions(shape) < 2:
                raise LabelError("a point or a line gives no box: draw a polygon around each object", where)
            if not name and len(classes) != 1:
                raise LabelError("a feature has no class", f"`{field}` is empty in {where}")
            shapes.append(shape)
            names.append(REVIEWED if folded(name) == REVIEWED else class_name(name or min(classes)))
            sources.append(source)
    return _Features(np.array(shapes, object), np.array(names, object), sources)


def _texts(values: Any) -> list[str]:
    """A class may be a number, and a column of numbers with a gap in it is read as real."""
    return [
        ""
        if value is None or value != value
        else f"{value:g}"
        if isinstance(value, float)
        else str(value).strip()
        for value in np.asarray(values, object).tolist()
    ]


def _placed(
    path: Path,
    features: _Features,
    rasters: Sequence[_Raster],
    footprints: shapely.STRtree,
    listing: Listing,
    reading: Reading,
) -> Iterator[tuple[_Raster, NDArray[np.intp], Shapes]]:
    """Each raster with the rows of the features on it, and their shapes in its pixels."""
    paths = {raster.path for raster in rasters}
    named = {source: listing.picture_named(source, path) for source in set(features.sources) if source}
    named = {source: picture for source, picture in named.items() if picture in paths}
    meant = set(named.values()) or {one for one in paths if folded(one.stem) == folded(path.stem)}
    rows_on = defaultdict(list)
    for row, index in footprints.query(features.shapes).T.tolist():
        raster = rasters[index]
        if named.get(features.sources[row], raster.path) == raster.path and (
            not meant or raster.path in meant
        ):
            rows_on[index].append(row)
    drawn_on: dict[int, int] = {}
    for index, candidates in sorted(rows_on.items()):
        raster, rows = rasters[index], np.array(candidates)
        shapes = raster.in_pixels(features.shapes[rows])
        inside = shapely.intersects(shapely.envelope(shapes), shapely.box(*raster.bounds))
        for row in rows[inside].tolist():
            other = drawn_on.setdefault(row, index)
            if (
                other != index
                and features.names[row] != REVIEWED
                and _same_ground(*footprints.geometries[[other, index]])
            ):
                cause = "a feature lies on two rasters of one ground: name its raster in `source`"
                raise LabelError(cause, f"{rasters[other].path.name} and {raster.path.name}")
        if inside.any():
            yield raster, rows[inside], shapes[inside]
    if lost := len(features.shapes) - len(drawn_on):
        cause = "features lie on no georeferenced raster here, and are left out: name the raster too"
        reading.note(path, cause, f"{lost:,} of {len(features.shapes):,}")


def _same_ground(first: shapely.Geometry, second: shapely.Geometry) -> bool:
    return bool(first.intersection(second).area > _SAME_GROUND_SHARE * min(first.area, second.area))


def _windows(outlines: Sequence[shapely.Geometry], bounds: Window) -> Iterator[Window]:
    """Rectangles that fill the outlines from inside, so that no unreviewed ground is used."""
    ground = shapely.union_all(shapely.make_valid(outlines)).intersection(shapely.box(*bounds))
    for outline in shapely.get_parts(ground):
        if outline.area < 1:
            continue
        left, top, right, bottom = np.round(outline.bounds)
        xs, ys = (
            np.unique(np.linspace(*ends, _CELLS + 1).round()) for ends in ((left, right), (top, bottom))
        )
        if min(len(xs), len(ys)) < 2:
            continue
        roomy = outline.buffer(0.75, join_style="mitre")
        shapely.prepare(roomy)
        cells = shapely.covers(roomy, shapely.box(xs[:-1], ys[:-1, None], xs[1:], ys[1:, None]))
        for count in range(_WINDOWS_AN_OUTLINE):
            best = largest_rectangle(cells)
            window = Window(*map(int, (xs[best.x_min], ys[best.y_min], xs[best.x_max], ys[best.y_max])))
            if best.is_empty:
                break
            cells[best.slices] = False
            if not count or min(window.width, window.height) >= _LEAST_WINDOW_PX:
                yield window
