"""The features of a GIS file, each with its class."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.datasets.labels import LabelError, Reading, class_name
from overflight.datasets.listing import folded
from overflight.errors import InputError
from overflight.ground.layers import Layer, layer_names, read_layer
from overflight.imagery.sources import is_picture

REVIEWED = "reviewed"
CLASS_FIELDS = ("label", "class", "class_name", "classname", "category", "type", "name")

Shapes = NDArray[Any]


@dataclass(frozen=True)
class Features:
    """One layer of a file."""

    path: Path
    title: str
    shapes: Shapes
    """Polygons in WGS 84."""
    names: NDArray[np.object_]
    """A class, or `REVIEWED`."""
    sources: list[str]
    """The raster on which `detect` found each; empty for one that was drawn."""


def read_features(path: Path, raster_stems: Collection[str], reading: Reading) -> Iterator[Features]:
    try:
        if path.suffix.casefold() == ".gpkg":
            layers = {title: read_layer(path, title) for title in layer_names(path)}
        else:
            layers = {path.stem: read_layer(path)}
    except InputError as error:
        raise LabelError("cannot be read as a map layer", error.cause) from None
    for title, layer in layers.items():
        marks_ground = folded(title) == REVIEWED or (folded(path.stem) == REVIEWED and len(layers) == 1)
        default = REVIEWED if marks_ground else "object" if folded(title) in raster_stems else title
        yield _features(path, title, layer, default, reading)


def _features(path: Path, title: str, layer: Layer, default: str, reading: Reading) -> Features:
    """`default` is what the features are if no field says."""
    fields = {name.casefold(): _texts(values) for name, values in layer.fields.items()}
    count = len(layer.geometries)
    # Reviewed ground has names of its own. A file of labels that is only called so has a class field.
    known = CLASS_FIELDS[:-2] if default == REVIEWED else CLASS_FIELDS
    field = next((name for name in known if any(fields.get(name, ()))), None)
    written = fields[field] if field else [default] * count
    unread = [name for name, texts in fields.items() if 1 < len(set(texts)) < count and name != "source"]
    if not field and unread and default != REVIEWED:
        cause = "a layer has no `label` field, so all its features are one class"
        reading.note(path, cause, f"{default}; its fields are {', '.join(unread)}")
    classes = {name for name in written if name and folded(name) != REVIEWED}
    rows, names = [], []
    for row, (shape, name) in enumerate(zip(layer.geometries, written, strict=True)):
        where = f"feature {row + 1} of layer {title}"
        if shape is None or shape.is_empty:
            reading.note(path, "a feature has no shape, so it is left out", where)
            continue
        if shapely.get_dimensions(shape) < 2:
            raise LabelError("a point or a line gives no box: draw a polygon around each object", where)
        if not name and len(classes) != 1:
            raise LabelError("a feature has no class", f"`{field}` is empty in {where}")
        rows.append(row)
        names.append(REVIEWED if folded(name) == REVIEWED else class_name(name or min(classes)))
    # Other layers use this field for their provenance, such as "survey".
    sources = [
        source if source and is_picture(source) else "" for source in fields.get("source", [""] * count)
    ]
    return Features(path, title, layer.geometries[rows], np.array(names, object), [sources[r] for r in rows])


def _texts(values: Any) -> list[str]:
    return list(map(_text, np.asarray(values, object).tolist()))


def _text(value: object) -> str:
    """A class may be a number, and a column of numbers with a gap in it is read as real."""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value).strip()
