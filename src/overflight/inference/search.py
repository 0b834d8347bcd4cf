"""The one path from a picture of any size to its detections: scale, tile, run, merge."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from overflight.allocator import return_freed_memory
from overflight.detections import Detections
from overflight.geometry import Mask, Rgb, Window, centres, longer_sides
from overflight.inference.company import with_company_weighed
from overflight.inference.looks import Candidates, belongs, first_look, second_look
from overflight.inference.merging import distinct, joined_at_seams
from overflight.inference.pyramid import Pyramid
from overflight.inference.scales import Levels, levels, tiling_of
from overflight.inference.tiles import cores
from overflight.models.card import Card
from overflight.models.engines import Runner
from overflight.picture import Picture

Progress = Callable[[int, int], None]
"""Is told how many parts are done, and how many there are. Raising from it stops the search."""

_NEGLIGIBLE_SCORE = 0.01
"""Nothing below this is merged or reported, whatever `min_score` is."""
_PART_PX = 3072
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
        step_px = math.ceil(256 * max(scales.shrink))
        pitch_px = max(step_px * _PART_PX // 256, 4 * margin_px)
        width_px = height_px = pitch_px + 2 * margin_px
        if picture.in_strips:
            width_px = picture.width
            height_px = max(pitch_px**2 // picture.width, 2 * margin_px, step_px) + 2 * margin_px
        parts = cores(picture.bounds, (width_px, height_px), margin_px, step_px)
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
        window = part.grown(self._margin_px(scales)).within(picture.bounds)
        if window != picture.bounds:
            # On the picture's own grid, the networks see an object alike from every part.
            grid_px = math.ceil(64 * max(scales.shrink))
            x_min, y_min = (edge - edge % grid_px for edge in window[:2])
            window = window._replace(x_min=x_min, y_min=y_min)
        size = tuple(
            max(1, round(px / by))
            for px, by in zip((window.width, window.height), scales.shrink, strict=True)
        )
        pixels = picture.read(window, None if scales.shrink == (1, 1) else (size[0], size[1]))
        found = self._detect_in(pixels.rgb, pixels.valid, scales)
        if scales.shrink != (1, 1) or window != picture.bounds:
            to_picture = (window.width / size[0], window.height / size[1]) * 2
            found = replace(found, xyxy=(found.xyxy * to_picture + window[:2] * 2).astype(np.float32))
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

    def _detect_in(self, rgb: Rgb, valid: Mask | None, scales: Levels) -> Detections:
        look, classes = self._detecting.second_look, self.card.class_names
        if valid is not None and not valid.any():
            return Detections.empty(classes)
        pyramid = Pyramid(rgb)
        least_score = look.least_score if look else _NEGLIGIBLE_SCORE
        tiles = first_look(self._first, self._detecting.tiling, pyramid, scales.halvings, least_score, valid)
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
        return math.ceil(64 * max(scales.shrink)) * math.ceil(reach_px / 64)
