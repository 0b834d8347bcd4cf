import re
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.warp import transform

from overflight.ground.scale import distances_m
from overflight.jobs import journal
from overflight.jobs.works import Detecting
from tests.commands import boxes, features, overflight, rows
from tests.file_server import served
from tests.rasters import UTM, utm_from, write_raster
from tests.stand_ins import square_finder, squares

BOXES = [(20, 20, 52, 52), (84, 60, 116, 92), (150, 30, 166, 46)]
CENTRES = np.reshape(BOXES, (-1, 2, 2)).mean(axis=1)
WEST, EAST, FAR = (0, 0, 70, 120), (70, 0, 200, 120), (5000, 0, 5100, 100)


def scene(xyxy=BOXES):
    """Not quite black, which would be a collar."""
    return np.maximum(squares(200, 120, xyxy), 1)


def placed(pixels_xy, crs="EPSG:4326"):
    x, y = np.transpose(pixels_xy)
    return np.transpose(transform(UTM["crs"], crs, 500_000 + x / 2, 5_000_000 - y / 2))


def write_areas(path="areas.geojson", crs="EPSG:4326", **named):
    shapes = [shapely.transform(shapely.box(*box), lambda xy: placed(xy, crs)) for box in named.values()]
    names = [np.array(list(named), object)]
    pyogrio.raw.write(path, shapely.to_wkb(shapes), names, ["name"], crs=crs, geometry_type="Polygon")
    return path


def dated(name, when, values=None, **options):
    return write_raster(
        name, scene() if values is None else values, tags={"ACQUISITION_DATE": when}, **options
    )


def counts(*fields):
    return [tuple(row[field] for field in fields) for row in rows("counts.csv")]


def by_date(page="a.html"):
    table = re.search("Counts by date</h2>.*?</table>", Path(page).read_text(), re.DOTALL)[0]
    return [re.findall("<t[dh][^>]*>(.*?)</t[dh]>", row) for row in re.findall("<tr>(.*)</tr>", table)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return square_finder(tmp_path_factory.mktemp("model") / "finder.onnx", size_m=(8, 15))


@pytest.fixture
def detect(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda *words, status=0: overflight(
        "detect", "--model", model, "--threads", 1, *words, status=status
    )


def in_system(crs):
    """The same pixels, placed in another coordinate system."""
    corner, right, below = placed([(0, 0), (200, 0), (0, 120)], crs)
    (a, d), (b, e) = (right - corner) / 200, (below - corner) / 120
    return scene(), {"crs": crs, "transform": Affine(a, b, corner[0], d, e, corner[1])}


def by_control_points():
    pixels = [(0, 0), (200, 0), (0, 120), (200, 120)]
    points = [GroundControlPoint(y, x, *xy) for (x, y), xy in zip(pixels, placed(pixels), strict=True)]
    return scene(), {"crs": "EPSG:4326", "gcps": points}


FORMS = {
    "UTM": lambda: (scene(), UTM),
    "south-up": lambda: (scene()[::-1], UTM | {"transform": Affine(0.5, 0, 500_000, 0, 0.5, 4_999_940)}),
    "rotated": lambda: (np.rot90(scene()), UTM | {"transform": Affine(0, -0.5, 500_100, -0.5, 0, 5_000_000)}),
    "11-bit": lambda: (scene().astype(np.uint16) * 8, UTM),
    "degrees": lambda: in_system("EPSG:4326"),
    "Web Mercator": lambda: in_system("EPSG:3857"),
    "feet": lambda: in_system("+proj=tmerc +lon_0=2 +lat_0=45 +datum=WGS84 +units=us-ft"),
    "control points": by_control_points,
}


@pytest.mark.parametrize("form", FORMS)
def test_however_a_scene_is_stored_its_airplanes_are_in_the_same_places(detect, form):
    values, place = FORMS[form]()
    detect(
        dated("a.tif", "2024-03-31", values, place=place), *(f"-oa.{s}" for s in ("csv", "geojson", "gpkg"))
    )
    table = sorted(rows("a.csv"), key=lambda row: float(row["longitude"]))
    in_table = [(float(row["longitude"]), float(row["latitude"])) for row in table]
    in_geojson = sorted(
        shapely.geometry.shape(one["geometry"]).centroid.coords[0] for one in features("a.geojson")
    )
    layer, _, shapes, _ = pyogrio.raw.read("a.gpkg")
    own_xy = shapely.get_coordinates(shapely.centroid(shapely.from_wkb(shapes)))
    in_geopackage = sorted(zip(*transform(layer["crs"], "EPSG:4326", *own_xy.T), strict=True))
    for positions in (in_table, in_geojson, in_geopackage):
        assert distances_m(np.array(positions), placed(CENTRES)).max() < 0.05
    assert [float(row["width_m"]) for row in table] == pytest.approx([16, 16, 8], abs=0.05)
    properties = features("a.geojson")[0]["properties"]
    assert (properties["label"], properties["source"], properties["date"]) == (
        "airplane",
        "a.tif",
        "2024-03-31",
    )
    assert properties.get("approximate", False) == (form == "control points")


def test_bands_are_asked_for_where_the_file_does_not_say(detect):
    write_raster("a.tif", np.dstack([np.ones((120, 200, 2), np.uint8), scene()]))
    assert "--bands" in detect("a.tif", status=1).stderr
    detect("a.tif", "--bands", "5,4,3", "--out", "a.csv")
    assert boxes("a.csv") == BOXES


def test_a_url_is_named_without_its_secret_in_every_output(detect, tmp_path):
    write_raster("a.tif", scene())
    outputs = ["a.csv", "a.json", "a.geojson", "a.html"]
    with served(tmp_path) as server:
        urls = [f"{server.url}/a.tif?token=secret{number}" for number in (1, 2)]
        result = detect(*urls, "--counts", "counts.csv", *(f"--out={name}" for name in outputs))
    assert counts("image", "count") == [(f"{server.url}/a.tif", "3"), (f"{server.url}/a.tif#2", "3")]
    assert "secret" not in result.output + "".join(Path(name).read_text() for name in outputs)


@pytest.mark.parametrize(
    ("name", "crs"), [("a.geojson", "EPSG:4326"), ("a.gpkg", "EPSG:3857"), ("a.shp", UTM["crs"])]
)
def test_within_keeps_and_names_what_lies_in_the_areas(detect, name, crs):
    detect(write_raster("a.tif", scene()), "--within", write_areas(name, crs, Süd=EAST), "--out", "a.csv")
    assert boxes("a.csv") == BOXES[1:]
    assert {row["area"] for row in rows("a.csv")} == {"Süd"}


def test_counts_are_empty_and_never_zero_where_nothing_could_be_seen(detect):
    collared = scene()
    collared[:, 135:] = 0
    dated("1.tif", "2024-01-05")
    dated("2.tif", "2024-02-05", scene(BOXES[1:]))
    dated("3.tif", "2024-03-05", collared)
    dated("4.tif", "2024-04-05", place=UTM | {"transform": Affine(10, 0, 500_000, 0, -10, 5_000_000)})
    Path(dated("5.tif", "2024-05-05")).write_bytes(Path("5.tif").read_bytes()[:-9000])
    write_areas(west=WEST, east=EAST, far=FAR)
    result = detect(".", "--within", "areas.geojson", "--counts", "counts.csv", "--out", "a.html", status=1)

    table = {(row["image"][2], row["area"]): row for row in rows("counts.csv")}
    assert {area: [table[n, area]["count"] for n in "12345"] for area in ("west", "east", "far")} == {
        "west": ["1", "0", "1", "", ""],
        "east": ["2", "2", "1", "", ""],
        "far": [""] * 5,
    }
    assert [float(table[n, "east"]["valid_share"]) for n in "123"] == pytest.approx([1, 1, 0.5], abs=0.01)
    assert (table["1", "far"]["note"], table["4", "west"]["date"]) == ("not covered", "2024-04-05")
    assert "too coarse" in table["4", "west"]["note"] and "too coarse" in result.stderr
    assert "truncated" in table["5", "west"]["note"]
    assert by_date() == [
        ["Date", "east", "west", "far"],
        ["2024-01-05", "2", "1", "not seen"],
        ["2024-02-05", "2", "0", "not seen"],
        ["2024-03-05", "1 (50% seen)", "1", "not seen"],
    ]


def test_the_terminal_tells_an_area_that_is_not_covered_from_an_empty_one(detect):
    write_raster("a.tif", scene())
    result = detect("a.tif", "--within", write_areas(west=WEST, bare=(170, 60, 200, 120), far=FAR))
    assert result.stdout.splitlines()[1].split(maxsplit=2) == ["a.tif", "1", "west 1, bare 0"]
    result = detect("a.tif", "--within", write_areas("far.geojson", far=FAR))
    assert result.stdout.splitlines()[1].split(maxsplit=1) == ["a.tif", "covers none of the areas"]
    assert "Found" not in result.stderr


def test_the_date_is_the_tags_or_the_users_and_never_the_files(detect):
    write_raster("a.tif", scene())
    detect("a.tif", "--counts", "counts.csv")
    assert counts("date", "count", "valid_share") == [("", "3", "1.0")]
    detect("a.tif", "--counts", "counts.csv", "--date", "2020-02-29")
    assert counts("date") == [("2020-02-29",)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("2024-03-31", "2024-03-31", [["2024-03-31", "3"]]),
        ("2024-03-31T10:30", "2024-03-31T10:31", [["2024-03-31", "3"]]),
        ("2024-03-31", "2024-04-01", [["2024-03-31", "2 (65% seen)"], ["2024-04-01", "2 (65% seen)"]]),
        (
            "2024-03-31T10:30",
            "2024-03-31T14:05",
            [["2024-03-31 10:30", "2 (65% seen)"], ["2024-03-31 14:05", "2 (65% seen)"]],
        ),
    ],
)
def test_parts_of_one_acquisition_are_merged_and_others_never(detect, first, second, expected):
    dated("left.tif", first, scene()[:, :130])
    dated("right.tif", second, scene()[:, 70:], place=utm_from(70, 0))
    write_areas(field=(0, 0, 200, 120))
    detect(".", "--within", "areas.geojson", "--counts", "counts.csv", "-o", "a.geojson", "-o", "a.html")
    total = 3 if len(expected) == 1 else 4
    assert len(features("a.geojson")) == sum(int(count) for (count,) in counts("count")) == total
    assert by_date()[1:] == expected


def test_ground_that_two_parts_show_is_seen_once(detect):
    collared = scene()
    collared[:, 130:] = 0
    dated("1.tif", "2024-03-31", scene()[:, :130])
    dated("2.tif", "2024-03-31", collared)
    detect(".", "--within", write_areas(field=(0, 0, 200, 120)), "--out", "a.html")
    assert by_date()[1] == ["2024-03-31", "2 (65% seen)"]


def test_undated_scenes_that_overlap_are_pointed_out(detect):
    write_raster("left.tif", scene()[:, :130])
    write_raster("right.tif", scene()[:, 70:], place=utm_from(70, 0))
    assert "repeat 1 of" in detect(".", "--out", "a.csv").stderr
    assert len(rows("a.csv")) == 4
    assert "repeat" not in detect(".", "--out", "a.csv", "--date", "2024-03-31").stderr
    assert len(rows("a.csv")) == 3


def test_scenes_of_two_years_that_were_saved_on_one_day_are_not_merged_unseen(detect):
    saved = {"TIFFTAG_DATETIME": "2025:01:05 10:00:00"}
    named = [write_raster(f"{date}.tif", scene(), tags=saved) for date in ("2021-06-12", "2023-07-04")]
    assert "acquisition" not in detect(*named, "--counts", "counts.csv").stderr
    assert counts("date", "count") == [("2021-06-12", "3"), ("2023-07-04", "3")]
    unnamed = [write_raster(name, scene(), tags=saved) for name in ("before.tif", "after.tif")]
    assert re.search("2025-01-05.* 3 second sightings", detect(*unnamed).stderr)


def test_the_users_date_makes_one_acquisition_of_scenes_whose_tags_are_wrong(detect):
    scenes = dated("1.tif", "2025-01-05T10:00"), dated("2.tif", "2025-01-06T16:00")
    detect(*scenes, "--date", "2024-03-31", "--out", "a.csv")
    assert len(rows("a.csv")) == 3


def test_an_area_that_only_abuts_a_scene_is_not_covered(detect):
    layer = write_areas("a.shp", UTM["crs"], left=(-90, 0, 0.001, 120), right=(199.999, -7, 300, 150))
    detect(write_raster("a.tif", scene()), "--within", layer, "--counts", "counts.csv")
    assert counts("count", "note") == [("", "not covered")] * 2


def test_a_date_with_no_airplanes_is_charted_as_zero(detect):
    detect(dated("1.tif", "2024-01-05"), dated("2.tif", "2024-02-05", scene([])), "--out", "a.html")
    assert by_date() == [["Date", "airplane"], ["2024-01-05", "3"], ["2024-02-05", "0"]]
    assert Path("a.html").read_text().count("<title>airplane, ") == 2


def test_an_unreadable_block_is_named_and_gives_no_partial_result(detect):
    write_raster("a.tif", scene(), tiled=True, blockxsize=64, blockysize=64, compress="deflate")
    with rasterio.open("a.tif") as raster:
        offset = int(raster.get_tag_item("BLOCK_OFFSET_2_1", "TIFF", 1))
    with Path("a.tif").open("rb+") as file:
        file.seek(offset)
        file.write(b"damage")
    assert re.match("error: a.tif: .*columns .*rows ", detect("a.tif", "--out", "a.gpkg", status=1).stderr)
    assert not Path("a.gpkg").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("name,x,y", "not a readable"),
        ('{"type": "Point", "coordinates": [3, 45]}', "no polygons"),
        (
            '{"type": "Polygon", "coordinates": [[[5e5, 5e6], [6e5, 5e6], [6e5, 6e6], [5e5, 5e6]]]}',
            "do not fit",
        ),
    ],
)
def test_a_bad_layer_is_named_with_its_cause(detect, content, cause):
    if content:
        Path("areas.geojson").write_text(content)
    (line,) = detect(
        write_raster("a.tif", scene()), "--within", "areas.geojson", status=1
    ).stderr.splitlines()
    assert line.startswith("error: areas.geojson: ") and cause in line


def test_within_needs_a_position(detect):
    write_raster("a.tif", scene(), place={})
    assert "no position" in detect("a.tif", "--within", write_areas(west=WEST), status=1).stderr


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_stopped_batch_of_urls_goes_on_unless_a_file_changed(detect, tmp_path, monkeypatch, is_replaced):
    answer = Detecting.answer

    def stopping(detector, picture, part):
        if picture.name.endswith("b.tif"):
            raise KeyboardInterrupt
        return answer(detector, picture, part)

    monkeypatch.setattr(journal, "SAVE_EVERY_S", 0)
    names = [write_raster(name, scene()) for name in ("a.tif", "b.tif")]
    with served(tmp_path) as server:
        with monkeypatch.context() as patch:
            patch.setattr(Detecting, "answer", staticmethod(stopping))
            detect(*(f"{server.url}/{name}?token=1" for name in names), "--out", "a.csv", status=130)
        if is_replaced:
            write_raster("a.tif", scene([]))
        result = detect(*(f"{server.url}/{name}?token=2" for name in names), "--out", "a.csv")
    assert ("Going on" in result.stderr, len(rows("a.csv"))) == ((False, 3) if is_replaced else (True, 6))


def test_a_geopackage_is_replaced_only_if_it_holds_nothing_but_results(detect):
    for _ in range(2):
        detect(write_raster("a.tif", scene()), "--out", "my #1?.gpkg")
    earlier = Path(write_areas("project.gpkg", west=WEST)).read_bytes()
    assert "would be lost (project)" in detect("a.tif", "--out", "project.gpkg", status=2).stderr
    assert Path("project.gpkg").read_bytes() == earlier


def test_a_geopackage_that_is_being_edited_is_left_alone(detect):
    Path("a.gpkg-wal").touch()
    assert "open in another program" in detect(write_raster("a.tif", scene()), "-oa.gpkg", status=2).stderr
