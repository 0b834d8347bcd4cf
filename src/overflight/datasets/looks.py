"""What a sample looks like, in a kilobyte or few: enough to find the others that may show its ground."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.cores import granted_cores
from overflight.datasets.dataset import Progress, Sample
from overflight.errors import InputError
from overflight.geometry import Floats, Window, corners
from overflight.imagery.opening import open_picture
from overflight.picture import Picture

THUMBNAIL_PX = 16
MAX_LOOKED_PIXELS = 64_000_000
"""A larger sample is known only by its file and its place on Earth."""

_LARGEST_SIDE_PX = 2048
_PATCH_PX = 31
_CELLS = 12


class Look(NamedTuple):
    thumbnail: NDArray[np.uint8] | None = None
    landmarks_xy: NDArray[np.int32] = np.zeros((0, 2), np.int32)
    """Bright or dark spots, in pixels from the top left of the sample's region."""
    descriptors: NDArray[np.uint8] = np.zeros((0, 32), np.uint8)
    footprint: Floats | None = None
    """(4, 2) longitudes and latitudes."""


def look_at(samples: Sequence[Sample], progress: Progress, *, closely: bool) -> list[Look | InputError]:
    """Decode each picture once. Unless `closely`, that only shows which files are damaged."""
    rows_of: dict[Path, list[int]] = defaultdict(list)
    for row, sample in enumerate(samples):
        rows_of[sample.path].append(row)

    def looks_of(path: Path) -> list[Look] | list[InputError]:
        try:
            with open_picture(path) as picture:
                return [_look(picture, samples[row].region, closely) for row in rows_of[path]]
        except InputError as error:
            return [InputError(error.source, error.cause)] * len(rows_of[path])  # without its frames' pixels

    looks: dict[int, Look | InputError] = {}
    pool = ThreadPoolExecutor(min(granted_cores(), 8))
    try:
        for rows, found in zip(rows_of.values(), pool.map(looks_of, rows_of), strict=True):
            looks.update(zip(rows, found, strict=True))
            progress(len(looks), len(samples), "reading pixels")
    finally:
        pool.shutdown(cancel_futures=True)
    return [looks[row] for row in range(len(samples))]


def _look(picture: Picture, region: Window, closely: bool) -> Look:
    footprint = None
    if closely and picture.placement is not None:
        lonlat = picture.placement.lonlat(corners(np.array([region], np.float64))[0])
        footprint = lonlat if np.isfinite(lonlat).all() and np.ptp(lonlat[:, 0]) < 180 else None
    if picture.width * picture.height > MAX_LOOKED_PIXELS:
        return Look(footprint=footprint)
    # Crops match only at one scale, so all but large pictures stay as they are.
    step = 1 << ((max(region.width, region.height) - 1) // _LARGEST_SIDE_PX).bit_length()
    rgb = picture.read(region, (max(1, region.width // step), max(1, region.height // step))).rgb
    if not closely:
        return Look()
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    thumbnail = cv2.resize(grey, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    xy, descriptors = _landmarks(grey)
    return Look(np.asarray(thumbnail, np.uint8), xy * step, descriptors, footprint)


def _landmarks(grey: NDArray[np.integer | np.floating]) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """The strongest spot in each cell of a grid, since crops may share only a bland strip."""
    height, width = grey.shape
    edge = _PATCH_PX // 2 + 1
    if min(height, width) <= 3 * edge:
        return Look().landmarks_xy, Look().descriptors
    smooth = cv2.blur(grey, (5, 5))
    strength = cv2.absdiff(smooth, cv2.blur(smooth, (9, 9)))[edge:-edge, edge:-edge]
    points = []
    lefts, tops = (np.linspace(0, side, _CELLS + 1).astype(int).tolist() for side in strength.shape[::-1])
    for top, bottom in pairwise(tops):
        for left, right in pairwise(lefts):
            _, peak, _, (x, y) = cv2.minMaxLoc(strength[top:bottom, left:right])
            if peak >= 2:
                points.append(cv2.KeyPoint(x + left + edge, y + top + edge, _PATCH_PX, 0))
    kept, descriptors = cv2.ORB.create(nlevels=1, edgeThreshold=edge).compute(grey, points)
    if descriptors is None:
        return Look().landmarks_xy, Look().descriptors
    return np.asarray(cv2.KeyPoint.convert(kept), np.int32), np.asarray(descriptors, np.uint8)
