"""Metres on the ground, whatever units a map counts in."""

import numpy as np

from overflight.geometry import Floats
from overflight.picture import Placement

EQUATOR_RADIUS_M = 6_378_137.0
ECCENTRICITY_SQUARED = 6.69437999014e-3


def distances_m(first: Floats, second: Floats) -> Floats:
    """Between (N, 2) longitudes and latitudes that lie near each other, at a pole or the antimeridian too."""
    return np.linalg.norm(_earth_centred_m(first) - _earth_centred_m(second), axis=1)


def gsd_m_of(placement: Placement, width: int, height: int) -> tuple[float, float] | None:
    """The metres that a pixel in the middle of a picture spans along x and along y."""
    ends = placement.lonlat(np.array([[-1, 0], [0, -1], [1, 0], [0, 1]]) + np.array([width, height]) / 2)
    x_m, y_m = (distances_m(ends[:2], ends[2:]) / 2).tolist()
    return (x_m, y_m) if x_m > 0 and y_m > 0 else None


def _earth_centred_m(lonlat: Floats) -> Floats:
    longitude, latitude = np.radians(lonlat).T
    radius = EQUATOR_RADIUS_M / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    from_axis = radius * np.cos(latitude)
    north = radius * (1 - ECCENTRICITY_SQUARED) * np.sin(latitude)
    return np.stack([from_axis * np.cos(longitude), from_axis * np.sin(longitude), north], axis=1)
