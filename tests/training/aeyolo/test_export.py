import numpy as np
import pytest
import torch

from overflight.models.engines import ENGINES, Network
from overflight.training import run
from tests.labelled_squares import scattered, write_squares


def test_the_exported_graphs_compute_what_the_network_does_at_any_size(tmp_path):
    data = write_squares(tmp_path / "squares", scattered({"train": 3, "val": 1}))
    order = run.Order([data], tmp_path, "yolov4-tiny-lcbam", settings={"batch_size": 1}, threads=1)
    learner, _ = run.prepared(order)
    rng = np.random.default_rng(0)
    tile = np.ascontiguousarray(next(learner.feeds("first", rng))["tile"][:, :96, :160])
    with torch.no_grad():
        for _ in range(20):  # Batch norm learns the features' ranges.
            learner.network(torch.from_numpy(tile))
        scores, boxes = (values.numpy() for values in learner.network.eval()(torch.from_numpy(tile)))

    floats = learner.graphs()["first"]
    int8 = learner.quantised("first", floats, rng)

    float_scores, float_boxes = Network(floats.SerializeToString(), 1)(tile=tile)
    assert float_scores == pytest.approx(scores, rel=0.01) and float_boxes == pytest.approx(boxes, abs=0.05)
    assert int8.ByteSize() < 0.3 * floats.ByteSize()
    for engine in ENGINES:
        if engine == "openvino":
            pytest.importorskip(engine)
        network = Network(int8.SerializeToString(), 1, engine=engine)
        # A shape that keeps coming is compiled anew, by other passes.
        int8_scores, int8_boxes = [network(tile=tile) for _ in range(4)][-1]
        assert np.corrcoef(np.log(int8_scores.ravel()), np.log(scores.ravel()))[0, 1] > 0.9
        assert np.median(np.abs(int8_boxes - boxes)) < 1
