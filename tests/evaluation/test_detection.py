from pathlib import Path

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster

from overflight.datasets.dataset import Sample
from overflight.detections import Detections
from overflight.errors import UsageError
from overflight.evaluation.detection import score_detections
from overflight.geometry import Window

PLANE = ("airplane",)
MEGAPIXEL = Window(0, 0, 1000, 1000)


def square(x, y=0, side=20):
    return [x, y, x + side, y + side]


def labelled(boxes, class_ids=0, ignored=False, region=MEGAPIXEL):
    xyxy = np.array(boxes, np.float32).reshape(-1, 4)
    count = len(xyxy)
    return Sample(
        Path("a.jpg"), region, "val", xyxy, np.full(count, class_ids), np.full(count, ignored, bool)
    )


def detected(boxes, scores=0.9, class_ids=0, classes=PLANE):
    xyxy = np.array(boxes, np.float32).reshape(-1, 4)
    return Detections(xyxy, np.full(len(xyxy), scores, np.float32), np.full(len(xyxy), class_ids), classes)


def score(sample, found, classes=PLANE, min_score=0.5, **options):
    return score_detections([sample], [found], classes, min_score, **options)


def test_a_case_worked_by_hand():
    sample = labelled([square(0), square(100), square(200)])
    found = detected([square(0), square(500), square(100)], [0.9, 0.8, 0.4])

    scores = score(sample, found)

    # Precision is 1 up to recall 1/3 (34 of the 101 points), then 2/3 up to recall 2/3 (33 more).
    assert scores.ap50 == pytest.approx((34 + 33 * 2 / 3) / 101)
    assert score(sample, found, all_points=True).ap50 == pytest.approx(1 / 3 + 2 / 9)
    assert (scores.precision, scores.recall) == (0.5, pytest.approx(1 / 3))
    assert (scores.false_alarms, scores.false_alarms_per_mp) == (1, 1)
    assert scores.best_min_score == pytest.approx(0.2)
    assert [(one.kind, one.xyxy[0], round(one.score, 1)) for one in scores.mistakes] == [
        ("false alarm", 500, 0.8),
        ("missed", 200, 0),
        ("missed", 100, 0.4),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_ap_is_cocos_own(seed):
    random = np.random.default_rng(seed)
    samples, found, truth, guesses = [], [], [], []
    for image_id in range(6):
        corner, side = random.uniform(50, 300, (30, 2)), random.uniform(8, 60, (30, 2))
        boxes = np.hstack([corner, corner + side])
        samples.append(labelled(boxes, random.integers(2, size=30), random.random(30) < 0.1))
        rows = random.integers(30, size=60)
        near = boxes[rows] + random.uniform(-3.9, 3.9, (60, 4))
        found.append(detected(near, random.random(60), samples[-1].class_ids[rows], ("a", "b")))
        for rows, one in ((truth, samples[-1]), (guesses, found[-1])):
            for row, (left, top, right, bottom) in enumerate(one.xyxy.tolist()):
                box = {
                    "bbox": [left, top, right - left, bottom - top],
                    "area": max(right - left, bottom - top),
                }
                box |= {"id": len(rows) + 1, "image_id": image_id, "category_id": int(one.class_ids[row])}
                rows.append(
                    box
                    | (
                        {"iscrowd": int(one.ignored[row])}
                        if rows is truth
                        else {"score": float(one.scores[row])}
                    )
                )
    index = {"images": [{"id": i} for i in range(6)], "categories": [{"id": 0}, {"id": 1}]}
    reference = COCOeval_faster(*(COCO(index | {"annotations": rows}) for rows in (truth, guesses)), "bbox")
    reference.params.areaRng = [[12, 1e9]]
    reference.evaluate()
    precision = reference.eval["precision"][:, :, :, 0, -1]

    scores = score_detections(samples, found, ("a", "b"), 0.5)

    assert 0.2 < scores.ap50 < 0.95
    assert (scores.ap50, scores.ap50_95) == pytest.approx((precision[0].mean(), precision.mean()))
    assert scores.by_class["b"].ap50 == pytest.approx(precision[0, :, 1].mean())


def test_a_crowded_picture_has_no_cap():
    boxes = [square(x, y) for x in range(0, 900, 40) for y in range(0, 900, 40)]
    scores = score(labelled(boxes), detected(boxes))
    assert (scores.labels, scores.ap50, scores.ap50_95, scores.recall) == (529, 1, 1, 1)


def test_small_and_ignored_labels_count_neither_way():
    sample = labelled(
        [square(0), square(100, side=11), square(200, side=11), square(300, side=99)], 0, [0, 0, 0, 1]
    )
    found = detected([square(100, side=11), square(310), square(340), square(0)], [0.9, 0.9, 0.9, 0.6])
    scores = score(sample, found)
    assert (scores.labels, scores.ap50, scores.precision, scores.recall, scores.mistakes) == (1, 1, 1, 1, ())


def test_a_small_stray_spares_ap_but_is_a_false_alarm():
    scores = score(labelled([square(0)]), detected([square(500, side=9), square(0)], [0.9, 0.6]))
    assert (scores.ap50, scores.false_alarms, scores.precision) == (1, 1, 0.5)


def test_a_second_box_on_one_object_is_a_false_alarm():
    assert score(labelled([square(0)]), detected([square(0), square(1)], [0.9, 0.8])).false_alarms == 1


def test_only_the_labelled_region_is_scored():
    sample = labelled([square(0)], region=Window(0, 0, 500, 500))
    scores = score(sample, detected([square(0), square(400), square(600)]))
    assert (scores.false_alarms, scores.false_alarms_per_mp) == (1, 4)


def test_classes_are_matched_by_name():
    sample = labelled([square(0), square(100)], [0, 1])
    found = detected([square(100), square(300)], 0.9, [0, 1], ("airplane", "ship"))
    scores = score(sample, found, ("tank", "airplane"))
    assert (list(scores.by_class), scores.ap50, scores.false_alarms) == (["airplane"], 1, 0)


def test_pictures_of_other_things_are_empty_ground():
    scores = score(labelled([square(0)]), detected([square(0)]), ("tank",))
    assert np.isnan(scores.ap50)
    assert (scores.labels, scores.false_alarms) == (0, 1)


def test_finding_nothing_scores_zero():
    scores = score(labelled([square(0)]), Detections.empty(PLANE), min_score=None)
    assert (scores.ap50, scores.recall, scores.min_score) == (0, 0, 0.5)


def test_the_interval_narrows_with_more_pictures():
    def recall_interval(pairs):
        found = [detected([square(0)]), Detections.empty(PLANE)] * pairs
        samples = [labelled([square(0)])] * len(found)
        return score_detections(samples, found, PLANE, 0.5, bootstrap_rounds=200).intervals["recall"]

    assert recall_interval(5) == pytest.approx((0.2, 0.8), abs=0.11)
    assert recall_interval(50) == pytest.approx((0.4, 0.6), abs=0.03)


def test_no_pictures_is_refused():
    with pytest.raises(UsageError, match="no pictures"):
        score_detections([], [], PLANE, 0.5)
