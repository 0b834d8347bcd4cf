"""The pictures of a data set for a labelling tool: upright, 8-bit, and small enough for a browser."""

import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from overflight.detections import Detections
from overflight.errors import OverflightError
from overflight.geometry import Window, areas, centres
from overflight.imagery.plain import PlainPicture
from overflight.outputs.naming import distinct_stems
from overflight.outputs.run import Run
from overflight.picture import Picture
from overflight.result import Result

LARGEST_WHOLE_PX = 8192
TILE_PX = 2048
_LEAST_VISIBLE = 0.25
_LONGEST_STEM_BYTES = 200


class Saved(NamedTuple):
    path: Path
    width: int
    height: int
    found: Detections
    """In this file's pixels."""


class PictureSaver:
    """Puts every picture in one flat folder, which is all that Label Studio's converter reads."""

    def __init__(self, folder: Path, run: Run) -> None:
        folder.mkdir(parents=True)
        self._folder = folder
        self._stems = distinct_stems(run.inputs)
        self._taken: set[str] = set()

    def save(self, result: Result) -> list[Saved]:
        picture, found = result.picture, result.detections
        assert found is not None
        stem = "_".join(self._stems[picture.name].parts).replace("\\", "_")
        stem += "" if result.frame is None else f"_frame_{result.frame:06}"
        saved = []
        try:
            for window in _windows(picture):
                place = "" if window == picture.bounds else f"_tile_{window.x_min}_{window.y_min}"
                if path := self._write(picture, window, self._free(stem + place)):
                    saved.append(Saved(path, window.width, window.height, _inside(found, window)))
        except OverflightError:
            # Left without their labels, these would read as empty ground.
            for one in saved:
                one.path.unlink()
            raise
        return saved

    def _free(self, wanted: str) -> str:
        # A leading dot would hide the file.
        stem = wanted = (
            wanted.encode()[-_LONGEST_STEM_BYTES:].decode(errors="ignore").lstrip(".") or "picture"
        )
        repeat = 1
        while stem.casefold() in self._taken:
            repeat += 1
            stem = f"{wanted}-{repeat}"
        self._taken.add(stem.casefold())
        return stem

    def _write(self, picture: Picture, window: Window, stem: str) -> Path | None:
        """None for a tile that is all nodata."""
        path = self._folder / f"{stem}.jpg"
        if isinstance(picture, PlainPicture) and window == picture.bounds:
            if picture.format != "JPEG":
                path = path.with_suffix(".png")
            elif picture.orientation == 1 and len(picture.files) == 1:
                return shutil.copyfile(picture.files[0], path)
        rgb, valid = picture.read(window)
        if valid is not None and not valid.any():
            return None
        Image.fromarray(rgb).save(path, quality=95, subsampling=0, compress_level=1)
        return path


def _windows(picture: Picture) -> list[Window]:
    if max(picture.width, picture.height) <= LARGEST_WHOLE_PX:
        return [picture.bounds]
    xs, ys = (
        np.linspace(0, side, -(-side // TILE_PX) + 1).round().astype(int).tolist()
        for side in picture.bounds[2:]
    )
    return [Window(left, top, right, bottom) for top, bottom in pairwise(ys) for left, right in pairwise(xs)]


def _inside(found: Detections, window: Window) -> Detections:
    """An object on a seam is labelled in each tile that shows a fair part of it."""
    xyxy = found.xyxy.astype(np.float64)
    cut = xyxy.clip(window[:2] * 2, window[2:] * 2)
    shown = (areas(cut) > 0) & ((areas(cut) >= _LEAST_VISIBLE * areas(xyxy)) | window.holds(centres(xyxy)))
    return replace(found, xyxy=cut - window[:2] * 2)[shown]
