import json

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from msgspec import structs
from PIL import Image
from typer.testing import CliRunner

from overflight import Classifier
from overflight.cli.app import app
from overflight.geometry import ious
from overflight.imagery.airfield import draw_airfield
from overflight.models.card import SecondLook
from overflight.models.engines import Network
from overflight.models.model_file import bundled_names, open_model, write_model
from tests.stand_ins import square_finder, squares

BOXES = [[20, 40, 36, 56], [100, 180, 132, 212]]
BUNDLED = {
    task: [n for n in bundled_names() if open_model(n).card.task == task] for task in ("detect", "classify")
}


def export(*words):
    return CliRunner().invoke(app, ["export", *map(str, words)])


def run_exported(path, rgb):
    """As another program would: ONNX Runtime alone, and planes in 0..1."""
    session = onnxruntime.InferenceSession(str(path))
    outputs = session.run(None, {"images": (rgb.transpose(2, 0, 1)[None] / 255).astype(np.float32)})
    assert [list(array.shape) for array in outputs] == [output.shape for output in session.get_outputs()]
    facts = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    return outputs, facts


@pytest.fixture
def finder(tmp_path):
    return square_finder(tmp_path / "finder.onnx", name="tänk", size_m=(4, 50))


@pytest.fixture
def two_looks(finder):
    """Write the square finder with a second look that changes nothing, and the given figures in its card."""

    def write(**accuracy):
        model = open_model(finder)
        detecting = structs.replace(model.card.detecting, second_look=SecondLook(16, 1, 0.6))
        second = onnx.parser.parse_model(
            """<ir_version: 9, opset_import: ["" : 18]>
            same (uint8[B,16,16,3] crops, float[B,1] first_scores)
            => (float[B,1] final_scores, float[B,4] crop_boxes)
            <float[4] nothing = {0, 0, 0, 0}, float[4] whole = {0, 0, 1, 1},
             int64[3] axes = {1, 2, 3}, int64[1] across = {1}> {
                final_scores = Identity(first_scores)
                floats = Cast<to=1>(crops)
                means = ReduceMean<keepdims=0>(floats, axes)
                column = Unsqueeze(means, across)
                zeros = Mul(column, nothing)
                crop_boxes = Add(zeros, whole)
            }"""
        )
        graphs = {"first": onnx.load_model_from_string(model.graph("first")), "second": second}
        write_model(finder, structs.replace(model.card, detecting=detecting, accuracy=accuracy), graphs)
        return finder

    return write


def labelled_squares(folder, name, boxes):
    """A YOLO set whose one val picture shows BOXES, and is labelled with `boxes`."""
    for part in ("images", "labels"):
        (folder / part / "val").mkdir(parents=True)
    Image.fromarray(squares(256, 256, BOXES)).save(folder / "images/val/a.png")
    lines = [f"0 {(a + c) / 512} {(b + d) / 512} {(c - a) / 256} {(d - b) / 256}\n" for a, b, c, d in boxes]
    (folder / "labels/val/a.txt").write_text("".join(lines))
    (folder / "data.yaml").write_text(f"val: images/val\nnames: [{name}]\n", encoding="utf-8")
    return folder


def test_the_plain_file_finds_the_squares(finder, tmp_path):
    result = export(finder, "--for", "onnx", "--out", tmp_path / "out.onnx", "--size", 256)

    (scores, boxes), facts = run_exported(tmp_path / "out.onnx", squares(256, 256, BOXES))
    assert boxes[0, scores[0, :, 0] > 0.99].tolist() == BOXES
    assert (facts["classes"], facts["min_score"]) == (["tänk"], 0.5)
    assert "second network" not in result.stdout


def test_deepness_gets_centres_and_sizes_and_its_settings(finder, tmp_path):
    export(finder, "--for", "deepness", "--out", tmp_path / "out.onnx", "--size", 256)

    (table,), facts = run_exported(tmp_path / "out.onnx", squares(256, 256, BOXES))
    assert table.shape[:2] == (1, 5)
    assert table[0, :4, table[0, 4] > 0.99].tolist() == [[28, 48, 16, 16], [116, 196, 32, 32]]
    expected = {
        "model_type": "Detector",
        "det_type": "YOLO_Ultralytics",
        "class_names": {"0": "tänk"},
        "det_conf": 0.5,
        "det_iou_thresh": 0.5,
        "resolution": 100,  # 4 to 50 m sit amid 5 to 40 px at a metre a pixel.
        "tiles_overlap": 19,
        "tile_size": 256,
        "tiles_size": 256,
    }
    assert {key: facts[key] for key in expected} == expected


def test_says_that_a_second_network_is_left_out_and_what_that_costs(two_looks, tmp_path):
    model = two_looks(ap50=0.95, first_look_ap50=0.875, first_look_min_score=0.625)

    result = export(model, "--for", "deepness", "--out", tmp_path / "out.onnx", "--size", 256)

    for text in (result.stdout, onnx.load(tmp_path / "out.onnx").doc_string):
        assert "second network" in text
        assert "AP50 87.5; the whole model has 95.0" in text
    assert run_exported(tmp_path / "out.onnx", squares(256, 256, []))[1]["det_conf"] == 0.62


def test_measures_the_export_on_the_data_named(two_looks, tmp_path):
    data = labelled_squares(tmp_path / "data", "tänk", [*BOXES, [200, 20, 216, 36], [200, 60, 216, 76]])

    result = export(two_looks(), "--for", "onnx", "--out", tmp_path / "out.onnx", "--data", data)

    assert "on 1 validation picture, it has AP50 50.5, recall 50.0" in result.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "out.onnx"], "never measured"),
        (["--out", "out.onnx", "--data", "data"], "no box labelled tänk"),
        (["--out", "out.engine"], "is an .onnx file"),
        (["--out", "finder.onnx"], "never overwritten"),
        (["--out", "out.onnx", "--size", "500"], "multiple of 32"),
        (["--out", "out.onnx", "--size", "64"], "from 96 to 4096"),
    ],
)
def test_a_wrong_call_writes_nothing(two_looks, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    model = two_looks()
    labelled_squares(tmp_path / "data", "ship", BOXES)
    before = model.read_bytes()

    result = export(model, "--for", "onnx", *words)

    assert (result.exit_code, cause in result.output) == (2, True)
    assert [path.read_bytes() for path in tmp_path.glob("*.*")] == [before]


@pytest.mark.parametrize("name", BUNDLED["detect"])
def test_a_bundled_detector_agrees_with_its_export(name, tmp_path):
    rgb = np.ascontiguousarray(
        cv2.resize(draw_airfield().rgb[:900, :900], (512, 512), interpolation=cv2.INTER_AREA)
    )
    assert export(name, "--for", "onnx", "--out", tmp_path / "out.onnx").exit_code == 0

    (scores, boxes), _ = run_exported(tmp_path / "out.onnx", rgb)

    int8_scores, int8_boxes = Network(open_model(name).graph("first"))(tile=rgb[None])
    best = np.argsort(-int8_scores[0, :, 0])[:5]
    assert int8_scores[0, best].min() > 0.2
    assert np.abs(scores - int8_scores)[0, best].mean() < 0.1
    assert ious(boxes[0, best], int8_boxes[0, best]).diagonal().min() > 0.8
    proto = onnx.load(tmp_path / "out.onnx")
    onnx.checker.check_model(proto, full_check=True)
    assert proto.ir_version <= 9
    assert {node.domain for node in proto.graph.node} == {""}


@pytest.mark.parametrize("name", BUNDLED["classify"])
def test_a_bundled_classifier_agrees_with_its_export(name, tmp_path):
    classifier = Classifier(name, min_score=0)
    rgb = cv2.resize(draw_airfield().rgb, (classifier.input_px,) * 2, interpolation=cv2.INTER_AREA)
    assert export(name, "--for", "onnx", "--out", tmp_path / "out.onnx").exit_code == 0

    ((scores,),), facts = run_exported(tmp_path / "out.onnx", rgb)

    expected = classifier(rgb).probabilities
    assert dict(zip(facts["classes"], scores, strict=True)) == pytest.approx(expected, abs=0.2)
    assert "Deepness runs none" in export(name, "--for", "deepness", "--out", tmp_path / "x.onnx").output
