"""The one path from a picture of any size to its detections: scale, tile, run, merge."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from overflight.allocator import return_freed_memory
from overflight.detections import Detections
from overflight.geometry import Window, centres, longer_sides
from overflight.inference.company import with_company_weighed
from overflight.inference.looks import Candidates, belongs, first_look, second_look
from overflight.inference.merging import distinct, joined_at_seams
from overflight.inference.pyramid import Pyramid
from overflight.inference.scales import Levels, levels, tiling_of
from overflight.inference.tiles import cores
from overflight.models.card import Card
from overflight.models.engines import Runner
from overflight.picture import Picture, Pixels

Progress = Callable[[int, int], None]
"""Is told how many parts are done, and how many there are. Raising from it stops the search."""

_NEGLIGIBLE_SCORE = 0.01
"""Nothing below this is merged or reported, whatever `min_score` is."""
_PART_PX, _GRID_PX = 3072, 64
MAX_READERS = 4


class Search:
    """A card and its networks, in whatever runs them."""

    def __init__(
        self, card: Card, first: Runner, second: Runner | None, min_score: float, threads: int = 1
    ) -> None:
        assert card.detecting is not None
        self.card = card
        self.min_score = min_score
        self.threads = threads
        self._detecting = card.detecting
        self._first, self._second = first, second
        self._latest_levels: tuple[object, Levels] | None = None

    def search(
        self, picture: Picture, within: Sequence[Window] | None = None, progress: Progress | None = None
    ) -> Detections:
        parts = self.parts(picture, within)
        tell = progress or (lambda done, total: None)
        found = []
        if len(parts) == 1:
            found.append(self.detect_part(picture, parts[0]))
            tell(1, 1)
            return self.merged(picture, found)
        # While one part has the networks, the others are read.
        pool = ThreadPoolExecutor(min(max(2, self.threads), MAX_READERS))
        try:
            tell(0, len(parts))
            for detections in pool.map(lambda part: self.detect_part(picture, part), parts):
                found.append(detections)
                tell(len(found), len(parts))
        finally:
            pool.shutdown(cancel_futures=True)
        return self.merged(picture, found)

    def parts(self, picture: Picture, within: Sequence[Window] | None = None) -> list[Window]:
        """Windows that fit in memory and can be searched apart: together, the picture or `within`."""
        scales = self._levels(picture)
        margin_px = self._margin_px(scales)
        grid_px = _grid_px(scales)
        width_px = height_px = max(grid_px * _PART_PX // _GRID_PX, 4 * margin_px)
        if picture.in_strips:
            width_px, height_px = picture.width, max(width_px**2 // picture.width, 2 * margin_px)
        # Where a part with its margins would span the picture, cutting it saves no memory.
        width_px, height_px = (
            whole_px if whole_px <= part_px + 2 * margin_px else part_px
            for whole_px, part_px in ((picture.width, width_px), (picture.height, height_px))
        )
        parts = cores(picture.bounds, (width_px, height_px), 0, grid_px)
        if within is None:
            return parts
        wanted = [[area.within(part) for area in within if not area.within(part).is_empty] for part in parts]
        return [
            Window(*np.min(areas, axis=0)[:2].tolist(), *np.max(areas, axis=0)[2:].tolist())
            for areas in wanted
            if areas
        ]

    def detect_part(self, picture: Picture, part: Window) -> Detections:
        """The objects whose centres lie in `part`, or just outside it. `merged` applies `min_score`."""
        scales = self._levels(picture)
        window = part.grown(self._margin_px(scales)).snapped(_grid_px(scales)).within(picture.bounds)
        size = tuple(
            max(1, round(px / by))
            for px, by in zip((window.width, window.height), scales.shrink, strict=True)
        )
        pixels = picture.read(window, None if scales.shrink == (1, 1) else (size[0], size[1]))
        origin, to_picture = window[:2] * 2, (window.width / size[0], window.height / size[1]) * 2
        wanted = Window(
            *(round((edge - at) / by) for edge, at, by in zip(part, origin, to_picture, strict=True))
        )
        found = self._detect_in(pixels, wanted, scales)
        if scales.shrink != (1, 1) or window != picture.bounds:
            found = replace(found, xyxy=(found.xyxy * to_picture + origin).astype(np.float32))
        if part == picture.bounds:
            return found
        return_freed_memory()
        return found[belongs(found.xyxy, part)]

    def merged(self, picture: Picture, found: Sequence[Detections]) -> Detections:
        """The picture's detections, best first, from those of its parts."""
        whole = joined_at_seams(found or [Detections.empty(self.card.class_names)], self.card)
        if (look := self._detecting.second_look) and look.company:
            whole = with_company_weighed(whole, look.company)
        return replace(whole[whole.scores >= self.min_score], placement=picture.placement)

    def _detect_in(self, pixels: Pixels, wanted: Window, scales: Levels) -> Detections:
        rgb, valid = pixels
        look, classes = self._detecting.second_look, self.card.class_names
        if valid is not None and not valid.any():
            return Detections.empty(classes)
        pyramid = Pyramid(rgb)
        least_score = look.least_score if look else _NEGLIGIBLE_SCORE
        tiling = self._detecting.tiling
        tiles = first_look(self._first, tiling, pyramid, scales.halvings, least_score, wanted, valid)
        candidates = Candidates.joined(tiles, len(classes))
        if look and self._second:
            candidates = second_look(self._second, look, pyramid, candidates)

        height, width = rgb.shape[:2]
        class_ids, scores = candidates.scores.argmax(axis=1), candidates.scores.max(axis=1)
        xyxy = np.minimum(np.maximum(candidates.xyxy, 0), np.array([width, height] * 2, np.float32))
        sides, (least_px, greatest_px) = longer_sides(xyxy), scales.sizes_px[class_ids].T
        keep = (scores >= _NEGLIGIBLE_SCORE) & (sides >= least_px) & (sides <= greatest_px)
        keep &= (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
        if valid is not None:
            x, y = np.minimum(centres(xyxy), (width - 1, height - 1)).astype(np.intp).T
            keep &= valid[y, x]
        return distinct(Detections(xyxy[keep], scores[keep], class_ids[keep], classes), self.card)

    def _levels(self, picture: Picture) -> Levels:
        """They depend only on the ground scale, which a feed's frames and a raster's parts share."""
        latest = self._latest_levels
        if latest is None or latest[0] != picture.gsd_m:
            latest = self._latest_levels = picture.gsd_m, levels(self.card, picture)
        return latest[1]

    def _margin_px(self, scales: Levels) -> int:
        """How far past a part to read, so that the largest object on its edge is seen whole."""
        reach_px = max(0.7 * scales.sizes_px[:, 1].max(), tiling_of(self.card).margin_px)
        return _grid_px(scales) * math.ceil(reach_px / _GRID_PX)


def _grid_px(scales: Levels) -> int:
    """Parts start on the picture's own grid, so that the networks see an object alike from each."""
    return math.ceil(_GRID_PX * max(scales.shrink))
