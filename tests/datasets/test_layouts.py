"""Which picture, class names and split each label file gets."""

import pytest

from overflight.datasets.loading import load_datasets
from overflight.errors import OverflightError, UsageError
from tests.label_files import BOXES, boxes_of, coco, dota, errors, put, read, voc, warnings, yolo

NAMES = "names: [airplane, ship]\n"


def splits_of(dataset):
    return {sample.path.stem: sample.split for sample in dataset.samples if sample.split_given}


def yolo_files(images, labels, val="val"):
    files = {}
    for stem, split in (("a", "train"), ("b", val)):
        files |= {f"{images.format(split)}/{stem}.png": None, f"{labels.format(split)}/{stem}.txt": yolo()}
    return files


LAYOUTS = {
    "Ultralytics": yolo_files("images/{}", "labels/{}")
    | {"data.yaml": f"path: /home/x/set\ntrain: images/train\nval: images/val\n{NAMES}"},
    "with a path": yolo_files("set/images/{}s", "set/labels/{}s")
    | {"data.yaml": f"path: set\ntrain: images/trains\nval: [images/vals]\n{NAMES}"},
    "Roboflow": yolo_files("{}/images", "{}/labels", "valid")
    | {"data.yaml": f"train: ../train/images\nval: ../valid/images\n{NAMES}"},
    "CVAT": yolo_files("images/{}", "labels/{}")
    | {"train.txt": "data/images/train/a.png", "val.txt": "data\\images\\val\\b.png"}
    | {"data.yaml": f"path: .\ntrain: train.txt\nValidation: val.txt\n{NAMES}"},
    "Darknet": yolo_files("obj_{}_data", "obj_{}_data", "valid") | {"obj.names": "airplane\nship"},
    "VOC": {
        "JPEGImages/a.png": None,
        "JPEGImages/b.png": None,
        "Annotations/a.xml": voc(),
        "Annotations/b.xml": voc(),
    }
    | {
        f"ImageSets/Main/{name}.txt": text
        for name, text in (("train", "a"), ("val", "b"), ("trainval", "a\nb"))
    },
    "COCO": {"train2017/a.png": None, "val2017/b.png": None}
    | {
        "annotations/instances_train2017.json": coco(),
        "annotations/instances_val2017.json": coco(name="b.png"),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_usual_layouts_give_their_splits(tmp_path, layout):
    root = put(tmp_path, LAYOUTS[layout])
    for path in [root, *root.glob("data.yaml")]:
        dataset = read(path)
        assert (splits_of(dataset), dataset.problems) == ({"a": "train", "b": "val"}, ())
        assert boxes_of(dataset, "b.png") == BOXES


@pytest.mark.parametrize(
    ("layout", "part"),
    [
        ("Ultralytics", "images/val"),
        ("Ultralytics", "labels/val"),
        ("Roboflow", "valid"),
        ("COCO", "val2017"),
        ("COCO", "annotations/instances_val2017.json"),
    ],
)
def test_a_part_of_a_set_finds_the_rest_of_itself(tmp_path, layout, part):
    dataset = read(put(tmp_path, LAYOUTS[layout]) / part)
    assert (splits_of(dataset), boxes_of(dataset), dataset.problems) == ({"b": "val"}, BOXES, ())


def test_a_picture_may_be_named_as_a_list_is(tmp_path):
    files = {
        "images/val.png": None,
        "labels/val.txt": yolo(),
        "val.txt": "images/val.png",
        "data.yaml": NAMES,
    }
    dataset = read(put(tmp_path, files))
    assert (splits_of(dataset), boxes_of(dataset), dataset.problems) == ({"val": "val"}, BOXES, ())


def test_pictures_of_one_name_keep_their_own_labels(tmp_path):
    files = {f"{site}/images/a.png": None for site in ("north", "south")}
    files |= {"north/labels/a.txt": dota(BOXES[:1]), "south/labels/a.txt": dota(BOXES[1:])}
    dataset = read(put(tmp_path, files))
    assert {s.path.parts[-3]: s.class_ids.tolist() for s in dataset.samples} == {"north": [0], "south": [1]}


def test_labels_that_fit_two_pictures_are_refused_unless_they_name_one(tmp_path):
    put(tmp_path, {"a.png": None, "a.jpg": None, "a.xml": voc()})
    assert "fit more than one picture" in errors(read(tmp_path))
    put(tmp_path, {"a.xml": voc(more="<filename>C:\\scans\\A.JPG</filename>")})
    assert [sample.path.name for sample in read(tmp_path).samples] == ["a.jpg"]


def test_a_picture_with_no_label_file_is_empty_only_in_yolo(tmp_path):
    files = {"a.png": None, "b.png": None}
    as_yolo = read(put(tmp_path / "1", files | {"a.txt": yolo(), "data.yaml": NAMES}))
    as_voc = read(put(tmp_path / "2", files | {"a.xml": voc()}))
    assert (len(as_yolo.samples), len(as_voc.samples)) == (2, 1)
    assert "b.png: has no label file" in warnings(as_yolo)
    assert "b.png: has no labels, so it is left out" in warnings(as_voc)


def test_lost_and_broken_pictures_are_named_and_the_rest_are_used(tmp_path, caplog):
    files = {"a.png": None, "b.png": b"not a picture", "a.xml": voc(), "b.xml": voc(), "c.xml": voc()}
    dataset = load_datasets([put(tmp_path, files)])
    assert [sample.path.name for sample in dataset.samples] == ["a.png"]
    assert "b.png: cannot be read" in caplog.text
    assert "c.xml: its picture is missing" in caplog.text


def test_two_sets_of_labels_for_a_picture_count_once_or_are_refused(tmp_path):
    put(tmp_path, {"a.png": None, "a.xml": voc(), "all.json": coco()})
    assert (boxes_of(read(tmp_path)), read(tmp_path).problems) == (BOXES, ())
    put(tmp_path, {"all.json": coco(BOXES[:1])})
    assert "two different sets of labels" in errors(read(tmp_path))
    assert boxes_of(read(tmp_path / "all.json")) == BOXES[:1]


def test_yolo_class_names_are_never_guessed(tmp_path):
    put(tmp_path, {"train/images/a.png": None, "train/labels/a.txt": yolo()})
    assert "need their class names" in errors(read(tmp_path))
    put(tmp_path, {"data.yaml": NAMES, "train/classes.txt": "ship\nairplane"})
    assert "name the classes differently" in errors(read(tmp_path))
    put(tmp_path, {"train/classes.txt": "airplane", "train/old_labels.txt": "notes"})
    assert boxes_of(read(tmp_path)) == BOXES


@pytest.mark.parametrize("fixed", ["fixed", "fixed.json"])
def test_labels_exported_without_pictures_replace_those_beside_the_pictures(tmp_path, fixed):
    put(tmp_path / "draft", {"images/a.png": None, "labels/a.txt": yolo(BOXES[:1]), "data.yaml": NAMES})
    export = put(tmp_path / "export", {"fixed.json": coco()} if "." in fixed else {"fixed/a.xml": voc()})
    dataset = read(export / fixed, tmp_path / "draft" / "images")
    assert (boxes_of(dataset), dataset.problems) == (BOXES, ())


def test_sets_in_different_formats_share_their_classes(tmp_path):
    first = put(tmp_path / "1", {"a.png": None, "a.xml": voc([("Aircraft", *BOXES[0][1:])])})
    second = put(tmp_path / "2", {"a.png": None, "a.txt": dota()})
    assert boxes_of(read(first, second)) == [BOXES[0], *BOXES]


def test_a_picture_listed_in_two_splits_is_not_held_out(tmp_path):
    dataset = read(put(tmp_path, LAYOUTS["VOC"] | {"ImageSets/Main/test.txt": "a"}))
    assert splits_of(dataset)["a"] == "train"
    assert "listed in two splits" in warnings(dataset)


@pytest.mark.parametrize("layout", ["{split}/{name}", "{name}/{split}", "Images/{split}/{name}"])
def test_class_folders_are_scenes(tmp_path, layout):
    folders = [
        layout.format(split=split, name=name) for split in ("train", "test") for name in ("bay", "port")
    ]
    dataset = read(put(tmp_path, {f"{folder}/1.png": None for folder in folders}))
    assert (dataset.task, dataset.classes) == ("classify", ("bay", "port"))
    assert sorted((s.split, s.scene_id) for s in dataset.samples) == [
        ("test", 0),
        ("test", 1),
        ("train", 0),
        ("train", 1),
    ]


def test_train_is_a_class_beside_other_classes(tmp_path):
    assert read(put(tmp_path, {"train/1.png": None, "bus/1.png": None})).classes == ("bus", "train")


def test_what_holds_no_labels_or_mixes_tasks_is_refused(tmp_path):
    with pytest.raises(OverflightError, match="holds no labels"):
        read(put(tmp_path / "bare", {"a.png": None}))
    with pytest.raises(OverflightError, match="no such file"):
        read(tmp_path / "missing")
    boxes = put(tmp_path / "boxes", {"a.png": None, "a.xml": voc()})
    with pytest.raises(UsageError, match="cannot be mixed"):
        read(boxes, put(tmp_path / "scenes", {"bay/1.png": None, "port/1.png": None}))
