import csv
import json

import pytest
from msgspec import structs
from onnx import load_model_from_string
from PIL import Image
from typer.testing import CliRunner

from overflight.cli.app import app
from overflight.datasets.fingerprints import fingerprint
from overflight.datasets.loading import load_datasets
from overflight.models.card import Provenance
from overflight.models.model_file import open_model, write_model
from tests.label_files import coco, put
from tests.labelled_squares import scattered, square, write_squares
from tests.stand_ins import square_finder

# The model finds squares of 16 and 32 px, so it misses the one of 24.
TEST = [[square(20, 20), square(100, 100, 32)], [square(60, 40), square(150, 90, 24)]]
FEW = "the scores rest on 2 labelled pictures, too few to trust them or their intervals"


@pytest.fixture
def data(tmp_path):
    return write_squares(tmp_path / "data", {**scattered({"train": 3, "val": 1}), "test": TEST})


@pytest.fixture
def model(tmp_path):
    return square_finder(tmp_path / "finder.onnx")


def evaluate(*words):
    return CliRunner().invoke(app, ["evaluate", *map(str, words)])


def scores(data, *words):
    result = evaluate(data, *words, "--out", data.parent / "scores.json")
    assert result.exit_code == 0, result.output
    return json.loads((data.parent / "scores.json").read_text())


def predictions(tmp_path, *entries):
    common = {"image_id": "test0", "category_id": 0, "bbox": [20, 20, 16, 16], "score": 0.9}
    (tmp_path / "found.json").write_text(json.dumps([common | entry for entry in entries]))
    return tmp_path / "found.json"


def test_the_test_split_is_scored_and_written_in_every_format(data, model, tmp_path):
    paths = [tmp_path / f"scores.{kind}" for kind in ("json", "csv", "html", "png")]

    result = evaluate(data, "--model", model, *(word for path in paths for word in ("--out", path)))

    assert result.exit_code == 0, result.output
    saved = json.loads(paths[0].read_text())
    assert (saved["split"], saved["pictures"], saved["labels"], saved["notes"]) == ("test", 2, 4, [FEW])
    assert (saved["precision"], saved["recall"], saved["ap50"]) == (1, 0.75, pytest.approx(76 / 101))
    assert (saved["recall_low"], saved["recall_high"]) == (0.5, 1)
    assert saved["seconds_per_picture"] > 0
    assert "75.0 (50.0–100.0)" in result.stdout
    (row,) = csv.DictReader(paths[1].read_text(encoding="utf-8-sig").splitlines())
    assert (row["label"], row["recall"]) == ("airplane", "0.75")
    assert "missed: airplane" in paths[2].read_text(encoding="utf-8")
    assert (255, 208, 0) in {colour for _, colour in Image.open(paths[3]).getcolors(1 << 16)}


def test_pictures_that_were_trained_on_are_owned_up_to(data, model):
    opened = open_model(model)
    seen = Provenance(fingerprints=tuple(map(fingerprint, load_datasets([data]).split("train").samples[:2])))
    graphs = {"first": load_model_from_string(opened.graph("first"))}
    write_model(model, structs.replace(opened.card, trained_on=seen), graphs)

    assert scores(data, "--model", model)["notes"] == [FEW]
    assert (
        "trained on 2 of these 3 pictures" in scores(data, "--model", model, "--split", "train")["notes"][0]
    )


def test_labels_too_small_to_count_are_owned_up_to(model, tmp_path):
    pictures = [[square(20 + shift, 20), square(100, 100, 11 + shift)] for shift in range(10)]
    saved = scores(write_squares(tmp_path / "small", {"test": pictures}), "--model", model)
    assert (saved["labels"], saved["notes"]) == (19, ["counted neither way: 1 label under 12 px"])


def test_the_papers_protocol_shrinks_the_picture_and_takes_all_points(model, tmp_path):
    boxes = [[square(200, 100, 64), square(600, 300, 64), square(800, 100, 48)]]
    data = write_squares(tmp_path / "large", {"test": boxes}, size=(1024, 512))

    saved = scores(data, "--model", model, "--protocol", "paper")

    assert (saved["min_score"], saved["precision"]) == (0.5, 1)
    assert saved["ap50"] == saved["recall"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("bytes_left", [0, 120])
def test_a_damaged_picture_is_named_and_the_rest_are_scored(data, model, bytes_left):
    damaged = data / "images" / "test" / "test1.png"
    damaged.write_bytes(damaged.read_bytes()[:bytes_left])

    result = evaluate(data, "--model", model)

    assert result.exit_code == 1
    assert "test1.png" in result.stderr and "Pictures: 1 " in result.stdout


def test_labels_of_another_class_make_the_pictures_empty_ground(model, tmp_path):
    saved = scores(write_squares(tmp_path / "tanks", {"test": TEST}, name="tank"), "--model", model)
    assert (saved["ap50"], saved["false_alarms"]) == (None, 3)
    assert "empty ground" in saved["notes"][0]


@pytest.mark.parametrize(
    "naming",
    [
        {},
        {"category_id": 1},
        {"image_id": 7, "file_name": "C:\\sets\\test\\test0.png", "category_name": "plane"},
        {"image_id": "test0.png"},
    ],
)
def test_another_tools_predictions_are_scored(data, tmp_path, naming):
    stray, elsewhere = {"bbox": [200, 20, 20, 20], "score": 0.6}, {"image_id": "train0", "file_name": None}
    found = predictions(tmp_path, naming, naming | stray, naming | elsewhere)

    saved = scores(data, "--predictions", found, "--min-score", 0.5)

    assert (saved["precision"], saved["recall"], saved["notes"]) == (0.5, 0.25, [FEW])


def test_what_detect_writes_scores_the_same_as_its_model(data, model, tmp_path):
    words = [
        "detect",
        data / "images",
        "--model",
        model,
        "--min-score",
        0.02,
        "--out",
        tmp_path / "found.json",
    ]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    assert scores(data, "--predictions", tmp_path / "found.json")["ap50"] == pytest.approx(76 / 101)


def test_no_predictions_are_a_result(data, tmp_path):
    saved = scores(data, "--predictions", predictions(tmp_path))
    assert (saved["ap50"], saved["recall"], saved["precision"]) == (0, 0, None)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "not a list of COCO results"),
        ({"score": 90}, "score"),
        ({"image_id": "other"}, "names no picture of the data set"),
        ({"image_id": "val0"}, "--split"),
    ],
)
def test_predictions_that_cannot_be_scored_name_the_cause(data, tmp_path, entry, cause):
    result = evaluate(data, "--predictions", predictions(tmp_path, entry))
    assert result.exit_code == 1
    assert "found.json" in result.stderr and cause in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--split", "holdout"], "--split takes"),
        (["--out", "scores.xlsx"], "scores are written as"),
        (["--protocol", "paper", "--gsd", "0.5"], "no --gsd"),
        (["--predictions", "found.json"], "leave out --model"),
    ],
)
def test_a_wrong_call_is_refused(data, model, words, cause):
    result = evaluate(data, "--model", model, *words)
    assert result.exit_code == 2 and cause in result.stderr


def test_scores_replace_earlier_scores_and_never_an_input(data, model, tmp_path):
    found = predictions(tmp_path, {})
    (data / "notes.csv").write_text("picture,weather\n")
    for target in (found, data / "images" / "val" / "val0.png", data / "notes.csv"):
        before = target.read_bytes()
        assert evaluate(data, "--predictions", found, "--out", target).exit_code == 2
        assert target.read_bytes() == before
    for name in ("scores.json", "scores.csv") * 2:
        assert evaluate(data, "--predictions", found, "--out", data / name).exit_code == 0


def test_scores_replace_neither_a_runs_splits_nor_labels_outside_the_path(model, tmp_path):
    put(tmp_path, {"set/images/a.png": None, "set/annotations/all.json": coco(), "splits.json": "[]"})
    for target in (tmp_path / "set" / "annotations" / "all.json", tmp_path / "splits.json"):
        result = evaluate(tmp_path / "set" / "images", "--model", model, "--out", target)
        assert (result.exit_code, "never overwritten" in result.stderr) == (2, True)


def test_labels_and_their_pictures_may_be_named_apart(model, tmp_path):
    put(tmp_path, {"pictures/a.png": None, "export/fixed.json": coco()})
    saved = scores(tmp_path / "export" / "fixed.json", tmp_path / "pictures", "--model", model)
    assert (saved["pictures"], saved["labels"]) == (1, 1)


def test_a_category_id_that_two_files_give_to_different_classes_is_refused(tmp_path):
    swapped = [{"id": 3, "name": "ship"}, {"id": 7, "name": "airplane"}]
    files = {"test.json": coco(), "train.json": coco(name="b.png", categories=swapped)}
    data = put(tmp_path / "set", files | {"a.png": None, "b.png": None})
    result = evaluate(data, "--predictions", predictions(tmp_path, {"image_id": 5, "category_id": 3}))
    assert (result.exit_code, "category_name" in result.stderr) == (1, True)


def test_a_class_name_stays_text(tmp_path):
    name = "=1+<b>x</b>"
    data = write_squares(tmp_path / "odd", {"test": TEST}, name=name)
    model, page, sheet = (
        square_finder(tmp_path / "odd.onnx", name=name),
        tmp_path / "a.html",
        tmp_path / "a.csv",
    )

    assert evaluate(data, "--model", model, "--out", page, "--out", sheet).exit_code == 0

    assert "<b>x" not in page.read_text(encoding="utf-8") and "&lt;b&gt;x" in page.read_text(encoding="utf-8")
    assert f"'{name}" in sheet.read_text(encoding="utf-8")


def test_class_folders_are_scored_by_the_bundled_classifier(tmp_path, model):
    for name, colour in (("forest", (30, 60, 30)), ("glacier", (240, 240, 250))):
        (tmp_path / "scenes" / "test" / name).mkdir(parents=True)
        Image.new("RGB", (64, 64), colour).save(tmp_path / "scenes" / "test" / name / "a.png")
    outs = [word for kind in ("csv", "html", "png") for word in ("--out", tmp_path / f"scores.{kind}")]

    saved = scores(tmp_path / "scenes", *outs)

    assert (saved["subject"], saved["pictures"]) == ("scenes", 1)
    assert [(row["label"], row["accuracy"] is None) for row in saved["classes"]] == [
        ("forest", False),
        ("glacier", True),
    ]
    assert "glacier" in saved["notes"][0] and "Confusion" in (tmp_path / "scores.html").read_text(
        encoding="utf-8"
    )
    refused = evaluate(tmp_path / "scenes", "--model", model)
    assert refused.exit_code == 2 and "labelled with scenes" in refused.stderr
