"""Turn a float graph into an INT8 one that both engines run on their integer units."""

import logging
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from onnxruntime import quantization

from overflight.models.onnx_graphs import cut_out

Feed = Mapping[str, NDArray[Any]]

_LAYERS = ("Conv", "Gemm", "MatMul")
_BETWEEN_LAYERS = ("Add", "Relu", "LeakyRelu", "Clip", "Concat", "MaxPool", "Resize")
_PIXELS_TO_FIRST_LAYER = ["DequantizeLinear", "QuantizeLinear", "Transpose", "Div", "Cast"]  # Backwards.


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def quantised(
    graph: onnx.ModelProto, feeds: Iterable[Feed], only_layers: Collection[str] = ()
) -> onnx.ModelProto:
    """Quantise all up to the last layers. Their outputs stay float: scores and boxes need the precision.

    Where `only_layers` names nodes, just their weights and inputs are quantised.
    """
    inner, last = _inner_and_last_nodes(graph.graph)
    # The quantiser gives advice through the root logger, which would then set up a handler for good.
    logging.root.addHandler(silence := logging.NullHandler())
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(graph, source)
            quantization.quantize_static(
                source,
                target,
                _Feeds(feeds),
                per_channel=True,
                reduce_range=True,  # Sums of full 8-bit weights saturate on x86 CPUs without VNNI.
                activation_type=quantization.QuantType.QUInt8,
                op_types_to_quantize=[*_LAYERS, *_BETWEEN_LAYERS],
                nodes_to_quantize=list(only_layers) or [node.name for node in inner + last],
                extra_options={
                    "CalibMovingAverage": True,
                    "OpTypesToExcludeOutputQuantization": list(_LAYERS) if only_layers else [],
                },
            )
            result = onnx.load(target)
    finally:
        logging.root.removeHandler(silence)
    _keep_outputs_float(result.graph, {node.name for node in last})
    _take_pixels_as_they_are(result.graph)
    inputs, outputs = ([value.name for value in side] for side in (graph.graph.input, graph.graph.output))
    pruned = cut_out(result, inputs, outputs)
    del pruned.opset_import[:]
    pruned.opset_import.extend(graph.opset_import)
    return pruned


def _inner_and_last_nodes(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """The nodes that work on features which a later layer reads, and the layers that no other follows."""
    features: set[str] = set()
    for node in graph.node:
        if node.op_type in _LAYERS or (node.op_type != "Shape" and features.intersection(node.input)):
            features.update(node.output)
    read_by_layers: set[str] = set()
    inner, last = [], []
    for node in reversed(graph.node):
        feeds_a_layer = bool(read_by_layers.intersection(node.output))
        if feeds_a_layer and features.intersection(node.output):
            inner.append(node)
        elif node.op_type in _LAYERS:
            last.append(node)
        if node.op_type in _LAYERS or (feeds_a_layer and node.op_type != "Shape"):
            read_by_layers.update(node.input)
    return inner, last


def _keep_outputs_float(graph: onnx.GraphProto, last_layers: set[str]) -> None:
    reader = {node.input[0]: node for node in graph.node if node.input}
    for node in graph.node:
        quantise = reader.get(node.output[0])
        if node.name in last_layers and quantise and quantise.op_type == "QuantizeLinear":
            dequantise = reader[quantise.output[0]]
            node.output[0], dequantise.output[0] = dequantise.output[0], f"{node.name}.unused"


def _take_pixels_as_they_are(graph: onnx.GraphProto) -> None:
    """Pixels cast to float, divided by 255 and quantised are the pixels again: skip those three passes."""
    maker = {output: node for node in graph.node for output in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        chain = [node]
        while len(chain) < 5 and chain[-1].input and chain[-1].input[0] in maker:
            chain.append(maker[chain[-1].input[0]])
        if [link.op_type for link in chain] != _PIXELS_TO_FIRST_LAYER:
            continue
        dequantise, _, transpose, divide, cast = chain
        _, scale, zero_point = dequantise.input
        divisor = numpy_helper.to_array(constants[divide.input[1]])
        constants[scale].CopyFrom(numpy_helper.from_array(np.array(1 / divisor, np.float32), scale))
        constants[zero_point].CopyFrom(numpy_helper.from_array(np.array(0, np.uint8), zero_point))
        # OpenVINO keeps the first layer in INT8 only if the transposition comes after the dequantisation.
        divide.op_type = "DequantizeLinear"
        divide.input[:] = [cast.input[0], scale, zero_point]
        transpose.output[0], dequantise.output[0] = dequantise.output[0], f"{dequantise.name}.unused"
