"""Read an ONNX file and cut networks out of it, without the `onnx` package: importing that takes 0.7 s."""

import functools
import importlib.util
from collections.abc import Sequence
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

if TYPE_CHECKING:
    from onnx import ModelProto


@functools.cache
def _schema() -> Any:
    """The package's generated message classes, which need nothing else of it."""
    package = importlib.util.find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def parsed(content: bytes) -> "ModelProto":
    return _schema().ModelProto.FromString(content)


def refers_to_other_files(message: Message) -> bool:
    """Whether any tensor, however deep in the message, keeps its values elsewhere."""
    if isinstance(message, _schema().TensorProto):
        return bool(message.external_data or message.data_location)
    return any(
        refers_to_other_files(inner)
        for field, value in message.ListFields()
        if field.message_type
        for inner in ([value] if isinstance(value, Message) else value)
    )


def cut_out(model: "ModelProto", inputs: Sequence[str], outputs: Sequence[str]) -> "ModelProto":
    """The network between these inputs and outputs. A name that the model lacks raises `KeyError`."""
    whole, needed, nodes = model.graph, set(outputs), []
    for node in reversed(whole.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    ends = {value.name: value for value in (*whole.input, *whole.output)}
    part = _schema().ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
    part.graph.name = whole.name
    part.graph.node.extend(reversed(nodes))
    part.graph.initializer.extend(tensor for tensor in whole.initializer if tensor.name in needed)
    part.graph.input.extend(ends[name] for name in inputs)
    part.graph.output.extend(ends[name] for name in outputs)
    return part
