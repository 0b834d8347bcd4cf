"""Damaged label files end in samples that hold together, or in a named problem: never in a traceback."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overflight.errors import OverflightError
from tests.label_files import HEIGHT, NAMES, WIDTH, coco, dota, put, read, ucas, vhr10, voc, yolo
from tests.rasters import write_raster

RING = [[3.0001, 45.1533], [3.0003, 45.1533], [3.0003, 45.1534], [3.0001, 45.1533]]
FEATURE = {
    "type": "Feature",
    "properties": {"label": "ship", "source": "a.tif"},
    "geometry": {"type": "MultiPolygon", "coordinates": [[RING]]},
}
SEEDS = {
    "VOC": ("a.xml", '<?xml version="1.0" encoding="utf-8"?>' + voc(more="<filename>a.tif</filename>")),
    "YOLO": ("a.txt", yolo()),
    "DOTA": ("a.txt", dota()),
    "UCAS-AOD": ("a.txt", ucas()),
    "VHR-10": ("a.txt", vhr10()),
    "COCO": ("all.json", coco(name="a.tif")),
    "YAML": ("data.yaml", 'path: .\ntrain: [.]\nval: "val.txt"\nnames:\n  0: airplane\n  1: ship\n'),
    "names": ("classes.txt", "airplane\nship\n"),
    "list": ("train.txt", "./images/a.tif\n"),
    "GeoJSON": ("drawn.geojson", json.dumps({"type": "FeatureCollection", "features": [FEATURE]})),
}
ODD = [
    *(
        "",
        " ",
        "\n",
        "\r",
        "\t",
        "\0",
        "\x1a",
        "\ufeff",
        "\u2028",
        "٣",
        "²",
        ",",
        ";",
        '"',
        "'",
        "/",
        "\\",
        "..",
        "#",
    ),
    *(
        "0",
        "-1",
        "0.5",
        "1e-40",
        "1e30",
        "1e999",
        "nan",
        "NaN",
        "9" * 5000,
        "null",
        "true",
        "[]",
        "{}",
        '""',
        "[[]]",
    ),
    *(
        "<",
        ">",
        "&",
        "&#0;",
        "(",
        ")",
        "[",
        "{",
        ":",
        "*a",
        "&a",
        "!!",
        "?",
        "\\ud800",
        "\\u0000",
        "\\UFFFFFFFF",
    ),
]
EDITS = st.lists(st.tuples(st.integers(0, 9999), st.sampled_from(ODD), st.booleans()), min_size=1, max_size=3)


def damaged(text, edits):
    """Each edit replaces a word, a number or a sign, or goes in before it."""
    tokens = re.findall(r"[\w.]+|.", text, re.DOTALL)
    for at, odd, replaces in edits:
        at %= len(tokens)
        tokens[at] = odd if replaces else odd + tokens[at]
    return "".join(tokens).encode()


def check(root, name, content):
    put(root, {name: content})
    try:
        dataset = read(root)
    except OverflightError as error:
        assert str(root) in str(error)
        return
    assert dataset.samples or dataset.problems
    for name in dataset.classes:
        assert name.encode()
    for sample in dataset.samples:
        assert len(sample.xyxy) == len(sample.class_ids) == len(sample.ignored)
        assert ((sample.xyxy >= 0) & (sample.xyxy <= [WIDTH, HEIGHT] * 2)).all()
        assert (sample.xyxy[:, 2:] > sample.xyxy[:, :2]).all()
        assert set(sample.class_ids) <= set(range(len(dataset.classes)))


@pytest.fixture(scope="module", params=SEEDS)
def seeded(request, tmp_path_factory):
    root, (name, text) = tmp_path_factory.mktemp("set"), SEEDS[request.param]
    write_raster(root / "a.tif", np.zeros((HEIGHT, WIDTH), np.uint8))
    if name.endswith((".txt", ".yaml")):
        put(root, {"a.txt": yolo()} | ({} if request.param == "YAML" else {"classes.txt": "\n".join(NAMES)}))
    assert len(read(put(root, {name: text})).samples[0].xyxy)
    return root, name, text


@given(edits=EDITS)
def test_a_few_wrong_words(seeded, edits):
    root, name, text = seeded
    check(root, name, damaged(text, edits))


@given(at=st.integers(0, 999), noise=st.binary(max_size=8), cut=st.booleans())
def test_stray_bytes_and_files_cut_short(seeded, at, noise, cut):
    root, name, text = seeded
    content, at = text.encode(), at % len(text)
    check(root, name, content[:at] + noise + (b"" if cut else content[at:]))
