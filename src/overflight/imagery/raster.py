"""GeoTIFF, JPEG 2000, NITF and VRT: rasters of any size, read a window at a time."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.enums import MaskFlags, Resampling
from rasterio.io import DatasetReader

from overflight.errors import InputError
from overflight.geometry import Mask, Rgb, Window
from overflight.ground.scale import gsd_m_of
from overflight.imagery.array import resized
from overflight.imagery.bands import choose_bands
from overflight.imagery.gdal_files import GdalFile
from overflight.imagery.nodata import valid_by_value
from overflight.imagery.raster_dates import taken_of
from overflight.imagery.raster_placement import placement_of
from overflight.imagery.stretch import Stretch
from overflight.picture import Picture, Pixels

MAX_PIXELS = 200_000_000_000
MAX_SIDE_PX = 2_000_000
MAX_BLOCK_BYTES = 2 << 30

_AT_ONCE_PIXELS = 1 << 23
_SAMPLE_SIDE_PX = 1024
_PATCHES_A_SIDE = 12
_PATCH_PX = 96
_LEAST_SAMPLE = 4 * _PATCH_PX**2


class RasterPicture(Picture):
    """Each reading thread borrows a handle of its own. After `close`, or in another process, they reopen."""

    def __init__(self, file: GdalFile, bands: tuple[int, ...] | None = None, prj: Path | None = None) -> None:
        self.name, self._file = file.name, file
        self.files = file.files + ((prj,) if prj else ())
        self._idle: list[DatasetReader] = []
        self._sampling = threading.Lock()
        self._stretch: Stretch | None = None
        with self._borrowed("is truncated or damaged") as dataset:
            self._read_header(dataset, bands, prj)
        self.close()

    def _read_header(self, dataset: DatasetReader, bands: tuple[int, ...] | None, prj: Path | None) -> None:
        self.width, self.height, self.format = dataset.width, dataset.height, dataset.driver
        if not dataset.count:
            raise InputError(self.name, "holds no bands")
        interpretations = [interpretation.name for interpretation in dataset.colorinterp]
        self.band_names = tuple(d or i for d, i in zip(dataset.descriptions, interpretations, strict=True))
        self.bands = choose_bands(self.name, interpretations, dataset.descriptions, bands)
        first = self.bands.shown[0]
        if dataset.dtypes[first - 1].startswith("complex"):
            raise InputError(self.name, "holds complex values, as radar does, and not a picture")
        self.dtype = np.result_type(*(dataset.dtypes[band - 1] for band in self.bands.shown))
        self.block_px = dataset.block_shapes[first - 1][::-1]
        self._check_limits(dataset.count)

        self.in_strips = self.block_px[0] >= self.width
        self.overviews = tuple(sorted(dataset.overviews(first)))
        self.placement = placement_of(dataset, prj)
        self.gsd_m = gsd_m_of(self.placement, self.width, self.height) if self.placement else None
        self.date, self.taken = taken_of(dataset.tags() | dataset.tags(ns="IMAGERY"), self.name)
        self._palette = _palette(dataset, first) if interpretations[first - 1] == "palette" else None
        flags = dataset.mask_flag_enums[first - 1]
        self.has_mask = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
        self.nodata = dataset.nodatavals[first - 1]
        if self.nodata is None and self.placement and self._palette is None:
            # Many scenes have a black collar and do not say so.
            self.nodata = None if self.has_mask or self.bands.alpha else 0

    def _check_limits(self, band_count: int) -> None:
        if self.width * self.height > MAX_PIXELS or max(self.width, self.height) > MAX_SIDE_PX:
            limit = f"{MAX_PIXELS // 10**9} gigapixels and {MAX_SIDE_PX:,} a side"
            raise InputError(
                self.name, f"{self.width}×{self.height} pixels is over the limit of {limit}: split it"
            )
        if math.prod(self.block_px) * band_count * self.dtype.itemsize > MAX_BLOCK_BYTES:
            raise InputError(self.name, "is stored in blocks over the limit of 2 GiB: save it in tiles")

    def read(self, window: Window | None = None, size: tuple[int, int] | None = None) -> Pixels:
        window = window or self.bounds
        size = size or (window.width, window.height)
        shrink = min(window.width / size[0], window.height / size[1])
        if self.overviews and shrink >= self.overviews[0]:
            return self._shown(*self._values(window, size))
        if window.width * window.height <= _AT_ONCE_PIXELS or shrink <= 1 or size == (1, 1):
            return resized(self._shown(*self._values(window)), size)
        return self._read_in_halves(window, size)

    def stretch(self) -> Stretch | None:
        """The tone curve of the whole scene; None for pixels that are shown as they are."""
        if self.dtype == np.uint8 or self._palette is not None:
            return None
        with self._sampling:
            self._stretch = self._stretch or Stretch(self._sample())
        return self._stretch

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for dataset in idle:
            dataset.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": [], "_sampling": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _sampling=threading.Lock())

    @contextmanager
    def _borrowed(self, failure: str) -> Iterator[DatasetReader]:
        with self._file.settings(failure):
            try:
                dataset = self._idle.pop()
            except IndexError:
                dataset = self._file.open()
            try:
                yield dataset
            except BaseException:
                # A handle may keep a block that failed, and give it as black the next time.
                dataset.close()
                raise
            self._idle.append(dataset)

    def _read_in_halves(self, window: Window, size: tuple[int, int]) -> Pixels:
        """Bounds the memory that shrinking takes without overviews."""
        width, height = size
        if height > 1 and (self.in_strips or height >= width):
            axis, y = 0, window.y_min + round(window.height * (height // 2) / height)
            windows = window._replace(y_max=y), window._replace(y_min=y)
            sizes = (width, height // 2), (width, height - height // 2)
        else:
            axis, x = 1, window.x_min + round(window.width * (width // 2) / width)
            windows = window._replace(x_max=x), window._replace(x_min=x)
            sizes = (width // 2, height), (width - width // 2, height)
        halves = list(map(self.read, windows, sizes))
        valid = np.concatenate([np.ones(rgb.shape[:2], bool) if v is None else v for rgb, v in halves], axis)
        return Pixels(np.concatenate([half.rgb for half in halves], axis), None if valid.all() else valid)

    def _values(
        self, window: Window, size: tuple[int, int] | None = None, resampling: Resampling = Resampling.average
    ) -> tuple[NDArray[Any], Mask | None]:
        """(H, W, bands) as stored, and which of them are valid."""
        width, height = size or (window.width, window.height)
        values = np.zeros((height, width, len(self.bands.shown)), self.dtype)
        where = {"window": ((window.y_min, window.y_max), (window.x_min, window.x_max))}
        place = f"columns {window.x_min}–{window.x_max}, rows {window.y_min}–{window.y_max}"
        with self._borrowed(f"is truncated or damaged in {place}") as dataset:
            masks = []
            if self.has_mask:
                masks.append(dataset.read_masks(self.bands.shown[0], out_shape=(height, width), **where) > 0)
            if self.bands.alpha:
                masks.append(dataset.read(self.bands.alpha, out_shape=(height, width), **where) > 0)
            if not all(mask.any() for mask in masks):
                return values, np.zeros((height, width), bool)
            method = resampling if self._palette is None else Resampling.nearest
            dataset.read(self.bands.shown, out=values.transpose(2, 0, 1), resampling=method, **where)
        if self._palette is not None:
            masks.append(self._palette[:, 3][values[..., 0]] > 0)
        elif (by_value := valid_by_value(values, self.nodata, window.width / width)) is not None:
            masks.append(by_value)
        masks = [mask for mask in masks if not mask.all()]
        return values, np.logical_and.reduce(masks) if masks else None

    def _shown(self, values: NDArray[Any], valid: Mask | None) -> Pixels:
        if valid is not None and not valid.any():
            return Pixels(np.zeros((*valid.shape, 3), np.uint8), valid)
        if self._palette is not None:
            rgb = self._palette[:, :3][values[..., 0]]
        else:
            stretch = self.stretch()
            rgb = stretch(values) if stretch else values
        if rgb.shape[2] == 1:
            rgb = cv2.cvtColor(rgb, cv2.COLOR_GRAY2RGB)
        if valid is not None:
            rgb = cv2.copyTo(rgb, valid.view(np.uint8))
        return Pixels(rgb, valid)

    def _sample(self) -> NDArray[Any]:
        """(N, bands) valid values from all over the scene: the same whichever window is read first."""
        step = math.ceil(max(self.width, self.height) / _SAMPLE_SIDE_PX)
        is_cheap_whole = self.width * self.height <= 4 * _AT_ONCE_PIXELS * max(self.overviews, default=1) ** 2
        if not is_cheap_whole:
            patches = np.concatenate([_valid_only(*self._values(patch)) for patch in self._patches()])
            if len(patches) >= _LEAST_SAMPLE:
                return patches
        size = math.ceil(self.width / step), math.ceil(self.height / step)
        return _valid_only(*self._values(self.bounds, size, Resampling.nearest))

    def _patches(self) -> Iterator[Window]:
        shares = (np.arange(_PATCHES_A_SIDE) + 0.5) / _PATCHES_A_SIDE
        for y in (shares * self.height).astype(int).tolist():
            for x in (shares * self.width).astype(int).tolist():
                yield Window(x, y, x + _PATCH_PX, y + _PATCH_PX).within(self.bounds)


def _valid_only(values: NDArray[Any], valid: Mask | None) -> NDArray[Any]:
    sample = values.reshape(-1, values.shape[2]) if valid is None else values[valid]
    return sample[np.isfinite(sample).all(axis=1)]


def _palette(dataset: DatasetReader, band: int) -> Rgb:
    """RGBA for every value that a band can hold. GDAL makes the nodata value transparent."""
    colours = dataset.colormap(band)
    values = 1 << (8 if dataset.dtypes[band - 1] == "uint8" else 16)
    palette = np.zeros((max(values, len(colours)), 4), np.uint8)
    palette[list(colours)] = list(colours.values())
    return palette
