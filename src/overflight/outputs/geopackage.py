"""`.gpkg`: layers in each raster's own coordinate system."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray

from overflight.errors import OverflightError, UsageError
from overflight.files import written_whole
from overflight.outputs.features import Features, features_writer
from overflight.outputs.run import Run, Write

# An empty layer has no values to tell these fields' types by.
_REAL_FIELDS = ("score", "longitude", "latitude", "width_m", "height_m")
_OWN_LAYER = re.compile(r"(detections|scenes|flight_path)(_\d{1,2})?")


@contextmanager
def geopackage_writer(path: Path, run: Run) -> Iterator[Write]:
    _require_replaceable(path)
    layers: dict[tuple[str, str], list[Features]] = defaultdict(list)
    with features_writer(
        run, lambda features: layers[features.layer, features.crs].append(features)
    ) as write:
        yield write
    uses: Counter[str] = Counter()
    with written_whole(path) as draft:
        for (name, crs), parts in layers.items():
            uses[name] += 1
            try:
                _write_layer(draft, name if uses[name] == 1 else f"{name}_{uses[name]}", crs, parts)
            except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
                raise OverflightError(f"{path}: cannot be written: {error}") from error


def _require_replaceable(path: Path) -> None:
    # SQLite would apply that log of changes to the new file, and damage it.
    if Path(f"{path}-wal").exists():
        raise UsageError(f"{path}: is open in another program, such as QGIS: close it, or write another file")
    # Not through pyogrio, which lists no rasters.
    address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            names = [name for (name,) in database.execute("SELECT table_name FROM gpkg_contents")]
    except sqlite3.Error:
        return
    if others := [name for name in names if not _OWN_LAYER.fullmatch(name)]:
        raise UsageError(
            f"{path}: holds other layers, which would be lost ({', '.join(others)}): name another --out"
        )


def _write_layer(path: Path, name: str, crs: str, parts: list[Features]) -> None:
    shapes = np.concatenate([part.in_crs() for part in parts])
    fields = list(dict.fromkeys(field for part in parts for field in part.columns))
    columns = [
        _typed(
            field, [value for part in parts for value in part.columns.get(field, [None] * len(part.shapes))]
        )
        for field in fields
    ]
    kinds = {shape.geom_type for shape in shapes if shape is not None} or {"Polygon"}
    pyogrio.raw.write(
        path,
        shapely.to_wkb(shapes),
        [values for values, _ in columns],
        fields,
        field_mask=[unknown for _, unknown in columns],
        layer=name,
        driver="GPKG",
        geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
        crs=crs,
        # Older QGIS releases warn of anything newer.
        dataset_options={"VERSION": "1.2"},
    )


def _typed(field: str, values: list[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The values as an array of their own type, and which of them are unknown."""
    objects = np.array(values, object)
    unknown = np.equal(objects, np.array(None))
    known = np.array(objects[~unknown].tolist())
    if field == "date":
        return objects.astype("datetime64[D]"), unknown
    if field not in _REAL_FIELDS and (known.dtype.kind == "U" or not len(known)):
        return objects, unknown
    return np.where(unknown, 0, objects).astype(known.dtype), unknown
