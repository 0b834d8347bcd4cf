"""A photo's pose and date, from its EXIF and XMP tags."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from overflight.ground.camera import CameraPlacement, Pose, focal_px_of_equivalent, is_fix

_Tag, _Gps = ExifTags.Base, ExifTags.GPS
# How far each EXIF orientation turns the stored pixels clockwise. The others mirror them.
_TURNS_DEG = {0: 0, 1: 0, 3: 180, 6: 90, 8: 270}


class PhotoTags(NamedTuple):
    placement: CameraPlacement | None
    date: str | None


def photo_tags(image: Image.Image) -> PhotoTags:
    """Read an opened, not yet transposed photo's header. The placement is that of the upright picture."""
    # PNG's own getexif decodes every pixel, to look for tags behind them.
    exif = Image.Image.getexif(image)
    shot = exif.get_ifd(ExifTags.IFD.Exif)
    taken = _time(shot.get(_Tag.DateTimeOriginal))
    date = taken.date().isoformat() if taken else None
    xmp = _xmp_values(image)
    position = _position(xmp, exif.get_ifd(ExifTags.IFD.GPSInfo))
    if position is None:
        return PhotoTags(None, date)

    orientation = exif.get(_Tag.Orientation, 1)
    roll_deg = _number(xmp.get("GimbalRollDegree")) or 0.0
    pose = Pose(
        *position,
        height_m=_number(xmp.get("RelativeAltitude")),
        heading_deg=_heading_deg(xmp, roll_deg) if orientation in _TURNS_DEG else None,
        pitch_deg=_number(xmp.get("GimbalPitchDegree")),
        roll_deg=roll_deg - _TURNS_DEG.get(orientation, 0),
        focal_px=_focal_px(xmp, shot, image.size),
        taken=taken,
    )
    width, height = image.size[::-1] if orientation in (5, 6, 7, 8) else image.size
    return PhotoTags(CameraPlacement(pose, width, height), date)


def _xmp_values(image: Image.Image) -> dict[str, Any]:
    """Every XMP value by its name, whether it was written as an attribute or as an element."""
    try:
        nodes = [image.getxmp()]
    except (SyntaxError, ValueError, RecursionError):
        return {}
    values = {}
    while nodes:
        node = nodes.pop()
        if isinstance(node, dict):
            values.update(node)
            nodes += node.values()
        elif isinstance(node, list):
            nodes += node
    return values


def _position(xmp: Mapping[str, Any], gps: Mapping[int, Any]) -> tuple[float, float] | None:
    for longitude, latitude in (
        (_number(xmp.get("GpsLongitude", xmp.get("GpsLongtitude"))), _number(xmp.get("GpsLatitude"))),
        (
            _degrees(gps.get(_Gps.GPSLongitude), gps.get(_Gps.GPSLongitudeRef)),
            _degrees(gps.get(_Gps.GPSLatitude), gps.get(_Gps.GPSLatitudeRef)),
        ),
    ):
        if longitude is not None and latitude is not None and is_fix(longitude, latitude):
            return longitude, latitude
    return None


def _degrees(parts: Any, hemisphere: Any) -> float | None:
    sign = {"N": 1, "E": 1, "S": -1, "W": -1}.get(str(hemisphere)[:1].upper())
    try:
        degrees, minutes, seconds = map(float, parts)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return sign and sign * (degrees + minutes / 60 + seconds / 3600)


def _heading_deg(xmp: Mapping[str, Any], roll_deg: float) -> float | None:
    gimbal, airframe = _number(xmp.get("GimbalYawDegree")), _number(xmp.get("FlightYawDegree"))
    # Small drones, whose camera cannot pan, leave the gimbal's yaw at exactly zero.
    if not gimbal and airframe is not None and abs(roll_deg) < 90:
        return airframe
    return gimbal


def _focal_px(xmp: Mapping[str, Any], shot: Mapping[int, Any], size: tuple[int, int]) -> float | None:
    # A panorama and a crop keep the tags of a lens whose view they no longer are.
    if "ProjectionType" in xmp or xmp.get("HasCrop") == "True":
        return None
    zoom = max(_number(shot.get(_Tag.DigitalZoomRatio)) or 1, 1)
    calibrated_px = _number(xmp.get("CalibratedFocalLength")) or 0
    equivalent_mm = _number(shot.get(_Tag.FocalLengthIn35mmFilm)) or 0
    nominal_px = focal_px_of_equivalent(equivalent_mm, *size)
    # A resized photo keeps its calibration, which is in the pixels that the camera wrote.
    written_width = 2 * (_number(xmp.get("CalibratedOpticalCenterX")) or 0)
    written_width = written_width or _number(shot.get(_Tag.ExifImageWidth)) or size[0]
    if abs(written_width / size[0] - 1) > 0.05:
        calibrated_px *= size[0] / written_width
    focal_px = calibrated_px if calibrated_px > 0 else nominal_px
    return focal_px * zoom if focal_px > 0 else None


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return number if math.isfinite(number) else None


def _time(value: Any) -> datetime | None:
    try:
        return datetime.strptime(str(value)[:19], "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None
