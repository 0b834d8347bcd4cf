"""Where a raster's pixels lie: by a transform, by ground control points or by a satellite's RPCs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import rasterio
import rasterio.warp
from rasterio._err import CPLE_BaseError
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import Affine, GCPTransformer, RPCTransformer

from overflight.geometry import Floats
from overflight.ground.camera import wrapped_deg

WGS84 = "EPSG:4326"


def reprojected(xy: Floats, source_crs: str, target_crs: str) -> Floats:
    """(N, 2) coordinates, x or longitude first; NaN where the target system has no place for one."""
    xy = np.array(xy, np.float64)
    known = np.isfinite(xy).all(axis=1)
    if source_crs != target_crs and known.any():
        try:
            xy[known] = np.transpose(rasterio.warp.transform(source_crs, target_crs, *xy[known].T))
        except CPLE_BaseError:
            # One point that fails fails them all.
            if len(xy) == 1:
                return np.full((1, 2), np.nan)
            return np.concatenate(
                [reprojected(half, source_crs, target_crs) for half in np.array_split(xy, 2)]
            )
    return np.where(np.isfinite(xy).all(axis=1, keepdims=True), xy, np.nan)


@dataclass(frozen=True)
class MapPlacement(ABC):
    """A `Placement` that also works backwards."""

    crs: str
    approximate = True

    @property
    @abstractmethod
    def method(self) -> str:
        """What the positions rest on, in words."""

    @abstractmethod
    def map_xy(self, pixels_xy: Floats) -> Floats: ...

    @abstractmethod
    def _pixels_of(self, map_xy: Floats) -> Floats: ...

    def lonlat(self, pixels_xy: Floats) -> Floats:
        lonlat = reprojected(self.map_xy(pixels_xy), self.crs, WGS84)
        lonlat[np.abs(lonlat[:, 1]) > 90] = np.nan
        lonlat[:, 0] = wrapped_deg(lonlat[:, 0])
        return lonlat

    def pixels_xy(self, lonlat: Floats) -> Floats:
        """(N, 2) WGS 84 positions as pixels, which may lie outside the raster."""
        map_xy = reprojected(lonlat, WGS84, self.crs)
        west, east = reprojected(np.array([[-180.0, 0], [180, 0]]), WGS84, self.crs)[:, 0]
        if (turn := east - west) > 1:
            # The antimeridian is this map's edge, and a raster's own coordinates may go on past it.
            own = self.map_xy(np.zeros((1, 2)))[0, 0]
            map_xy[:, 0] -= np.round((map_xy[:, 0] - own) / turn) * turn
        return self._pixels_of(map_xy)


@dataclass(frozen=True)
class AffinePlacement(MapPlacement):
    transform: Affine
    approximate = False
    method = "a map transform"

    def map_xy(self, pixels_xy: Floats) -> Floats:
        return _applied(self.transform, pixels_xy)

    def _pixels_of(self, map_xy: Floats) -> Floats:
        return _applied(~self.transform, map_xy)


class _FittedPlacement(MapPlacement):
    height_m = 0.0

    @abstractmethod
    def _transformer(self) -> Any: ...

    def map_xy(self, pixels_xy: Floats) -> Floats:
        if not len(pixels_xy):
            return np.zeros((0, 2))
        x, y = np.asarray(pixels_xy, np.float64).T
        with self._transformer() as transformer:
            return np.column_stack(transformer.xy(y, x, np.full(len(x), self.height_m), offset="ul"))

    def _pixels_of(self, map_xy: Floats) -> Floats:
        if not len(map_xy):
            return np.zeros((0, 2))
        with self._transformer() as transformer:
            rows, columns = transformer.rowcol(*map_xy.T, np.full(len(map_xy), self.height_m), op=np.positive)
        return np.column_stack([columns, rows])


@dataclass(frozen=True)
class ControlPointPlacement(_FittedPlacement):
    points: tuple[GroundControlPoint, ...]

    @property
    def method(self) -> str:
        return f"{len(self.points)} ground control points"

    def _transformer(self) -> GCPTransformer:
        return GCPTransformer(self.points)


@dataclass(frozen=True)
class RpcPlacement(_FittedPlacement):
    rpcs: RPC

    @property
    def height_m(self) -> float:  # type: ignore[override]
        """The middle of the heights that the RPCs were fitted for. At 0, high ground is far out of place."""
        return float(self.rpcs.height_off)

    @property
    def method(self) -> str:
        return f"RPCs, with the ground {self.height_m:.0f} m above the ellipsoid"

    def _transformer(self) -> RPCTransformer:
        return RPCTransformer(self.rpcs, RPC_PIXEL_ERROR_THRESHOLD=0.001, RPC_MAX_ITERATIONS=50)


def _applied(transform: Affine, xy: Floats) -> Floats:
    matrix = np.array([[transform.a, transform.d], [transform.b, transform.e]])
    return np.asarray(xy, np.float64) @ matrix + (transform.c, transform.f)
