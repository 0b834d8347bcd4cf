"""Where a raster says that it lies."""

from pathlib import Path

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import CRSError, RasterioError
from rasterio.io import DatasetReader

from overflight.ground.maps import WGS84, AffinePlacement, ControlPointPlacement, MapPlacement, RpcPlacement
from overflight.ground.scale import gsd_m_of


def placement_of(dataset: DatasetReader, prj: Path | None) -> MapPlacement | None:
    """`prj` gives the coordinate system where the file has none, as beside a world file."""
    try:
        crs = _on_earth(dataset.crs or (prj and rasterio.CRS.from_wkt(prj.read_text("utf-8-sig", "replace"))))
        transform, (points, points_crs) = dataset.transform, dataset.gcps
        has_transform = crs and not transform.is_identity and not transform.is_degenerate
        # NITF states corners in degrees only to the nearest second, which is 30 m.
        is_rough = dataset.driver == "NITF" and dataset.tags().get("NITF_ICORDS") in ("G", "D")
        placement: MapPlacement
        if (is_rough or not has_transform) and dataset.rpcs:
            placement = RpcPlacement(WGS84, dataset.rpcs)
        elif crs and has_transform:
            placement = AffinePlacement(crs, transform)
        elif len(points) >= 3 and (crs := _on_earth(points_crs)):
            placement = ControlPointPlacement(crs, tuple(points))
        else:
            return None
        return placement if gsd_m_of(placement, dataset.width, dataset.height) else None
    except (CRSError, RasterioError, CPLE_BaseError, KeyError, ValueError):
        return None


def _on_earth(crs: rasterio.CRS | None) -> str | None:
    return crs.to_wkt() if crs and (crs.is_geographic or crs.is_projected) else None
