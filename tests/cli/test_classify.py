import json
from pathlib import Path

import numpy as np
import onnx
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import shapely
from msgspec import structs
from PIL import Image

from overflight.inference import scene_map
from overflight.models.card import Classifying
from overflight.models.model_file import open_model, write_model
from tests.commands import features, overflight, rows
from tests.rasters import UTM, write_raster
from tests.scene_sets import colour_namer, painted

GROUND = [["red", "red", "green"], ["blue", "yellow", None]]
"""In cells of 32 m. The model knows no yellow."""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = colour_namer(tmp_path_factory.mktemp("model") / "colours.onnx")
    plain = open_model(path)
    card = structs.replace(plain.card, classifying=Classifying(32, ground_m=32))
    write_model(path, card, {"classifier": onnx.load_model_from_string(plain.graph("classifier"))})
    return path


@pytest.fixture
def classify(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda *words, status=0: overflight(
        "classify", "--model", model, "--threads", 1, *words, status=status
    )


def save(colour):
    Image.fromarray(painted(colour)).save(f"{colour}.png")
    return f"{colour}.png"


def write_ground(name="a.tif", gsd_m=0.5, cut_px=0, **options):
    side = round(32 / gsd_m)
    cells = [[painted(name or "red", side, side) * bool(name) for name in row] for row in GROUND]
    rgb = np.vstack([np.hstack(row) for row in cells])[:, : 3 * side - cut_px]
    place = UTM | {"transform": rasterio.Affine(gsd_m, 0, 500_000, 0, -gsd_m, 5_000_000)}
    return write_raster(name, rgb, place=place, **options)


def names_in(path):
    with rasterio.open(path) as raster:
        names = raster.tags(1)
        return [[names.get(f"CLASS_{value}") for value in row] for row in raster.read(1).tolist()]


def test_each_picture_is_named_and_a_bad_one_does_not_stop_the_rest(classify):
    Path("bad.jpg").touch()
    names = [save("red"), "bad.jpg", save("yellow"), save("blue")]
    outputs = ["-oa.csv", "-oa.json", "-oa.html", "-odrawn.jpg"]
    assert "bad.jpg: the file is empty" in classify(*names, *outputs, status=1).stderr
    assert list(rows("a.csv")[0]) == ["image", "label", "score"]
    for table in (rows("a.csv"), json.loads(Path("a.json").read_text())):
        assert [row["label"] for row in table] == ["red", "unknown", "blue"]
    assert sorted(path.name for path in Path("drawn").iterdir()) == ["blue.jpg", "red.jpg", "yellow.jpg"]
    assert Path("a.html").read_text().count("data:image/jpeg") == 3


def test_the_terminal_lists_the_likeliest(classify):
    words = classify(save("yellow"), "--top", 2, "--min-score", 0.1).stdout.splitlines()[1].split()
    assert words[1] == words[3] and {words[3], words[5]} == {"red", "green"}


@pytest.mark.parametrize(
    ("gsd_m", "cut_px", "options"), [(0.5, 0, {}), (1, 0, {}), (0.25, 20, {"tiled": True}), (0.5, 9, {})]
)
def test_a_raster_is_mapped_in_cells_of_the_models_ground_size(classify, monkeypatch, gsd_m, cut_px, options):
    monkeypatch.setattr(scene_map, "_PART_PX", 64)
    classify(write_ground(gsd_m=gsd_m, cut_px=cut_px, **options), "--out", "map.tif")
    assert names_in("map.tif") == [["red", "red", "green"], ["blue", "unknown", None]]
    with rasterio.open("map.tif") as raster:
        assert (raster.crs, raster.transform) == (
            UTM["crs"],
            rasterio.Affine(32, 0, 500_000, 0, -32, 5_000_000),
        )
        assert len({raster.colormap(1)[value] for value in range(4)}) == 4
        assert raster.read_masks(1)[1].tolist() == [255, 255, 0]
    assert "<Category>unknown</Category>" in Path("map.tif.aux.xml").read_text()


def test_a_scene_map_as_polygons_rows_a_picture_and_a_report(classify):
    classify(write_ground(), *(f"-omap.{suffix}" for suffix in ("gpkg", "geojson", "csv", "png", "html")))
    layer, _, shapes, columns = pyogrio.raw.read("map.gpkg")
    labels = columns[layer["fields"].tolist().index("label")]
    areas = dict(zip(labels, shapely.area(shapely.from_wkb(shapes)) / 32**2, strict=True))
    assert areas == {"red": 2, "green": 1, "blue": 1, "unknown": 1}
    assert {
        one["properties"]["label"]: one["properties"]["cells"] for one in features("map.geojson")
    } == areas
    assert [row["label"] for row in rows("map.csv")] == ["red", "red", "green", "blue", "unknown"]
    assert "red 40%" in Path("map.html").read_text()
    assert Image.open("map.png").size == (192, 128)


def test_a_raster_of_one_cell_is_one_scene(classify):
    classify(write_raster("a.tif", painted("green", 64, 64)), "--out", "a.csv", "--out", "map.tif")
    assert [row["label"] for row in rows("a.csv")] == ["green"]
    assert names_in("map.tif") == [["green"]]


def test_a_raster_with_no_data_is_an_empty_map(classify):
    classify(write_raster("a.tif", np.zeros((64, 192, 3), np.uint8)), "-omap.tif", "-omap.gpkg", "-omap.html")
    assert names_in("map.tif") == [[None] * 3]
    assert pyogrio.read_info("map.gpkg")["features"] == 0


def test_what_cannot_be_mapped_says_why(classify):
    assert "too coarse" in classify(write_ground(gsd_m=8), "--out", "map.tif", status=1).stderr
    assert "no position" in classify(save("red"), "--out", "map.tif", status=1).stderr
    assert not list(Path().glob("map.*"))


def test_a_mosaics_source_is_never_overwritten(classify):
    content = Path(write_ground()).read_bytes()
    rasterio.shutil.copy("a.tif", "mosaic.vrt", driver="VRT")
    assert "never overwritten" in classify("mosaic.vrt", "--out", "a.tif", status=2).stderr
    assert Path("a.tif").read_bytes() == content
