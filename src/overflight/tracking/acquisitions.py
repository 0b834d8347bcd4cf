"""One object once, where the rasters of one acquisition overlap or abut."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.detections import Detections
from overflight.geometry import Floats, Mask, corners, sizes
from overflight.ground.camera import wrapped_deg
from overflight.picture import ONE_PASS, Picture

_LEAST_SHARED = 0.5
_AT_EDGE_PX = 3
_NEARLY_SQUARE = 1.25


class _Boxes(NamedTuple):
    shapes: NDArray[Any]
    is_cut: Mask
    looks_whole: Mask
    """Nearly square, and at one edge at most."""


def first_sightings(parts: Sequence[tuple[Picture, Detections]]) -> list[Mask]:
    """For each placed part, the detections that no other part of its acquisition shows better."""
    by_date = defaultdict(list)
    for index, (picture, found) in enumerate(parts):
        if len(found):
            by_date[picture.date].append(index)
    kept = [np.ones(len(found), bool) for _, found in parts]
    for indices in by_date.values():
        if len(indices) > 1:
            for index, mask in zip(indices, _on_one_date([parts[index] for index in indices]), strict=True):
                kept[index] = mask
    return kept


def _on_one_date(parts: Sequence[tuple[Picture, Detections]]) -> list[Mask]:
    longitude = float(parts[0][1][0].lonlat[0, 0])
    boxes = [_on_ground(*part, longitude) for part in parts]
    shapes, is_cut, looks_whole = map(np.concatenate, zip(*boxes, strict=True))
    counts = [len(found) for _, found in parts]
    part_of = np.repeat(np.arange(len(parts)), counts)
    class_ids = np.concatenate([found.class_ids for _, found in parts])
    scores = np.concatenate([found.scores for _, found in parts])

    first, second = shapely.STRtree(shapes).query(shapes, "intersects")
    comparable = (part_of[first] != part_of[second]) & (class_ids[first] == class_ids[second])
    first, second = first[comparable], second[comparable]
    extents = shapely.area(shapes)
    overlap = shapely.area(shapely.intersection(shapes[first], shapes[second]))
    # The two halves of an object on the line between two tiles only touch. So do two that stand wing to wing.
    is_same = overlap > _LEAST_SHARED * np.minimum(extents[first], extents[second])
    is_same |= is_cut[first] & is_cut[second] & ~(looks_whole[first] & looks_whole[second])
    likeness = overlap / (extents[first] + extents[second] - overlap)
    rank = np.lexsort((-np.where(is_cut, extents, scores), is_cut)).argsort()

    # Likeliest pairs first, and never two boxes of one part in a group: those are neighbours.
    groups = {index: [index] for index in {*first.tolist()}}
    taken = [picture.taken for picture, _ in parts]
    for pair in np.flatnonzero(is_same)[np.argsort(-likeness[is_same], kind="stable")]:
        joined = groups[first[pair]] + groups[second[pair]]
        moments = [moment for part in part_of[joined] if (moment := taken[part])]
        if len(set(part_of[joined])) == len(joined) and (
            not moments or max(moments) - min(moments) <= ONE_PASS
        ):
            groups.update(dict.fromkeys(joined, joined))
    kept = np.ones(len(shapes), bool)
    for index, group in groups.items():
        kept[index] = rank[index] == rank[group].min()
    return np.split(kept, np.cumsum(counts)[:-1])


def _on_ground(picture: Picture, found: Detections, near_longitude: float) -> _Boxes:
    """Each box as a polygon in degrees. One that the picture's edge cuts reaches a little past that edge."""
    assert picture.placement is not None
    outward = np.array([-1, -1, 1, 1])
    at_edge = (found.xyxy - picture.bounds) * outward > -_AT_EDGE_PX
    xyxy: Floats = np.where(at_edge, picture.bounds + outward * _AT_EDGE_PX, found.xyxy).astype(np.float64)
    lonlat = picture.placement.lonlat(corners(xyxy).reshape(-1, 2))
    lonlat[:, 0] = wrapped_deg(lonlat[:, 0] - near_longitude)
    sides = sizes(found.xyxy) * (picture.gsd_m or 1)
    looks_whole = (sides.max(axis=1) <= _NEARLY_SQUARE * sides.min(axis=1)) & (at_edge.sum(axis=1) <= 1)
    return _Boxes(shapely.polygons(lonlat.reshape(-1, 4, 2)), at_edge.any(axis=1), looks_whole)
