"""The one way in for pixels: a path, a URL or an array becomes a `Picture`."""

import copy
import datetime
import os
from pathlib import Path

import numpy as np

from overflight.errors import InputError, UsageError
from overflight.geometry import Rgb
from overflight.imagery.array import ArrayPicture
from overflight.imagery.formats import format_of
from overflight.imagery.plain import PLUGINS, PlainPicture
from overflight.imagery.sources import is_url, shown_name
from overflight.picture import Picture

Source = str | os.PathLike[str] | Rgb | Picture


def open_picture(
    source: Source,
    *,
    gsd_m: float | None = None,
    bands: tuple[int, ...] | None = None,
    date: str | None = None,
) -> Picture:
    """Read a source's header; pixels are read when asked for.

    `gsd_m` serves a picture that does not know its own scale, and `date` (YYYY-MM-DD) replaces the file's.
    `bands` are a raster's red, green and blue, or its one grey band, counted from 1.
    """
    check_options(gsd_m, bands, date)
    if isinstance(source, Picture):
        picture = copy.copy(source) if date or (gsd_m and not source.gsd_m) else source
    elif isinstance(source, np.ndarray):
        picture = ArrayPicture(source)
    elif isinstance(source, str) and is_url(source):
        picture = _open_url(source, bands)
    elif isinstance(source, str | os.PathLike):
        picture = _open_file(Path(source), os.fspath(source), bands, alone=False)
    else:
        raise InputError(type(source).__name__, "is not a path or a (height, width, 3) uint8 NumPy array")
    if gsd_m and not picture.gsd_m:
        picture.gsd_m = (gsd_m, gsd_m)
    if date and date != picture.date:
        picture.date, picture.taken = date, None
    return picture


def open_upload(path: Path, name: str, *, bands: tuple[int, ...] | None = None) -> Picture:
    """Open a file from a stranger, as `name`. Neither a sidecar nor anything that it names is read."""
    check_options(bands=bands)
    return _open_file(path, name, bands, alone=True)


def check_options(
    gsd_m: float | None = None, bands: tuple[int, ...] | None = None, date: str | None = None
) -> None:
    if gsd_m is not None and not 1e-4 <= gsd_m <= 1e5:
        raise UsageError(f"--gsd is the metres that a pixel spans, such as 0.5, so it cannot be {gsd_m:g}")
    if bands is not None and (len(bands) not in (1, 3) or min(bands) < 1):
        raise UsageError("--bands takes red, green and blue (such as 3,2,1) or one grey band, counted from 1")
    try:
        if date is not None and datetime.date.fromisoformat(date).isoformat() != date:
            raise ValueError
    except ValueError:
        raise UsageError(f"--date takes year-month-day, such as 2024-03-31, not {date!r}") from None


def _open_url(url: str, bands: tuple[int, ...] | None) -> Picture:
    from overflight.imagery.gdal_files import remote_file
    from overflight.imagery.raster import RasterPicture

    return RasterPicture(remote_file(url, shown_name(url)), bands)


def _open_file(path: Path, name: str, bands: tuple[int, ...] | None, *, alone: bool) -> Picture:
    kind, path = format_of(path, name), path.absolute()
    is_plain = kind in PLUGINS and kind != "TIFF"
    sidecars = [] if alone else _placing_sidecars(path)
    if is_plain and not sidecars:
        return PlainPicture(path, kind, name)

    # GDAL takes longer to import than a JPEG takes to search.
    from overflight.imagery.gdal_files import local_file
    from overflight.imagery.raster import RasterPicture

    prj = next((sidecar for sidecar in sidecars if sidecar.suffix.lower() == ".prj"), None)
    raster = RasterPicture(local_file(path, kind, name, alone=alone), None if is_plain else bands, prj)
    if not is_plain:
        may_be_photo = kind == "TIFF" and not raster.placement and len(raster.band_names) <= 4
        return (_as_photo(path, name) if may_be_photo else None) or raster
    picture = PlainPicture(path, kind, name, as_stored=raster.placement is not None)
    if raster.placement:
        picture.placement, picture.gsd_m, picture.files = raster.placement, raster.gsd_m, raster.files
    picture.date = picture.date or raster.date
    return picture


def _placing_sidecars(path: Path) -> list[Path]:
    """A world file holds no coordinate system, so it places a picture only together with one of these."""
    stem = str(path).removesuffix(path.suffix)
    return list(map(Path, filter(os.path.isfile, (f"{path}.aux.xml", f"{stem}.prj", f"{stem}.PRJ"))))


def _as_photo(path: Path, name: str) -> Picture | None:
    """A TIFF from a camera, whose orientation and GPS tags GDAL would ignore."""
    try:
        photo = PlainPicture(path, "TIFF", name)
    except InputError:
        return None
    return photo if photo.orientation in range(2, 9) or photo.placement else None
