import pytest
import timm
import torch

from overflight import Classifier
from overflight.errors import UsageError
from overflight.training import run
from overflight.training.classification import teacher
from overflight.training.loop import fit
from overflight.training.recipe import Budget
from overflight.training.weights import open_weights
from tests.scene_sets import class_folders, painted

SMALL = {"input_px": 32, "without": list(range(4, 12)), "batch_size": 12, "rounds": 2, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("data"))


def order(data, out, steps=40, **settings):
    return run.Order(
        [data], out, "modified-ghostnet", None, SMALL | settings, None, Budget(steps, "steps"), threads=1
    )


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return out, run.train(order(data, out))


@pytest.fixture
def untrained_teacher(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **options: create(name, **options))
    monkeypatch.setattr(teacher, "_INPUT_PX", 32)


def test_a_run_gives_a_model_that_names_new_pictures(trained):
    out, outcome = trained
    classify = Classifier(out, min_score=0)
    assert [classify(painted(name, 90, 60, seed=999)).label for name in ("red", "green")] == ["red", "green"]
    assert outcome.int8_score == 1
    assert 1 / 3 < classify.card.min_score <= 0.74
    assert classify.card.accuracy["unknown_share"] == 0


def test_weights_carry_over_to_other_classes(trained, tmp_path):
    other = class_folders(tmp_path / "data", ("red", "yellow"))
    learner, start = run.prepared(run.Order([other], tmp_path / "run", start=str(trained[0]), threads=1))
    state = learner.network.state_dict()
    assert state.pop("classifier.weight").shape[0] == 2
    assert all(torch.equal(tensor, start.tensors[name].to(tensor.dtype)) for name, tensor in state.items())
    assert learner.card().classifying.input_px == 32


def test_a_stopped_run_with_a_teacher_goes_on_to_the_same_weights(
    data, trained, tmp_path, monkeypatch, untrained_teacher
):
    monkeypatch.setattr("overflight.training.loop.CHECKPOINT_EVERY_S", 0)

    def weights(name, progress=None):
        learner, _ = run.prepared(
            order(data, tmp_path, 4, teacher="test_vit", input_px=40, early_px=32, early_share=0.7)
        )
        fit(learner, tmp_path / name, progress)
        return learner.network.state_dict()

    def stop_halfway(done, *_):
        if done >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        weights("stopped", stop_halfway)
    resumed = weights("stopped")
    torch.testing.assert_close(resumed, weights("straight"))
    assert resumed.keys() == open_weights(trained[0]).tensors.keys()


def test_pictures_grow_late_in_a_run(data, tmp_path):
    learner, _ = run.prepared(order(data, tmp_path, 4, input_px=80, early_px=32, early_share=0.5))
    sides = []
    learner.network.layers.register_forward_pre_hook(
        lambda layers, given: sides.extend(given[0].shape[3:] * layers.training)
    )
    fit(learner, tmp_path / "checkpoint")
    assert sides == [32, 32, 64, 80]


def test_the_papers_recipe_goes_by_name(data, tmp_path):
    recipe = run.prepared(run.Order([data], tmp_path, "ghostnet", "paper", threads=1))[0].setup.recipe
    assert (recipe.budget, recipe.batch_size, recipe.optimiser) == (Budget(100, "epochs"), 8, "adam")
    assert recipe.rate_at(0) == recipe.rate_at(0.99) == 1e-3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"batch_size": 1}, "at least 2"),
        ({"pretrained": True}, "--from"),
        ({"wilderness": 0.9}, "half of a batch"),
    ],
)
def test_settings_that_cannot_work_are_refused(data, tmp_path, settings, cause):
    with pytest.raises(UsageError, match=cause):
        run.prepared(order(data, tmp_path, **settings))


def test_a_size_that_the_network_cannot_take_is_refused(data, tmp_path):
    with pytest.raises(UsageError, match="cannot take 32 px"):
        run.prepared(
            run.Order([data], tmp_path, "vit_tiny_patch16_224", settings={"early_px": 32}, threads=1)
        )
