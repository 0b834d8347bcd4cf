"""`detect` and `classify` on videos and drone photos, with a detector that is exact."""

import av
import numpy as np
import pyogrio
import pytest
import shapely

from overflight.ground.camera import Pose, metres_a_degree, offsets_m
from tests.commands import features, overflight, rows
from tests.drone_photos import AIMED_DOWN, write_photo
from tests.stand_ins import square_finder
from tests.videos import SIZE, SQUARES, embed_subtitles, ground, pan, read_video, subtitles, write_video

# From 128 m with a field of view of 90°, a pixel is a metre. The first frame's centre is over this place.
START = Pose(8.0, 47.0)
TRUE_M = sorted((x + 8 - SIZE[0] / 2, SIZE[1] / 2 - y - 8) for x, y in SQUARES)
AIM = ("--pitch", -90, "--fov", 90, "--heading", 0)


def longitude_at(east_m):
    return START.longitude + east_m / metres_a_degree(START.latitude)[0]


def places_m(properties):
    return np.array(
        sorted(
            offsets_m(
                np.array([[float(p["longitude"]), float(p["latitude"])] for p in properties]), START
            ).tolist()
        )
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return square_finder(tmp_path_factory.mktemp("model") / "squares.onnx")


@pytest.fixture
def detect(model):
    return lambda *words, status=0: overflight(
        "detect", *words, "--model", model, "--threads", 1, status=status
    )


def cues():
    return [
        f"F/2.8, GPS ({longitude_at(80 * second):.8f}, 47.0, 17), D 5.0m, H 128.00m" for second in range(4)
    ]


@pytest.fixture
def flight(tmp_path):
    (tmp_path / "flight.SRT").write_text(subtitles(cues()))
    return write_video(tmp_path / "flight.mp4", pan())


def test_a_pan_counts_each_airplane_once_and_its_video_keeps_the_timing(tmp_path, detect):
    times_s = [index / 20 + 0.7 * (index > 9) for index in range(29)]
    video = write_video(tmp_path / "pan.mkv", pan(), times_s)
    result = detect(video, "--out", tmp_path / "a.csv", "--out", tmp_path / "a.mp4")
    found = rows(tmp_path / "a.csv")
    assert "airplane 5" in result.stderr
    assert {row["track"] for row in found} == set("12345")
    assert all(float(row["time"]) == pytest.approx(times_s[int(row["frame"])]) for row in found)
    assert len({(row["track"], round(float(row["y_min"]) / 10)) for row in found}) == 5

    drawn = read_video(tmp_path / "a.mp4")
    assert [time_s for time_s, _ in drawn] == pytest.approx(times_s, abs=1e-3)
    assert np.ptp(drawn[0][1][36:60, 56:80].astype(int), axis=2).max() > 60, "a coloured box on a grey ground"
    content = (tmp_path / "a.mp4").read_bytes()
    with av.open(str(tmp_path / "a.mp4")) as written:
        assert (written.streams.video[0].name, written.streams.video[0].pix_fmt) == ("h264", "yuv420p")
        assert written.duration / 1e6 == pytest.approx(times_s[-1] + 0.05, abs=0.002)
    assert content.index(b"moov") < content.index(b"mdat")


def test_every_skips_frames_and_still_follows_the_camera(tmp_path, detect, flight):
    detect(flight, "--every", 0.9, "--out", tmp_path / "a.csv")
    found = rows(tmp_path / "a.csv")
    assert sorted({int(row["frame"]) for row in found}) == [0, 9, 18, 27]
    assert {row["track"] for row in found} == set("12345")


def test_several_videos_give_a_folder_and_no_track_twice(tmp_path, detect):
    videos = [
        write_video(tmp_path / name, [f[:159, :255] for f in pan(5)], pix_fmt="yuv444p")
        for name in ("a.mp4", "b.mp4")
    ]
    detect(*videos, "--out", tmp_path / "drawn.mp4", "--out", tmp_path / "a.csv")
    assert len({row["track"] for row in rows(tmp_path / "a.csv")}) == 6
    assert [len(read_video(tmp_path / "drawn" / name)) for name in ("a.mp4", "b.mp4")] == [5, 5]


def test_a_flight_goes_on_the_map_with_each_airplane_once(tmp_path, detect, flight):
    detect(flight, *AIM, "--out", tmp_path / "a.geojson", "--out", tmp_path / "a.gpkg")
    shapes = {
        kind: [f for f in features(tmp_path / "a.geojson") if f["geometry"]["type"] == kind]
        for kind in ("Polygon", "LineString")
    }
    airplanes = [feature["properties"] for feature in shapes["Polygon"]]
    assert places_m(airplanes) == pytest.approx(np.array(TRUE_M), abs=1)
    assert {(one["position_of"], round(one["width_m"])) for one in airplanes} == {("object", 16)}
    path = [lonlat for leg in shapes["LineString"] for lonlat in leg["geometry"]["coordinates"]]
    assert offsets_m(np.array([path[0], path[-1]]), START) == pytest.approx(
        np.array([[0, 0], [224, 0]]), abs=0.1
    )
    assert all(leg["properties"]["scene"] and leg["properties"]["stroke"] for leg in shapes["LineString"])
    assert pyogrio.list_layers(tmp_path / "a.gpkg").tolist() == [
        ["detections", "Polygon"],
        ["flight_path", "LineString"],
    ]


@pytest.mark.skipif(not hasattr(av.container.OutputContainer, "add_mux_stream"), reason="PyAV is too old")
def test_subtitles_inside_the_video_are_its_flight_log(tmp_path, detect):
    embed_subtitles(video := write_video(tmp_path / "mini.mp4", pan()), cues())
    detect(video, *AIM, "--every", 0.4, "--out", tmp_path / "a.geojson")
    airplanes = [f["properties"] for f in features(tmp_path / "a.geojson") if "track" in f["properties"]]
    assert places_m(airplanes) == pytest.approx(np.array(TRUE_M), abs=1)
    assert "mini.mp4: positions are the drone's, not the objects'; give --heading, --pitch and --fov" in (
        detect(video, "--every", 5).stderr
    )


def test_without_the_cameras_aim_positions_are_the_drones_and_say_so(tmp_path, detect, flight):
    result = detect(flight, "--pitch", -90, "--out", tmp_path / "a.geojson", "--out", tmp_path / "a.csv")
    assert "give --heading and --fov" in result.stderr
    found = rows(tmp_path / "a.csv")
    assert {(row["position_of"], row["latitude"], row.get("width_m", "")) for row in found} == {
        ("drone", "47.0", "")
    }
    assert [f["geometry"]["type"] for f in features(tmp_path / "a.geojson")].count("Point") == 5


def test_objects_near_the_horizon_get_no_position(tmp_path, detect, flight):
    detect(
        flight, *AIM, "--pitch", 0, "--every", 5, "--out", tmp_path / "a.csv", "--out", tmp_path / "a.geojson"
    )
    by_height = sorted(rows(tmp_path / "a.csv"), key=lambda row: float(row["y_min"]))
    assert [(bool(row["longitude"]), row["position_of"]) for row in by_height] == [
        (False, ""),
        (False, ""),
        (True, "object"),
    ]
    assert sum(feature["geometry"] is None for feature in features(tmp_path / "a.geojson")) == 2


def test_classify_names_each_frame_and_draws_the_path(tmp_path, flight):
    outs = [
        word
        for suffix in (".csv", ".geojson", ".mp4", ".html")
        for word in ("--out", tmp_path / f"a{suffix}")
    ]
    overflight("classify", flight, "--every", 1, "--threads", 1, *outs)
    assert [(row["frame"], row["time"], row["position_of"]) for row in rows(tmp_path / "a.csv")] == [
        (str(10 * second), f"{second}.0", "drone") for second in range(3)
    ]
    assert {feature["geometry"]["type"] for feature in features(tmp_path / "a.geojson")} == {"LineString"}
    assert read_video(tmp_path / "a.mp4")[0][1][:2, :20].mean() > 100, "the scene's tag, in the corner"


def test_a_video_with_no_log_is_refused_a_map_once(tmp_path, detect, flight):
    flight.with_suffix(".SRT").unlink()
    for more in ((), ("--out", tmp_path / "a.csv")):
        result = detect(flight, "--every", 1, "--out", tmp_path / "a.geojson", *more, status=1)
        assert result.stderr.count("no subtitles or .SRT file with positions") == 1
    assert rows(tmp_path / "a.csv")
    assert not (tmp_path / "a.geojson").exists()
    assert "flight.mp4: has no flight log" in detect(flight, *AIM, "--every", 5).stderr


def test_a_broken_log_or_video_is_named_and_the_rest_is_kept(tmp_path, detect, flight):
    log = flight.with_suffix(".SRT")
    log.write_text(log.read_text()[:-45])
    assert "the subtitle file is truncated" in detect(flight, "--every", 1).stderr
    log.write_bytes(b"\xff" * 100)
    result = detect(flight, "--every", 1, "--out", tmp_path / "a.csv", status=1)
    assert "flight.SRT: the subtitle file is broken" in result.stderr
    assert rows(tmp_path / "a.csv")

    cut = write_video(tmp_path / "cut.mkv", pan())
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    result = detect(cut, "--every", 1, "--out", tmp_path / "b.csv", status=1)
    assert "cut.mkv: the video is truncated" in result.stderr
    assert {row["frame"] for row in rows(tmp_path / "b.csv")} == {"0", "10"}


def photos(folder, whole, *, height_m=128, days=(1, 1, 1), fix_errors_m=(0, 0, 0)):
    for index, (day, error_m) in enumerate(zip(days, fix_errors_m, strict=True)):
        place = {"GpsLatitude": 47.0, "GpsLongitude": longitude_at(112 * index + error_m)}
        tags = AIMED_DOWN | place | {"RelativeAltitude": height_m, "CalibratedFocalLength": 128}
        shot = {"DateTimeOriginal": f"2024:06:0{day} 10:00:0{index}"}
        write_photo(folder / f"{index}.jpg", whole[:, 112 * index :][:, : SIZE[0]], tags, shot=shot)
    return folder


def test_an_airplane_in_several_photos_is_one_feature_in_its_place(tmp_path, detect):
    result = detect(photos(tmp_path, ground()), "--out", tmp_path / "a.geojson", "--out", tmp_path / "a.csv")
    assert "airplane 5" in result.stderr
    assert len(rows(tmp_path / "a.csv")) == 8
    assert places_m([f["properties"] for f in features(tmp_path / "a.geojson")]) == pytest.approx(
        np.array(TRUE_M), abs=1
    )


@pytest.mark.parametrize(
    ("whole", "settings", "count"),
    [
        (ground(), {"height_m": 80}, 5),
        (ground(), {"height_m": -15}, 5),
        (ground() // 255 * 255, {"fix_errors_m": (0, 3, -3)}, 5),
        (ground(), {"days": (1, 2, 3)}, 8),
    ],
    ids=["a wrong height", "below take-off", "blank ground and a poor fix", "other days"],
)
def test_photos_are_merged_within_a_flight_and_no_height_removes_a_detection(
    tmp_path, detect, whole, settings, count
):
    detect(photos(tmp_path, whole, **settings), "--out", tmp_path / "a.geojson", "--out", tmp_path / "a.csv")
    assert (len(features(tmp_path / "a.geojson")), len(rows(tmp_path / "a.csv"))) == (count, 8)


def test_a_tilted_photos_scene_covers_the_ground_up_to_near_the_horizon(tmp_path):
    photo = photos(tmp_path, ground()) / "0.jpg"
    overflight("classify", photo, "--pitch", -20, "--threads", 1, "--out", tmp_path / "a.geojson")
    (feature,) = features(tmp_path / "a.geojson")
    north_m = offsets_m(shapely.get_coordinates(shapely.geometry.shape(feature["geometry"])), START)[:, 1]
    assert north_m.min() == pytest.approx(100, abs=1)
    assert 1000 < north_m.max() < 1464
