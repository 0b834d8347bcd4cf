import numpy as np
import pytest
from typer.testing import CliRunner

from overflight import Detector
from overflight.cli.app import app
from overflight.geometry import ious
from overflight.training.weights import open_weights
from tests.drawn_sets import SHAPES, shapes_picture, write_shapes


def train(*arguments):
    return CliRunner().invoke(app, ["train", *map(str, arguments)])


def test_one_command_makes_a_model_that_finds_new_objects_and_tells_them_apart(tmp_path):
    data, out = write_shapes(tmp_path / "shapes"), tmp_path / "run"
    settings = (
        "batch_size=8",
        "second_batch_size=32",
        "rounds=1",
        "learning_rate=2e-2",
        "candidate_score=0.3",
    )
    result = train(data, "--out", out, "--steps", 200, "--threads", 1, *(f"--set={one}" for one in settings))
    assert result.exit_code == 0, result.output
    assert sorted(path.name for path in out.iterdir()) == [
        "model.onnx",
        "report.html",
        "splits.json",
        "weights.safetensors",
    ]

    detector = Detector(out / "model.onnx", threads=1)
    assert detector.card == open_weights(out).card
    assert len(detector.card.trained_on.fingerprints) == 12
    assert abs(detector.card.accuracy["ap50"] - detector.card.accuracy["float_ap50"]) < 0.1
    assert str(tmp_path).encode() not in (out / "model.onnx").read_bytes()
    rng, right = np.random.default_rng(5), 0
    for _ in range(5):
        rgb, labels = shapes_picture(rng)
        found = detector(rgb)
        for class_id, *xyxy in labels:
            right += found[ious(found.xyxy, np.array([xyxy]))[:, 0] > 0.5].labels.tolist() == [
                SHAPES[class_id]
            ]
    assert right >= 12


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--minutes", 1, "--steps", 5], "only one of"), (["--set", "rounds"], "KEY=VALUE")],
)
def test_a_wrong_call_exits_with_2(tmp_path, arguments, cause):
    result = train(tmp_path, "--out", tmp_path / "run", *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_run_that_fails_leaves_the_earlier_splits(tmp_path):
    (tmp_path / "splits.json").write_text("earlier")
    result = train(write_shapes(tmp_path / "shapes"), "--out", tmp_path, "--set", "nonsense=1")
    assert (result.exit_code, (tmp_path / "splits.json").read_text()) == (2, "earlier")


def test_a_set_with_no_boxes_stops_at_once(tmp_path):
    data = write_shapes(tmp_path / "shapes")
    for path in data.glob("labels/*/*.txt"):
        path.write_text("")
    result = train(data, "--out", tmp_path / "run")
    assert (result.exit_code, "no boxes" in result.stderr) == (1, True)
