import json
import subprocess
import sys

import onnx
import pytest

from overflight import Classifier, Detector
from overflight.errors import InputError, OverflightError, UsageError
from overflight.models.model_file import open_model
from tests.stand_ins import square_finder


@pytest.fixture
def path(tmp_path):
    return square_finder(tmp_path / "model.onnx", name="Flugzeug ✈")


def edit_card(path, **changes):
    model = onnx.load(path)
    entry = next(entry for entry in model.metadata_props if entry.key == "overflight.card")
    entry.value = json.dumps(json.loads(entry.value) | changes)
    onnx.save(model, path)


def test_a_model_is_a_valid_onnx_file_that_describes_itself(path):
    onnx.checker.check_model(path)
    card = open_model(path.parent).card
    assert (card.task, card.class_names, card.detecting.tiling.tile_px) == ("detect", ("Flugzeug ✈",), 256)


def test_a_fact_that_a_later_release_adds_does_not_stop_this_one(path):
    edit_card(path, added_later=1)
    assert open_model(path).card.min_score == 0.5


def flip_a_weight(path):
    weights = onnx.load(path).graph.initializer[4].raw_data
    path.write_bytes(path.read_bytes().replace(weights, weights[::-1]))


def refer_to_another_file(path):
    model = onnx.load(path)
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "../secret")
    path.write_bytes(model.SerializeToString())


def drop_the_card(path):
    model = onnx.load(path)
    del model.metadata_props[:]
    onnx.save(model, path)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "no such model file"),
        (lambda path: path.write_bytes(b""), "no Overflight card"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "damaged"),
        (lambda path: edit_card(path, format_version=2, classes="other"), "format version 2.*upgrade"),
        (lambda path: edit_card(path, min_score=7), "damaged card.*min_score"),
        (lambda path: edit_card(path, detecting=None, classifying={"input_px": 8}), "do not match its card"),
        (flip_a_weight, "checksum"),
        (refer_to_another_file, "other files"),
        (drop_the_card, "no Overflight card"),
    ],
)
def test_a_spoiled_file_gets_one_line_with_its_name_and_the_cause(path, spoil, cause):
    spoil(path)
    with pytest.raises(InputError, match=cause) as caught:
        open_model(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)


def test_a_detector_is_no_classifier(path):
    with pytest.raises(UsageError, match=r"is a detector.*overflight detect"):
        Classifier(path)


@pytest.mark.parametrize("device", ["tensorrt", "directml"])
def test_a_missing_device_fails_and_does_not_fall_back(path, device):
    with pytest.raises(OverflightError, match=f"device {device}"):
        Detector(path, device=device)


def test_running_a_model_does_not_pay_for_importing_onnx(path):
    program = "import sys, overflight; overflight.Detector(sys.argv[1]); sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, path], check=False).returncode == 0
