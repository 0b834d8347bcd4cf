import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.enums import Resampling

from overflight.errors import InputError
from overflight.geometry import Window
from overflight.imagery import raster
from overflight.imagery.opening import open_picture
from overflight.imagery.sources import files_of, stamp
from tests.rasters import UTM, write_raster

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

RGB = cv2.resize(np.random.default_rng(0).integers(1, 256, (12, 16, 3), np.uint8), (320, 240))
NIR = RGB[::-1, :, :1]
COLLAR = np.add(*np.mgrid[:240, :320]) < 150
CENTRE_LONLAT = (3.001018, 45.152937)


def error_of(rgb, expected=RGB):
    return np.abs(rgb.astype(int) - expected).mean()


def read(path, **options):
    with open_picture(path, **options) as picture:
        return picture.read()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tiled": True, "blockxsize": 64, "blockysize": 64, "compress": "deflate"},
        {"interleave": "band", "bigtiff": "yes"},
        {"driver": "COG"},
        {"driver": "JP2OpenJPEG", "reversible": "yes", "quality": 100},
        {"driver": "NITF", "icords": "N"},
        {"driver": "HFA"},
        {"driver": "PNG"},
    ],
    ids=str,
)
def test_each_format_gives_the_same_pixels_in_the_same_place(tmp_path, options):
    picture = open_picture(write_raster(tmp_path / "场景 [1]!#?.dat", RGB, **options))
    assert (picture.read(Window(30, 20, 200, 110)).rgb == RGB[20:110, 30:200]).all()
    assert picture.placement.lonlat(np.array([[160, 120]]))[0] == pytest.approx(CENTRE_LONLAT, abs=1e-5)
    assert picture.gsd_m == pytest.approx((0.5, 0.5), rel=0.01)


def test_a_world_file_places_a_picture_only_with_a_coordinate_system(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg")
    (tmp_path / "a.jgw").write_bytes(b"0.5\r\n0\r\n0\r\n-0.5\r\n500000.25\r\n4999999.75\r\n")
    assert open_picture(tmp_path / "a.jpg").placement is None
    (tmp_path / "a.prj").write_text(rasterio.CRS.from_epsg(32631).to_wkt(version="WKT1_ESRI"))
    picture = open_picture(tmp_path / "a.jpg", gsd_m=3)
    assert picture.placement.map_xy(np.zeros((1, 2))).tolist() == [[500_000, 5_000_000]]
    assert picture.gsd_m == pytest.approx((0.5, 0.5), rel=0.01)
    assert {path.name for path in files_of(picture)} == {"a.jpg", "a.jgw", "a.prj"}
    before = stamp(picture)
    (tmp_path / "a.jgw").write_text("1\n0\n0\n-1\n0\n0\n")
    assert stamp(picture) != before


BGRN = np.dstack([RGB[..., ::-1], NIR])


@pytest.mark.parametrize(
    ("values", "options", "bands"),
    [
        (BGRN, {"colours": ["blue", "green", "red", "undefined"], "photometric": "minisblack"}, None),
        (BGRN, {"names": ["B2 (Blue)", "green", "RED", "nir"]}, None),
        (BGRN, {"names": ["B", "G", "R", "N"]}, None),
        (BGRN, {"photometric": "minisblack"}, (3, 2, 1)),
        (np.dstack([NIR, NIR, RGB]), {"names": ["Red edge", "Coastal Blue", "Red", "Green", "Blue"]}, None),
        (RGB, {"photometric": "minisblack"}, None),
    ],
)
def test_red_green_and_blue_are_found(tmp_path, values, options, bands):
    rgb, valid = read(write_raster(tmp_path / "a.tif", values, **options), bands=bands)
    assert (rgb == RGB).all()
    assert valid is None


def test_bands_are_never_guessed(tmp_path):
    path = write_raster(tmp_path / "a.tif", BGRN.astype(np.uint16))
    with pytest.raises(InputError, match=r"4 bands .* --bands"):
        open_picture(path)
    with pytest.raises(InputError, match="cannot name band 5"):
        open_picture(path, bands=(5, 3, 2))


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [("uint16", 8, 0), ("uint16", 6, 150), ("uint16", 257, 0), ("int16", 30, -200), ("float32", 1e-3, 0)],
)
def test_deep_values_come_out_close_to_the_eight_bit_ones(tmp_path, dtype, gain, offset):
    assert error_of(read(write_raster(tmp_path / "a.tif", RGB.astype(dtype) * gain + offset)).rgb) < 16


@pytest.mark.parametrize("at_once_pixels", [1 << 25, 1000])
def test_one_stretch_serves_the_scene_so_water_stays_calm(tmp_path, monkeypatch, at_once_pixels):
    monkeypatch.setattr(raster, "_AT_ONCE_PIXELS", at_once_pixels)
    values = RGB.astype(np.uint16) * 8
    values[:, :100] = np.random.default_rng(0).normal(200, 3, (240, 100, 3))
    path = write_raster(tmp_path / "a.tif", values)
    water = open_picture(path).read(Window(0, 0, 100, 240)).rgb
    assert (water == read(path).rgb[:, :100]).all()
    assert water.std(axis=(0, 1)).max() < 2
    assert read(write_raster(tmp_path / "sea.tif", values[:, :100])).rgb.std() < 6


def collared(dtype, value, gain=1):
    return np.where(COLLAR[..., None], value, RGB.astype(float) * gain).astype(dtype)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (collared("uint8", 0), {"nodata": 0}),
        (collared("uint8", 0), {}),
        (collared("uint8", 255), {"nodata": 255}),
        (collared("uint16", 65535, 8), {"nodata": 65535}),
        (collared("float32", np.nan), {}),
        (collared("float32", -3.4e38), {"nodata": -3.4e38}),
        (np.dstack([RGB, ~COLLAR * np.uint8(255)]), {}),
        (RGB, {"mask": ~COLLAR}),
    ],
)
def test_a_collar_is_not_valid_and_does_not_bend_the_stretch(tmp_path, values, options):
    picture = open_picture(write_raster(tmp_path / "a.tif", values, **options))
    rgb, valid = picture.read()
    assert (valid == ~COLLAR).all()
    assert error_of(rgb[valid], RGB[valid]) < 16
    assert not rgb[COLLAR].any()
    assert not picture.read(Window(0, 0, 60, 60)).valid.any()
    assert picture.read(Window(160, 0, 320, 240)).valid is None


def test_a_white_airplane_is_no_hole_where_white_means_nodata(tmp_path):
    values = collared("uint8", 255)
    values[140:200, 200:260] = 255
    rgb, valid = read(write_raster(tmp_path / "a.tif", values, nodata=255))
    assert (valid == ~COLLAR).all()
    assert (rgb[140:200, 200:260] == 255).all()


def test_a_palette_is_looked_up(tmp_path):
    path = write_raster(tmp_path / "a.tif", COLLAR.astype(np.uint8), nodata=1, photometric="palette")
    with rasterio.open(path, "r+") as file:
        file.write_colormap(1, {0: (10, 200, 30, 255), 1: (9, 9, 9, 255)})
    rgb, valid = read(path)
    assert (valid == ~COLLAR).all()
    assert (rgb[valid] == (10, 200, 30)).all()


def test_reduced_reads_come_from_overviews(tmp_path):
    path = write_raster(tmp_path / "a.tif", RGB)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4], Resampling.average)
    with rasterio.open(path, "r+") as file:
        file.write(np.full((3, 240, 320), 7, np.uint8))  # the overviews keep the old pixels
    picture = open_picture(path)
    expected = cv2.resize(RGB[40:200, 80:240], (40, 40), interpolation=cv2.INTER_AREA)
    assert error_of(picture.read(Window(80, 40, 240, 200), (40, 40)).rgb, expected) < 1
    assert (picture.read(size=(200, 150)).rgb == 7).all()


@pytest.mark.parametrize("tiled", [False, True])
def test_shrinking_in_pieces_gives_what_shrinking_at_once_does(tmp_path, monkeypatch, tiled):
    picture = open_picture(write_raster(tmp_path / "a.tif", collared("uint8", 0), tiled=tiled))
    whole = picture.read(size=(80, 60))
    monkeypatch.setattr(raster, "_AT_ONCE_PIXELS", 5000)
    pieces = picture.read(size=(80, 60))
    assert (pieces.rgb == whole.rgb).all()
    assert (pieces.valid == whole.valid).all()


def test_threads_and_other_processes_read_the_same(tmp_path):
    picture = open_picture(write_raster(tmp_path / "a.tif", RGB.astype(np.uint16), compress="deflate"))
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(picture.read, [Window(0, y, 320, y + 10) for y in range(0, 240, 10)]))
    assert (np.vstack([row.rgb for row in rows]) == pickle.loads(pickle.dumps(picture)).read().rgb).all()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"driver": "COG", "blocksize": 128},
        {"driver": "COG", "blocksize": 128, "compress": "jpeg"},
        {"driver": "JP2OpenJPEG"},
        {"driver": "NITF", "icords": "N"},
        {"driver": "HFA"},
    ],
    ids=str,
)
def test_a_truncated_raster_is_an_error_every_time(tmp_path, capfd, options):
    path = write_raster(tmp_path / "a.tif", RGB, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    picture = None
    for _ in range(2):
        with pytest.raises(InputError, match=r"a\.tif: is truncated or damaged"):
            picture = picture or open_picture(path)
            picture.read()
    assert capfd.readouterr().err == ""


def test_a_damaged_block_is_named_by_its_place(tmp_path):
    path = write_raster(tmp_path / "a.tif", RGB, tiled=True, blockxsize=64, blockysize=64, compress="deflate")
    with rasterio.open(path) as file:
        offset = int(file.get_tag_item("BLOCK_OFFSET_2_1", "TIFF", 1))
    with path.open("r+b") as file:
        file.seek(offset + 50)
        file.write(bytes(200))
    picture = open_picture(path)
    assert (picture.read(Window(0, 0, 64, 64)).rgb == RGB[:64, :64]).all()
    with pytest.raises(InputError, match="damaged in columns 100–200, rows 50–100"):
        picture.read(Window(100, 50, 200, 100))


def test_a_raster_past_the_limit_is_refused_from_its_header(tmp_path):
    layout = {"tiled": True, "blockxsize": 8192, "blockysize": 8192, "sparse_ok": True, "dtype": "uint8"}
    rasterio.open(tmp_path / "a.tif", "w", "GTiff", 500_000, 500_000, 1, **UTM, **layout).close()
    with pytest.raises(InputError, match="limit of 200 gigapixels"):
        open_picture(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("tags", "date"),
    [
        ({}, None),
        ({"TIFFTAG_DATETIME": "2021:03:04 10:00:00"}, "2021-03-04"),
        (
            {"TIFFTAG_DATETIME": "2021:03:04 10:00:00", "ACQUISITION_DATE": "2020-12-31T23:10:00Z"},
            "2020-12-31",
        ),
        ({"NITF_IDATIM": "20190708091011"}, "2019-07-08"),
        ({"NITF_IDATIM": "20091011ZJUL99"}, "1999-07-20"),
        ({"DATE": "01/02/2024"}, None),
        ({"TIFFTAG_DATETIME": "0000:00:00 00:00:00"}, None),
    ],
)
def test_the_date_comes_from_tags_or_the_user(tmp_path, tags, date):
    path = write_raster(tmp_path / "a.tif", RGB, tags=tags)
    assert open_picture(path).date == date
    assert open_picture(path, date="2000-01-02").date == "2000-01-02"


@pytest.mark.parametrize(
    ("name", "date", "time"),
    [
        ("airport_2021-06-12.tif", "2021-06-12", None),
        ("m_3008601_ne_16_060_20210612_20211130.tif", "2021-06-12", None),
        ("15OCT22183656-S2AS_R1C1-056155973040_01_P001.TIF", "2015-10-22", "18:36"),
        ("IMG_PHR1A_PMS_201404100818234_ORT_1659047101-001_R1C1.TIF", "2014-04-10", "08:18"),
        ("20240331_103015_ssc1_u0001_visual.tif", "2024-03-31", "10:30"),
        ("T31UFU_20240331T103629_TCI.tif", "2024-03-31", "10:36"),
        ("tile_20240331_002048_004096.tif", "2024-03-31", None),
        ("order_2024033101.tif", "2025-01-05", None),
        ("20241341.tif", "2025-01-05", None),
        ("2024-03-31/a.tif", "2025-01-05", None),
    ],
)
def test_a_date_in_the_name_ranks_between_acquisition_and_saving(tmp_path, name, date, time):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    picture = open_picture(write_raster(path, RGB, tags={"TIFFTAG_DATETIME": "2025:01:05 10:00:00"}))
    assert (picture.date, picture.taken and f"{picture.taken:%H:%M}") == (date, time)
    assert open_picture(write_raster(path, RGB, tags={"ACQUISITION_DATE": "2001-02-03"})).date == "2001-02-03"


def test_real_files(shared_data):
    coarse = open_picture(shared_data / "geo/rasterio_RGB.byte.tif")
    assert coarse.gsd_m == pytest.approx((300, 300), rel=0.01)
    assert coarse.read().valid.mean() == pytest.approx(0.675, abs=0.005)
    assert 60 < np.median(read(shared_data / "geo/solaris_sample_geotiff.tif").rgb) < 140
