from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from overflight import Classifier, Detector
from overflight.errors import UsageError
from overflight.inference.classifier import square_views
from tests.scene_sets import colour_namer, painted
from tests.stand_ins import square_finder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return colour_namer(tmp_path_factory.mktemp("model") / "colours.onnx")


@pytest.fixture(scope="module")
def classify(model):
    return Classifier(model)


@given(st.integers(1, 5000), st.integers(1, 5000))
def test_views_are_nearly_square_and_cover_the_picture(width, height):
    views = square_views(width, height)
    assert all(max(view.width, view.height) <= 1.15 * min(view.width, view.height) for view in views)
    assert views[0][:2] == (0, 0)
    assert views[-1][2:] == (width, height)
    if max(width, height) <= 32 * min(width, height):
        for view, following in zip(views, views[1:], strict=False):  # noqa: RUF007
            assert following.x_min <= view.x_max
            assert following.y_min <= view.y_max


@pytest.mark.parametrize(("width", "height"), [(1, 1), (32, 32), (400, 300), (30, 900), (4000, 3)])
def test_any_size_and_shape_is_named(classify, width, height):
    scene = classify(painted("green", width, height))
    assert scene.label == "green"
    assert next(iter(scene.probabilities.items())) == ("green", scene.score)
    assert sum(scene.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_each_view_of_a_long_picture_counts_alike(classify):
    scene = classify(np.hstack([painted("red"), painted("blue"), painted("blue"), painted("blue")]))
    assert scene.scores == pytest.approx([0.25, 0, 0.75], abs=0.01)


def test_a_file_gives_the_same_scores_as_its_pixels(classify, tmp_path):
    rgb = painted("yellow", 90, 50)
    Image.fromarray(rgb).save(tmp_path / "field.png")
    assert classify(tmp_path / "field.png").scores == pytest.approx(classify(rgb).scores)


@pytest.mark.parametrize(("hidden_px", "label"), [(40, "blue"), (80, "unknown")])
def test_ground_without_data_has_no_say(classify, tmp_path, hidden_px, label):
    rgba = np.dstack([np.hstack([painted("red"), painted("blue")]), np.full((40, 80), 255, np.uint8)])
    rgba[:, :hidden_px, 3] = 0
    Image.fromarray(rgba).save(tmp_path / "edge.png")
    assert classify(tmp_path / "edge.png").label == label


def test_the_threshold_decides_the_label_and_not_the_scores(model, classify):
    strict, lenient = classify(painted("yellow")), Classifier(model, min_score=0)(painted("yellow"))
    assert strict.label == "unknown"
    assert lenient.label in ("red", "green")
    assert strict.score == lenient.score


def test_threads_may_share_one(classify):
    names = ["red", "green", "blue"] * 30
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda name: classify(painted(name)).label, names)) == names


@pytest.mark.parametrize("min_score", [-0.1, 50, float("nan")])
def test_a_threshold_that_is_no_share_is_refused(model, min_score):
    with pytest.raises(UsageError, match="between 0 and 1"):
        Classifier(model, min_score=min_score)


def test_a_model_of_the_other_task_is_named_as_such(model, tmp_path):
    with pytest.raises(UsageError, match="is a detector"):
        Classifier(square_finder(tmp_path / "squares.onnx"))
    with pytest.raises(UsageError, match="is a scene classifier"):
        Detector(model)
