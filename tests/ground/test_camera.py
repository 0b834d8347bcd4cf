import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overflight.errors import UsageError
from overflight.ground.camera import NO_FIX, CameraOptions, CameraPlacement, Pose, offsets_m
from overflight.ground.scale import distances_m
from overflight.imagery.opening import open_picture


def east_north_m(pixel, **aim):
    pose = Pose(10, 60, **{"height_m": 100, "heading_deg": 0, "pitch_deg": -90, "focal_px": 1000} | aim)
    return offsets_m(CameraPlacement(pose, 2000, 1000).lonlat(np.array([pixel], float)), pose)[0]


@pytest.mark.parametrize(
    ("pixel", "aim", "expected_m"),
    [
        ((1000, 500), {}, (0, 0)),
        ((1500, 400), {}, (50, 10)),
        ((1500, 400), {"heading_deg": 90}, (10, -50)),
        ((1500, 400), {"heading_deg": 180, "roll_deg": 180}, (50, 10)),
        ((1500, 500), {"roll_deg": 90}, (0, -50)),
        ((1000, 500), {"pitch_deg": -45}, (0, 100)),
        ((1500, 500), {"pitch_deg": -30, "heading_deg": -90}, (-100 * math.sqrt(3), 100)),
        ((1000, 1000), {"pitch_deg": 0}, (0, 200)),
    ],
)
def test_a_pixel_lands_where_its_ray_meets_the_ground(pixel, aim, expected_m):
    assert east_north_m(pixel, **aim) == pytest.approx(expected_m, abs=1e-3)


@pytest.mark.parametrize("y", [0, 500, 580])
def test_a_ray_near_or_above_the_horizon_has_no_position(y):
    assert np.isnan(east_north_m((1000, y), pitch_deg=0)).all()


@given(st.integers(-180, 180), st.integers(-80, 80), st.integers(0, 359), st.integers(10, 90))
def test_the_centre_lies_as_far_as_height_and_pitch_say_anywhere_on_earth(longitude, latitude, heading, down):
    pose = Pose(longitude, latitude, 80, heading, -down, focal_px=900)
    lonlat = CameraPlacement(pose, 640, 480).lonlat(np.array([[320.0, 240]]))
    assert abs(lonlat[0, 0]) <= 180
    expected_m = 80 / math.tan(math.radians(down))
    assert distances_m(lonlat, np.array([[longitude, latitude]]))[0] == pytest.approx(expected_m, abs=0.1)


@pytest.mark.parametrize("unknown", [{"heading_deg": None}, {"height_m": -20}, {"focal_px": None}])
def test_an_incomplete_pose_gives_no_position_unless_it_is_marked_as_the_drones(unknown):
    pose = Pose(10, 60, **{"height_m": 100, "heading_deg": 0, "pitch_deg": -90, "focal_px": 1000} | unknown)
    corner = np.zeros((1, 2))
    assert np.isnan(CameraPlacement(pose, 20, 10).lonlat(corner)).all()
    marked = CameraPlacement(pose, 20, 10, or_drone=True)
    assert (marked.position_of, marked.lonlat(corner).tolist()) == ("drone", [[10, 60]])


def test_options_complete_a_pose_but_never_make_up_a_fix():
    options = CameraOptions(pitch_deg=-90, fov_deg=90, height_m=50, heading_deg=0)
    assert options.applied(Pose(10, 60, 3, 45), 400) == Pose(10, 60, 50, 0, -90, focal_px=pytest.approx(200))
    placement = CameraPlacement(options.applied(NO_FIX, 400), 400, 300, or_drone=True)
    assert np.isnan(placement.lonlat(np.zeros((1, 2)))).all()


@pytest.mark.parametrize("wrong", [{"pitch_deg": 90}, {"fov_deg": 180}, {"height_m": math.nan}])
def test_impossible_options_are_refused(wrong):
    with pytest.raises(UsageError, match="not possible"):
        CameraOptions(**wrong)


def test_features_of_two_real_photos_land_within_a_few_metres_of_each_other(shared_data):
    seen = []
    for name in ("DJI_0022.JPG", "DJI_0023.JPG"):
        with open_picture(shared_data / "drone" / "photos" / name) as photo:
            small = photo.read(size=(photo.width // 4, photo.height // 4)).rgb
            points, descriptors = cv2.SIFT.create(2000).detectAndCompute(small, None)
            seen.append((photo.placement.lonlat(4 * np.array([point.pt for point in points])), descriptors))
    candidates = cv2.BFMatcher(cv2.NORM_L2).knnMatch(seen[0][1], seen[1][1], 2)
    pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in candidates if a.distance < 0.7 * b.distance])
    apart_m = distances_m(seen[0][0][pairs[:, 0]], seen[1][0][pairs[:, 1]])
    assert len(pairs) > 30
    assert np.percentile(apart_m, 90) < 2
