"""What every source of pixels offers, from a thumbnail to a raster of many gigabytes."""

from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from overflight.geometry import Floats, Mask, Rgb, Window

ONE_PASS = timedelta(minutes=10)
"""A satellite crosses a country in this time; its next pass, or another's, is a new look at the ground."""


class Placement(Protocol):
    """Where a picture's pixels lie on Earth. Holds no open file, so it can be sent to another process."""

    @property
    def crs(self) -> str:
        """The coordinate system of `map_xy`, as WKT or an EPSG code."""

    @property
    def approximate(self) -> bool:
        """True where positions rest on an assumed ground height."""

    def map_xy(self, pixels_xy: Floats) -> Floats:
        """(N, 2) pixels as (N, 2) float64 coordinates in `crs`; NaN where unknown."""

    def lonlat(self, pixels_xy: Floats) -> Floats:
        """(N, 2) pixels as (N, 2) float64 WGS 84 longitudes and latitudes; NaN where unknown."""


class Pixels(NamedTuple):
    rgb: Rgb
    """(H, W, 3); it may be a view of the source, so do not write to it."""
    valid: Mask | None = None
    """(H, W), False on nodata; None when every pixel is valid."""


class Picture(ABC):
    """An upright RGB view of a source. `read` may be called from several threads."""

    name: str
    width: int
    height: int
    placement: Placement | None = None
    gsd_m: tuple[float, float] | None = None
    """Metres on the ground that a pixel spans along x and y; None unless it can be relied on."""
    date: str | None = None
    """When it was taken, as YYYY-MM-DD."""
    taken: datetime | None = None
    """The moment, where a raster tells it."""
    in_strips: bool = False
    """True where reading any window costs as much as reading its rows in full."""

    @property
    def bounds(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @abstractmethod
    def read(self, window: Window | None = None, size: tuple[int, int] | None = None) -> Pixels:
        """The pixels of `window` (inside `bounds`; all by default), resampled to `size` = (width, height)."""

    def close(self) -> None:  # noqa: B027 - only sources that hold a file override it
        """Release the file, if one is held."""

    def __enter__(self) -> "Picture":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
