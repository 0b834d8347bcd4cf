"""Rectangles of ground: parts of a sample, and a large picture cut into blocks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from overflight.datasets.dataset import Sample
from overflight.geometry import Mask, Window, centres, intersections, longer_sides

_LEAST_BLOCK_PX = 192
_BLOCKS = 12
_MOST_OF_ONE_PICTURE = 0.25
_FEW_PICTURES = 8


def part_of(sample: Sample, region: Window) -> Sample:
    """An object belongs where its centre lies; in a neighbouring part it counts neither way."""
    touches = intersections(sample.xyxy, np.array([region], np.float64))[:, 0] > 0
    xyxy = sample.xyxy[touches]
    ignored = sample.ignored[touches] | ~region.holds(centres(xyxy))
    return replace(sample, region=region, xyxy=xyxy, class_ids=sample.class_ids[touches], ignored=ignored)


def without(window: Window, hole: Window) -> list[Window]:
    """What is left of a window, as up to four."""
    hole = hole.within(window)
    if hole.is_empty:
        return [window]
    parts = (
        window._replace(y_max=hole.y_min),
        window._replace(y_min=hole.y_max),
        hole._replace(x_min=window.x_min, x_max=hole.x_min),
        hole._replace(x_min=hole.x_max, x_max=window.x_max),
    )
    return [part for part in parts if not part.is_empty]


def in_blocks(samples: Sequence[Sample]) -> list[Sample]:
    """Cut the pictures that hold too many of the objects to stand in one split."""
    counts = [int((~sample.ignored).sum()) for sample in samples]
    most = sum(counts) / _BLOCKS
    is_few = np.count_nonzero(counts) < _FEW_PICTURES
    blocks = []
    for sample, count in zip(samples, counts, strict=True):
        is_large = count > (most if is_few else sum(counts) * _MOST_OF_ONE_PICTURE)
        blocks += _cut(sample, most) if is_large else [sample]
    return blocks


def _cut(sample: Sample, most_objects: float) -> list[Sample]:
    xyxy, region = sample.xyxy[~sample.ignored].astype(np.float64), sample.region
    if len(xyxy) <= max(most_objects, 1):
        return [sample]
    least_px = max(_LEAST_BLOCK_PX, round(2 * float(np.median(longer_sides(xyxy)))))
    for axis in np.argsort(-np.ptp(centres(xyxy), axis=0)).tolist():
        first, last = region[axis] + least_px, region[axis + 2] - least_px
        if first > last:
            continue
        starts, ends, middles = (np.sort(v[:, axis]) for v in (xyxy, xyxy[:, 2:], centres(xyxy)))
        lines = np.unique(np.concatenate([np.linspace(first, last, 64), np.ceil(ends)]).clip(first, last))
        crossed = starts.searchsorted(lines) - ends.searchsorted(lines, "right")
        before = middles.searchsorted(lines)
        # Halve the objects, through as few as can be; of equal lines, take the middle one.
        cost = np.abs(before - len(xyxy) / 2) + crossed * max(2, len(xyxy) / 20)
        cheapest = np.flatnonzero(cost == cost.min())
        best = cheapest[len(cheapest) // 2]
        if 0 < before[best] < len(xyxy):
            low, high = list(region), list(region)
            low[axis + 2] = high[axis] = int(lines[best])
            return [b for half in (low, high) for b in _cut(part_of(sample, Window(*half)), most_objects)]
    return [sample]


def largest_rectangle(cells: Mask) -> Window:
    """The largest rectangle of true cells."""
    best = Window(0, 0, 0, 0)
    columns = np.arange(1, cells.shape[1] + 1)
    for top in range(len(cells)):
        solid = np.logical_and.accumulate(cells[top:])
        widths = columns - np.maximum.accumulate(np.where(solid, 0, columns), axis=1)
        sizes = widths * np.arange(1, len(solid) + 1)[:, None]
        row, column = map(int, np.unravel_index(sizes.argmax(), sizes.shape))
        if sizes[row, column] > best.width * best.height:
            best = Window(column + 1 - int(widths[row, column]), top, column + 1, top + row + 1)
    return best
