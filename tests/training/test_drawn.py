import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overflight.errors import UsageError
from overflight.geometry import centres, ious, longer_sides
from overflight.training.detection.views import Labels
from overflight.training.run import Order, prepared
from overflight.training.twolook import drawn
from tests.labelled_squares import scattered, write_squares
from tests.stand_ins import squares


def apron():
    return np.full((160, 160, 3), 140, np.uint8)


@given(st.integers(0, 9999), st.floats(30, 100))
def test_the_label_holds_the_drawn_airplane_with_a_little_slack(seed, box_px):
    rgb = apron()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drawn, "_paints", lambda *_: (np.array([250.0, 0, 0]),) * 2)
        xyxy = drawn.draw_any_airplane(rgb, np.array([70.5, 85.0]), box_px, np.random.default_rng(seed))
    rows, columns = np.nonzero(rgb[:, :, 0] > rgb[:, :, 1].astype(int) + 20)
    seen = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
    assert longer_sides(xyxy[None])[0] == pytest.approx(box_px, rel=1e-4)
    assert centres(seen)[0] == pytest.approx([70.5, 85], abs=0.02 * box_px + 1)
    assert ious(xyxy[None], seen)[0, 0] > 0.75


@given(st.integers(0, 9999))
def test_none_is_drawn_over_a_real_one_or_beyond_the_picture(seed):
    rgb = apron()
    rgb[:, 120:] = 0
    real = Labels(np.float32([[0, 0, 60, 60]]), np.zeros(1, int), np.zeros(1, bool))
    labels = drawn.add_drawn_airplane(rgb, real, np.random.default_rng(seed))
    assert (len(labels.xyxy) == 2) == (rgb[:, :120] != 140).any()
    assert (ious(labels.xyxy[1:], real.xyxy) < 0.02).all()
    assert (labels.xyxy[1:, 2] <= 121).all()


def learner(tmp_path, name, share):
    data = write_squares(tmp_path / f"{name}{share}", scattered({"train": 4, "val": 1}), name=name)
    return prepared(Order([data], tmp_path, settings={"drawn_airplanes": share}, threads=1))[0]


def test_they_are_refused_for_any_other_class(tmp_path):
    with pytest.raises(UsageError, match="only class is airplane"):
        learner(tmp_path, "tank", 0.5)


def test_the_second_look_is_shown_them_as_objects(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.labelled_squares.squares", lambda *given: squares(*given).clip(90))
    plain, more = (
        learner(tmp_path, "airplane", share).stages()[1].batch(np.random.default_rng(0), 0)
        for share in (0, 1)
    )
    crops, boxes, _, matched, *_ = (array[len(plain[0]) :] for array in more)
    assert len(crops) == len(matched) == matched.sum() > 0
    assert centres(boxes) == pytest.approx(0.5, abs=0.2)
