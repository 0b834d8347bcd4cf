"""JPEG, PNG and the other formats that can only be decoded whole."""

import importlib
import math
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image

from overflight.errors import InputError
from overflight.geometry import Rgb, Window
from overflight.ground.photo_tags import photo_tags
from overflight.imagery.array import cut, resized
from overflight.imagery.stretch import Stretch
from overflight.picture import Picture, Pixels

MAX_PIXELS = 500_000_000
MAX_FILE_BYTES = 2 << 30

PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WebP": "WebP",
    "BMP": "Bmp",
    "GIF": "Gif",
    "Netpbm": "Ppm",
    "TIFF": "Tiff",
}
# libjpeg only warns of these, and paints what is missing grey.
_LOST_JPEG_DATA = re.compile("premature end|bad (Huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_TO_GEOTIFF = "convert it to a tiled GeoTIFF, which is read in parts"
_JPEG_REDUCTIONS = (8, 4, 2)
_BLOCK_PIXELS = 1 << 24
_SAMPLE_PIXELS = 1 << 20


class PlainPicture(Picture):
    """Opening reads the header; the first `read` decodes the pixels, and `close` frees them."""

    def __init__(self, path: Path, kind: str, name: str, *, as_stored: bool = False) -> None:
        """`as_stored` ignores the EXIF orientation, as a world file does."""
        self.name, self.format, self._path = name, kind, path
        self.files: tuple[Path, ...] = (path,)
        self._decoding = threading.Lock()
        self._pixels: dict[int, Pixels] = {}
        """By how many times they are reduced."""
        with self._opened() as image:
            self.width, self.height = image.size
            self._stored_size = image.size
            self._is_common_jpeg = kind == "JPEG" and image.mode != "CMYK"
            # PNG's own getexif decodes every pixel, to look for tags behind them.
            exif = Image.Image.getexif(image)
            self.orientation = 1 if as_stored else exif.get(ExifTags.Base.Orientation, 1)
            self.placement, self.date = photo_tags(image) if exif or "xmp" in image.info else (None, None)
        # Pillow turns a TIFF upright by itself.
        if self.orientation in (5, 6, 7, 8) and kind != "TIFF":
            self.width, self.height = self.height, self.width

    def read(self, window: Window | None = None, size: tuple[int, int] | None = None) -> Pixels:
        window = window or self.bounds
        shrink = min(window.width / size[0], window.height / size[1]) if size and self._is_common_jpeg else 1
        # The last halving is left to `resized`, so that the coarser grid shifts nothing that shows.
        times = next((times for times in _JPEG_REDUCTIONS if 2 * times <= shrink), 1)
        with self._decoding:
            pixels = self._pixels[times] = self._pixels.get(times) or self._decoded(times)
        height, width = pixels.rgb.shape[:2]
        if (width, height) != (self.width, self.height):
            shares = (width / self.width, height / self.height) * 2
            window = Window(*(round(edge * share) for edge, share in zip(window, shares, strict=True)))
        return resized(cut(pixels, window), size)

    def close(self) -> None:
        self._pixels = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pixels": {}, "_decoding": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _decoding=threading.Lock())

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        # Not Image.open, whose limit of pixels is lower than ours and belongs to the whole process.
        plugin = PLUGINS[self.format]
        reader = getattr(importlib.import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
        with self._faults_named():
            if self._path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(self.name, f"is over the limit of {MAX_FILE_BYTES >> 30} GiB: {_TO_GEOTIFF}")
            with self._path.open("rb") as file:
                image = reader(file)
                if image.width * image.height > MAX_PIXELS:
                    size, limit = f"{image.width}×{image.height}", f"{MAX_PIXELS // 10**6} megapixels"
                    raise InputError(self.name, f"{size} pixels is over the limit of {limit}: {_TO_GEOTIFF}")
                yield image

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise InputError(self.name, f"does not fit in memory: {_TO_GEOTIFF}") from None
        except (
            OSError,
            ValueError,
            SyntaxError,
            EOFError,
            struct.error,
            Image.DecompressionBombError,
        ) as error:
            raise InputError(
                self.name, f"the {self.format} file is truncated or damaged ({error})"
            ) from error

    def _as_stored(self, times: int) -> Pixels:
        least_size = [math.ceil(side / times) for side in self._stored_size]
        with self._faults_named():
            if self._is_common_jpeg and (rgb := _jpeg(self._path, *least_size)) is not None:
                return Pixels(rgb)
        with self._opened() as image:
            is_deep = image.mode[0] in "IF" or (self.format == "PNG" and ";16" in image.tile[0][3])  # type: ignore[attr-defined]
            return _deep(image, self._path) if is_deep else _shallow(image)

    def _decoded(self, times: int) -> Pixels:
        rgb, valid = self._as_stored(times)
        if valid is not None and valid.all():
            valid = None
        if self.orientation in range(2, 9) and self.format != "TIFF":
            rgb = _upright(rgb, self.orientation)
            valid = None if valid is None else _upright(valid.view(np.uint8), self.orientation).view(bool)
        return Pixels(rgb, valid)


def _jpeg(path: Path, min_width: int, min_height: int) -> Rgb | None:
    """Reduced while it is decoded, as far as those sides allow.

    None for a file with a harmless oddity, such as the padding that some cameras write.
    """
    try:
        return simplejpeg.decode_jpeg(
            path.read_bytes(), strict=True, min_width=min_width, min_height=min_height
        )
    except ValueError as warning:
        if _LOST_JPEG_DATA.search(str(warning)):
            raise
        return None


def _shallow(image: Image.Image) -> Pixels:
    """Converted in blocks of rows, so that a huge picture is not copied whole three times."""
    image.load()
    width, height = image.size
    rgb = np.empty((height, width, 3), np.uint8)
    valid = np.empty((height, width), bool) if image.has_transparency_data else None
    rows = max(1, _BLOCK_PIXELS // width)
    for top in range(0, height, rows):
        block = image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        if valid is not None:
            block = block.convert("RGBA")
            valid[top : top + rows] = np.asarray(block.getchannel("A")) > 0
        rgb[top : top + rows] = np.asarray(block if block.mode == "RGB" else block.convert("RGB"))
    return Pixels(rgb, valid)


def _deep(image: Image.Image, path: Path) -> Pixels:
    """More than 8 bits a value. Of colour, Pillow keeps the top byte, which in 11-bit imagery is black."""
    image.load()  # names the damage, if there is any
    valid = None
    if image.mode[0] in "IF":
        values = np.asarray(image, np.uint16 if image.mode != "F" else None)[..., None]
    else:
        bgra = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if bgra is None:
            raise ValueError("a checksum is wrong")
        values, valid = bgra[..., 2::-1], bgra[..., 3] > 0 if bgra.shape[2] == 4 else None
    step = math.isqrt(image.width * image.height // _SAMPLE_PIXELS) + 1
    sample = values[::step, ::step]
    sample = sample.reshape(-1, values.shape[2]) if valid is None else sample[valid[::step, ::step]]
    shown = Stretch(sample[np.isfinite(sample).all(axis=1)])(values)
    return Pixels(shown if shown.shape[2] == 3 else shown.repeat(3, axis=2), valid)


def _upright(stored: Rgb, orientation: int) -> Rgb:
    turned = cv2.transpose(stored) if orientation >= 5 else stored
    axes = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return np.asarray(turned if axes is None else cv2.flip(turned, axes))
