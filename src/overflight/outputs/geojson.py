"""`.geojson`, as RFC 7946 has it: WGS 84, outer rings counter-clockwise, cut at the antimeridian."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from overflight.outputs.features import Features, features_writer
from overflight.outputs.json_list import json_list
from overflight.outputs.rows import as_rows
from overflight.outputs.run import Run, Write


@contextmanager
def geojson_writer(path: Path, run: Run) -> Iterator[Write]:
    with (
        json_list(path, b'{"type":"FeatureCollection","features":', b"}") as extend,
        features_writer(run, lambda features: extend(geojson_features(features))) as write,
    ):
        yield write


def geojson_features(features: Features) -> list[dict[str, Any]]:
    """Each feature, ready for msgspec to encode."""
    shapes = shapely.transform(features.in_lonlat(), lambda lonlat: lonlat.round(8))
    west, _, east, _ = shapely.bounds(shapes).T
    for index in np.flatnonzero((east - west > 180) | (east > 180) | (west < -180)):
        shapes[index] = _cut_at_antimeridian(shapes[index])
    geometries = shapely.to_geojson(shapely.orient_polygons(shapes))
    return [
        {"type": "Feature", "geometry": geometry and msgspec.Raw(geometry), "properties": properties}
        for geometry, properties in zip(geometries, as_rows(features.columns), strict=True)
    ]


def _cut_at_antimeridian(shape: shapely.Geometry) -> shapely.Geometry:
    whole = shapely.transform(shape, lambda lonlat: np.column_stack([lonlat[:, 0] % 360, lonlat[:, 1]]))
    west_of_it = shapely.clip_by_rect(whole, -1, -91, 180, 91)
    east_of_it = shapely.transform(shapely.clip_by_rect(whole, 180, -91, 361, 91), lambda xy: xy - (360, 0))
    return shapely.union_all([west_of_it, east_of_it])
