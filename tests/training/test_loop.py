import errno
from pathlib import Path

import pytest
import torch

from overflight.errors import InputError, OverflightError, UsageError
from overflight.training import loop, run
from overflight.training.recipe import Budget, Recipe
from overflight.training.weights import open_weights, write_weights
from tests.drawn_sets import write_shapes

QUICK = {"batch_size": 4, "second_batch_size": 8, "rounds": 1}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"), val=1)


def prepared(data, out, **changes):
    order = {"settings": QUICK, "budget": Budget(8, "steps"), "threads": 1, **changes}
    return run.prepared(run.Order([data], out, **order))


def fitted(data, out, progress=None, **changes):
    learner, start = prepared(data, out, **changes)
    loop.fit(learner, run.checkpoint_path(out, learner, start), progress)
    return learner.network.state_dict()


def same(one, other):
    return all(torch.equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    return fitted(data, tmp_path_factory.mktemp("unbroken"))


@pytest.mark.parametrize("stop_at", [0.25, 0.8])
def test_a_run_that_is_stopped_goes_on_to_the_very_same_weights(
    data, unbroken, tmp_path, monkeypatch, stop_at
):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)

    def stop(done, total, note):
        if done >= stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted(data, tmp_path, stop)
    shares = []
    assert same(unbroken, fitted(data, tmp_path, lambda done, total, note: shares.append(done)))
    assert shares[0] > stop_at


def test_another_seed_gives_other_weights(data, unbroken, tmp_path):
    assert not same(unbroken, fitted(data, tmp_path, seed=1))


def test_batches_too_small_to_hold_a_mistake_still_train(data, unbroken, tmp_path):
    weights = fitted(data, tmp_path, settings={**QUICK, "batch_size": 1, "second_batch_size": 2})
    assert all(weights[name].isfinite().all() for name in unbroken)


def test_changed_options_or_labels_get_a_checkpoint_of_their_own(data, tmp_path):
    relabelled = write_shapes(tmp_path / "relabelled", val=1)
    (relabelled / "labels/train/0.txt").write_text("0 0.5 0.5 0.2 0.2")
    runs = [(data, {}), (data, {}), (data, {"budget": Budget(9, "steps")}), (relabelled, {})]
    paths = [run.checkpoint_path(tmp_path, *prepared(one, tmp_path, **changes)) for one, changes in runs]
    assert paths[0] == paths[1]
    assert len(set(paths)) == 3


def test_a_loss_that_is_not_a_number_stops_the_run(data, tmp_path):
    with pytest.raises(OverflightError, match=r"loss became (nan|inf) at step \d of the first look"):
        fitted(data, tmp_path, settings={**QUICK, "learning_rate": 1e30})


def test_a_full_disk_stops_the_run_and_leaves_no_half_checkpoint(data, tmp_path, monkeypatch):
    learner, _ = prepared(data, tmp_path)

    def write_half(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OverflightError, match="No space left on device"):
        loop.fit(learner, tmp_path / "checkpoint.safetensors")
    assert not list(tmp_path.glob("*.safetensors"))


def test_other_classes_keep_the_body_and_inherit_no_fact(data, tmp_path):
    earlier, _ = prepared(data, tmp_path, settings={"size_m": [5, 90]}, seed=7)
    write_weights(tmp_path / "weights.safetensors", earlier.card(), earlier.setup.recipe, earlier.network)
    blobs = write_shapes(tmp_path / "blobs", names=["blob"], seed=1)
    learner, _ = prepared(blobs, tmp_path / "next", start=str(tmp_path))
    before, after = (one.network.first.coarse[0][0].weight for one in (earlier, learner))
    assert torch.allclose(before, after, atol=1e-4)
    (facts,) = learner.card().classes
    assert (facts.name, facts.size_m, facts.nests) == ("blob", None, False)
    assert facts.size_px == pytest.approx((9, 64))
    with pytest.raises(UsageError, match="would be overwritten"):
        prepared(blobs, tmp_path, start=str(tmp_path))


def test_a_pickle_is_never_opened_as_weights(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "weights.pt")
    with pytest.raises(InputError, match="another kind of file"):
        open_weights(tmp_path / "weights.pt")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"settings": {"learning_rte": 1}}, "no setting 'learning_rte'"),
        ({"settings": {"batch_size": 0}}, "batch_size"),
        ({"settings": {"first_share": 0}}, "first_share"),
        ({"settings": {"size_m": [90, 5]}}, "size_m takes the least size"),
        ({"architecture": "ae-yolo", "settings": {"box_px": [80, 8]}}, "box_px takes the least size"),
        ({"recipe": "secret"}, "no recipe 'secret'"),
        ({"architecture": "resnet18"}, "is no detector"),
        ({"device": "coreml"}, "cpu or cuda"),
    ],
)
def test_a_wrong_order_names_its_fault(data, tmp_path, changes, cause):
    with pytest.raises(UsageError, match=cause):
        prepared(data, tmp_path, **changes)


def test_schedules():
    tenths = Recipe(learning_rate=1, schedule="tenths", warmup=0)
    assert [tenths.rate_at(done) for done in (0, 0.29, 0.31, 0.61, 0.91)] == pytest.approx(
        [1, 1, 0.1, 0.01, 0.001]
    )
    linear = Recipe(learning_rate=1, warmup=0.1)
    assert [linear.rate_at(done) for done in (0, 0.5, 1)] == pytest.approx([0.05, 0.5, 0])


@pytest.mark.parametrize(("lefts", "gathers"), [((0.1, 0.3, 0.5), True), ((0.5,), False)])
def test_company_counts_only_where_the_labelled_objects_gather(tmp_path, lefts, gathers):
    data = write_shapes(tmp_path / "shapes", val=1)
    for labels in data.glob("labels/train/*.txt"):
        labels.write_text(
            "\n".join(f"{kind} {x} {0.3 + 0.4 * kind} 0.1 0.1" for x in lefts for kind in (0, 1))
        )
    learner, _ = prepared(data, tmp_path / "run")
    assert (learner.card().detecting.second_look.company is not None) == gathers
