import csv
import json

import numpy as np
import pytest
from faster_coco_eval import COCO
from hypothesis import given
from hypothesis import strategies as st

from overflight.outputs.naming import distinct_stems
from overflight.outputs.rows import rows_of
from overflight.outputs.tally import Tally
from overflight.outputs.terminal import terminal_writer
from overflight.outputs.writers import open_writers
from overflight.result import Result
from overflight.scene import SceneMap
from tests.made_results import DegreeGrid, blank, classified, detected, run_of, written


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_has_a_row_for_each_detection_and_none_for_an_empty_picture(tmp_path):
    path = written(tmp_path / "out.csv", detected("a.jpg"), detected("empty.jpg", []))
    assert path.read_text().splitlines() == [
        "image,label,score,x_min,y_min,x_max,y_max,longitude,latitude",
        "a.jpg,airplane,0.9,10.0,20.0,50.0,40.0,,",
    ]


def test_csv_takes_columns_that_only_later_inputs_have(tmp_path):
    placed = detected("b.tif", placement=DegreeGrid(west=-10), date="2024-01-02")
    first, second = read_csv(written(tmp_path / "out.csv", detected('a,"\n.jpg'), placed))
    assert (first["image"], first["date"], first["width_m"]) == ('a,"\\n.jpg', "", "")
    assert (second["longitude"], second["latitude"], second["date"]) == ("-9.9997", "-0.0003", "2024-01-02")


@pytest.mark.parametrize(("north", "size_m"), [(0, (44.53, 22.11)), (60, (22.32, 22.28))])
def test_sizes_are_metres_on_the_ground(north, size_m):
    (row,) = rows_of(detected("a.tif", placement=DegreeGrid(north=north)))
    assert (row["width_m"], row["height_m"]) == pytest.approx(size_m, abs=0.011)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)"])
def test_text_is_not_a_formula(tmp_path, text):
    (row,) = read_csv(written(tmp_path / "out.csv", detected(text, area=[text])))
    assert row["image"] == row["area"] == f"'{text}"


@pytest.mark.parametrize("suffix", [".csv", ".json", ".html"])
def test_names_in_any_script_or_none(tmp_path, suffix):
    text = written(tmp_path / f"out{suffix}", detected("空港\udce9.jpg")).read_text("utf-8")
    assert "空港\\" in text


def test_scene_rows_list_the_likeliest_even_when_unknown(tmp_path):
    path = written(tmp_path / "out.csv", classified("a.jpg"), classified("b.jpg", (0.45, 0.55)), top=5)
    assert path.read_text().splitlines() == [
        "image,label,score,label_1,score_1,label_2,score_2",
        "a.jpg,airplane,0.7,airplane,0.7,ship,0.3",
        "b.jpg,unknown,0.55,ship,0.55,airplane,0.45",
    ]


def test_a_scene_map_has_a_row_for_each_cell_with_data():
    cells = SceneMap(np.array([[-1, 1]]), np.array([[0, 0.8]]), ("sea", "land", "unknown"), (120, 120))
    (row,) = rows_of(Result(blank("a.tif"), scene_map=cells))
    assert list(row.values())[:7] == ["a.tif", "land", 0.8, 120, 0, 200, 100]


def test_a_live_csv_is_whole_after_every_frame(tmp_path):
    path, frame = tmp_path / "new" / "live.csv", detected("camera", frame=3, track=[7])
    with open_writers([path], run_of(frame, live=True)) as writers:
        assert not path.exists()
        writers.write(frame)
        assert [(row["frame"], row["time"], row["track"]) for row in read_csv(path)] == [("3", "0.3", "7")]


def test_coco_tools_read_the_json(tmp_path):
    path = written(
        tmp_path / "out.json", detected("val/000007.jpg", class_id=1), detected("val/000009.jpg", [])
    )
    truth = COCO({"images": [{"id": 7}, {"id": 9}], "categories": [{"id": 1}, {"id": 2}], "annotations": []})
    (entry,) = truth.loadRes(str(path)).imgToAnns[7]
    assert (entry["bbox"], entry["category_id"], entry["file_name"]) == (
        [10, 20, 40, 20],
        2,
        "val/000007.jpg",
    )


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["x/a/1.jpg", "x/b/1.jpg"], ["a/1", "b/1"]),
        (["1.jpg", "01.jpg"], ["1", "01"]),
        (["a.jpg", "a.png", "b.jpg"], ["a.jpg", "a.png", "b"]),
    ],
)
def test_image_ids_keep_pictures_apart(tmp_path, names, ids):
    entries = json.loads(written(tmp_path / "out.json", *map(detected, names)).read_text())
    assert [entry["image_id"] for entry in entries] == ids


@given(st.lists(st.text("aA./-2", min_size=1, max_size=6), unique=True, min_size=1, max_size=8))
def test_stems_are_distinct_and_stay_in_their_folder(names):
    stems = distinct_stems(names).values()
    assert len({str(stem).casefold() for stem in stems}) == len(names)
    assert not any(stem.is_absolute() or ".." in stem.parts for stem in stems)


def test_a_tracked_object_counts_once():
    boxes, tally = [(0, 0, 9, 9)] * 2, Tally()
    tally.add(detected("a.mp4", boxes, frame=0, track=[1, None]))
    tally.add(detected("a.mp4", boxes, frame=1, track=[1, 2]))
    tally.add(detected("b.jpg", boxes, track=[3, None]))
    tally.add(detected("c.jpg", boxes, track=[3, 4]))
    assert [count.labels["airplane"] for count in tally.counts] == [2, 2, 2]
    assert tally.totals == {"airplane": 5}


def shown(capsys, *results):
    with terminal_writer(run_of(*results)) as write:
        for result in results:
            write(result)
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_the_terminal_has_a_row_for_each_input(capsys):
    frames = [detected("v.mp4", frame=frame, track=[1]) for frame in range(3)]
    assert shown(capsys, *frames, detected("\x1b[31m.jpg", [])) == [
        ["image", "count", "labels"],
        ["v.mp4", "1", "airplane", "1"],
        ["\\x1b[31m.jpg", "0"],
    ]


def test_the_terminal_lists_one_pictures_detections_and_says_what_it_leaves_out(capsys):
    lines = shown(capsys, detected("a.jpg", [(10, 20, 50, 40)] * 32))
    assert lines[1] == ["airplane", "0.90", "10", "20", "50", "40"]
    assert lines[-1][:4] == ["...", "and", "2", "more;"]
