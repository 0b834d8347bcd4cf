"""Small rasters, made by code."""

import numpy as np
import rasterio
from rasterio.enums import ColorInterp

UTM = {"crs": "EPSG:32631", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)}


def utm_from(x_px, y_px):
    """The place of a raster whose corner is at this pixel of one placed by `UTM`."""
    return UTM | {"transform": rasterio.Affine(0.5, 0, 500_000 + x_px / 2, 0, -0.5, 5_000_000 - y_px / 2)}


def write_raster(path, values, *, place=UTM, tags=None, colours=None, names=None, mask=None, **options):
    """Save (H, W) or (H, W, bands) values."""
    bands = np.atleast_3d(values).transpose(2, 0, 1)
    count, height, width = bands.shape
    profile = {"driver": "GTiff", "width": width, "height": height, "count": count, "dtype": bands.dtype}
    with rasterio.open(path, "w", **profile | place | options) as file:
        if colours:
            file.colorinterp = [ColorInterp[colour] for colour in colours]
        if names:
            file.descriptions = names
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
        file.update_tags(**tags or {})
    return path
