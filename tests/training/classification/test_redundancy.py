import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from typer.testing import CliRunner

from overflight.cli.app import app
from overflight.imagery.sources import find_sources
from overflight.models.card import Card, ClassFacts, Classifying
from overflight.training.classification.ghostnet import GhostNet
from overflight.training.classification.recipes import SceneRecipe
from overflight.training.classification.redundancy import Similarity, measure_redundancy
from overflight.training.weights import write_weights
from tests.scene_sets import class_folders


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("data"), counts=[("val", 2)])


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """A GhostNet whose layer 9 hands on its input, and whose layer 10 drowns it."""
    torch.manual_seed(0)
    network = GhostNet(2, modified=False, without=(14, 15, 16, 17))
    for norm in network.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum = 1
    for number, gain in (("9", 0), ("10", 50)):
        nn.init.constant_(network.get_submodule(f"layers.{number}.0.main")[-1].norm.weight, gain)
    network(torch.rand(8, 3, 64, 64))
    path = tmp_path_factory.mktemp("run") / "weights.safetensors"
    classes = (ClassFacts("a"), ClassFacts("b"))
    card = Card(architecture="ghostnet", classes=classes, min_score=0, classifying=Classifying(64))
    write_weights(path, card, SceneRecipe(without=(14, 15, 16, 17)), network)
    return path


def similarity(first, second):
    measure = Similarity(first.shape[1], second.shape[1])
    for pair in zip(first.split(1), second.split(1), strict=True):
        measure.add(*pair)
    return measure.value()


def test_similarity_ignores_order_scale_and_offset():
    torch.manual_seed(0)
    maps = torch.randn(8, 4, 16, 16)
    assert similarity(maps, 3 * maps.flip(1) + 5) == pytest.approx(1)
    assert similarity(maps, maps[:, :1]) == pytest.approx(0.5, abs=0.05)
    assert similarity(maps, torch.randn(8, 6, 16, 16)) < 0.02
    assert similarity(maps, torch.zeros_like(maps)) == 0


def test_a_layer_that_adds_nothing_is_found(weights, pictures):
    measured = measure_redundancy(weights, find_sources([pictures]), span=(8, 11))
    layers = {layer.number: layer for layer in measured.layers}
    assert list(layers) == list(measured.example_maps) == [8, 9, 10, 11]
    assert (layers[9].similarity, layers[9].unchanged_without) == pytest.approx((1, 1))
    assert layers[10].similarity < 0.99
    assert layers[11].unchanged_without is None


def test_the_command_prints_a_table_and_draws_a_row_for_each_layer(weights, pictures, tmp_path):
    words = ["redundancy", weights, pictures, "--layers", 8, 10, "--out", tmp_path / "maps.png"]
    done = CliRunner().invoke(app, list(map(str, words)))
    assert done.stdout.splitlines()[2].split() == ["9", "80×4×4", "16,436", "1.00", "100%"]
    eighth, ninth, tenth = np.split(np.asarray(Image.open(tmp_path / "maps.png"))[:, 102:], 3)
    assert np.array_equal(eighth, ninth)
    assert not np.array_equal(ninth, tenth)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--layers", "30", "40"], "the last one is 13"),
        (["--out", "maps.csv"], ".png"),
        (["--out", "val/red/0.png"], "never overwritten"),
    ],
)
def test_a_wrong_call_is_refused(weights, pictures, monkeypatch, options, cause):
    monkeypatch.chdir(pictures)
    done = CliRunner().invoke(app, ["redundancy", str(weights), ".", *options])
    assert done.exit_code == 2
    assert cause in done.output
