"""`.tif`: a scene map as a GeoTIFF with a pixel for each cell, a colour table and class names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from rasterio.control import GroundControlPoint
from rasterio.io import MemoryFile
from rasterio.transform import Affine

from overflight.errors import InputError, UsageError
from overflight.files import written_whole
from overflight.ground.maps import AffinePlacement
from overflight.outputs.drawing import colour_of
from overflight.outputs.run import Run, Write
from overflight.outputs.writers import targets_of
from overflight.result import Result
from overflight.scene import UNKNOWN, SceneMap
from overflight.text import printable

_CONTROL_POINTS_A_SIDE = 5


@contextmanager
def scene_raster_writer(path: Path, run: Run) -> Iterator[Write]:
    if run.has_frames:
        raise UsageError(f"{path}: a scene map is made of a raster, not of a video")
    targets = targets_of(path, run)

    def write(result: Result) -> None:
        scene_map, target = result.scene_map or _one_cell(result), targets[result.picture.name]
        content = _geotiff(result, scene_map)
        # GeoTIFF has no place for the names that QGIS and ArcGIS show in a legend; they read them from here.
        with written_whole(Path(f"{target}.aux.xml")) as legend, written_whole(target) as draft:
            legend.write_bytes(_legend(scene_map))
            draft.write_bytes(content)

    yield write


def _one_cell(result: Result) -> SceneMap:
    picture, scene = result.picture, result.scene
    assert scene is not None
    classes = (*scene.classes, UNKNOWN)
    class_ids, scores = np.array([[classes.index(scene.label)]]), np.array([[scene.score]])
    return SceneMap(class_ids, scores, classes, (picture.width, picture.height), picture.placement)


def _geotiff(result: Result, scene_map: SceneMap) -> bytes:
    """Made in memory, because GDAL does not report a disk that fills as it closes a file."""
    classes, (rows, columns) = scene_map.classes, scene_map.class_ids.shape
    dtype, nodata = ("uint8", 0xFF) if len(classes) < 256 else ("uint16", 0xFFFF)
    layout = {"driver": "GTiff", "width": columns, "height": rows, "count": 1, "compress": "deflate"}
    with MemoryFile() as memory:
        with memory.open(**layout, **_place(result, scene_map), dtype=dtype, nodata=nodata) as file:
            file.write_colormap(1, {value: colour_of(label, classes) for value, label in enumerate(classes)})
            file.write(
                np.where(scene_map.class_ids < 0, nodata, scene_map.class_ids.astype(int)).astype(dtype), 1
            )
            file.update_tags(1, **{f"CLASS_{value}": printable(label) for value, label in enumerate(classes)})
            if result.picture.date:
                file.update_tags(ACQUISITION_DATE=result.picture.date)
        return bytes(memory.read())


def _place(result: Result, scene_map: SceneMap) -> dict[str, Any]:
    placement, picture = scene_map.placement, result.picture
    cell_width, cell_height = scene_map.cell_px
    if isinstance(placement, AffinePlacement):
        a, b, c, d, e, f = placement.transform[:6]
        cells = Affine(a * cell_width, b * cell_height, c, d * cell_width, e * cell_height, f)
        return {"crs": placement.crs, "transform": cells}
    shares = np.linspace(0, 1, _CONTROL_POINTS_A_SIDE)
    pixels = np.stack(np.meshgrid(shares * picture.width, shares * picture.height), -1).reshape(-1, 2)
    if placement is None or not np.isfinite(map_xy := placement.map_xy(pixels)).all():
        raise InputError(picture.name, "has no position on the map, so it cannot become a GeoTIFF")
    pairs = zip((pixels / scene_map.cell_px).tolist(), map_xy.tolist(), strict=True)
    return {"crs": placement.crs, "gcps": [GroundControlPoint(y, x, *where) for (x, y), where in pairs]}


def _legend(scene_map: SceneMap) -> bytes:
    root = ElementTree.Element("PAMDataset")
    names = ElementTree.SubElement(ElementTree.SubElement(root, "PAMRasterBand", band="1"), "CategoryNames")
    for label in scene_map.classes:
        ElementTree.SubElement(names, "Category").text = printable(label)
    return bytes(ElementTree.tostring(root, "utf-8"))
