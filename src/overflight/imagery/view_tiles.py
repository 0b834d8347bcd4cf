"""A picture as square JPEG tiles for a viewer. Level 0 is full size, and each level halves the last."""

import itertools
import math
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from overflight.errors import UsageError
from overflight.files import written_whole
from overflight.geometry import Rgb, Window
from overflight.picture import Picture

TILE_PX = 512
CROP_PX = 160

_NODATA_RGB = (11, 15, 20)
_QUICK_PIXELS = 36_000_000
"""Up to this many are reduced while a person waits."""
_FIRST_CACHED_LEVEL = 2
_ROWS_KEPT = 12


class ViewTiles:
    """Reads tiles straight from the picture, but a large one with no overviews keeps a pyramid in `cache`."""

    def __init__(self, picture: Picture, cache: Path) -> None:
        self._picture, self._cache = picture, cache
        self.levels = 1 + max(0, math.ceil(math.log2(max(picture.width, picture.height) / TILE_PX)))
        pixels = picture.width * picture.height
        self._has_pyramid = pixels / max(getattr(picture, "overviews", ()), default=1) ** 2 > _QUICK_PIXELS
        self._by_rows = picture.in_strips and pixels > _QUICK_PIXELS
        self._rows: dict[tuple[int, int], list[bytes]] = {}
        self._row_locks: dict[tuple[int, int], threading.Lock] = defaultdict(threading.Lock)

    @property
    def is_whole(self) -> bool:
        """Whether every level can be shown; if not, `build` makes it so."""
        return not self._has_pyramid or self._file(self.levels - 1, 0, 0).exists()

    def tile(self, level: int, column: int, row: int) -> bytes | None:
        """None where there is no such tile, or not yet. Tiles at the right and bottom edges are smaller."""
        if (
            not 0 <= level < self.levels
            or column not in self._column_numbers(level)
            or row not in self._row_numbers(level)
        ):
            return None
        if self._has_pyramid and level >= _FIRST_CACHED_LEVEL:
            file = self._file(level, column, row)
            return file.read_bytes() if file.exists() else None
        if not self._by_rows:
            return self._read(level, range(column, column + 1), row)[0]
        with self._row_locks[level, row]:
            tiles = self._rows.get((level, row)) or self._read(level, self._column_numbers(level), row)
            self._rows = dict([*self._rows.items(), ((level, row), tiles)][-_ROWS_KEPT:])
        return tiles[column]

    def crop(self, square: Window) -> bytes:
        """A thumbnail of a square that may reach past the picture's edges."""
        inside = square.within(self._picture.bounds)
        if inside.is_empty:
            raise UsageError("the crop lies outside the picture")
        zoom = CROP_PX / square.width
        left, top = int((inside.x_min - square.x_min) * zoom), int((inside.y_min - square.y_min) * zoom)
        width, height = max(1, int(inside.width * zoom)), max(1, int(inside.height * zoom))
        rgb = np.full((CROP_PX, CROP_PX, 3), _NODATA_RGB, np.uint8)
        rgb[top : top + height, left : left + width] = self._rgb(inside, (width, height))
        return jpeg_of(rgb)

    def build(self, progress: Callable[[int, int], None]) -> None:
        """Fill the cache in one pass over the picture, going on from what an earlier pass left."""
        level = _FIRST_CACHED_LEVEL
        columns, rows = self._column_numbers(level), self._row_numbers(level)
        runs = [columns] if self._by_rows else [range(column, column + 1) for column in columns]
        for done, (row, run) in enumerate(itertools.product(rows, runs)):
            progress(done, len(rows) * len(runs))
            if not self._file(level, run[-1], row).exists():
                for column, tile in zip(run, self._read(level, run, row), strict=True):
                    self._keep(level, column, row, tile)
        for level in range(_FIRST_CACHED_LEVEL + 1, self.levels):
            for column, row in itertools.product(self._column_numbers(level), self._row_numbers(level)):
                progress(1, 1)
                self._keep(level, column, row, self._from_children(level, column, row))

    def _from_children(self, level: int, column: int, row: int) -> bytes:
        def child(x: int, y: int) -> Rgb:
            return simplejpeg.decode_jpeg(self._file(level - 1, x, y).read_bytes())

        columns = self._column_numbers(level - 1)[2 * column : 2 * column + 2]
        rows = self._row_numbers(level - 1)[2 * row : 2 * row + 2]
        rgb = np.vstack([np.hstack([child(x, y) for x in columns]) for y in rows])
        size = math.ceil(rgb.shape[1] / 2), math.ceil(rgb.shape[0] / 2)
        return jpeg_of(np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)))

    def _read(self, level: int, columns: range, row: int) -> list[bytes]:
        span_px = TILE_PX << level
        window = Window(columns.start * span_px, row * span_px, columns.stop * span_px, (row + 1) * span_px)
        window = window.within(self._picture.bounds)
        rgb = self._rgb(window, (math.ceil(window.width / 2**level), math.ceil(window.height / 2**level)))
        return [jpeg_of(rgb[:, x : x + TILE_PX]) for x in range(0, rgb.shape[1], TILE_PX)]

    def _rgb(self, window: Window, size: tuple[int, int]) -> Rgb:
        rgb, valid = self._picture.read(window, size)
        return rgb if valid is None else np.where(valid[..., None], rgb, np.array(_NODATA_RGB, np.uint8))

    def _column_numbers(self, level: int) -> range:
        return range(math.ceil(self._picture.width / (TILE_PX << level)))

    def _row_numbers(self, level: int) -> range:
        return range(math.ceil(self._picture.height / (TILE_PX << level)))

    def _file(self, level: int, column: int, row: int) -> Path:
        return self._cache / f"{level}-{column}-{row}.jpg"

    def _keep(self, level: int, column: int, row: int, tile: bytes) -> None:
        with written_whole(self._file(level, column, row)) as draft:
            draft.write_bytes(tile)


def jpeg_of(rgb: Rgb) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality=90, colorsubsampling="444")
