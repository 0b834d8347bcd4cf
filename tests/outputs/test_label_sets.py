import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from overflight.errors import UsageError
from overflight.imagery.opening import open_picture
from overflight.outputs.writers import open_writers
from tests.label_files import BOXES, boxes_of, picture, read, warnings
from tests.made_results import detected, run_of, written
from tests.rasters import write_raster

both_formats = pytest.mark.parametrize("name", ["data.yaml", "draft.coco.json"])


def found_in(path, boxes=(BOXES[0][1:],), **more):
    return replace(detected(str(path), boxes, **more), picture=open_picture(path))


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@both_formats
def test_a_written_set_reads_back_as_model_labelled(tmp_path, name):
    results = [
        found_in(picture(tmp_path / "in" / "north" / "é [1].JPG")),
        found_in(picture(tmp_path / "in" / "south" / "é [1].JPG", 1), [BOXES[1][1:]], class_id=1),
        found_in(picture(tmp_path / "in" / "classes.png", 2), []),
    ]
    path = written(tmp_path / "out" / name, *results)
    for dataset in (read(path), read(path.parent)):
        assert boxes_of(dataset, "north_é [1].jpg") + boxes_of(dataset, "south_é [1].jpg") == BOXES
        assert (len(dataset.samples), len(dataset.problems)) == (3, 1)
        assert "is model-labelled" in warnings(dataset)
    assert (tmp_path / "in" / "north" / "é [1].JPG").read_bytes() in files_of(path.parent).values()


def test_the_layouts_are_those_that_labelling_tools_import(tmp_path):
    result = found_in(picture(tmp_path / "a.jpg"), class_id=1)
    folder = written(tmp_path / "yolo" / "data.yaml", result).parent
    texts = {p.relative_to(folder).as_posix(): text for p, text in files_of(folder).items()}
    assert texts.keys() == {"data.yaml", "train/classes.txt", "train/images/a.jpg", "train/labels/a.txt"}
    assert texts["train/labels/a.txt"].split() == [b"1", b"0.150000", b"0.300000", b"0.200000", b"0.200000"]
    assert texts["data.yaml"].endswith(b"\ntrain: train/images\nnames:\n  0: airplane\n  1: ship\n")
    coco = json.loads(written(tmp_path / "a.coco.json", result).read_text())
    assert coco["images"] == [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}]
    assert coco["categories"] == [{"id": 1, "name": "airplane"}, {"id": 2, "name": "ship"}]
    (annotation,) = coco["annotations"]
    assert (annotation["category_id"], annotation["bbox"], annotation["area"]) == (2, [10, 20, 40, 20], 800)


@both_formats
def test_a_turned_photo_is_saved_upright(tmp_path, name):
    result = found_in(picture(tmp_path / "a.jpg", size=(100, 200), orientation=6))
    (sample,) = read(written(tmp_path / "out" / name, result)).samples
    with Image.open(sample.path) as saved:
        assert not saved.getexif()
        assert np.abs(np.asarray(saved, int) - result.picture.read().rgb).mean() < 4


@both_formats
def test_a_large_raster_is_cut_into_tiles_without_its_nodata(tmp_path, name):
    values = np.full((40, 10_000), 900, np.uint16)
    values[:, 8000:] = 0
    result = found_in(
        write_raster(tmp_path / "a.tif", values, nodata=0), [(1990, 5, 2020, 25), (5970, 5, 6002, 25)]
    )
    dataset = read(written(tmp_path / "out" / name, result))
    assert [boxes_of(dataset, f"a_tile_{x}_0.jpg") for x in range(0, 8000, 2000)] == [
        [("airplane", 1990, 5, 2000, 25)],
        [("airplane", 0, 5, 20, 25)],
        [("airplane", 1970, 5, 2000, 25)],
        [],
    ]
    assert len(dataset.samples) == 4


@both_formats
def test_each_frame_of_a_video_is_a_picture(tmp_path, name):
    dataset = read(written(tmp_path / name, detected("flight.mp4", frame=0), detected("flight.mp4", frame=7)))
    assert [sample.path.stem for sample in dataset.samples] == ["flight_frame_000000", "flight_frame_000007"]


@both_formats
def test_an_untouched_set_is_replaced_whole_and_a_failed_run_leaves_it(tmp_path, name):
    path = written(tmp_path / name, detected("old.jpg"))
    before = files_of(tmp_path)
    with pytest.raises(KeyboardInterrupt), open_writers([path], run_of(detected("new.jpg"))) as writers:
        writers.write(detected("new.jpg"))
        raise KeyboardInterrupt
    assert files_of(tmp_path) == before
    written(path, detected("new.jpg"))
    assert [path.name for path in tmp_path.rglob("*.jpg")] == ["new.jpg"]


@pytest.mark.parametrize(
    ("name", "changed", "old", "new"),
    [
        ("data.yaml", "train/labels/a.txt", b"0 0.15", b"1 0.15"),
        ("data.yaml", "data.yaml", b"ship", b"boat"),
        ("a.coco.json", "a.coco.json", b"[10.0,", b"[12.0,"),
        ("a.coco.json", "a.coco.json", b"checksum", b""),
    ],
)
def test_corrected_labels_are_never_replaced(tmp_path, name, changed, old, new):
    path = written(tmp_path / name, detected("a.jpg"))
    (tmp_path / changed).write_bytes((tmp_path / changed).read_bytes().replace(old, new))
    before = files_of(tmp_path)
    with pytest.raises(UsageError, match="someone's work"):
        written(path, detected("a.jpg"))
    assert files_of(tmp_path) == before


@both_formats
def test_a_set_is_not_replaced_by_a_run_on_its_own_pictures(tmp_path, name):
    path = written(tmp_path / name, detected("a.jpg"))
    with pytest.raises(UsageError, match="is an input"):
        written(path, found_in(next(tmp_path.rglob("a.jpg"))))


def test_a_folder_that_is_only_called_train_is_left_alone(tmp_path):
    picture(tmp_path / "train" / "mine.jpg")
    with pytest.raises(UsageError, match="someone's work"):
        written(tmp_path / "data.yaml", detected("a.jpg"))


@both_formats
def test_reviewed_results_are_not_called_model_labelled(tmp_path, name):
    dataset = read(written(tmp_path / name, detected("a.jpg"), reviewed=True))
    assert (boxes_of(dataset), dataset.problems) == (BOXES[:1], ())
