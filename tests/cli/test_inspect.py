import base64
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from overflight.cli.app import app
from overflight.datasets.runs import training_set
from tests.label_files import BOXES, picture, put, voc
from tests.rasters import write_raster
from tests.stand_ins import square_finder


def inspect(*words):
    return CliRunner().invoke(app, ["inspect", *map(str, words)], catch_exceptions=False)


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


@pytest.fixture
def data(tmp_path):
    stems = [f"train/t{number}" for number in range(10)] + ["val/v0", "val/v1"]
    files = {f"{stem}.png": None for stem in stems} | {f"{stem}.xml": voc() for stem in stems}
    return put(tmp_path / "data", files)


def test_a_sound_set_shows_its_counts_and_sizes(data):
    result = inspect(data)
    assert result.exit_code == 0
    expected = ["Pictures 12", "Boxes 24", "Splits as given", "airplane 10 2 40–40–40", "ship 10 2 80–80–80"]
    expected += [f"32–47 12 {'#' * 40}", "48–63 0", f"64–95 12 {'#' * 40}", "No problems found."]
    assert [row for row in rows(result) if row in expected] == expected


def test_every_kind_of_fault_is_named_at_once(data, tmp_path):
    shutil.copy(data / "train" / "t0.png", data / "val" / "v0.png")
    whole = (data / "train" / "t1.png").read_bytes()
    faults = {
        "train/t1.png": whole[: len(whole) // 2],
        "train/t2.xml": "<annotation><object>",
        "train/t3.xml": voc([*BOXES, ("ship", 300, 0, 340, 40)]),
        "train/t4.xml": voc([("ship", 10, 120, 50, 160)], (100, 200)),
        "train/t5.xml": voc([("&lt;b>Ship", 1, 1, 30, 30)]),
    }
    result = inspect(put(data, faults), "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert result.exit_code == 1
    for text in (result.stdout, page):
        assert "t0.png: stands in two splits" in text
        assert "t1.png: cannot be read" in text
        assert "t2.xml, line 1: is not valid XML" in text
        assert "t3.xml: a box lies outside its picture" in text
        assert "t4.xml: was made on a differently rotated picture" in text
        assert "under 10 examples" in text
    assert "<b>" not in page
    assert {"29 px, t5.png", "t3.png, train", "v0.png, val"} <= set(re.findall("<figcaption>(.*?)<", page))


def test_warnings_alone_do_not_fail_and_the_page_names_them_all(data, tmp_path):
    put(data, {f"train/lost{number}.xml": voc() for number in range(8)})
    result = inspect(data, "--out", tmp_path / "page.html")
    assert (result.exit_code, result.stdout.count("its picture is missing")) == (0, 5)
    assert "and 3 more" in result.stdout
    assert (tmp_path / "page.html").read_text().count(".xml: its picture is missing") == 8


@pytest.mark.parametrize(
    ("extra", "is_reported"),
    [
        (("airplane", 17, 20, 57, 40), True),  # IoU 0.702
        (("airplane", 18, 20, 58, 40), False),  # IoU 0.667
        (("ship", 11, 20, 51, 40), False),
    ],
)
def test_an_object_labelled_twice_is_reported_and_keeps_both_boxes(data, extra, is_reported):
    result = inspect(put(data, {"train/t3.xml": voc([*BOXES, extra])}))
    assert (result.exit_code, "Boxes 25" in rows(result)) == (0, True)
    expected = r"warning: .*t3\.png: boxes of one class nearly coincide.*\(1 pair\)"
    assert re.fullmatch(expected if is_reported else "No problems found.", rows(result)[-1])


def test_a_problem_shows_all_of_a_picture_that_was_cut_into_blocks(tmp_path):
    picture(tmp_path / "a.png", size=(1200, 200))
    boxes = [("ship", x, 80, x + 40, 120) for x in (20, 21, *range(220, 1200, 200))]
    inspect(put(tmp_path, {"a.xml": voc(boxes, (1200, 200))}), "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    (shown,) = re.findall(r'base64,([^"]*)" alt=""><figcaption>a.png, train, val, test<', page)
    assert Image.open(io.BytesIO(base64.b64decode(shown))).size == (420, 70)


def test_automatic_splits_are_those_that_train_chooses(data, tmp_path):
    loose = (data / "train").rename(tmp_path / "loose")
    run = training_set([loose], seed=4)
    counts = [len(run.split(split).samples) for split in ("train", "val", "test")]
    assert "(pictures) {} {} {}".format(*counts) in rows(inspect(loose, "--seed", 4))


def test_a_folder_of_scenes_goes_before_the_bundled_model_of_its_name(tmp_path, monkeypatch):
    put(
        tmp_path / "scenes", {f"{name}/{number}.png": None for name in ("bay", "port") for number in range(5)}
    )
    monkeypatch.chdir(tmp_path)
    assert "port 3 1 1" in rows(inspect("scenes", "--out", "page.html"))
    assert (tmp_path / "page.html").read_text().count("<img") == 10


@pytest.mark.parametrize(("labels", "status"), [(voc([]), 0), ("<annotation", 1)])
def test_a_set_with_no_boxes_still_gets_its_page(tmp_path, labels, status):
    result = inspect(put(tmp_path, {"a.png": None, "a.xml": labels}), "--out", tmp_path / "page.html")
    assert (result.exit_code, "Boxes 0" in rows(result)) == (status, True)
    assert "Problems" in (tmp_path / "page.html").read_text()


def test_a_model_shows_its_card(tmp_path):
    square_finder(tmp_path / "model.onnx", name="tank", size_m=(5, 90))
    for path in (tmp_path, tmp_path / "model.onnx"):
        assert {"Task detect", "Minimum score 0.5", "tank 12–40 5–90 no"} <= set(rows(inspect(path)))


def test_each_picture_is_described_and_a_bad_one_stops_no_other(tmp_path):
    model = square_finder(tmp_path / "finder.onnx")
    raster = write_raster(tmp_path / "a.tif", np.ones((30, 40), np.uint8))
    photo = picture(tmp_path / "b.jpg", orientation=6)
    result = inspect(raster, tmp_path / "gone.png", photo, "--model", model)
    assert result.exit_code == 1
    assert "gone.png: no such file" in result.stderr
    assert {"Size 40 × 30 pixels", "Scale 0.5 m a pixel", "Size 100 × 200 pixels"} <= set(rows(result))
    assert result.stdout.count("looks for airplane") == 2


@pytest.mark.parametrize(
    "words", [[".", "--out", "a.csv"], [".", "--gsd", "1"], ["a.jpg", "--out", "a.html"]]
)
def test_a_wrong_call_is_refused(data, monkeypatch, words):
    monkeypatch.chdir(data)
    assert inspect(*words).exit_code == 2
