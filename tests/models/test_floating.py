import numpy as np
import onnx
import pytest

from overflight.models.engines import ENGINES, Network
from overflight.models.floating import float_graph
from overflight.training.quantising import quantised

PIXELS = np.random.default_rng(0).integers(0, 256, (1, 16, 16, 3), np.uint8)


@pytest.fixture(scope="module")
def graphs():
    """A small float network and its INT8 form, which has lost its ReLU and its upper limit as nodes."""
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["" : 18]>
        small (uint8[1,16,16,3] tile) => (float[1,2,16,16] out)
        <float white = {255}, float low = {0}, float high = {1}> {
            planes = Transpose<perm=[0,3,1,2]>(tile)
            floats = Cast<to=1>(planes)
            unit = Div(floats, white)
            [one] a = Conv(unit, w1, b1)
            [relu] b = Relu(a)
            [two] c = Conv(b, w2)
            [limit] d = Clip(c, low, high)
            [three] out = Conv(d, w3)
        }"""
    )
    random = np.random.default_rng(1)
    for name, shape in {"w1": (8, 3, 1, 1), "b1": (8,), "w2": (8, 8, 1, 1), "w3": (2, 8, 1, 1)}.items():
        weights = random.uniform(-1, 1, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return model.SerializeToString(), quantised(model, [{"tile": PIXELS}]).SerializeToString()


def operators(graph):
    return {node.op_type for node in onnx.load_model_from_string(graph).graph.node}


@pytest.mark.parametrize("engine", ENGINES)
def test_gives_what_the_network_gave_before_it_was_quantised(graphs, engine):
    pytest.importorskip(engine)
    original, int8 = graphs
    assert "Relu" not in operators(int8)

    (expected,) = Network(original, engine=engine)(tile=PIXELS)
    (actual,) = Network(float_graph(int8), engine=engine)(tile=PIXELS)

    assert np.abs(actual - expected).max() < 0.03 * np.ptp(expected)


def test_leaves_no_quantisation_and_a_valid_graph(graphs):
    floats = float_graph(graphs[1])

    onnx.checker.check_model(floats, full_check=True)
    assert not operators(floats) & {"QuantizeLinear", "DequantizeLinear"}
