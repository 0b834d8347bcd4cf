import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from overflight.geometry import centres, sizes
from overflight.training.aeyolo.anchors import assign, kmeans_anchors, shape_ious
from overflight.training.aeyolo.inputs import Input
from overflight.training.aeyolo.loss import Targets, target_arrays, yolo_loss
from overflight.training.aeyolo.network import Predictions, Yolo
from overflight.training.aeyolo.variants import VARIANTS

STRIDES, SIDE_PX = (16, 32), 64
ANCHORS = np.array([8, 12, 16, 20, 32, 48], np.float32).repeat(2).reshape(2, 3, 2)
ROWS = 3 * (16 + 4)
BOX, ITS_ROW = [16, 32, 32, 48], (2 * 4 + 1) * 3 + 2
NETWORK = Yolo(VARIANTS["yolov4-tiny"], classes=1)
NETWORK.anchors.copy_(torch.from_numpy(ANCHORS))


def targets_of(*boxes, ignored=False, fully_labelled=True, dense=False):
    xyxy, count = np.array(boxes, np.float32).reshape(-1, 4), len(boxes)
    rgb = np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8)
    one = Input(
        rgb, xyxy, np.zeros(count, int), np.full(count, ignored), np.zeros(count, bool), fully_labelled
    )
    return Targets(*map(torch.from_numpy, target_arrays([one], ANCHORS, STRIDES, dense=dense)))


def predictions(rows):
    """Sure that there is nothing, but for `rows`: a box and an objectness logit for each."""
    xyxy, objectness = torch.tensor([0.0, 0, 1, 1]).repeat(1, ROWS, 1), torch.full((1, ROWS), -30.0)
    for row, (box, logit) in rows.items():
        xyxy[0, row], objectness[0, row] = torch.tensor(box), logit
    return Predictions(xyxy, objectness, torch.full((1, ROWS, 1), 30.0))


def test_kmeans_finds_the_medians_smallest_first():
    wh = np.array([[50, 100], [52, 104], [90, 110], [10, 10], [11, 9], [15, 10]], np.float32)
    assert kmeans_anchors(wh, 2, np.random.default_rng(0)).tolist() == [[11, 10], [52, 104]]


@given(*[st.floats(0.5, SIDE_PX - 0.5)] * 2, *[st.floats(2, 60)] * 2)
def test_a_box_goes_to_the_prediction_of_its_cell_and_best_anchor(x, y, width, height):
    box = np.array([[x - width / 2, y - height / 2, x + width / 2, y + height / 2]])
    untrained = [
        NETWORK.decoded(torch.zeros(1, 18, cells, cells), level) for level, cells in enumerate((4, 2))
    ]
    priors = torch.cat([level.xyxy[0] for level in untrained]).numpy()

    (row,), _ = assign(box, ANCHORS, STRIDES, SIDE_PX)

    fits = shape_ious(sizes(box), sizes(priors))[0]
    assert fits[row] == pytest.approx(fits.max())
    assert np.abs(centres(priors)[row] - (x, y)).max() <= (8 if row < 48 else 16) + 1e-6


def test_of_two_boxes_that_want_one_prediction_the_better_fit_wins():
    rows, box_ids = assign(np.array([[17, 33, 32, 48], BOX], np.float32), ANCHORS, STRIDES, SIDE_PX)
    assert (rows.tolist(), box_ids.tolist()) == ([ITS_ROW], [1])


def test_the_dense_loss_gives_a_box_every_anchor_that_fits():
    assert targets_of(BOX).positives.tolist() == [ITS_ROW]
    assert targets_of(BOX, dense=True).positives.tolist() == [ITS_ROW - 1, ITS_ROW, 48 + 2 * 3]


def test_the_papers_loss_on_a_case_worked_by_hand():
    shifted, near, far = [20, 32, 36, 48], [17, 32, 33, 48], [40, 0, 56, 16]
    predicted = predictions({ITS_ROW: (shifted, 0), 0: (near, 5), 1: (far, math.log(3))})

    loss = yolo_loss(predicted, targets_of(BOX), dense=False)

    ciou = 12 / 20 - 4**2 / (20**2 + 16**2)
    box_term = (1 - ciou) * (2 - 1 / 16)
    assert loss.item() == pytest.approx(box_term + math.log(2) + math.log(4), rel=1e-4)


def test_the_dense_loss_teaches_an_ignored_prediction_its_box():
    predicted = predictions({ITS_ROW: (BOX, 30), 0: ([20, 32, 36, 48], 0)})
    paper, dense = (yolo_loss(predicted, targets_of(BOX), dense=dense).item() for dense in (False, True))
    assert paper == pytest.approx(0, abs=1e-5)
    assert dense == pytest.approx(0.5 * (1 - 12 / 20 + 4**2 / (20**2 + 16**2)) * (2 - 1 / 16), rel=1e-4)


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        (targets_of(), math.log(4)),
        (targets_of([0, 0, 64, 64], ignored=True), 0),
        (targets_of(fully_labelled=False), 0),
    ],
)
def test_a_detection_with_no_label_is_wrong_only_on_ground_known_to_be_empty(targets, expected):
    loss = yolo_loss(predictions({3: (BOX, math.log(3))}), targets, dense=True)
    assert loss.item() == pytest.approx(expected, abs=1e-5)
