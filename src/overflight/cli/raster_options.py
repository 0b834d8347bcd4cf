"""The options for satellite scenes."""

from pathlib import Path
from typing import Annotated

import typer

from overflight.errors import UsageError

Within = Annotated[
    Path | None,
    typer.Option(
        "--within", metavar="LAYER", help="Search only these named areas: GeoJSON, GeoPackage or Shapefile."
    ),
]
Counts = Annotated[
    Path | None, typer.Option("--counts", metavar="FILE.csv", help="Write a count for each scene and area.")
]
Date = Annotated[
    str | None,
    typer.Option(
        "--date", metavar="YYYY-MM-DD", help="When the scenes were taken.  [default: their tags or names]"
    ),
]
Bands = Annotated[
    str | None,
    typer.Option(
        "--bands", metavar="R,G,B", help="A raster's red, green and blue, or one grey band, counted from 1."
    ),
]
Cluster = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Spread the work over a running Ray cluster."),
]


def band_numbers(bands: str | None) -> tuple[int, ...] | None:
    try:
        return None if bands is None else tuple(map(int, bands.replace(",", " ").split()))
    except ValueError:
        raise UsageError(f"--bands takes numbers, such as 3,2,1, not {bands!r}") from None
