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
    elif isinstance(source, str | os.PathLike):
        picture = _open_file(Path(source), os.fspath(source), bands, alone=False)
    else:
        raise InputError(type(source).__name__, "is not a path or a (height, width, 3) uint8 NumPy array")
    if gsd_m and not picture.gsd_m:
        picture.gsd_m = (gsd_m, gsd_m)
    picture.date = date or picture.date
    return picture


def open_upload(path: Path, name: str, *, bands: tuple[int, ...] | None = None) -> Picture:
    """Open a file from a stranger, as `name`. No other file is read: no sidecar, and nothing that it names."""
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


def _open_file(path: Path, name: str, bands: tuple[int, ...] | None, *, alone: bool) -> Picture:
    kind = format_of(path, name)
    if kind not in PLUGINS:
        raise InputError(name, f"{kind} cannot be read")
    return PlainPicture(path, kind, name)
