import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rasterio import Affine
from rasterio.rpc import RPC

from overflight.ground.maps import AffinePlacement
from overflight.ground.scale import distances_m, gsd_m_of
from overflight.imagery.opening import open_picture
from tests.rasters import write_raster

PIXELS = np.array([[0, 0], [37.25, 91.5], [100, 100]])


@pytest.mark.filterwarnings("ignore:Use `@` matmul")
@given(
    st.sampled_from([("EPSG:32631", 500_000), ("EPSG:32660", 720_000), ("EPSG:3857", 20_037_500)]),
    st.integers(0, 359),
    st.sampled_from([-0.5, 0.5, 3]),
)
def test_pixels_come_back_from_the_ground(place, angle_deg, step_y):
    crs, x = place
    transform = Affine.translation(x, 5_000_000) * Affine.rotation(angle_deg) * Affine.scale(0.5, step_y)
    placement = AffinePlacement(crs, transform)
    assert placement.pixels_xy(placement.lonlat(PIXELS)) == pytest.approx(PIXELS, abs=1e-3)


@pytest.mark.parametrize(
    ("crs", "transform", "gsd_m"),
    [
        ("EPSG:32631", Affine(0.3, 0.4, 500_000, 0.4, -0.3, 5_000_000), (0.5, 0.5)),
        ("EPSG:2227", Affine(2, 0, 6_000_000, 0, -2, 2_050_000), (0.6096, 0.6096)),
        ("EPSG:3857", Affine(1, 0, 0, 0, -1, 8_399_738), (0.5, 0.5)),
        ("EPSG:4326", Affine(1e-5, 0, 10, 0, -1e-5, 60), (0.558, 1.114)),
        ("EPSG:4326", Affine(1e-5, 0, 179.9995, 0, -1e-5, 0), (1.113, 1.106)),
    ],
)
def test_a_pixels_size_is_in_metres_on_the_ground(crs, transform, gsd_m):
    assert gsd_m_of(AffinePlacement(crs, transform), 100, 100) == pytest.approx(gsd_m, rel=0.004)


def test_rpcs_place_a_scene_at_the_grounds_height(tmp_path):
    def terms(*first):
        return [*first, *[0] * (20 - len(first))]

    # Seen from the side: at sea level, 2,400 m below this ground, positions would be 500 m off.
    ground = {"long_off": -99, "lat_off": 19, "height_off": 2400}
    spans = {"long_scale": 0.001, "lat_scale": 0.001, "height_scale": 500}
    pixels = {"line_off": 49.5, "samp_off": 49.5, "line_scale": 200, "samp_scale": 200}
    columns = {"samp_num_coeff": terms(0, 1, 0, 1), "samp_den_coeff": terms(1)}
    rows = {"line_num_coeff": terms(0, 0, -1), "line_den_coeff": terms(1)}
    rpcs = RPC(**ground | spans | pixels | columns | rows)
    path = write_raster(tmp_path / "a.tif", np.ones((100, 100, 3), np.uint8), place={"rpcs": rpcs})
    with open_picture(path) as picture:
        placement = picture.placement
        assert placement.approximate
        assert distances_m(placement.lonlat(np.array([[50, 50]])), np.array([[-99, 19]])) < 0.05
        assert placement.pixels_xy(placement.lonlat(PIXELS)) == pytest.approx(PIXELS, abs=0.01)
        assert picture.gsd_m == pytest.approx((0.526, 0.553), abs=0.002)
