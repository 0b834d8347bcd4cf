import numpy as np
import pytest

from overflight.ground.camera import offsets_m
from overflight.imagery.opening import open_picture
from tests.drone_photos import AIMED_DOWN, write_photo

BLANK = np.zeros((300, 400, 3), np.uint8)
PLACED = AIMED_DOWN | {"GpsLatitude": "-34.5", "GpsLongitude": "-58.25", "CalibratedFocalLength": "400"}


def placement_of(tmp_path, xmp, **more):
    return open_picture(write_photo(tmp_path / "photo.jpg", BLANK, xmp, **more)).placement


@pytest.mark.parametrize("as_elements", [False, True])
@pytest.mark.parametrize("spelling", ["GpsLongitude", "GpsLongtitude"])
def test_xmp_is_read_in_both_forms_and_spellings(tmp_path, as_elements, spelling):
    tags = {spelling if name == "GpsLongitude" else name: value for name, value in PLACED.items()}
    pose = placement_of(tmp_path, tags, as_elements=as_elements).pose
    assert (pose.longitude, pose.latitude, pose.height_m, pose.focal_px) == (-58.25, -34.5, 100, 400)


def test_exif_gives_the_position_the_focal_length_and_the_time(tmp_path):
    gps = {
        "GPSLatitude": (34, 30, 0),
        "GPSLatitudeRef": "S",
        "GPSLongitude": (58, 15, 36),
        "GPSLongitudeRef": "W",
    }
    shot = {"FocalLengthIn35mmFilm": 24, "DateTimeOriginal": "2024:06:21 10:30:00"}
    pose = placement_of(tmp_path, AIMED_DOWN, gps=gps, shot=shot).pose
    assert (pose.longitude, pose.latitude) == pytest.approx((-58.26, -34.5))
    assert pose.focal_px == pytest.approx(24 / 43.267 * 500, rel=1e-4)
    assert pose.taken.isoformat() == "2024-06-21T10:30:00"


@pytest.mark.parametrize("place", [("0", "0"), ("n/a", "5"), ("95", "5"), ("nan", "5")])
def test_no_fix_is_no_position(tmp_path, place):
    assert placement_of(tmp_path, PLACED | {"GpsLatitude": place[0], "GpsLongitude": place[1]}) is None


@pytest.mark.parametrize(
    ("tags", "position_of"),
    [
        ({"ProjectionType": "equirectangular"}, "drone"),
        ({"HasCrop": "True"}, "drone"),
        ({"HasCrop": "False"}, "object"),
    ],
)
def test_a_panorama_or_a_crop_has_only_the_drones_position(tmp_path, tags, position_of):
    assert placement_of(tmp_path, PLACED | tags).position_of == position_of


def test_a_gimbal_that_reports_no_yaw_faces_where_the_airframe_does(tmp_path):
    assert placement_of(tmp_path, PLACED | {"FlightYawDegree": "70"}).pose.heading_deg == 70
    assert (
        placement_of(tmp_path, PLACED | {"FlightYawDegree": "70", "GimbalYawDegree": "20"}).pose.heading_deg
        == 20
    )


def test_a_resized_photo_keeps_its_field_of_view(tmp_path):
    tags = PLACED | {"CalibratedFocalLength": "4000", "CalibratedOpticalCenterX": "2000"}
    assert placement_of(tmp_path, tags).pose.focal_px == pytest.approx(400)


@pytest.mark.parametrize(
    ("orientation", "corner"), [(1, (0, 0)), (3, (400, 300)), (6, (300, 0)), (8, (0, 400))]
)
def test_the_sensors_corner_stays_in_place_however_the_photo_is_turned(tmp_path, orientation, corner):
    placement = placement_of(tmp_path, PLACED, orientation=orientation)
    assert offsets_m(placement.lonlat(np.array([corner], float)), placement.pose)[0] == pytest.approx(
        (-50, 37.5)
    )
