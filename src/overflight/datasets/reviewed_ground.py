"""Outlines of reviewed ground as the rectangles that samples are made of."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from overflight.datasets.blocks import largest_rectangle
from overflight.geometry import Window

_CELLS = 96
_LEAST_WINDOW_PX = 48
_WINDOWS_AN_OUTLINE = 32


def reviewed_windows(outlines: Sequence[shapely.Geometry], bounds: Window) -> Iterator[Window]:
    """Rectangles that fill the outlines from inside, so that no unreviewed ground is used."""
    ground = shapely.union_all(shapely.make_valid(outlines)).intersection(shapely.box(*bounds))
    for outline in shapely.get_parts(ground):
        if outline.area < 1:
            continue
        left, top, right, bottom = np.round(outline.bounds)
        xs, ys = (
            np.unique(np.linspace(*ends, _CELLS + 1).round()) for ends in ((left, right), (top, bottom))
        )
        if min(len(xs), len(ys)) < 2:
            continue
        roomy = outline.buffer(0.75, join_style="mitre")
        shapely.prepare(roomy)
        cells = shapely.covers(roomy, shapely.box(xs[:-1], ys[:-1, None], xs[1:], ys[1:, None]))
        for count in range(_WINDOWS_AN_OUTLINE):
            best = largest_rectangle(cells)
            window = Window(*map(int, (xs[best.x_min], ys[best.y_min], xs[best.x_max], ys[best.y_max])))
            if best.is_empty:
                break
            cells[best.slices] = False
            if not count or min(window.width, window.height) >= _LEAST_WINDOW_PX:
                yield window
