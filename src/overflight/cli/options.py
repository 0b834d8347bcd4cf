"""Options that several commands share. Each command gives its own default."""

import math
from pathlib import Path
from typing import Annotated

import typer


def positive(value: float | None) -> float | None:
    """The callback of an option that takes a length or a duration."""
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter(f"{value:g} is not a number above 0")
    return value


def _share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter(f"{value:g} is not between 0 and 1")
    return value


# Text and not paths, because a path would fold the two slashes of a URL into one.
Sources = Annotated[
    list[str],
    typer.Argument(metavar="SOURCE", help="Pictures, rasters, videos, folders of them, or a raster's URL."),
]
Out = Annotated[
    list[Path] | None,
    typer.Option(
        "--out",
        "-o",
        metavar="FILE",
        help="Write the results here; the extension picks the format. Repeatable.",
    ),
]
Model = Annotated[
    str, typer.Option("--model", metavar="NAME_OR_FILE", help="A bundled model's name, or a model file.")
]
MinScore = Annotated[
    float | None,
    typer.Option(
        "--min-score", metavar="SCORE", callback=_share, help="From 0 to 1.  [default: the model's own]"
    ),
]
Threads = Annotated[
    int | None,
    typer.Option(
        "--threads", metavar="N", min=1, max=1024, help="Cores to use.  [default: all that are granted]"
    ),
]
Device = Annotated[
    str, typer.Option("--device", metavar="DEVICE", help="Where the network runs, such as cpu or cuda.")
]
Gsd = Annotated[
    float | None,
    typer.Option(
        "--gsd",
        metavar="METRES",
        callback=positive,
        help="Metres on the ground a pixel, for a picture that does not know its own scale.",
    ),
]
