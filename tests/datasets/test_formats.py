import json

import pytest

from overflight.datasets.loading import load_datasets
from overflight.errors import OverflightError
from tests.label_files import (
    BOXES,
    boxes_of,
    coco,
    dota,
    errors,
    picture,
    put,
    read,
    ucas,
    vhr10,
    voc,
    warnings,
    yolo,
)

CLASSES = {"classes.txt": "airplane\nship\n"}
SETS = {
    "Pascal VOC": {"JPEGImages/a.png": None, "Annotations/a.xml": voc()},
    "YOLO": {"images/a.png": None, "labels/a.txt": yolo(), "data.yaml": "names:\n  0: plane\n  1: ship\n"},
    "COCO": {"images/a.png": None, "annotations/instances.json": coco()},
    "DOTA": {"images/a.png": None, "labelTxt/a.txt": dota()},
    "VHR-10": {"positive image set/a.png": None, "ground truth/a.txt": vhr10()},
}
SAVED_AS = {
    "clean": lambda text: text.encode(),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


def one_picture(root, files):
    return read(put(root, {"a.png": None, **CLASSES, **files}))


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("kind", SETS)
def test_every_format_gives_the_same_boxes_however_it_was_saved(tmp_path, kind, saved):
    litter = {".DS_Store": b"\0", "__MACOSX/._a.xml": b"\0", "Thumbs.db": b"\0", "a.txt:Zone.Identifier": "x"}
    files = {name: text and SAVED_AS[saved](text) for name, text in SETS[kind].items()}
    dataset = read(put(tmp_path / "данные [1]", files | litter | {"README.txt": b"caf\xe9"}))
    assert (dataset.formats, boxes_of(dataset), dataset.problems) == ((kind,), BOXES, ())


def test_ucas_takes_its_classes_from_its_folders(tmp_path):
    files = {
        "PLANE/P1.png": None,
        "PLANE/P1.txt": ucas(BOXES[:1]),
        "SHIP/P1.png": None,
        "SHIP/P1.txt": ucas(BOXES[1:]),
    }
    dataset = read(put(tmp_path, files | {"Neg/P1.png": None}))
    assert (dataset.formats, boxes_of(dataset), dataset.problems) == (("UCAS-AOD",), BOXES, ())
    assert len(dataset.samples) == 3


@pytest.mark.parametrize(
    "line",
    [
        "0\t0.15\t0.3\t0.2\t0.2",
        "0,0.15,0.3,0.2,0.2",
        "0, 0.15, 0.3, 0.2, 0.2",
        "0;0,15;0,3;0,2;0,2",
        "0 0,15 0,3 0,2 0,2",
        '0,"0,15","0,3","0,2","0,2"',
        '"0 0.15 0.3 0.2 0.2"',
        "0 0.15 0.3 0.2 0.2,,\n,,",
        "0.0 1.5E-01 .3 +0.2 2e-1",
        "0 0.05 0.3 0.15 0.2 0.25 0.3 0.15 0.4",
        "0 0.05 0.2 0.25 0.2 0.1 0.4",
        "10,20,50,20,50,40,10,40,plane,0",
        "10,0 20,0 50,0 20,0 50,0 40,0 10,0 40,0 Aircraft",
    ],
)
def test_a_line_as_spreadsheets_and_other_tools_write_it(tmp_path, line):
    dataset = one_picture(tmp_path, {"a.txt": line})
    assert (boxes_of(dataset), dataset.problems) == (BOXES[:1], ())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.1 0.2 0.3", "too few values"),
        ("0 0,1 0,2 0,1", "too few values"),
        ("0 30 30 40 20", "neither YOLO"),
        ("2 0.5 0.5 0.1 0.1", "class number has no name"),
        ("0.5 0.5 0.5 0.1 0.1", "class number has no name"),
        ("0 nan 0.5 0.1 0.1", "not a number"),
        ("0 1e999 0.5 0.1 0.1", "out of range"),
        ("0 0.5 0.5 -0.1 0.1", "negative width"),
        ("0 0.1 0.1 0.2 0.2 0.3 0.3 0.4", "x with no y"),
        ("1 1 9 1 9 9 1 9 ship 0", "mixes two label formats"),
    ],
)
def test_a_line_that_would_be_a_guess_is_refused_with_its_place(tmp_path, line, cause):
    put(tmp_path, {"a.png": None, "a.txt": yolo(BOXES[:1]) + line, **CLASSES})
    with pytest.raises(OverflightError, match=rf"a\.txt, line 2: .*{cause}"):
        load_datasets([tmp_path])


def annotated(**changes):
    return coco(annotations=[{"image_id": 5, "category_id": 3, "bbox": [1, 2, 30, 40]} | changes])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", voc()[:-30], "line 6: is not valid XML"),
        ("a.xml", voc().replace("<xmin>10</xmin>", ""), "no <bndbox>"),
        ("a.xml", voc([("ship", 0.1, 0.2, 0.5, 0.6)]), "fractions of the picture"),
        ("a.xml", voc([("ship", 300, 20, 350, 60)]), "every box lies outside"),
        ("a.xml", voc([("ship", 10, 120, 50, 160)], (100, 200)), "differently rotated"),
        ("a.xml", voc([("ship", 10, 20, 350, 60)], (400, 200)), "another size"),
        ("a.xml", voc([("ship", 10, 20, 50, 40)], (400, 200)), "another size"),
        ("a.xml", voc([("ship", 10, 20, 50, 40)], (100, 50)), "another size"),
        ("a.xml", voc([("a&#10;b", 10, 20, 50, 40)]), "control character"),
        ("a.xml", "<annotations><image/></annotations>", "not Pascal VOC"),
        ("a.txt", "1 1 9 1 9 9 1 9 caf\xe9".encode("cp1252"), "line 1: is not Unicode"),
        ("a.txt", "(1,2),(30,40),11", "numbered 1 to 10"),
        ("a.json", '{"shapes": []}', "not COCO"),
        ("all.json", coco()[:-20], "not a COCO data set"),
        ("all.json", annotated(image_id=6), "image is not listed"),
        ("all.json", annotated(category_id=1), "category is not listed"),
        ("all.json", annotated(bbox=[9, 9, -4, 4]), "left, top, width and height"),
        ("all.json", annotated(bbox=[]), "neither a bbox nor an outline"),
        ("all.json", coco([("ship", x, 10, 2 * x + 30, 40) for x in range(10, 170, 10)]), "two corners"),
        ("data.yaml", "names: [a\ntrain: x", "line 2: is not valid YAML"),
        ("data.yaml", 'names: ["\\UFFFFFFFF"]', "not valid YAML"),
        ("data.yaml", 'names: ["\\ud800"]', "control character"),
        ("data.yaml", "names: [a]\nkpt_shape: [1, 2]", "key points"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_would_be_a_guess_is_named_with_the_cause(tmp_path, name, content, cause):
    message = errors(one_picture(tmp_path, {name: content}))
    assert name in message
    assert cause in message


@pytest.mark.parametrize(
    ("extra", "kept", "cause"),
    [
        (("ship", 5, 5, 5, 30), [], "no area"),
        (("ship", 150, 5, 150.000001, 30), [], "no area"),
        (("ship", 210, 5, 240, 30), [], "lies outside"),
        (BOXES[0], [], "given twice"),
        (("ship", 190, 5, 240, 30), [("ship", 190, 5, 200, 30)], "cut to fit"),
        (("ship", 195, 30, 190, 5), [("ship", 190, 5, 195, 30)], "swapped"),
    ],
)
def test_no_box_is_dropped_or_changed_in_silence(tmp_path, extra, kept, cause):
    dataset = one_picture(tmp_path, {"a.xml": voc([*BOXES, extra])})
    assert boxes_of(dataset) == BOXES + kept
    assert cause in warnings(dataset)


def test_a_small_overshoot_is_cut_without_a_word(tmp_path):
    dataset = one_picture(tmp_path, {"a.txt": "0 0.5 0.5 1.0004 1.0004"})
    assert (boxes_of(dataset), dataset.problems) == ([("airplane", 0, 0, 200, 100)], ())


def test_a_sixth_value_is_not_dropped_in_silence(tmp_path):
    dataset = one_picture(tmp_path, {"a.txt": "0 0.15 0.3 0.2 0.2 0.93"})
    assert boxes_of(dataset) == BOXES[:1]
    assert "taken for a score" in warnings(dataset)


@pytest.mark.parametrize("size", [(0, 0), ("", ""), (500, 375), (100, 50)])
def test_a_stated_size_that_is_plainly_wrong_does_not_move_boxes(tmp_path, size):
    dataset = one_picture(tmp_path, {"a.xml": voc(size=size, more="<filename>stale.jpg</filename>")})
    assert (boxes_of(dataset), errors(dataset)) == (BOXES, "")


def test_the_original_voc_challenge_counts_pixels_from_one(tmp_path):
    source = "<source><database>The VOC2007 Database</database></source>"
    dataset = one_picture(tmp_path, {"a.xml": voc([("aeroplane", 11, 21, 50, 40)], more=source)})
    assert boxes_of(dataset) == BOXES[:1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", voc().replace("</name>", "</name><difficult>1</difficult>", 1)),
        ("a.txt", dota().replace("airplane 0", "airplane 1")),
        ("all.json", coco().replace('"iscrowd": 0', '"iscrowd": 1', 1)),
    ],
    ids=["VOC", "DOTA", "COCO"],
)
def test_difficult_objects_and_crowds_are_kept_as_ignored(tmp_path, name, content):
    (sample,) = one_picture(tmp_path, {name: content}).samples
    assert sample.ignored.tolist() == [True, False]


def test_a_coco_outline_gives_its_box(tmp_path):
    content = json.loads(annotated(segmentation=[[10, 20, 50, 25, 30, 40]]))
    del content["annotations"][0]["bbox"]
    assert boxes_of(one_picture(tmp_path, {"all.json": json.dumps(content)})) == BOXES[:1]


@pytest.mark.parametrize(
    ("degrees", "xyxy"),
    [(0.0, (60, 40, 140, 60)), (270.0, (90, 10, 110, 90)), (30.0, (60.4, 21.3, 139.6, 78.7))],
)
def test_a_box_that_was_turned_in_cvat_is_enclosed_as_turned(tmp_path, degrees, xyxy):
    attribute = (
        f"<attributes><attribute><name>rotation</name><value>{degrees}</value></attribute></attributes>"
    )
    exports = {
        "a.xml": voc([("airplane", 60, 40, 140, 60)]).replace("</object>", f"{attribute}</object>"),
        "all.json": annotated(bbox=[60, 40, 80, 20], segmentation=[], attributes={"rotation": degrees}),
    }
    for name, content in exports.items():
        assert boxes_of(one_picture(tmp_path / name[-3:], {name: content})) == [("airplane", *xyxy)]


def test_an_outline_is_not_turned_again(tmp_path):
    outline = [[10, 20, 50, 25, 30, 40]]
    content = annotated(bbox=[10, 20, 40, 20], segmentation=outline, attributes={"rotation": 90})
    assert boxes_of(one_picture(tmp_path, {"all.json": content})) == BOXES[:1]


def test_labels_are_in_the_upright_picture(tmp_path):
    picture(tmp_path / "a.jpg", size=(100, 200), orientation=6)
    upright = read(put(tmp_path, {"a.xml": voc()}))
    assert (boxes_of(upright), upright.problems) == (BOXES, ())
    as_stored = read(put(tmp_path, {"a.xml": voc(BOXES[:1], (100, 200))}))
    assert "differently rotated" in errors(as_stored)


def test_a_turned_picture_whose_labels_state_no_size_is_pointed_out(tmp_path):
    picture(tmp_path / "a.jpg", orientation=3)
    assert "turned by an EXIF tag" in warnings(read(put(tmp_path, {"a.txt": yolo(), **CLASSES})))


def test_class_names_stay_text_and_one_spelling_of_an_accent(tmp_path):
    files = {"a.png": None, "a.txt": yolo(), "data.yaml": "names: [no, 1.10]"}
    assert read(put(tmp_path / "1", files)).classes == ("1.10", "no")
    boxes = [("caf\u00e9", 1, 1, 9, 9), ("cafe\u0301", 11, 1, 19, 9)]
    assert one_picture(tmp_path / "2", {"a.xml": voc(boxes)}).classes == ("caf\u00e9",)


@pytest.mark.parametrize(
    ("name", "pictures", "boxes"),
    [
        ("planes/rsod", (275, 31, 76), 3290 + 309 + 955),
        ("planes/gdit", (243, 27, 68), 3173 + 298 + 1452),
        ("planes/empty", (48, 12, 0), 0),
        ("planes/airbus", (0, 14, 0), 401),
        ("objects", (40, 0, 0), 222 + 17),
    ],
)
def test_real_sets_hold_what_their_authors_say(shared_data, name, pictures, boxes):
    dataset = read(shared_data / name)
    assert tuple(len(dataset.split(split).samples) for split in ("train", "val", "test")) == pictures
    assert (sum(len(sample.xyxy) for sample in dataset.samples), dataset.problems) == (boxes, ())
