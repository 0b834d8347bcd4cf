"""The tracker with real motion estimation, on a drawn ground, and with a detector that knows the truth."""

import itertools
import math

import cv2
import numpy as np
import pytest

from overflight.detections import Detections
from overflight.geometry import Window
from overflight.ground.camera import CameraPlacement, Pose
from overflight.tracking.motion import CameraMotion, Glimpse
from overflight.tracking.tracker import Tracker
from tests.videos import texture

GROUND = texture(1500, 900, brightest=255)
# Rows of airplanes almost wing to wing, where the nearest box is the wrong one unless the camera is followed.
PARKED = np.array([(x, y) for x in range(300, 1200, 26) for y in (420, 480)], float)
SIDE_PX = 22


def view(x, y=450, turn_deg=0, zoom=1, size=(320, 200)):
    """The homography from the ground to a frame, and the frame's size."""
    matrix = np.vstack([cv2.getRotationMatrix2D((x, y), turn_deg, zoom), (0, 0, 1)])
    matrix[:2, 2] += np.divide(size, 2) - (x, y)
    return matrix, size


def tilted(y):
    matrix, size = view(700, y)
    corners = np.float32([(0, 0), (320, 0), (320, 200), (0, 200)])
    return cv2.getPerspectiveTransform(
        corners + np.float32([(-90, -80), (90, -80), (0, 0), (0, 0)]), corners
    ) @ matrix, size


def boxes(xy, side_px=SIDE_PX, placement=None):
    xyxy = np.hstack([xy - np.reshape(side_px, (-1, 1)) / 2, xy + np.reshape(side_px, (-1, 1)) / 2]).astype(
        np.float32
    )
    return Detections(
        xyxy, np.ones(len(xy), np.float32), np.zeros(len(xy), np.intp), ("airplane",), placement
    )


def numbers_by_object(views, objects=lambda index: PARKED, missed=0.0, blank=()):
    """The track numbers that each true object got."""
    random, camera, tracker = np.random.default_rng(0), CameraMotion(), Tracker(itertools.count(1), 1 / 30)
    sightings = []
    for index, (matrix, size) in enumerate(views):
        rgb = cv2.warpPerspective(GROUND, matrix, size) * (index not in blank)
        xy, beside = (
            cv2.perspectiveTransform(objects(index)[None] + (x, 0), matrix)[0] for x in (0, SIDE_PX)
        )
        bounds = Window(0, 0, *size)
        seen = np.flatnonzero(bounds.holds(xy) & (random.random(len(xy)) >= missed) & (index not in blank))
        found = boxes(
            xy[seen] + random.normal(0, 0.7, (len(seen), 2)), np.linalg.norm(beside - xy, axis=1)[seen]
        )
        np.clip(found.xyxy, 0, size * 2, found.xyxy)
        tracker.follow(camera.step(Glimpse(rgb), index / 30))
        sightings.append((seen, tracker.update(found, bounds, index / 30)))
    tracker.finish()
    numbers = {}
    for seen, found in sightings:
        for true, number in zip(seen.tolist(), found.columns["track"], strict=True):
            numbers.setdefault(true, set()).update([number] if number else [])
    return numbers


FLIGHTS = {
    "a pan of a whole airplane a frame": ([view(300 + 24 * i) for i in range(40)], {}),
    "a pan away and back": ([view(750 - 450 * math.cos(i / 12)) for i in range(76)], {}),
    "a turn on the spot": ([view(700, turn_deg=6 * i) for i in range(60)], {}),
    "a descent": ([view(700, zoom=0.7 * 1.03**i) for i in range(40)], {}),
    "a tilted camera": ([tilted(650 - 8 * i) for i in range(40)], {}),
    "a detector that misses one in five": ([view(200 + 10 * i) for i in range(60)], {"missed": 0.2}),
    "blank frames during a pan": ([view(300 + 9 * i) for i in range(50)], {"blank": range(20, 32)}),
    "a leap and a turn": ([view(600)] * 8 + [view(690, 470, 40)] * 8, {}),
    "a new frame size": ([view(600)] * 8 + [view(630, zoom=1.5, size=(480, 300))] * 8, {}),
    "an airplane that taxis": (
        [view(500 + 5 * i) for i in range(50)],
        {"objects": lambda index: np.vstack([PARKED, (400 + 8 * index, 450)])},
    ),
}


@pytest.mark.parametrize(("views", "settings"), FLIGHTS.values(), ids=FLIGHTS)
def test_each_airplane_has_one_number_of_its_own(views, settings):
    numbers = numbers_by_object(views, **settings)
    counted = [own for own in numbers.values() if own]
    assert all(len(own) == 1 for own in counted)
    assert len(set.union(*counted)) == len(counted) >= 0.85 * len(numbers) > 10


def tracks_of(frames, step_s=1 / 30, times_s=None, placement=None):
    tracker, bounds = Tracker(itertools.count(1), step_s), Window(0, 0, 320, 200)
    results = [
        tracker.update(boxes(np.reshape(xy, (-1, 2)), placement=placement), bounds, time_s)
        for xy, time_s in zip(frames, times_s or itertools.count(0, step_s), strict=False)
    ]
    tracker.finish()
    return [found.columns["track"].tolist() for found in results]


def test_a_flicker_gets_no_number_and_a_real_object_has_its_own_from_the_first_frame():
    steady, flicker = (50, 50), (200, 100)
    assert tracks_of([[steady], [steady, flicker], [steady], [steady], [steady, flicker]]) == [
        [1],
        [1, None],
        [1],
        [1],
        [1, None],
    ]


def test_one_sighting_is_enough_where_frames_are_few():
    assert tracks_of([[(50, 50)], [(200, 100)], []], step_s=2) == [[1], [2], []]
    assert tracks_of([[(50, 50)]]) == [[1]]


def test_an_airplane_met_again_on_a_later_pass_is_known_by_its_place():
    placement = CameraPlacement(Pose(10, 50, 100, 0, -90, focal_px=200), 320, 200)
    frames, times_s = [[(50, 50)], [], [(53, 50), (250, 50)]], [0, 100, 200]
    assert tracks_of(frames, 1, times_s, placement)[-1] == [1, 2]
    assert tracks_of(frames, 1, times_s)[-1] == [2, 3]


def test_a_cut_is_reported_once_the_earlier_ground_has_stayed_away():
    camera, other = CameraMotion(), Glimpse(texture(320, 200, seed=1, brightest=255))
    camera.step(Glimpse(GROUND[:200, :320]), 0)
    assert [camera.step(other, time_s) is None for time_s in (0.5, 1.5, 2)] == [False, True, False]


def test_a_flicker_just_after_a_lost_link_is_not_counted():
    steady, times_s = [(50, 50)], [0, 0.03, 0.06, 0.09, 5, 5.03]
    assert tracks_of([steady] * 4 + [[*steady, (200, 100)], steady], times_s=times_s)[4] == [1, None]
