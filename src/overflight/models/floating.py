"""An INT8 graph as a float one, for engines and protocols that want no quantisation."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.helper import make_node


def float_graph(graph: bytes) -> bytes:
    """The same network with no activation rounded. Its weights keep the values that 8 bits gave them."""
    model = onnx.load_model_from_string(graph)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    unrounded = {
        node.output[0]: node.input[0] for node in model.graph.node if node.op_type == "QuantizeLinear"
    }
    nodes = []

    def constant(name: str, value: np.ndarray) -> str:
        constants[name] = np.asarray(value, np.float32)
        return name

    for node in model.graph.node:
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            nodes.append(node)
        if node.op_type != "DequantizeLinear":
            continue
        source, result = node.input[0], node.output[0]
        scale, zero = (constants[name] for name in node.input[1:])
        if source in constants:
            weights = constants[source].astype(np.float64)
            axis = next((attribute.i for attribute in node.attribute if attribute.name == "axis"), 1)
            along_axis = [-1 if each == axis else 1 for each in range(weights.ndim)]
            constant(result, (weights - zero.reshape(along_axis)) * scale.reshape(along_axis))
        elif source in unrounded:
            # The quantiser drops a ReLU that the range implies, so the range has to stay.
            integers = np.iinfo(zero.dtype)
            low = constant(f"{result}.low", (integers.min - int(zero)) * scale)
            high = constant(f"{result}.high", (integers.max - int(zero)) * scale)
            nodes.append(make_node("Clip", [unrounded[source], low, high], [result]))
        else:  # The pixels themselves, whose zero is 0.
            nodes.append(make_node("Cast", [source], [f"{result}.cast"], to=onnx.TensorProto.FLOAT))
            nodes.append(make_node("Mul", [f"{result}.cast", node.input[1]], [result]))

    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used]
    floats = onnx.helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, tensors)
    model.graph.CopyFrom(floats)
    return model.SerializeToString()
