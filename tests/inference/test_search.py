from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overflight import Detector
from overflight.errors import InputError, UsageError
from overflight.geometry import Window
from overflight.imagery.array import ArrayPicture
from overflight.inference import search
from overflight.models.engines import Network
from overflight.models.model_file import open_model
from tests.stand_ins import SIDES_PX, square_finder, squares


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    return square_finder(tmp_path_factory.mktemp("finder") / "finder.onnx", tile_px=128)


@pytest.fixture(scope="module")
def detector(finder):
    return Detector(finder, threads=1)


def rows(xyxy):
    return sorted(map(tuple, np.round(xyxy).astype(int).tolist()))


@st.composite
def scenes(draw):
    """Squares on a loose grid at any offset, so that some lie on every seam and edge."""
    width, height = draw(st.integers(40, 620)), draw(st.integers(40, 420))
    left, top = draw(st.integers(0, 44)), draw(st.integers(0, 44))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    boxes = [
        (x, y, x + side, y + side)
        for x in range(left, width, 45)
        for y in range(top, height, 45)
        for side in [int(rng.choice(SIDES_PX))]
        if x + side <= width and y + side <= height and rng.random() < 0.8
    ]
    return squares(width, height, boxes), sorted(boxes)


@given(scenes())
def test_each_object_comes_out_once_and_whole_wherever_the_tiles_fall(detector, scene):
    rgb, boxes = scene
    assert rows(detector(rgb).xyxy) == boxes


@given(scenes())
def test_the_same_holds_across_the_parts_of_a_large_picture(detector, scene):
    rgb, boxes = scene
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_PART_PX", 256)
        assert rows(detector(rgb).xyxy) == boxes


def test_the_margins_that_large_objects_need_are_not_searched_at_the_finest_level(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_PART_PX", 512)
    model = open_model(square_finder(tmp_path / "wide.onnx", tile_px=1024, size_px=(12, 150)))
    network, tiles = Network(model.graph("first"), 1), []

    def first(tile):
        tiles.append(tile.shape[1:3])
        return network(tile=tile)

    boxes = [(448, 448, 576, 576), (504, 100, 520, 116)]
    found = search.Search(model.card, first, None, 0.5).search(ArrayPicture(squares(1024, 1024, boxes)))
    assert rows(found.xyxy) == boxes
    assert sorted(tiles)[-4:] == [(576, 576)] * 4


def test_a_network_of_fixed_size_gets_padded_tiles(tmp_path):
    boxes = [(0, 0, 16, 16), (110, 60, 142, 92), (284, 84, 300, 100)]
    detector = Detector(square_finder(tmp_path / "fixed.onnx", tile_px=128, fixed=True))
    assert rows(detector(squares(300, 100, boxes)).xyxy) == boxes


def test_large_objects_are_found_at_a_coarser_level(tmp_path):
    boxes = [(16, 16, 32, 32), (128, 64, 256, 192)]
    detector = Detector(square_finder(tmp_path / "wide.onnx", size_px=(12, 150)))
    assert rows(detector(squares(320, 256, boxes)).xyxy) == boxes


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (700, 2)])
def test_a_sliver_is_a_result_with_nothing_in_it(detector, shape):
    found = detector(np.zeros((*shape, 3), np.uint8))
    assert (len(found), found.xyxy.shape, found.lonlat.shape) == (0, (0, 4), (0, 2))


def test_there_is_no_cap_on_detections(detector):
    boxes = [(x, y, x + 16, y + 16) for x in range(0, 1100, 22) for y in range(0, 1100, 22)]
    assert rows(detector(squares(1100, 1100, boxes)).xyxy) == boxes


def test_min_score_only_filters(finder):
    rgb = squares(200, 100, [(10, 10, 26, 26), (100, 10, 116, 26)])
    rgb[:, 90:] = rgb[:, 90:] * 0.9
    everything, sure = (Detector(finder, min_score=least)(rgb) for least in (0.02, 0.8))
    assert (len(everything), len(sure)) == (2, 1)
    assert rows(everything[everything.scores >= 0.8].xyxy) == rows(sure.xyxy)


def test_within_limits_the_search_to_its_windows(detector):
    rgb = squares(600, 100, [(10, 10, 26, 26), (500, 10, 516, 26)])
    assert rows(detector(rgb, within=[Window(400, 0, 600, 100)]).xyxy) == [(500, 10, 516, 26)]


def test_real_sizes_decide_the_scale_and_rule_out_the_rest(tmp_path):
    detector = Detector(square_finder(tmp_path / "real.onnx", size_m=(10, 20)))
    rgb = squares(400, 200, [(16, 16, 32, 32), (128, 64, 256, 192)])
    assert rows(detector(rgb, gsd_m=0.125).xyxy) == [(128, 64, 256, 192)]
    assert rows(detector(rgb, gsd_m=1).xyxy) == [(16, 16, 32, 32)]
    with pytest.raises(InputError, match="too coarse to show airplane"):
        detector(rgb, gsd_m=10)


def test_pixels_that_are_not_square_on_the_ground_are_made_so(detector):
    picture = ArrayPicture(squares(200, 100, [(40, 20, 72, 36)]), gsd_m=(0.5, 1.0))
    assert rows(detector(picture).xyxy) == [(40, 20, 72, 36)]


@pytest.mark.parametrize("side_by_side", [False, True])
def test_threads_may_share_a_detector(finder, side_by_side):
    detector = Detector(finder, side_by_side=side_by_side)
    boxes = [(x, 8, x + 16, 24) for x in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda box: rows(detector(squares(96, 64, [box])).xyxy), boxes)
    assert list(found) == [[box] for box in boxes]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((9, 9), np.uint8), "has shape"),
        (np.zeros((3, 9, 9), np.uint8), "has shape"),
        (np.zeros((9, 9, 3), np.float32), "float32"),
    ],
)
def test_a_wrong_array_is_named_for_what_it_is(detector, array, cause):
    with pytest.raises(InputError, match=cause):
        detector(array)


@pytest.mark.parametrize("wrong", [{"min_score": 50}, {"threads": 0}, {"device": "abacus"}])
def test_a_wrong_option_is_refused(finder, wrong):
    with pytest.raises(UsageError, match=str(*wrong.values())):
        Detector(finder, **wrong)
