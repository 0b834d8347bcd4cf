"""A model's dense network as a plain ONNX file of one shape, for other programs. See docs/exporting.md."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.helper import make_node, make_tensor_value_info

from overflight.errors import UsageError, require_extra
from overflight.models.card import Card, Tiling
from overflight.models.floating import float_graph
from overflight.models.model_file import Model

Target = Literal["onnx", "deepness"]

_DEFAULT_SIDE_PX = 512
_MAX_SIDE_PX = 4096
# Times xyxy, this gives centre x, centre y, width and height.
_CORNERS_TO_CENTRE = [[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]]


def input_side_px(model: Model, target: Target, wanted_px: int | None) -> int:
    """The side of the exported input. Refuses what the model or the target cannot do."""
    card = model.card
    if card.classifying and target == "deepness":
        raise UsageError(f"{model.name} is a scene classifier, and Deepness runs none: use --for onnx")
    if card.detecting and not card.detecting.tiling.fixed:
        tiling = card.detecting.tiling
        step_px = math.lcm(tiling.stride_px, 32)
        least_px = math.ceil(2 * _overlap_px(tiling) / step_px) * step_px
        side_px = wanted_px or max(_DEFAULT_SIDE_PX, least_px)
        if side_px % step_px or not least_px <= side_px <= _MAX_SIDE_PX:
            raise UsageError(f"--size must be a multiple of {step_px} from {least_px} to {_MAX_SIDE_PX}")
        return side_px
    side_px = card.classifying.input_px if card.classifying else _tiling(card).tile_px
    if wanted_px not in (None, side_px):
        raise UsageError(f"{model.name} takes {side_px} px only, so --size cannot be {wanted_px}")
    return side_px


def exported(model: Model, target: Target, side_px: int, min_score: float, note: str) -> onnx.ModelProto:
    """The file for `target`: float32 [1, 3, side, side] RGB in 0..1 goes in."""
    card = model.card
    proto = onnx.load_model_from_string(float_graph(model.graph("first" if card.detecting else "classifier")))
    _take_unit_planes(proto.graph, side_px)
    if target == "deepness":
        _give_one_table(proto.graph)
    proto = _folded(proto, side_px)
    facts = (
        _deepness_facts(card, side_px, min_score) if target == "deepness" else _plain_facts(card, min_score)
    )
    facts |= {"training_data": card.trained_on.data, "terms": card.trained_on.terms}
    onnx.helper.set_model_props(proto, {key: json.dumps(value) for key, value in facts.items()})
    proto.producer_name, proto.doc_string = "overflight", note
    return proto


def _take_unit_planes(graph: onnx.GraphProto, side_px: int) -> None:
    pixels = graph.input.pop().name
    graph.input.append(make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, side_px, side_px]))
    graph.initializer.append(numpy_helper.from_array(np.array(255, np.float32), "white"))
    graph.node.insert(0, make_node("Mul", ["images", "white"], ["planes"]))
    graph.node.insert(1, make_node("Transpose", ["planes"], [pixels], perm=[0, 2, 3, 1]))


def _give_one_table(graph: onnx.GraphProto) -> None:
    """[1, 4 + classes, N], as Ultralytics' detectors give it."""
    graph.initializer.append(numpy_helper.from_array(np.array(_CORNERS_TO_CENTRE, np.float32), "to_centre"))
    graph.node.append(make_node("MatMul", ["boxes", "to_centre"], ["centred"]))
    graph.node.append(make_node("Concat", ["centred", "scores"], ["rows"], axis=2))
    graph.node.append(make_node("Transpose", ["rows"], ["output"], perm=[0, 2, 1]))
    del graph.output[:]
    graph.output.append(make_tensor_value_info("output", TensorProto.FLOAT, None))


def _folded(proto: onnx.ModelProto, side_px: int) -> onnx.ModelProto:
    """With the shape known, grids become constants, transposes cancel, and every output has fixed axes."""
    require_extra("arm")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # The one level whose result holds standard operators only.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        session = onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
        folded = onnx.load(options.optimized_model_filepath)
    arrays = session.run(None, {"images": np.zeros((1, 3, side_px, side_px), np.float32)})
    for output, array in zip(folded.graph.output, arrays, strict=True):
        output.CopyFrom(make_tensor_value_info(output.name, TensorProto.FLOAT, array.shape))
    del folded.opset_import[:]
    folded.opset_import.extend(proto.opset_import)
    return folded


def _plain_facts(card: Card, min_score: float) -> dict[str, Any]:
    facts: dict[str, Any] = {"classes": card.class_names, "min_score": min_score}
    if card.detecting:
        facts |= {"nms_iou": card.detecting.nms_iou, "box_px": card.detecting.tiling.box_px}
    return facts


def _deepness_facts(card: Card, side_px: int, min_score: float) -> dict[str, Any]:
    assert card.detecting is not None
    facts: dict[str, Any] = {
        "model_type": "Detector",
        "det_type": "YOLO_Ultralytics",
        "class_names": dict(enumerate(card.class_names)),
        "det_conf": min_score,
        "det_iou_thresh": card.detecting.nms_iou,
        "det_remove_overlap": not any(facts.nests for facts in card.classes),
        "tiles_overlap": min(50, math.ceil(100 * _overlap_px(card.detecting.tiling) / side_px)),
        # Its code reads the first of these and its manual names the second.
        "tile_size": side_px,
        "tiles_size": side_px,
    }
    if gsd_m := best_gsd_m(card):
        facts["resolution"] = round(100 * gsd_m, 1)
    return facts


def best_gsd_m(card: Card) -> float | None:
    """The metres a pixel that put the classes' real sizes in the middle of those that one scale finds."""
    sizes_m = [size for facts in card.classes for size in facts.size_m or ()]
    return math.sqrt(min(sizes_m) * max(sizes_m) / math.prod(_tiling(card).box_px)) if sizes_m else None


def _tiling(card: Card) -> Tiling:
    assert card.detecting is not None
    return card.detecting.tiling


def _overlap_px(tiling: Tiling) -> float:
    """What lets some tile see each object whole."""
    return max(tiling.box_px[1], 2 * tiling.margin_px)
