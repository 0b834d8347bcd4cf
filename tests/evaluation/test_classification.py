from pathlib import Path

import numpy as np
import pytest

from overflight import Classifier
from overflight.datasets.dataset import Sample
from overflight.datasets.loading import load_datasets
from overflight.errors import UsageError
from overflight.evaluation.classification import evaluate_classifier, matching_class, score_scenes
from overflight.geometry import Window
from overflight.reports.confusion import confusion_picture
from overflight.scene import Scene
from tests.scene_sets import class_folders, colour_namer


def scored(rows, classes=("river", "Storage_Tanks", "desert")):
    """Each row is a true class's number, and the score of `storagetanks` against `river`."""
    samples = [
        Sample(Path(f"{n}.jpg"), Window(0, 0, 8, 8), "test", scene_id=row[0]) for n, row in enumerate(rows)
    ]
    scenes = [
        Scene(np.array([score, 1 - score], np.float32), ("storagetanks", "river"), 0.7) for _, score in rows
    ]
    return score_scenes(samples, scenes, classes)


def test_classes_match_by_name_and_not_by_order():
    scores = scored([(0, 0.1), (0, 0.4), (0, 0.8), (0, 0.9), (1, 0.95)])
    assert scores.accuracy == pytest.approx(3 / 5)
    assert scores.unknown_share == pytest.approx(1 / 5)
    assert scores.by_class == {"river": (4, 0.5, 0.25), "Storage_Tanks": (1, 1.0, 0.0)}
    assert scores.confusion.tolist() == [[2, 2], [1, 0]]
    assert [mistake.sample.path.name for mistake in scores.mistakes] == ["3.jpg", "2.jpg"]


def test_a_class_that_the_model_lacks_is_named_and_left_out():
    scores = scored([(0, 0.1), (2, 0.5), (2, 0.9)])
    assert (scores.accuracy, scores.pictures) == (1, 1)
    (note,) = scores.notes
    assert "'desert'" in note
    assert "50% of them unknown" in note


def test_data_with_none_of_the_classes_is_refused():
    with pytest.raises(UsageError, match="none of the classes desert"):
        scored([(2, 0.5)])


def test_an_ambiguous_name_matches_nothing():
    assert matching_class("Golf Course", ["golf_course", "river"]) == 0
    assert matching_class("Golf Course", ["golf_course", "golfcourse"]) is None


def test_the_interval_is_wilsons():
    assert scored([(0, 0.1)] * 8 + [(0, 0.9)] * 2).interval == pytest.approx((0.4902, 0.9433), abs=1e-3)


def test_folders_are_scored_by_the_classifier(tmp_path):
    dataset = load_datasets([class_folders(tmp_path / "data", ("red", "blue", "yellow"))]).split("test")
    scores = evaluate_classifier(Classifier(colour_namer(tmp_path / "colours.onnx")), dataset)
    assert scores.by_class == {"blue": (3, 1, 0), "red": (3, 1, 0), "yellow": (3, None, 1)}


@pytest.mark.parametrize(("score", "has_red"), [(0.1, False), (0.9, True)])
def test_the_confusion_picture_is_red_only_where_there_are_mistakes(score, has_red):
    red, green, _ = confusion_picture(scored([(0, score), (1, 0.9), (2, 0.9)])).astype(int).transpose(2, 0, 1)
    assert (red > green + 100).any() == has_red
