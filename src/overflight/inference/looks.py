"""Run a detector's networks over pixels in memory: the first proposes, the second judges each candidate."""

from typing import NamedTuple

import numpy as np

from overflight.geometry import Floats, Ints, Mask, Window, centres, longer_sides
from overflight.inference.company import in_company
from overflight.inference.merging import thinned
from overflight.inference.pyramid import Pyramid
from overflight.inference.tiles import cores, padded, tile_size
from overflight.models.card import SecondLook, Tiling
from overflight.models.engines import Runner

_MAX_BATCH = 48
_CANDIDATE_IOU = 0.45
# Neighbouring levels overlap by this much of the finer one's range of sizes.
_LEVEL_OVERLAP = 0.7


class Candidates(NamedTuple):
    xyxy: Floats
    scores: Floats
    """(N, classes)"""

    @classmethod
    def joined(cls, parts: list["Candidates"], classes: int) -> "Candidates":
        if not parts:
            return cls(np.zeros((0, 4), np.float32), np.zeros((0, classes), np.float32))
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, rows: np.ndarray) -> "Candidates":
        return Candidates(self.xyxy[rows], self.scores[rows])


def belongs(xyxy: Floats, core: Window) -> Mask:
    """Which boxes a window answers for. Near a seam both neighbours do, as their boxes may differ."""
    slack = longer_sides(xyxy)[:, None] / 8 + 2
    middle = centres(xyxy)
    return np.asarray(((middle + slack >= core[:2]) & (middle - slack < core[2:])).all(axis=1))


def first_look(
    network: Runner,
    tiling: Tiling,
    pyramid: Pyramid,
    halvings: tuple[int, ...],
    min_score: float,
    wanted: Window,
    valid: Mask | None,
) -> list[Candidates]:
    """Every box above `min_score` in or near `wanted`, from each level, in pixels of the finest."""
    found = []
    for finer, level in zip((None, *halvings), halvings, strict=False):
        rgb, factor = pyramid.level(level), 1 << level
        least_px = 0 if finer is None else _LEVEL_OVERLAP * tiling.box_px[1] * 2.0 ** (finer - level)
        whole = Window(0, 0, rgb.shape[1], rgb.shape[0])
        # A level finds only objects of its own sizes, so a fine one needs little of the ground around it.
        area = Window(*(edge >> level for edge in wanted)).grown(tiling.margin_px)
        area = area.snapped(tiling.stride_px).within(whole)
        owned = cores(area, (tiling.tile_px, tiling.tile_px), tiling.margin_px, tiling.stride_px)
        windows = [core.grown(tiling.margin_px).within(area) for core in owned]
        size = tile_size(windows[0], tiling, shared=windows[0] != whole)
        for core, window in zip(owned, windows, strict=True):
            if valid is not None and not valid[Window(*(edge * factor for edge in window)).slices].any():
                continue
            (scores,), (boxes,) = network(tile=padded(rgb[window.slices], size)[None])
            rows = np.flatnonzero((scores[:, 0] if scores.shape[1] == 1 else scores.max(axis=1)) >= min_score)
            if not len(rows):
                continue
            tile = Candidates(boxes[rows], scores[rows])
            if core != whole:
                tile.xyxy[:] += window[:2] * 2
                tile = tile.only(belongs(tile.xyxy, core))
            if level:
                tile = tile.only(longer_sides(tile.xyxy) >= least_px)
                tile.xyxy[:] *= factor
            found.append(tile)
    return found


def second_look(network: Runner, look: SecondLook, pyramid: Pyramid, first: Candidates) -> Candidates:
    """Judge one box for each place where the first look scores enough, then weaker ones beside the sure."""
    scores = first.scores.max(axis=1)
    is_weak = scores < look.candidate_score

    def best_of(rows: Ints) -> Ints:
        return rows[thinned(first.xyxy[rows], scores[rows], _CANDIDATE_IOU)]

    strong = best_of(np.flatnonzero(~is_weak))
    judged, classes = _judged(network, look, pyramid, first.only(strong)), first.scores.shape[1]
    if look.company is None or not (is_sure := judged.scores.max(axis=1) >= look.company.sure_score).any():
        return judged
    both = Candidates.joined([first, judged.only(is_sure)], classes)
    leaders = np.arange(len(scores), len(both.xyxy))
    is_weak &= in_company(both.xyxy, both.scores.argmax(axis=1), leaders, look.company)[: len(scores)]
    kept = best_of(np.concatenate([strong, np.flatnonzero(is_weak)]))
    weak = first.only(kept[is_weak[kept]])
    return Candidates.joined([judged, _judged(network, look, pyramid, weak)], classes)


def _judged(network: Runner, look: SecondLook, pyramid: Pyramid, first: Candidates) -> Candidates:
    """The candidates' final scores and boxes."""
    count, classes = first.scores.shape
    sides = longer_sides(first.xyxy)[:, None] * look.context
    origins = centres(first.xyxy) - sides / 2
    crop_to_picture = np.zeros((count, 2, 3))
    crop_to_picture[:, 0, 0] = crop_to_picture[:, 1, 1] = sides[:, 0] / look.crop_px
    crop_to_picture[:, :, 2] = origins

    judged = []
    for start in range(0, count, _MAX_BATCH):
        rows = slice(start, start + _MAX_BATCH)
        crops = np.empty((len(sides[rows]), look.crop_px, look.crop_px, 3), np.uint8)
        pyramid.cut(crop_to_picture[rows], crops)
        scores, fractions = network(crops=crops, first_scores=first.scores[rows])
        xyxy = fractions.reshape(-1, 2, 2) * sides[rows, None] + origins[rows, None]
        judged.append(Candidates(xyxy.reshape(-1, 4), scores))
    return Candidates.joined(judged, classes)
