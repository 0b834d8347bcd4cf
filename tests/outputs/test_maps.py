import json
from dataclasses import dataclass

import numpy as np
import pyogrio
import pytest
import shapely

from tests.made_results import DegreeGrid, classified, detected, written


def features_in(path):
    return json.loads(path.read_text())["features"]


def layer_in(path, layer=None):
    meta, _, shapes, values = pyogrio.raw.read(path, layer=layer)
    return meta, shapely.from_wkb(shapes), dict(zip(meta["fields"], values, strict=True))


@pytest.mark.parametrize("down_deg", [-1e-5, 1e-5])
def test_geojson_rings_run_counter_clockwise_whichever_way_is_up(tmp_path, down_deg):
    result = detected("a.tif", placement=DegreeGrid(down_deg=down_deg), date="2024-01-02")
    (feature,) = features_in(written(tmp_path / "out.geojson", result))
    polygon = shapely.geometry.shape(feature["geometry"])
    assert polygon.exterior.is_ccw
    assert polygon.centroid.coords[0] == pytest.approx((10.0003, 30 * down_deg), abs=1e-9)
    expected = {"label": "airplane", "score": 0.9, "source": "a.tif", "date": "2024-01-02", "width_m": 44.53}
    assert feature["properties"].items() >= expected.items()


def test_geojson_is_cut_at_the_antimeridian(tmp_path):
    result = detected("fiji.tif", placement=DegreeGrid(west=179.9998))
    (feature,) = features_in(written(tmp_path / "out.geojson", result))
    spans = sorted(part.bounds[::2] for part in shapely.geometry.shape(feature["geometry"]).geoms)
    assert np.allclose(spans, [(-180, -179.9997), (179.9999, 180)], rtol=0, atol=1e-8)
    assert feature["properties"]["width_m"] == 44.53


@dataclass(frozen=True)
class SkyOnTop(DegreeGrid):
    def map_xy(self, pixels_xy):
        return np.where(pixels_xy[:, 1:] < 10, np.nan, super().map_xy(pixels_xy))


def test_a_box_with_no_position_is_kept_without_a_shape(tmp_path):
    result = detected("a.tif", [(0, 0, 9, 9), (0, 20, 9, 29)], placement=SkyOnTop())
    features = features_in(written(tmp_path / "out.geojson", result))
    _, shapes, _ = layer_in(written(tmp_path / "out.gpkg", result))
    assert [feature["geometry"] is None for feature in features] == [True, False]
    assert [shape is None for shape in shapes] == [True, False]


def test_a_geopackage_has_a_layer_for_each_crs_and_typed_fields(tmp_path):
    path = written(
        tmp_path / "out.gpkg",
        detected("a.tif", placement=DegreeGrid(crs="EPSG:32631"), date="2024-01-02", area=["north"]),
        detected("b.tif", placement=DegreeGrid(crs="EPSG:3857")),
        detected("c.tif", placement=DegreeGrid(crs="EPSG:32631")),
    )
    assert pyogrio.list_layers(path).tolist() == [["detections", "Polygon"], ["detections_2", "Polygon"]]
    meta, shapes, fields = layer_in(path, "detections")
    assert meta["crs"] == "EPSG:32631"
    assert shapes[0].bounds == pytest.approx((10.0001, -0.0004, 10.0005, -0.0002), abs=1e-9)
    assert fields["date"].astype(str).tolist() == ["2024-01-02", "NaT"]
    assert (fields["area"].tolist(), fields["score"].tolist()) == (["north", None], [0.9, 0.9])


def test_nothing_found_is_an_empty_layer(tmp_path):
    result = detected("a.tif", [], placement=DegreeGrid())
    assert features_in(written(tmp_path / "out.geojson", result)) == []
    _, shapes, fields = layer_in(written(tmp_path / "out.gpkg", result))
    assert (len(shapes), fields["score"].dtype, fields["width_m"].dtype) == (0, float, float)


def test_a_scene_covers_its_picture(tmp_path):
    (feature,) = features_in(written(tmp_path / "out.geojson", classified("a.tif", placement=DegreeGrid())))
    assert shapely.geometry.shape(feature["geometry"]).bounds == pytest.approx(
        (10, -0.001, 10.002, 0), abs=1e-9
    )
    assert feature["properties"]["label"] == "airplane"
