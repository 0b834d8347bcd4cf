import json

import numpy as np
import pytest
import shapely
from rasterio import Affine

from overflight.errors import InputError
from overflight.ground.areas import Areas
from overflight.ground.maps import AffinePlacement
from tests.made_results import blank


@pytest.fixture
def areas(tmp_path):
    def read(*features, encoding="utf-8"):
        listed = [
            {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": properties}
            for shape, properties in features
        ]
        text = json.dumps({"type": "FeatureCollection", "features": listed}, ensure_ascii=False)
        (tmp_path / "areas.geojson").write_text(text, encoding)
        return Areas(tmp_path / "areas.geojson")

    return read


def picture_at(west):
    """Two degrees wide and one high, south of the equator."""
    return blank("a.tif", AffinePlacement("EPSG:4326", Affine(0.01, 0, west, 0, -0.01, 0)))


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({"kind": "x", "NAME": "Süd"}, {"kind": "y", "NAME": "北"}, ("Süd", "北")),
        ({"kind": "field", "code": "A"}, {"kind": "field", "code": "B"}, ("A", "B")),
        ({"name": "one"}, {"name": "one"}, ("one",)),
        ({"name": "one"}, {"name": None}, ("one", "area 2")),
        ({"name": "one", "icao": "EHAM"}, {"name": None, "icao": "EHRD"}, ("one", "EHRD")),
        ({}, {}, ("area 1", "area 2")),
    ],
)
def test_areas_are_named_by_the_field_that_tells_them_apart(areas, first, second, names):
    features = (shapely.box(0, 0, 1, 1), first), (shapely.box(2, 0, 3, 1), second)
    assert areas(*features, encoding="utf-8-sig").names == names


def test_a_hole_is_outside_and_a_position_may_lie_in_two_areas(areas):
    ring = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2)
    inside = areas((ring, {}), (shapely.box(0, 0, 1, 3), {})).holding(
        np.array([[0.5, 0.5], [1.5, 1.5], [2.5, 2.5], [np.nan, np.nan]])
    )
    assert inside.tolist() == [[True, False, True, False], [True, False, False, False]]


def test_an_overlap_is_a_window_and_a_share_of_the_area(areas):
    found = areas(
        (shapely.box(11.5, -0.5, 13.5, 0), {"name": "cut"}), (shapely.box(12, -1, 13, 0), {"name": "beside"})
    )
    ((name, overlap),) = found.overlaps(picture_at(10)).items()
    assert (name, overlap.share) == ("cut", pytest.approx(0.25))
    assert overlap.window == pytest.approx((150, 0, 200, 50), abs=1)


@pytest.mark.parametrize(
    "shape",
    [shapely.box(179.5, -1, 180.5, 0), shapely.box(179.5, -1, 180, 0) | shapely.box(-180, -1, -179.5, 0)],
)
def test_an_area_may_cross_the_antimeridian(areas, shape):
    found = areas((shape, {"name": "a"}))
    overlap = found.overlaps(picture_at(179))["a"]
    assert (overlap.share, *overlap.window) == pytest.approx((1, 50, 0, 150, 100), rel=0.021)
    assert found.holding(np.array([[179.9, -0.5], [-179.9, -0.5], [0, -0.5]])).tolist() == [
        [True, True, False]
    ]


def test_a_point_among_polygons_is_not_dropped_in_silence(areas):
    with pytest.raises(InputError, match="feature 2 is not a polygon"):
        areas((shapely.box(0, 0, 1, 1), {}), (shapely.Point(5, 5), {}))
