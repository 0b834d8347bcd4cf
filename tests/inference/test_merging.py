import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overflight import Detections
from overflight.geometry import Window
from overflight.inference.merging import distinct
from overflight.inference.pyramid import Pyramid
from overflight.inference.tiles import cores
from overflight.models.card import Card, ClassFacts, Detecting, Tiling

WHOLE, TAIL, NEIGHBOUR = (0, 0, 100, 100), (40, 70, 60, 100), (70, 0, 170, 100)


def kept(boxes, scores, class_ids, *, nests=False):
    classes = (ClassFacts("airplane", nests=nests), ClassFacts("car", nests=nests))
    detecting = Detecting(Tiling(256, False, 8, 32, (8, 96)), nms_iou=0.45)
    card = Card(architecture="any", classes=classes, min_score=0.5, detecting=detecting)
    found = Detections(np.float32(boxes), np.float32(scores), np.array(class_ids), card.class_names)
    return list(map(tuple, distinct(found, card).xyxy.tolist()))


@pytest.mark.parametrize(
    ("boxes", "scores", "class_ids", "nests", "expected"),
    [
        ([TAIL, WHOLE], [0.6, 0.9], [0, 0], False, [WHOLE]),
        ([TAIL, WHOLE], [0.6, 0.9], [0, 0], True, [WHOLE, TAIL]),
        ([TAIL, WHOLE], [0.6, 0.9], [1, 0], False, [WHOLE, TAIL]),
        ([TAIL, WHOLE], [0.9, 0.1], [0, 0], False, [TAIL]),
        ([WHOLE, NEIGHBOUR], [0.9, 0.8], [0, 0], False, [WHOLE, NEIGHBOUR]),
        ([WHOLE, (2, 2, 101, 101)], [0.9, 0.8], [0, 1], False, [WHOLE]),
    ],
)
def test_one_box_stands_for_each_object(boxes, scores, class_ids, nests, expected):
    assert kept(boxes, scores, class_ids, nests=nests) == expected


@given(st.integers(1, 900), st.integers(1, 900), st.integers(96, 400), st.integers(0, 32))
def test_cores_cover_an_area_once_and_fit_their_tiles(width, height, tile_px, margin_px):
    area, covered = Window(0, 0, width, height), np.zeros((height, width), int)
    owned = cores(area, (tile_px, tile_px), margin_px, 16)
    largest = owned[0].grown(margin_px).within(area)
    for core in owned:
        covered[core.slices] += 1
        tile = core.grown(margin_px).within(area)
        assert tile.width <= largest.width <= tile_px
        assert tile.height <= largest.height <= tile_px
    assert (covered == 1).all()


def test_tiles_share_an_area_evenly():
    assert [core.width for core in cores(Window(0, 0, 2176, 9), (2048, 2048), 64, 16)] == [1088, 1088]


@given(st.floats(0.5, 6), st.floats(0, 30))
def test_a_crop_shows_the_place_that_its_map_names(shrink, origin):
    ramp = np.broadcast_to(np.arange(256, dtype=np.uint8)[None, :, None], (256, 256, 3)).copy()
    crop = np.zeros((1, 32, 32, 3), np.uint8)
    Pyramid(ramp).cut(np.array([[[shrink, 0, origin + 8], [0, shrink, 8]]]), crop)
    expected = origin + 8 + (np.arange(32) + 0.5) * shrink - 0.5
    assert np.abs(crop[0, 16, :, 0] - expected).max() <= 1.6


def test_a_crowd_is_merged_like_a_handful():
    corners = np.mgrid[0:2000:30, 0:2000:30].reshape(2, -1).T
    wholes = np.hstack([corners, corners + 24])
    boxes = np.vstack([wholes, wholes + 2, wholes + np.array([16, 16, 0, 0])])
    scores = np.repeat([0.9, 0.8, 0.7], len(wholes))
    assert sorted(kept(boxes, scores, [0] * len(boxes))) == sorted(map(tuple, wholes.tolist()))
