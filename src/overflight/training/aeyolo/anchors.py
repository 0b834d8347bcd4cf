"""Anchors: finding them by k-means, and giving each true box to the one that fits it best."""

from collections.abc import Sequence

import numpy as np

from overflight.geometry import Floats, Ints, centres, ious, sizes


def shape_ious(first_wh: Floats, second_wh: Floats) -> Floats:
    """(N, M) IoU of boxes laid corner on corner."""
    return ious(*(np.pad(wh, ((0, 0), (2, 0))) for wh in (first_wh, second_wh)))


def kmeans_anchors(wh: Floats, count: int, random: np.random.Generator) -> Floats:
    """(count, 2) widths and heights, smallest first. The distance is 1 − IoU and the update a median."""
    anchors = wh[random.choice(len(wh), count, replace=len(wh) < count)].astype(np.float32)
    for _ in range(300):
        nearest = shape_ious(wh, anchors).argmax(axis=1)
        before = anchors.copy()
        for cluster in np.unique(nearest):
            anchors[cluster] = np.median(wh[nearest == cluster], axis=0)
        if np.array_equal(anchors, before):
            break
    return anchors[np.argsort(anchors.prod(axis=1))]


def assign(
    xyxy: Floats, anchors: Floats, strides: Sequence[int], side_px: int, also_above_iou: float = 1.0
) -> tuple[Ints, Ints]:
    """The rows of `Predictions` that must find a box in a square input, and the box that each must find.

    A box goes to its best anchor of `anchors` (levels, 3, 2), in the cell that holds its centre, and to any
    other anchor that fits it by more than `also_above_iou`. Where two want one row, the better fit wins.
    """
    a_level = anchors.shape[1]
    fits = shape_ious(sizes(xyxy), anchors.reshape(-1, 2))
    box_ids, anchor_ids = np.nonzero(
        (fits > also_above_iou) | (np.arange(fits.shape[1]) == fits.argmax(axis=1)[:, None])
    )
    levels, slots = np.divmod(anchor_ids, a_level)
    cells_a_side = side_px // np.array(strides)
    level_starts = np.append(0, np.cumsum(cells_a_side**2 * a_level))
    columns, rows = (centres(xyxy)[box_ids].T // np.array(strides)[levels]).astype(np.intp)
    places = level_starts[levels] + (rows * cells_a_side[levels] + columns) * a_level + slots
    best_first = np.argsort(-fits[box_ids, anchor_ids], kind="stable")
    places, winners = np.unique(places[best_first], return_index=True)
    return places, box_ids[best_first][winners]
