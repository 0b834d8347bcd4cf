import json

import numpy as np
import pyogrio
import pytest
import shapely
from rasterio import Affine
from rasterio.warp import transform

from overflight.datasets.runs import training_set
from overflight.geometry import Window
from overflight.imagery.opening import open_picture
from tests.label_files import BOXES, boxes_of, errors, ground, put, read, voc, warnings
from tests.made_results import detected, written
from tests.rasters import UTM, utm_from, write_raster

ALL = [("reviewed", 0, 0, 200, 100)]


def raster(path, place=UTM, size=(200, 100)):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_raster(path, ground(0, *size), place=place)


def draw(path, features, *, crs=UTM["crs"], field="label", layer=None, **fields):
    """Save (class, box or shape) in the pixels of a raster placed by `UTM`, as a GIS would."""

    def on_map(xy):
        return np.transpose(transform(UTM["crs"], crs, 500_000 + xy[:, 0] / 2, 5_000_000 - xy[:, 1] / 2))

    shapes = np.array([shapely.box(*rest) if rest[1:] else rest[0] for _, *rest in features], object)
    fields = ({field: [name for name, *_ in features]} if field else {}) | fields
    path.parent.mkdir(parents=True, exist_ok=True)
    pyogrio.raw.write(
        path,
        shapely.to_wkb(shapely.transform(shapes, on_map)),
        [np.array(values, object) for values in fields.values()],
        list(fields),
        layer=layer,
        crs=crs,
        geometry_type="Unknown",
    )
    return path


@pytest.fixture
def site(tmp_path):
    return raster(tmp_path / "site" / "scene.tif").parent


@pytest.mark.parametrize("crs", ["EPSG:32631", "EPSG:4326", "EPSG:3857"])
@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp"])
def test_every_layer_format_and_system_gives_the_same_boxes(site, suffix, crs):
    layer = draw(site / f"drawn{suffix}", BOXES + ALL, crs=crs, field="Class")
    for path in (site, layer, site / "scene.tif"):
        dataset = read(path)
        assert (boxes_of(dataset), dataset.problems) == (BOXES, ())
        assert [(s.region, s.fully_labelled) for s in dataset.samples] == [(Window(0, 0, 200, 100), True)]


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
@pytest.mark.parametrize(
    "place",
    [
        UTM | {"transform": Affine(0.4, 0.3, 500_000, 0.3, -0.4, 5_000_000)},
        UTM | {"transform": Affine(0.5, 0, 500_000, 0, 0.5, 5_000_000)},
        {"crs": "EPSG:32660", "transform": Affine(0.5, 0, 833_965, 0, -0.5, 1000)},
    ],
    ids=["rotated", "south-up", "antimeridian"],
)
def test_what_detect_wrote_reads_back_on_its_own_raster(tmp_path, place, suffix):
    raster(tmp_path / "2023.tif", place)
    with open_picture(raster(tmp_path / "2024.tif", place)) as scene:
        layer = written(tmp_path / f"found{suffix}", detected("old/2024.tif", placement=scene.placement))
    dataset = read(layer)
    assert [(s.path.name, s.fully_labelled) for s in dataset.samples] == [("2024.tif", False)]
    assert boxes_of(dataset) == BOXES[:1]
    assert "no ground is marked as `reviewed`" in warnings(dataset)


def test_a_layer_with_no_class_field_is_named_by_its_file(site):
    layer = draw(site / "ship.geojson", BOXES[1:], field=None)
    content = json.loads(layer.read_text())
    del content["name"]
    layer.write_text(json.dumps(content))
    draw(site / "plane.shp", BOXES[:1], field=None)
    assert boxes_of(read(site)) == BOXES
    assert boxes_of(read(layer, site / "plane.shp")) == BOXES


def test_a_field_that_may_hold_classes_is_not_passed_over_in_silence(site):
    draw(site / "things.gpkg", [*BOXES, ("ship", 60, 5, 80, 25)], field="Klasse")
    assert "no `label` field, so all its features are one class (things; its fields are klasse)" in warnings(
        read(site)
    )


def test_a_feature_added_without_a_class_takes_the_only_one(site):
    draw(site / "drawn.gpkg", [BOXES[1], (None, 1, 2, 30, 40)])
    assert boxes_of(read(site)) == [("ship", 1, 2, 30, 40), BOXES[1]]


@pytest.mark.parametrize(
    ("feature", "cause"),
    [
        ((None, 1, 2, 30, 40), "has no class"),
        (("ship", shapely.Point(5, 5)), "a point or a line"),
        (("ship", shapely.box(1, 1, 9, 9) | shapely.box(90, 1, 99, 9)), "parts lie far apart"),
    ],
)
def test_a_feature_that_gives_no_sure_box_is_refused(site, feature, cause):
    assert cause in errors(read(draw(site / "drawn.gpkg", [*BOXES, feature])))


def test_a_shapefile_needs_its_coordinate_system(site):
    draw(site / "drawn.shp", BOXES).with_suffix(".prj").unlink()
    assert ".prj" in errors(read(site))


@pytest.mark.parametrize("where", ["a layer", "a file beside", "a file elsewhere", "a file named too"])
def test_only_reviewed_ground_is_used(site, tmp_path, where):
    paths = [draw(site / "drawn.gpkg", BOXES)]
    files = {"a layer": paths[0], "a file elsewhere": tmp_path / "notes" / "reviewed.gpkg"}
    marks = draw(
        files.get(where, site / "reviewed.shp"), [("apron", 0, 0, 90, 100)], field="name", layer="reviewed"
    )
    paths += {"a file elsewhere": [marks, site / "scene.tif"], "a file named too": [marks]}.get(where, [])
    dataset = read(*paths)
    assert [(s.region, s.fully_labelled) for s in dataset.samples] == [(Window(0, 0, 90, 100), True)]
    assert (boxes_of(dataset), errors(dataset)) == (BOXES[:1], "")
    assert "outside the reviewed ground are left out (1 on scene.tif)" in warnings(dataset)


def test_labels_saved_under_the_name_reviewed_are_still_labels(site):
    assert boxes_of(read(draw(site / "reviewed.gpkg", BOXES))) == BOXES


def test_an_outline_of_any_shape_is_filled_from_inside(tmp_path):
    raster(tmp_path / "scene.tif", size=(800, 800))
    outline = shapely.Point(400, 400).buffer(380) - shapely.box(380, 380, 420, 420)
    dataset = read(draw(tmp_path / "drawn.gpkg", [("reviewed", outline), ("ship", 200, 300, 240, 340)]))
    regions = [shapely.box(*sample.region) for sample in dataset.samples]
    assert outline.buffer(1.5).covers(shapely.union_all(regions))
    assert sum(shapely.area(regions)) == shapely.union_all(regions).area > 0.8 * outline.area
    assert boxes_of(dataset) == [("ship", 200, 300, 240, 340)]


def test_neighbouring_rasters_share_a_layer(site):
    raster(site / "east.tif", utm_from(200, 0))
    raster(site / "south.tif", utm_from(0, 100))
    features = [BOXES[0], ("ship", 190, 10, 220, 30), ("ship", 50, 80, 70, 100), ("ship", 900, 0, 950, 50)]
    dataset = read(
        draw(site / "drawn.gpkg", [*features, ("ship", 160, 40, 202, 60), ("reviewed", 0, 0, 400, 200)])
    )
    assert (len(dataset.samples), boxes_of(dataset, "south.tif"), errors(dataset)) == (3, [], "")
    assert boxes_of(dataset, "east.tif") == [("ship", 0, 10, 20, 30)]
    assert "no georeferenced raster here, and are left out: name their raster too (1 of 6)" in warnings(
        dataset
    )


def test_an_object_drawn_on_a_raster_where_detect_found_none_is_kept(site):
    raster(site / "east.tif", utm_from(200, 0))
    layer = draw(site / "found.gpkg", [BOXES[0], ("ship", 210, 10, 240, 30)], source=["scene.tif", None])
    assert boxes_of(read(layer), "east.tif") == [("ship", 10, 10, 40, 30)]


def test_a_raster_outside_the_reviewed_ground_is_left_out(site):
    raster(site / "east.tif", utm_from(200, 0))
    dataset = read(draw(site / "found.gpkg", [*BOXES, ("ship", 210, 10, 240, 30), *ALL]))
    assert [sample.path.name for sample in dataset.samples] == ["scene.tif"]
    assert "east.tif: has no reviewed ground" in warnings(dataset)


def test_two_dates_of_one_ground_are_never_confused(site):
    later = raster(site / "later.tif")
    layer = draw(site / "drawn.gpkg", BOXES)
    assert "two rasters of one ground" in errors(read(site))
    assert [sample.path for sample in read(layer, later).samples] == [later]

    layer.rename(site / "later.gpkg")
    draw(site / "reviewed.gpkg", ALL, field=None)
    assert [sample.path for sample in read(site).samples] == [later]
    assert "scene.tif: shows a labelled raster's ground" in warnings(read(site))


def test_detections_from_a_raster_that_is_gone_do_not_land_on_another(site):
    both = read(draw(site / "both.gpkg", BOXES, source=["scene.tif", "gone.tif"]))
    assert boxes_of(both) == BOXES[:1]
    assert "1 of 2" in warnings(both)
    layer = draw(site / "gone.gpkg", BOXES, source=["gone.tif"] * 2)
    assert boxes_of(read(layer)) == []
    assert boxes_of(read(layer, site / "scene.tif")) == BOXES


def test_layers_add_up_unless_they_label_the_same_objects(site):
    draw(site / "drawn.gpkg", BOXES)
    draw(site / "copy.geojson", BOXES, crs="EPSG:4326")
    draw(site / "more.gpkg", [("ship", 185, 5, 195, 15)])
    assert (boxes_of(read(site)), errors(read(site))) == ([*BOXES, ("ship", 185, 5, 195, 15)], "")
    draw(site / "drawn.gpkg", [("ship", 102, 30, 180, 88)], layer="fixed")
    assert "two layers label the same objects" in errors(read(site / "drawn.gpkg"))


def test_what_a_run_lists_as_unlabelled_is_not_read_as_labels(site):
    draw(site / "drawn.gpkg", BOXES[:1])
    listed = draw(put(site / "run", {"splits.json": "[]"}) / "unlabelled.geojson", BOXES[1:])
    assert boxes_of(read(site)) == BOXES[:1]
    assert boxes_of(read(site / "drawn.gpkg", listed, site / "scene.tif")) == BOXES


def test_a_layer_among_plain_pictures_does_not_stop_their_labels(tmp_path):
    draw(tmp_path / "sites.geojson", [("base", shapely.Point(5, 5))])
    dataset = read(put(tmp_path, {"a.png": None, "a.xml": voc()}))
    assert (boxes_of(dataset), errors(dataset)) == (BOXES, "")
    assert "sites.geojson" in warnings(dataset)


def test_a_layer_trains_together_with_other_labels(site, tmp_path):
    pictures = put(tmp_path / "set", {"a.png": None, "b.png": None, "a.xml": voc()})
    dataset = read(pictures, draw(tmp_path / "gis" / "drawn.gpkg", BOXES + ALL), site / "scene.tif")
    assert boxes_of(dataset) == sorted(BOXES * 2)
    assert [problem.path.name for problem in dataset.problems] == ["b.png"]


def test_one_raster_is_cut_into_blocks_that_share_no_ground(tmp_path):
    raster(tmp_path / "scene.tif", size=(1000, 800))
    boxes = [("ship", x, y, x + 30, y + 20) for x in range(20, 960, 95) for y in range(20, 760, 130)]
    layer = draw(tmp_path / "drawn.gpkg", [*boxes, ("reviewed", 0, 0, 1000, 800)])
    dataset = training_set([layer])
    regions = [shapely.box(*sample.region) for sample in dataset.samples]
    assert sum(shapely.area(regions)) == shapely.union_all(regions).area == 1000 * 800
    assert boxes_of(dataset) == boxes
    assert all(boxes_of(dataset.split(split)) for split in ("train", "val", "test"))
