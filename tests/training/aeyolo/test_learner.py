import numpy as np
import pytest
import torch

from overflight.errors import UsageError
from overflight.geometry import Window, ious
from overflight.training import run
from overflight.training.aeyolo.network import Yolo
from overflight.training.aeyolo.recipes import RECIPES
from overflight.training.aeyolo.trained import open_network, spatial_maps
from overflight.training.aeyolo.variants import VARIANTS
from overflight.training.optimising import Optimiser
from overflight.training.weights import write_weights
from tests.labelled_squares import scattered, write_squares


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_squares(tmp_path_factory.mktemp("squares"), scattered({"train": 4, "val": 1}))


def learner_for(data, out, recipe="default", start=None, **settings):
    return run.prepared(run.Order([data], out, "ae-yolo", recipe, settings, start, threads=1))[0]


@pytest.mark.parametrize(
    ("recipe", "settings", "shape"),
    [
        ("default", {}, (8, 192, 192, 3)),
        ("default", {"batch_size": 5, "input_px": 50}, (2, 128, 128, 3)),
        ("brief", {}, (1, 288, 288, 3)),
        ("paper", {}, (4, 512, 512, 3)),
    ],
)
def test_labels_lie_on_their_objects_in_every_kind_of_batch(
    data, tmp_path, monkeypatch, recipe, settings, shape
):
    monkeypatch.setattr("overflight.training.aeyolo.inputs.through_another_sensor", lambda rgb, *_, **__: rgb)
    monkeypatch.setattr("overflight.training.aeyolo.inputs._hsv_jittered", lambda rgb, _: rgb)
    (stage,) = learner_for(data, tmp_path, recipe, **settings).stages()

    whiteness = []
    for seed in range(4):
        pictures, input_ids, xyxy, _, ignored, *_ = stage.batch(np.random.default_rng(seed), 0)
        assert pictures.shape == shape
        for input_id, box in zip(input_ids[~ignored], xyxy[~ignored].round().astype(int), strict=True):
            whiteness.append(pictures[input_id][Window(*box).slices].mean() / 255)
    assert len(whiteness) > 10
    assert min(whiteness) > 0.6 and np.median(whiteness) > 0.85


def test_the_papers_recipe_has_its_anchors_and_its_steps(data, tmp_path):
    learner = learner_for(data, tmp_path, "paper")

    # The squares of 16 and 32 px, in pictures that grow from 256 to 512 px.
    assert set(learner.network.anchors.flatten().round().tolist()) == {32, 64}
    assert learner.stages()[0].batches_an_epoch == 1
    rates = [RECIPES["paper"].rate_at(epoch / 100) for epoch in (0, 29, 31, 61, 91)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-5, 1e-6])


def test_a_few_steps_lower_the_loss(data, tmp_path):
    learner = learner_for(data, tmp_path, batch_size=4, input_px=64)
    (stage,) = learner.stages()
    batch = [torch.from_numpy(array) for array in stage.batch(np.random.default_rng(0), 0)]
    optimiser = torch.optim.Adam(learner.network.parameters())

    losses = []
    for _ in range(8):
        optimiser.zero_grad()
        loss = stage.loss(*batch)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize("step", [0, 1])
def test_a_mistake_in_a_mosaic_is_noted_at_its_place_on_the_ground(data, tmp_path, step):
    """The labels stand in for mistakes, since their places are known."""
    crops = learner_for(data, tmp_path)._inputs
    inputs = crops.batch(np.random.default_rng(0), step)
    scores, xyxy = np.zeros((len(inputs), 500)), np.zeros((len(inputs), 500, 4))
    for row, one in enumerate(inputs):
        scores[row, : len(one.xyxy)], xyxy[row, : len(one.xyxy)] = ~one.ignored, one.xyxy
    crops.note(scores, xyxy)

    (count,) = crops.mistakes.count
    assert 15 < count <= 32
    for patch_id, box in zip(crops.mistakes.patch_ids[:count], crops.mistakes.xyxy, strict=False):
        assert ious(box[None], crops._ground.patches[patch_id].xyxy).max() > 0.5


def test_the_spatial_gates_stay_responsive_through_the_first_steps(data, tmp_path):
    learner = learner_for(data, tmp_path, batch_size=4, input_px=64)
    (stage,) = learner.stages()
    optimiser = Optimiser(learner.network, learner.setup.recipe)
    for step in range(40):
        batch = stage.batch(np.random.default_rng(step), 0)
        optimiser.step(stage.loss(*map(torch.from_numpy, batch)), step, 0.1)

    for weights in spatial_maps(learner.network.eval(), batch[0][0]):
        assert 0.1 < weights.mean() < 0.9


def test_weights_for_other_classes_keep_their_backbone_and_get_new_anchors(data, tmp_path):
    first = learner_for(data, tmp_path / "first")
    first.network.anchors.fill_(1)
    write_weights(tmp_path / "weights.safetensors", first.card(), first.setup.recipe, first.network)
    tanks = write_squares(tmp_path / "tanks", scattered({"train": 2, "val": 1}), name="tank")

    second = learner_for(tanks, tmp_path / "second", start=str(tmp_path)).network

    stems = [next(one.parameters()) for one in (first.network, second, open_network(tmp_path))]
    assert torch.allclose(stems[0], stems[1], atol=1e-3) and torch.equal(stems[1], stems[2])
    assert second.anchors.min() > 5


def test_spatial_maps_are_the_gates_that_the_network_applies():
    network = Yolo(VARIANTS["ae-yolo"], classes=1).eval()
    network.backbone.stage4.attention[1].filter.weight.data.zero_()
    rgb = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)

    first, second, third = spatial_maps(network, rgb)

    assert first.shape == third.shape == (50, 70)
    assert first.std() > 0 and (second == 0.5).all()
    with pytest.raises(UsageError, match="no spatial attention"):
        spatial_maps(Yolo(VARIANTS["yolov4-tiny-se"], classes=1), rgb)
