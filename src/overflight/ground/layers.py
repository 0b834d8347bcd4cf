"""Read a GIS layer: GeoJSON, GeoPackage or Shapefile."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import CRSError, DataLayerError, DataSourceError
from shapely.errors import ShapelyError

from overflight.errors import InputError
from overflight.ground.camera import wrapped_deg
from overflight.ground.maps import WGS84, reprojected

MAX_GEOJSON_BYTES = 512 << 20

_GEOPACKAGE_OR_SHAPEFILE = rb"SQLite format 3\0.{52}GP|\0\0\x27\x0a"
# An edge that is straight on one map bends on another.
_STEPS_AN_OUTLINE = 64


class Layer(NamedTuple):
    geometries: NDArray[Any]
    """Shapely geometries in WGS 84, None for a feature with none. One may reach past 180° of longitude."""
    fields: dict[str, NDArray[Any]]


def layer_names(path: Path) -> list[str]:
    """The layers that hold geometry, and not, say, the styles that QGIS saves beside them."""
    with _reading(path) as source:
        return [name for name, geometry_type in pyogrio.list_layers(source) if geometry_type]


def read_layer(path: Path, layer: str | None = None) -> Layer:
    with _reading(path) as source:
        # GeoJSON has one layer, which without a name is given a new one at every opening.
        layer = layer if isinstance(source, Path) else None
        facts, _, wkb, values = pyogrio.raw.read(source, layer=layer, force_2d=True, datetime_as_string=True)
        geometries = shapely.from_wkb([] if wkb is None else wkb)
    crs = facts["crs"]
    if len(geometries) and not crs:
        raise InputError(path, "has no coordinate system (a Shapefile keeps it in a .prj file)")
    if crs != WGS84:
        steps = np.fmax(shapely.length(geometries) / _STEPS_AN_OUTLINE, 1e-9)
        geometries = shapely.segmentize(geometries, steps)
        xy, owners = shapely.get_coordinates(geometries, return_index=True)
        lonlat = reprojected(xy, crs, WGS84)
        first = lonlat[np.searchsorted(owners, owners), 0]
        lonlat[:, 0] = first + wrapped_deg(lonlat[:, 0] - first)
    else:
        lonlat = shapely.get_coordinates(geometries)
    if not (np.abs(lonlat) <= (360, 90)).all():
        raise InputError(path, "its coordinates do not fit its coordinate system: save it with the right one")
    return Layer(shapely.set_coordinates(geometries, lonlat), dict(zip(facts["fields"], values, strict=True)))


@contextmanager
def _reading(path: Path) -> Iterator[Path | bytes]:
    """What to give GDAL. It reads many more formats, some of which name other files and servers."""
    try:
        if not path.is_file():
            raise InputError(path, "no such file")
        with path.open("rb") as file:
            is_binary = re.match(_GEOPACKAGE_OR_SHAPEFILE, file.read(72), re.DOTALL)
        yield path.absolute() if is_binary else _geojson(path)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    except (DataSourceError, DataLayerError, CRSError, ShapelyError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(path, f"is not a readable GeoJSON, GeoPackage or Shapefile ({cause})") from error


def _geojson(path: Path) -> bytes:
    def without_links(members: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, value in members:
            if key.lower() == "crs" and isinstance(value, dict) and re.search("(?i)'(link|url)", repr(value)):
                raise InputError(path, "names its coordinate system by a link, which is not followed")
        return dict(members)

    if path.stat().st_size > MAX_GEOJSON_BYTES:
        raise InputError(path, f"is over the limit of {MAX_GEOJSON_BYTES >> 20} MiB: save it as a GeoPackage")
    content = json.loads(path.read_bytes(), object_pairs_hook=without_links)
    if not isinstance(content, dict) or "type" not in content:
        raise ValueError("it has no type")
    return json.dumps({"type": content["type"]} | content).encode()
