"""Where a drone camera's pixels meet the ground, taken to be flat."""

import math
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from overflight.errors import UsageError
from overflight.geometry import Floats
from overflight.ground.scale import ECCENTRICITY_SQUARED, EQUATOR_RADIUS_M

# At this angle one degree of error in the pitch already moves a position by a fifth of its distance.
LEAST_DEPRESSION_DEG = 5.0
# A drone that is no higher than its take-off point says nothing of how far below the ground is.
LEAST_HEIGHT_M = 1.0

_FILM_DIAGONAL_MM = math.hypot(36, 24)


@dataclass(frozen=True)
class Pose:
    """Where a camera was and how it was aimed. None stands for what was not recorded."""

    longitude: float
    latitude: float
    height_m: float | None = None
    heading_deg: float | None = None
    """Clockwise from north."""
    pitch_deg: float | None = None
    """0 is level, −90 straight down."""
    roll_deg: float = 0.0
    """Clockwise, seen from behind the camera."""
    focal_px: float | None = None
    taken: datetime | None = None

    @property
    def missing(self) -> list[str]:
        """The options that would have to be given to put pixels on the ground."""
        known = {
            "--height": self.height_m is not None and self.height_m >= LEAST_HEIGHT_M,
            "--heading": self.heading_deg is not None,
            "--pitch": self.pitch_deg is not None,
            "--fov": self.focal_px is not None,
        }
        return [option for option, is_known in known.items() if not is_known]

    @property
    def advice(self) -> str | None:
        """What to tell a user whose positions will be only the drone's."""
        if not self.missing:
            return None
        options = " and ".join(", ".join(self.missing).rsplit(", ", 1))
        return f"positions are the drone's, not the objects'; give {options} to place those"


NO_FIX = Pose(math.nan, math.nan)
"""The pose of a frame that its flight log does not cover."""


@dataclass(frozen=True)
class CameraOptions:
    """What the user knows of the camera. Each value given replaces the recorded one."""

    pitch_deg: float | None = None
    fov_deg: float | None = None
    """Across the upright picture, from its left edge to its right."""
    height_m: float | None = None
    heading_deg: float | None = None

    def __post_init__(self) -> None:
        for value, low, high, rule in (
            (self.pitch_deg, -90, 0, "--pitch runs from 0 (level) to -90 (straight down)"),
            (self.fov_deg, 0.1, 170, "--fov runs from 0.1 to 170 degrees"),
            (self.height_m, LEAST_HEIGHT_M, 30_000, "--height runs from 1 to 30000 metres"),
            (self.heading_deg, -180, 360, "--heading runs from -180 to 360 degrees"),
        ):
            if value is not None and not low <= value <= high:
                raise UsageError(f"{rule}, so {value:g} is not possible")

    def applied(self, pose: Pose, width: int) -> Pose:
        focal_px = self.fov_deg and width / 2 / math.tan(math.radians(self.fov_deg) / 2)
        return replace(
            pose,
            pitch_deg=pose.pitch_deg if self.pitch_deg is None else self.pitch_deg,
            heading_deg=pose.heading_deg if self.heading_deg is None else self.heading_deg,
            height_m=self.height_m or pose.height_m,
            focal_px=focal_px or pose.focal_px,
        )


@dataclass(frozen=True)
class CameraPlacement:
    """The placement of an upright picture taken from `pose`."""

    pose: Pose
    width: int
    height: int
    or_drone: bool = False
    """Where the pose is incomplete, answer with the drone's position. Set only beside `position_of`."""

    crs = "EPSG:4326"
    approximate = True

    @property
    def position_of(self) -> str:
        return "drone" if self.pose.missing else "object"

    def map_xy(self, pixels_xy: Floats) -> Floats:
        return self.lonlat(pixels_xy)

    def lonlat(self, pixels_xy: Floats) -> Floats:
        pose = self.pose
        drone = np.array([pose.longitude, pose.latitude])
        if pose.missing or math.isnan(pose.latitude):
            return np.tile(drone if self.or_drone else [np.nan, np.nan], (len(pixels_xy), 1))
        lonlat = drone + self._east_north_m(pixels_xy) / metres_a_degree(pose.latitude)
        lonlat[:, 0] = wrapped_deg(lonlat[:, 0])
        return lonlat

    def _east_north_m(self, pixels_xy: Floats) -> Floats:
        pose = self.pose
        assert pose.focal_px and pose.height_m
        heading, pitch, roll = np.radians(np.array([pose.heading_deg, pose.pitch_deg, pose.roll_deg]))
        x, y = (np.asarray(pixels_xy, np.float64) - (self.width / 2, self.height / 2)).T / pose.focal_px
        right, lower = _turned(x, y, roll)
        down, ahead = _turned(lower, np.ones_like(x), pitch)
        north, east = _turned(ahead, right, heading)
        steep = down > np.hypot(east, north) * math.tan(math.radians(LEAST_DEPRESSION_DEG))
        return np.column_stack([east, north]) * pose.height_m / np.where(steep, down, np.nan)[:, None]


def focal_px_of_equivalent(equivalent_mm: float, width: int, height: int) -> float:
    """A 35 mm equivalent focal length in pixels. It refers to the diagonal of the whole sensor."""
    longer, shorter = max(width, height), min(width, height)
    if longer / shorter > 1.55:  # 16:9 is cut from the full width of a 4:3 sensor
        return equivalent_mm / _FILM_DIAGONAL_MM * longer * 1.25
    return equivalent_mm / _FILM_DIAGONAL_MM * math.hypot(longer, shorter)


def is_fix(longitude: float, latitude: float) -> bool:
    """False for the zeros that a receiver writes before it has a position, and for what is not on Earth."""
    return abs(longitude) <= 180 and abs(latitude) <= 90 and (longitude, latitude) != (0, 0)


def metres_a_degree(latitude: float) -> Floats:
    """Of longitude and of latitude, on the WGS 84 ellipsoid."""
    angle = math.radians(latitude)
    flattened = 1 - ECCENTRICITY_SQUARED * math.sin(angle) ** 2
    across_m = math.radians(EQUATOR_RADIUS_M) / math.sqrt(flattened)
    return np.array([across_m * math.cos(angle), across_m * (1 - ECCENTRICITY_SQUARED) / flattened])


def offsets_m(lonlat: Floats, origin: Pose) -> Floats:
    """Metres east and north of a camera, for (..., 2) positions near it."""
    return wrapped_deg(lonlat - (origin.longitude, origin.latitude)) * metres_a_degree(origin.latitude)


def wrapped_deg(angles: Floats) -> Floats:
    return angles - 360 * np.round(angles / 360)


def _turned(first: Floats, second: Floats, angle: float) -> tuple[Floats, Floats]:
    cos, sin = math.cos(angle), math.sin(angle)
    return first * cos - second * sin, first * sin + second * cos
