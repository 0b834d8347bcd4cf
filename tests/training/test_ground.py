import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overflight.datasets.dataset import Sample
from overflight.geometry import Window, centres
from overflight.training.detection import ground as grounds
from overflight.training.detection import views
from overflight.training.detection.ground import Ground

BOXES = np.float32([[20, 30, 60, 50], [310, 200, 330, 260], [560, 340, 590, 370]])


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    rgb = np.zeros((400, 600, 3), np.uint8)
    for x_min, y_min, x_max, y_max in BOXES.astype(int):
        rgb[y_min:y_max, x_min:x_max] = 255
    path = tmp_path_factory.mktemp("ground") / "bars.png"
    cv2.imwrite(str(path), rgb)
    return Sample(path, Window(0, 0, 600, 400), "train", BOXES, np.zeros(3, int), np.zeros(3, bool))


@given(st.integers(0, 999), st.booleans())
def test_labels_follow_their_pixels_into_any_view(sample, seed, oblique):
    ground, rng = Ground([sample], 0), np.random.default_rng(seed)
    places = views.at_objects(ground, 1, 160, (16, 40), rng)
    view = views.turned(places, 160, np.array([oblique]), rng)
    rgb, labels = views.pixels_of(ground, view, 0), views.labels_of(ground, view, 0)
    whole = labels.xyxy[(labels.xyxy[:, :2] > 4).all(axis=1) & (labels.xyxy[:, 2:] < 156).all(axis=1)]
    assert len(whole)
    _, _, boxes, middles = cv2.connectedComponentsWithStats((rgb[:, :, 0] > 127).astype(np.uint8))
    for xyxy, middle in zip(whole, centres(whole), strict=True):
        nearest = np.abs(middles[1:] - middle).sum(axis=1).argmin() + 1
        assert middles[nearest] + 0.5 == pytest.approx(middle, abs=1.2)
        assert oblique or boxes[nearest, 2:4] == pytest.approx(xyxy[2:] - xyxy[:2], abs=2)


def test_data_past_the_memory_bound_takes_turns_and_all_of_it_is_seen(sample, monkeypatch):
    monkeypatch.setattr(grounds, "_PATCH_PX", 384)
    monkeypatch.setattr(grounds, "MAX_PIXELS_IN_MEMORY", 1_500_000)
    ground, seen = Ground([sample] * 10, 0), {}
    assert ground.object_count == 30
    for step in range(0, 10_000, 1000):
        ground.go_to(step)
        assert ground.sizes[ground.shift.patch_ids].prod(axis=1).sum() < 1_800_000
        seen.update(dict.fromkeys(ground.shift.patch_ids.tolist()))
    assert len(seen) == len(ground.patches) > 10
