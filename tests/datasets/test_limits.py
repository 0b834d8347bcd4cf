"""Label files past a limit, and those that reach for other files."""

import os
import tracemalloc

import pytest

from tests.label_files import BOXES, boxes_of, coco, errors, picture, put, read, voc, warnings, yolo


@pytest.mark.parametrize(
    ("name", "megabytes"),
    [("a.xml", 32), ("a.txt", 64), ("all.json", 1024), ("data.yaml", 1), ("a.png.review.json", 128)],
)
def test_a_file_past_its_limit_is_refused_unread(tmp_path, name, megabytes):
    put(tmp_path, {"a.png": None, name: ""})
    os.truncate(tmp_path / name, (megabytes << 20) + 1)
    tracemalloc.start()
    try:
        message = errors(read(tmp_path))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert f"over the limit of {megabytes} MB" in message
    assert peak < 1 << 20


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.txt", lambda: "0\n" * 1_000_001, "1,000,000 lines"),
        ("a.txt", lambda: "0 " * 600_000, "1,000,000 characters a line"),
        ("a.xml", lambda: "<annotation>" + "<a>" * 100_000, "nested too deeply"),
        ("a.xml", lambda: voc([("x" * 201, 1, 1, 9, 9)]), "1 to 200 characters"),
        ("all.json", lambda: coco(info="X").replace('"X"', "[" * 200_000), "nested too deeply"),
        ("data.yaml", lambda: "names:\n" + "- " * 5000, "nested too deeply"),
        ("classes.txt", lambda: "a\n" * 10_001, "10,000 lines"),
    ],
)
def test_too_much_in_one_file_is_refused(tmp_path, name, make, cause):
    assert cause in errors(read(put(tmp_path, {"a.png": None, name: make()})))


def test_too_many_xml_elements_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("overflight.datasets.voc.MAX_XML_ELEMENTS", 100)
    assert "limit of 100 elements" in errors(read(put(tmp_path, {"a.png": None, "a.xml": voc(BOXES * 9)})))


@pytest.mark.parametrize(
    "declared",
    [
        '<!ENTITY a "ship"><!ENTITY b "&a;&a;">',
        '<!ENTITY b SYSTEM "SECRET">',
        '<!ATTLIST name a CDATA "long">',
    ],
)
def test_entities_are_never_expanded(tmp_path, declared):
    secret = put(tmp_path, {"secret.txt": "swordfish"}) / "secret.txt"
    content = f"<!DOCTYPE annotation [{declared.replace('SECRET', secret.as_uri())}]>" + voc(
        [("&b;", 1, 1, 9, 9)]
    )
    dataset = read(put(tmp_path / "set", {"a.png": None, "a.xml": content}))
    assert "never expanded" in errors(dataset)
    assert dataset.classes == ()


def test_other_xml_among_the_data_is_passed_over(tmp_path):
    others = {"scene.xml": "<isd><broken></isd>", "map.xml": "<!DOCTYPE qgis SYSTEM 'x.dtd'><qgis/>"}
    dataset = read(put(tmp_path, {"a.png": None, "a.xml": voc()} | others))
    assert (boxes_of(dataset), dataset.problems) == (BOXES, ())


def test_yaml_builds_no_object_and_expands_no_alias(tmp_path):
    made = tmp_path / "made"
    levels = "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(12))
    content = f"x: !!python/object/apply:os.mkdir ['{made}']\nl0: &l0 [a]\n{levels}names: [airplane, ship]\n"
    put(tmp_path, {"a.png": None, "a.txt": yolo(), "data.yaml": content})
    assert (boxes_of(read(tmp_path)), made.exists()) == (BOXES, False)
    put(tmp_path, {"data.yaml": content + "train: *l12"})
    assert "must be a path or a list of paths" in errors(read(tmp_path))


@pytest.mark.parametrize("written", ["../outside/b.png", "ABSOLUTE"])
@pytest.mark.parametrize("kind", ["COCO", "VOC", "list", "YAML"])
def test_labels_cannot_name_a_picture_outside_the_set(tmp_path, kind, written):
    outside = picture(tmp_path / "outside" / "b.png")
    written = written.replace("ABSOLUTE", str(outside))
    files = {
        "COCO": {"all.json": coco(name=written)},
        "VOC": {"c.xml": voc(more=f"<filename>{written}</filename><path>{written}</path>")},
        "list": {"val.txt": written},
        "YAML": {"data.yaml": f"names: [ship]\npath: {tmp_path}\nval: {written.removesuffix('/b.png')}"},
    }
    dataset = read(put(tmp_path / "set", {"a.png": None, "a.xml": voc()} | files[kind]))
    assert [sample.path.name for sample in dataset.samples] == ["a.png"]
    assert next(iter(files[kind])) in warnings(dataset)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
@pytest.mark.parametrize("name", ["a.txt", "a.xml", "a.png.review.json"])
def test_a_pipe_is_not_waited_for(tmp_path, name):
    os.mkfifo(put(tmp_path, {"a.png": None}) / name)
    assert "not a regular file" in errors(read(tmp_path))
