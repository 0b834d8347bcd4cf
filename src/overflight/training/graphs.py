"""PyTorch modules as ONNX graphs."""

import contextlib
import io
import logging
import warnings
from collections.abc import Mapping, Sequence

import onnx
import torch
from torch import Tensor, nn

OPSET = 18
IR_VERSION = 9  # The newest that the ONNX Runtime builds for Jetsons and QGIS read.


def unit_pixels(rgb: Tensor) -> Tensor:
    """uint8 (N, H, W, C) as float (N, C, H, W) in 0..1. Before a convolution it costs nothing in INT8."""
    return rgb.float().div_(255).permute(0, 3, 1, 2)


def traced(
    module: nn.Module,
    example: Mapping[str, Tensor],
    outputs: Sequence[str],
    free_axes: Mapping[str, Sequence[int]],
    multiple_of: int = 1,
) -> onnx.ModelProto:
    """The float graph of `module`. `free_axes` names, by input, the axes that may take any length."""

    def length(name: str, axis: int) -> object:
        return multiple_of * torch.export.Dim(f"{name}{axis}") if multiple_of > 1 else torch.export.Dim.AUTO

    shapes = tuple({axis: length(name, axis) for axis in free_axes.get(name, ())} for name in example)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            input_names=list(example),
            output_names=list(outputs),
            dynamic_shapes=shapes,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    # The exporter notes source paths of the training machine on every node.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    return model
