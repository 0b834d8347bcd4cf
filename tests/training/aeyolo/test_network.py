import math

import pytest
import torch
from torch import nn

from overflight.training.aeyolo.attention import ChannelFilter, lcbam
from overflight.training.aeyolo.necks import WeightedFusion
from overflight.training.aeyolo.network import Yolo
from overflight.training.aeyolo.variants import VARIANTS
from overflight.training.counting import mac_count, parameter_count

TINY = 5_874_116
PARAMETERS = {
    "yolov4-tiny": TINY,
    "yolov4-tiny-se": TINY + 43_008,
    "yolov4-tiny-eca": TINY + 15,
    "yolov4-tiny-cbam": TINY + 690_217,
    "yolov4-tiny-lcbam": TINY + 309,
    "yolov4-tiny-lcbam-fpn3": TINY + 309 + 445_330,
    "yolov4-tiny-lcbam-panet": TINY + 309 + 4_214_418,
    # The paper's two totals leave out the nine fusion weights.
    "yolov4-tiny-lcbam-bifpn": 7_771_787 + 9,
    "ae-yolo": 3_918_603 + 9,
}
MACS = {"yolov4-tiny": 5_138_808_832, "yolov4-tiny-lcbam-bifpn": 6_433_814_912, "ae-yolo": 3_275_913_600}


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_has_the_published_parameters_and_meets_the_contract(name):
    network = Yolo(VARIANTS[name], classes=1).eval()

    with torch.no_grad():
        scores, boxes = network(torch.zeros((1, 64, 96, 3), dtype=torch.uint8))

    assert parameter_count(network) == PARAMETERS[name]
    predictions = 3 * (6 + 24 + (0 if VARIANTS[name].neck == "fpn2" else 96))
    assert (scores.shape, boxes.shape) == ((1, predictions, 1), (1, predictions, 4))


@pytest.mark.parametrize("name", MACS)
def test_macs_at_512_px(name):
    picture = torch.zeros((1, 512, 512, 3), dtype=torch.uint8)
    assert mac_count(Yolo(VARIANTS[name], classes=1), picture) == MACS[name]


@pytest.mark.parametrize(("channels", "length"), [(8, 3), (64, 3), (128, 5), (256, 5), (512, 5), (2048, 7)])
def test_the_channel_filter_is_as_long_as_equation_4_says(channels, length):
    assert ChannelFilter(channels).filter.kernel_size == (length,)


@pytest.mark.parametrize("learning", [False, True])
def test_lcbam_follows_equations_1_to_5(learning):
    attention = lcbam(8)
    channel_filter, spatial_filter = (weight.data.zero_() for weight in attention.parameters())
    channel_filter[0, 0] = torch.tensor([0.5, 0.25, 0])  # The channel before, its own, the next.
    spatial_filter[0, 0, 3, 3], spatial_filter[0, 1, 3, 4] = 2, -1  # Its own mean; the maximum to its right.
    features = torch.zeros((1, 8, 1, 2))
    features[0, 0, 0], features[0, 1, 0] = torch.tensor([1.0, 3.0]), torch.tensor([4.0, -2.0])

    result = attention(features.requires_grad_(learning))[0, :2, 0]

    # Means and maxima: 2 and 3 in channel 0, 1 and 4 in channel 1.
    gate0, gate1 = sigmoid(0.25 * (2 + 3)), sigmoid(0.5 * (2 + 3) + 0.25 * (1 + 4))
    left = sigmoid(2 * (gate0 + 4 * gate1) / 8 - 3 * gate0)
    right = sigmoid(2 * (3 * gate0 - 2 * gate1) / 8)
    expected = [gate0 * left, 3 * gate0 * right, 4 * gate1 * left, -2 * gate1 * right]
    assert result.flatten().tolist() == pytest.approx(expected, rel=1e-5)


def test_fusion_weighs_its_inputs_by_equation_6():
    fusion = WeightedFusion(lambda *shape: nn.Identity(), channels=1, inputs=3)
    fusion.importance.data = torch.tensor([3.0, -5.0, 1.0])

    result = fusion(*(torch.full((1, 1, 1, 1), value) for value in (2.0, 7.0, -4.0)))

    weighted = [2 * 3 / 4.0001, 0, -4 * 1 / 4.0001]
    assert result.flatten().tolist() == pytest.approx([x * sigmoid(x) for x in weighted], rel=1e-6)


def test_a_box_is_decoded_from_its_cell_and_anchor():
    network = Yolo(VARIANTS["yolov4-tiny"], classes=1)
    network.anchors[1, 2] = torch.tensor([40.0, 20.0])
    raw = torch.zeros((1, 18, 2, 3))
    raw[0, 12:, 1, 2] = torch.tensor([math.log(3), 0, math.log(2), 0, 1.5, -2])  # Anchor 2, row 1, column 2.

    xyxy, objectness, classes = (values[0, -1].tolist() for values in network.decoded(raw, level=1))

    assert xyxy == pytest.approx([2.75 * 32 - 40, 1.5 * 32 - 10, 2.75 * 32 + 40, 1.5 * 32 + 10])
    assert (objectness, classes) == (1.5, [-2])
