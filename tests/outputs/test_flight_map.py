from dataclasses import replace

import numpy as np

from overflight.ground.camera import NO_FIX, CameraPlacement, Pose
from overflight.outputs.steady_scene import SteadyScene
from overflight.scene import Scene
from tests.commands import features
from tests.made_results import CLASSES, classified, written

FIRST, SECOND = (0.9, 0.1), (0.1, 0.9)


def test_the_scene_does_not_flicker_and_follows_a_real_change_within_a_second():
    steady = SteadyScene()
    frames = [FIRST] * 30 + [SECOND] * 5 + [FIRST, SECOND] * 30 + [SECOND] * 30
    labels = [
        steady(Scene(np.array(scores), CLASSES), index / 30).label for index, scores in enumerate(frames)
    ]
    assert set(labels[:95]) == {CLASSES[0]}
    assert labels[-1] == CLASSES[1]


def path_of(tmp_path, flown):
    results = [
        replace(
            classified("a.mp4", scores, CameraPlacement(pose, 200, 100, True)),
            frame=index,
            time_s=2.0 * index,
        )
        for index, (pose, scores) in enumerate(flown)
    ]
    return features(written(tmp_path / "a.geojson", *results))


def test_the_path_changes_colour_with_the_scene_and_breaks_where_the_fix_was_lost(tmp_path):
    poses = [Pose(1, 5), Pose(2, 5), Pose(3, 5), Pose(4, 5), NO_FIX, Pose(6, 5), Pose(7, 5)]
    legs = path_of(tmp_path, zip(poses, [FIRST] * 2 + [SECOND] * 5, strict=True))
    assert [(leg["properties"]["label"], [x for x, _ in leg["geometry"]["coordinates"]]) for leg in legs] == [
        ("airplane", [1, 2, 3]),
        ("ship", [3, 4]),
        ("ship", [6, 7]),
    ]
    assert len({leg["properties"]["stroke"] for leg in legs}) == 2


def test_a_path_over_the_antimeridian_is_cut_there(tmp_path):
    (leg,) = path_of(tmp_path, [(Pose(179.9, 5), FIRST), (Pose(-179.9, 5), FIRST)])
    assert leg["geometry"]["type"] == "MultiLineString"
