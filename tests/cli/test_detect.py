import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from overflight.jobs import journal
from overflight.jobs.works import Detecting
from tests.commands import boxes, overflight, rows
from tests.rasters import write_raster
from tests.scene_sets import colour_namer
from tests.stand_ins import square_finder, squares

BOXES = [(10, 20, 26, 36), (60, 30, 92, 62)]
RGB = squares(128, 96, BOXES)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return square_finder(tmp_path_factory.mktemp("model") / "finder.onnx")


@pytest.fixture
def detect(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda *words, status=0: overflight(
        "detect", "--model", model, "--threads", 1, *words, status=status
    )


def save(name, rgb=RGB, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(name, "PNG", **options)
    return name


def test_results_go_to_standard_output_and_messages_to_standard_error(detect):
    result = detect(save("a.png"))
    header, *lines = (line.split() for line in result.stdout.splitlines())
    assert header == ["label", "score", "x_min", "y_min", "x_max", "y_max"]
    assert sorted(tuple(map(int, line[2:])) for line in lines) == BOXES
    assert result.stderr == "Found in 1 input: airplane 2.\n"


def test_one_run_writes_every_format(detect):
    outputs = ["a.csv", "a.json", "drawn.png", "drawn.jpg", "a.html"]
    result = detect(save("a.png"), *(f"--out=out/{name}" for name in outputs))
    assert sorted(os.listdir("out")) == sorted(outputs)  # noqa: PTH208
    assert result.stdout == ""
    assert boxes("out/a.csv") == BOXES
    assert list(rows("out/a.csv")[0].items())[-2:] == [("longitude", ""), ("latitude", "")]
    coco = json.loads(Path("out/a.json").read_text())
    assert sorted(entry["bbox"] for entry in coco) == [[10, 20, 16, 16], [60, 30, 32, 32]]
    drawn = np.asarray(Image.open("out/drawn.png"))
    assert drawn.shape == RGB.shape and (drawn != RGB).any()
    assert Path("out/a.html").read_text().count("data:image/jpeg") == 1 + len(BOXES)


def test_a_picture_with_no_airplanes_is_a_result(detect):
    result = detect(save("empty.png", np.zeros_like(RGB)), "--out", "a.csv", "--out", "a.json")
    assert "nothing" in result.stderr
    assert (rows("a.csv"), json.loads(Path("a.json").read_text())) == ([], [])


def test_a_folder_as_people_keep_it(detect):
    names = [
        "in/a/same.png",
        "in/b/same.png",
        "in/[1] (копия) 飞机.PNG",
        "in/really a png.jpg",
        "in/=1+1.png",
    ]
    for name in names:
        save(name)
    for litter in ("in/.DS_Store", "in/._same.png", "in/Thumbs.db", "in/__MACOSX/a.png", "in/notes.txt"):
        Path(litter).parent.mkdir(exist_ok=True)
        Path(litter).write_bytes(b"litter")
    detect("in", "in/a/same.png", "--out", "a.csv", "--out", "a.json", "--out", "drawn.png")
    assert sorted(row["image"] for row in rows("a.csv")) == sorted(names * 2)
    assert len({entry["image_id"] for entry in json.loads(Path("a.json").read_text())}) == len(names)
    assert len(list(Path("drawn").rglob("*.png"))) == len(names)


def test_boxes_are_in_the_upright_picture(detect):
    exif = Image.Exif()
    exif[0x0112] = 6
    detect(save("turned.png", np.rot90(RGB), exif=exif), "--out", "a.csv")
    assert boxes("a.csv") == BOXES


def test_each_bad_file_gets_one_line_and_the_batch_goes_on(detect):
    Path("empty.jpg").touch()
    Path("text.png").write_text("not a picture")
    Path("nothing").mkdir()
    Image.fromarray(RGB).save("cut.jpg")
    write_raster("cut.tif", RGB)
    for name in ("cut.jpg", "cut.tif", save("cut.png")):
        Path(name).write_bytes(Path(name).read_bytes()[:-100])
    causes = {"missing.jpg": "no such file", "empty.jpg": "is empty", "text.png": "is not a picture"}
    causes |= {"nothing": "holds no picture"} | dict.fromkeys(["cut.jpg", "cut.png", "cut.tif"], "truncated")
    result = detect(save("first.png"), *causes, save("last.png"), "-o", "a.csv", "-o", "a.html", status=1)

    errors = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    for line, (name, cause) in zip(errors, causes.items(), strict=True):
        assert line.startswith(f"error: {name}: ") and cause in line
    assert "7 of 9 inputs failed" in result.stderr
    assert [row["image"] for row in rows("a.csv")] == ["first.png"] * 2 + ["last.png"] * 2
    assert "7 inputs failed" in Path("a.html").read_text()


def test_a_failed_run_leaves_the_earlier_results(detect):
    detect(save("a.png"), "--out", "a.csv", "--counts", "counts.csv")
    result = detect("missing.png", "--out", "a.csv", "--counts", "counts.csv", status=1)
    assert (boxes("a.csv"), rows("counts.csv")[0]["count"]) == (BOXES, "2")
    assert "Wrote" not in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--out a.xlsx", "writes only files that end in"),
        ("--out a.tif", "writes only files that end in"),
        ("--out a.png", "an input is never overwritten"),
        ("--out a.csv --counts a.csv", "named twice"),
        ("--counts a.txt", "ends in .csv"),
        ("--within areas.geojson --out areas.geojson", "an input is never overwritten"),
        ("--min-score 50", "not between 0 and 1"),
        ("--gsd 0", "above 0"),
        ("--date 31/03/2024", "year-month-day"),
        ("--bands red", "takes numbers"),
        ("--bands 0,1,2", "counted from 1"),
        ("--device abacus", "no device"),
        ("--model colours.onnx", "overflight classify"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(detect, words, cause):
    save("a.png")
    colour_namer(Path("colours.onnx"))
    Path("areas.geojson").write_text("{}")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in detect("a.png", *words.split(), status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_damaged_model_gets_one_line(detect, model):
    Path("cut.onnx").write_bytes(model.read_bytes()[:500])
    (line,) = detect(save("a.png"), "--model", "cut.onnx", status=1).stderr.splitlines()
    assert line.startswith("error: cut.onnx: ")


def test_a_picture_with_no_position_cannot_become_a_map(detect):
    result = detect(save("a.png"), "--out", "a.geojson", "--out", "a.csv", status=1)
    assert "a.png: cannot go on a map, because it has no position" in result.stderr
    assert boxes("a.csv") == BOXES and not Path("a.geojson").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="a limit on file size stands for the full disk")
@pytest.mark.parametrize("suffix", [".csv", ".json", ".geojson", ".gpkg", ".html", ".png"])
def test_a_full_disk_names_the_file_and_leaves_the_earlier_one(detect, suffix):
    import resource

    write_raster("a.tif", RGB + (RGB == 0))
    target = Path(f"out/found{suffix}")
    target.parent.mkdir()
    target.write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        result = detect("a.tif", "--out", target, status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.stderr.startswith(f"error: {target}: cannot be written")
    assert (list(target.parent.iterdir()), target.read_text()) == ([target], "earlier")


@pytest.mark.parametrize(
    ("change", "searched_again"),
    [
        (None, ["2.png", "3.png"]),
        ("file", ["0.png", "2.png", "3.png"]),
        ("scale", [f"{n}.png" for n in range(4)]),
    ],
)
def test_a_stopped_batch_goes_on_unless_something_changed(detect, monkeypatch, change, searched_again):
    names, searched, answer = [save(f"{number}.png") for number in range(4)], [], Detecting.answer

    def stopping(detector, picture, part):
        if picture.name >= "2.png":
            raise KeyboardInterrupt
        return answer(detector, picture, part)

    def watching(detector, picture, part):
        searched.append(picture.name)
        return answer(detector, picture, part)

    monkeypatch.setattr(journal, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(Detecting, "answer", staticmethod(stopping))
    assert detect(*names, "--out", "a.csv", status=130).stderr == "Stopped.\n"
    assert not Path("a.csv").exists()

    if change == "file":
        save("0.png", squares(100, 96, BOXES))
    monkeypatch.setattr(Detecting, "answer", staticmethod(watching))
    detect(*names, "--out", "a.csv", *["--gsd", 0.5] * (change == "scale"))
    assert searched == searched_again
    assert boxes("a.csv") == sorted(BOXES * 4)
    assert sorted(map(str, Path().iterdir())) == [*names, "a.csv"]
