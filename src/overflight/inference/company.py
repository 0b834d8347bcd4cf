"""Objects that gather, as airplanes do: a doubtful one beside a sure one of its size is likely real."""

from dataclasses import replace

import numpy as np

from overflight.detections import Detections
from overflight.geometry import Floats, Ints, Mask, centres, longer_sides
from overflight.models.card import Company

# Nearer than this many of a leader's lengths, a box is the leader itself, or a part of it.
_OWN_REACH = 0.4
_ROWS_AT_ONCE = 1024


def in_company(xyxy: Floats, class_ids: Ints, leaders: Ints, company: Company) -> Mask:
    """Which boxes lie near one of the rows `leaders` that has their class and size, and on no other."""
    (x, y), sides = centres(xyxy).T, longer_sides(xyxy)

    def accompanied(rows: Ints, near: Ints) -> Mask:
        near = near[:, None]
        lengths, own_sides = sides[near], sides[rows]
        squares = ((x[near] - x[rows]) ** 2 + (y[near] - y[rows]) ** 2) / lengths**2
        unlike = (own_sides >= lengths * company.size_ratio) | (own_sides <= lengths / company.size_ratio)
        squares[unlike | (class_ids[rows] != class_ids[near]) | (rows == near)] = np.inf
        nearest = squares.min(axis=0, initial=np.inf)
        return np.asarray((nearest > _OWN_REACH**2) & (nearest < company.reach**2))

    if len(xyxy) <= _ROWS_AT_ONCE:
        return accompanied(np.arange(len(xyxy)), leaders)
    # In strips from left to right, as comparing all boxes would take n² steps.
    found, order, reaches = np.zeros(len(xyxy), np.bool_), np.argsort(x), company.reach * sides[leaders]
    for start in range(0, len(order), _ROWS_AT_ONCE):
        rows = order[start : start + _ROWS_AT_ONCE]
        in_reach = (x[leaders] + reaches > x[rows[0]]) & (x[leaders] - reaches < x[rows[-1]])
        found[rows] = accompanied(rows, leaders[in_reach])
    return found


def with_company_weighed(found: Detections, company: Company) -> Detections:
    """`found`, best first, with the odds raised for each detection in the company of a sure one."""
    sure = np.flatnonzero(found.scores >= company.sure_score)
    if not len(sure) or len(found) < 2:
        return found
    odds = np.where(in_company(found.xyxy, found.class_ids, sure, company), np.float32(company.odds), 1)
    scores = found.scores * odds / (found.scores * odds + 1 - found.scores)
    return replace(found, scores=np.minimum(scores, 1))[np.argsort(-scores, kind="stable")]
